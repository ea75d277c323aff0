-- name: DelegationLockTree :exec
-- Siblings in different conversations count and add under this one lock.
SELECT pg_advisory_xact_lock(hashtextextended('delegation ' || @root::text, 0));

-- name: DelegationCount :one
SELECT count(*) AS in_tree, count(*) FILTER (WHERE parent = @parent) AS of_parent FROM delegation WHERE root = @root;

-- name: DelegationInsert :exec
INSERT INTO delegation (run_id, owner, parent, root, root_conversation_id)
SELECT @run_id, run.owner, @parent, run.id, run.conversation_id FROM run WHERE run.id = @root;

-- name: DelegationListChildren :many
SELECT run.* FROM delegation JOIN run ON run.id = delegation.run_id WHERE delegation.parent = @parent ORDER BY run.position;

-- name: DelegationListTree :many
SELECT run.* FROM delegation JOIN run ON run.id = delegation.run_id WHERE delegation.root = @root ORDER BY run.position;

-- name: DelegationListOpen :many
SELECT run.* FROM delegation JOIN run ON run.id = delegation.run_id
WHERE delegation.root_conversation_id = @conversation_id AND delegation.parent = delegation.root AND run.ended_at IS NULL ORDER BY run.position;

-- name: DelegationLastWait :one
-- When the run, or one below it, last stopped waiting for a person. That is in the future while one waits.
WITH RECURSIVE below AS (
    SELECT @run_id::text AS id
    UNION ALL SELECT unnest(ARRAY(SELECT delegation.run_id FROM delegation WHERE delegation.parent = below.id)) FROM below)
SELECT greatest('epoch'::timestamptz,
    (SELECT max(coalesce(a.decided_at, a.expires_at)) FROM approval a WHERE a.run_id = ANY(ARRAY(SELECT id FROM below))),
    (SELECT max(least(i.answered_at, i.expires_at, r.ended_at)) FROM inquiry i JOIN run r ON r.id = i.run_id WHERE i.run_id = ANY(ARRAY(SELECT id FROM below)))
)::timestamptz;

-- name: DelegationCost :one
-- The calls of a root's tree, and of all that carries on its work.
SELECT coalesce(sum(u.cost), 0)::double precision FROM model_usage u
WHERE u.run_id <> @except_id::text AND (
    u.run_id = ANY(ARRAY(SELECT d.run_id FROM delegation d WHERE d.root = @root::text) || @root::text)
    OR u.continues <> '' AND u.continues = @root::text);

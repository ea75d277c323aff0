-- name: NodeInsert :one
INSERT INTO node (id, owner, name, code_hash, code_until, expires_at) VALUES (@id, @owner, @name, @code_hash, @code_until, @code_until)
ON CONFLICT DO NOTHING RETURNING *;

-- name: NodeDeleteUnpaired :exec
DELETE FROM node WHERE key = '' AND (name = @name OR code_until < now());

-- name: NodeCount :one
SELECT count(*) FROM node WHERE revoked_at IS NULL;

-- name: NodeFind :one
SELECT * FROM node WHERE id = @name_or_id OR (lower(@name_or_id) = name AND revoked_at IS NULL) LIMIT 1;

-- name: NodeHold :one
-- A revocation either is seen here, or waits and then sees this transaction's call.
SELECT * FROM node WHERE id = @id FOR SHARE;

-- name: NodeList :many
SELECT * FROM node WHERE position < @before AND (@revoked_too::bool OR revoked_at IS NULL) ORDER BY position DESC LIMIT @max::int;

-- name: NodePair :one
-- A code serves one key. That key may ask again, in case the answer was lost.
UPDATE node SET key = @key, expires_at = @expires_at
WHERE code_hash = @code_hash AND code_until > now() AND revoked_at IS NULL AND key IN ('', @key) RETURNING *;

-- name: NodeAdmit :one
UPDATE node SET next_key = CASE WHEN key = @key THEN next_key ELSE '' END, key = @key, expires_at = @expires_at
WHERE id = @id AND revoked_at IS NULL AND @key IN (key, next_key) RETURNING *;

-- name: NodeSetNextKey :exec
UPDATE node SET next_key = @next_key WHERE id = @id;

-- name: NodeConnect :exec
UPDATE node SET session = @session, address = @address, offer = @offer, seen_at = now() WHERE id = @id AND revoked_at IS NULL;

-- name: NodeTouch :execrows
UPDATE node SET seen_at = now() WHERE id = @id AND session = @session AND revoked_at IS NULL;

-- name: NodeDisconnect :exec
UPDATE node SET session = '' WHERE id = @id AND session = @session;

-- name: NodeRevoke :one
UPDATE node SET revoked_at = coalesce(revoked_at, now()), session = '' WHERE id = @id RETURNING *;

-- name: NodeNotify :exec
SELECT pg_notify('holdfast_node', @id::text);

-- name: NodeCallInsert :one
INSERT INTO node_call (id, node_id, run_id, owner, request, wait_until) VALUES (@id, @node_id, @run_id, @owner, @request, @wait_until) RETURNING *;

-- name: NodeCallGet :one
SELECT * FROM node_call WHERE id = @id;

-- name: NodeCallListOpen :many
-- A call is abandoned once nobody waits for its result.
SELECT c.id, c.run_id, c.state, c.ledger, c.wait_until,
    (run.ended_at IS NOT NULL OR EXISTS (SELECT FROM effect WHERE effect.id = c.id AND effect.outcome <> ''))::bool AS abandoned
FROM node_call c JOIN run ON run.id = c.run_id WHERE c.node_id = @node_id AND c.state <> 'ended' ORDER BY c.position;

-- name: NodeCallSend :execrows
-- This races with NodeCallWithdraw, and the winner decides whether the call may have run.
UPDATE node_call c SET state = 'sent', ledger = @ledger FROM node
WHERE c.id = @id AND c.state = 'queued' AND c.wait_until > now() AND node.id = c.node_id AND node.session = @session;

-- name: NodeCallWithdraw :one
UPDATE node_call SET state = CASE state WHEN 'queued' THEN 'ended' ELSE 'stopping' END,
    result = CASE state WHEN 'queued' THEN @if_queued::json ELSE @if_sent::json END
WHERE id = @id AND state IN ('queued', 'sent') RETURNING *;

-- name: NodeCallEnd :exec
-- The first result is final.
UPDATE node_call SET state = 'ended', result = CASE state WHEN 'sent' THEN @result::json ELSE result END WHERE id = @id AND state IN ('sent', 'stopping');

-- name: NodeCallPrune :exec
-- The tape has the result by now, and a closed run queues nothing again.
DELETE FROM node_call c USING run, node
WHERE run.id = c.run_id AND node.id = c.node_id AND run.ended_at IS NOT NULL AND (c.state = 'ended' OR node.revoked_at IS NOT NULL);

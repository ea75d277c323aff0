-- name: JournalCheckpointLock :one
INSERT INTO journal_checkpoint (number, hash) VALUES (0, '')
ON CONFLICT (single) DO UPDATE SET single = true RETURNING number, hash;

-- name: JournalCheckpointGet :one
SELECT number, hash FROM journal_checkpoint;

-- name: JournalCheckpointSave :exec
UPDATE journal_checkpoint SET number = @number, hash = @hash;

-- name: JournalHeadList :many
SELECT * FROM journal_head WHERE run_id > @after ORDER BY run_id LIMIT @max::int;

-- name: JournalHeadClear :exec
-- A head that has moved on, or is moving now, stays for the next checkpoint.
DELETE FROM journal_head WHERE run_id IN (
    SELECT h.run_id FROM journal_head h
    JOIN (SELECT unnest(@runs::text[]) AS run_id, unnest(@seqs::int[]) AS seq) covered USING (run_id, seq)
    FOR UPDATE OF h SKIP LOCKED);

-- name: JournalHeadCompare :many
SELECT EXISTS (SELECT 1 FROM run WHERE run.id = wanted.run_id) AS run_exists,
    (SELECT s.hash FROM step s WHERE s.run_id = wanted.run_id AND s.seq = wanted.seq)::bytea AS hash,
    coalesce((SELECT max(s.seq) FROM step s WHERE s.run_id = wanted.run_id), 0)::int AS last_seq
FROM (SELECT unnest(@runs::text[]) AS run_id, unnest(@seqs::int[]) AS seq, generate_subscripts(@runs::text[], 1) AS place) wanted
ORDER BY wanted.place;

-- name: JournalRunList :many
SELECT id, head_seq, head_hash FROM run WHERE id > @after ORDER BY id LIMIT @max::int;

-- name: JournalStepList :many
SELECT sqlc.embed(s), c.data FROM step s LEFT JOIN step_content c USING (run_id, seq)
WHERE s.run_id = @run_id AND s.seq > @after ORDER BY s.seq LIMIT @max::int;

-- name: JournalErasableList :many
-- A run is busy while a stopped effect winds down or its reply is on its way.
SELECT r.id, r.ended_at,
    ((r.ended_at > now() - interval '1 hour' AND EXISTS (SELECT 1 FROM effect e WHERE e.run_id = r.id AND e.outcome = ''))
        OR EXISTS (SELECT 1 FROM delivery d WHERE d.owner = r.owner AND d.state = 'pending' AND d.run_id = r.id))::boolean AS busy
FROM run r
WHERE r.ended_at IS NOT NULL AND r.erased_at IS NULL AND r.ended_at < @before::timestamptz
  AND (r.ended_at, r.id) > (@after_at::timestamptz, @after_id::text)
  AND (@owner::text = '' OR r.owner = @owner) AND (@conversation::text = '' OR r.conversation = @conversation
    -- What a conversation delegated holds copies of its content.
    OR r.id IN (SELECT d.run_id FROM delegation d JOIN conversation c ON c.id = d.root_conversation_id WHERE c.name = @conversation))
ORDER BY r.ended_at, r.id LIMIT @max::int;

-- name: JournalOpenCount :one
SELECT count(*) FROM run
WHERE ended_at IS NULL AND created_at < @before AND (@owner::text = '' OR owner = @owner) AND (@conversation::text = '' OR conversation = @conversation);

-- name: JournalConversationExists :one
SELECT EXISTS (SELECT 1 FROM conversation WHERE owner = @owner AND name = @name);

-- name: JournalErase :exec
-- Every table that holds a copy of a run's content belongs here, or in the next query.
-- The time is taken under the conversation's lock, so it is later than that of any request that still read the run.
WITH contents AS (DELETE FROM step_content WHERE step_content.run_id = @run_id),
messages AS (DELETE FROM message WHERE message.conversation_id = @conversation_id AND message.run_id = @run_id),
remarks AS (DELETE FROM channel_remark WHERE channel_remark.run_id = @run_id),
channel_files AS (DELETE FROM channel_file WHERE channel_file.run_id = @run_id),
requests AS (DELETE FROM model_request WHERE model_request.conversation_id = @conversation_id),
request_parts AS (DELETE FROM model_request_part WHERE model_request_part.conversation_id = @conversation_id),
answers AS (DELETE FROM judge_answer WHERE judge_answer.conversation_id = @conversation_id),
inquiries AS (DELETE FROM inquiry WHERE inquiry.run_id = @run_id),
node_calls AS (UPDATE node_call SET request = '{}', result = '{}' WHERE node_call.run_id = @run_id),
space_entries AS (DELETE FROM space_entry WHERE space_entry.run_id = @run_id),
spaces AS (DELETE FROM space WHERE space.run_id = @run_id),
approvals AS (
    UPDATE approval SET decision = json_build_object('approve', approval.state = 'approved'),
        question = '{"action": {"tool": "", "arguments": {}, "summary": "(erased)"}, "rules": [], "prompt": "(erased)"}'
    WHERE approval.run_id = @run_id)
UPDATE run SET erased_at = clock_timestamp() WHERE run.id = @run_id;

-- name: JournalEraseLeftovers :exec
-- Copies that may outlive their run's erasure, and that no index leads to from a run.
WITH notices AS (
    UPDATE delivery d SET text = '(erased)' FROM run r
    WHERE r.id = d.run_id AND r.erased_at IS NOT NULL AND d.state <> 'pending' AND d.text NOT IN ('', '(erased)'))
DELETE FROM guard_grant g USING approval a, run r, conversation c
WHERE a.id = g.approval_id AND r.id = a.run_id AND c.id = g.conversation_id AND r.erased_at IS NOT NULL
  AND (g.revoked_at IS NOT NULL OR g.expires_at < now() OR (g.scope = 'conversation' AND c.retired_at IS NOT NULL));

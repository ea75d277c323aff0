-- name: ConversationAdvance :one
-- Creates or locks the conversation, and takes its next run number.
INSERT INTO conversation (id, owner, name, last_number) VALUES (@id, @owner, @name, 1)
ON CONFLICT (owner, name) WHERE retired_at IS NULL
DO UPDATE SET last_number = conversation.last_number + 1, updated_at = now()
RETURNING *;

-- name: ConversationLockByRun :exec
SELECT 1 FROM conversation WHERE conversation.id = (SELECT conversation_id FROM run WHERE run.id = @run_id) FOR NO KEY UPDATE;

-- name: ConversationGet :one
SELECT * FROM conversation WHERE owner = @owner AND name = @name AND retired_at IS NULL;

-- name: ConversationList :many
SELECT * FROM conversation WHERE owner = @owner AND retired_at IS NULL
ORDER BY updated_at DESC, id LIMIT @max::int OFFSET @skip::int;

-- name: ConversationCount :one
SELECT coalesce(sum(change), 0)::bigint FROM conversation_count WHERE owner = @owner;

-- name: ConversationCountFold :exec
WITH folded AS (
    DELETE FROM conversation_count WHERE owner IN (SELECT c.owner FROM conversation_count c GROUP BY c.owner HAVING count(*) > 1) RETURNING *)
INSERT INTO conversation_count (owner, change) SELECT folded.owner, sum(folded.change) FROM folded GROUP BY folded.owner;

-- name: ConversationRetire :exec
UPDATE conversation SET retired_at = now() WHERE id = @id AND retired_at IS NULL;

-- name: ConversationLabelAdd :exec
INSERT INTO conversation_label (conversation_id, kind, source) VALUES (@conversation_id, @kind, @source) ON CONFLICT DO NOTHING;

-- name: ConversationLabelList :many
SELECT kind, source FROM conversation_label WHERE conversation_id = @conversation_id ORDER BY created_at, source;

-- name: ConversationOpen :one
-- Creates or locks the conversation.
INSERT INTO conversation (id, owner, name) VALUES (@id, @owner, @name)
ON CONFLICT (owner, name) WHERE retired_at IS NULL DO UPDATE SET updated_at = now()
RETURNING *;

-- name: ConversationSettingList :many
SELECT name, settings FROM conversation_setting WHERE owner = @owner AND name = ANY(@names::text[]);

-- name: ConversationSettingSave :exec
INSERT INTO conversation_setting (owner, name, settings) VALUES (@owner, @name, @settings)
ON CONFLICT (owner, name) DO UPDATE SET settings = excluded.settings;

-- name: CompactionInsert :exec
INSERT INTO compaction (conversation_id, run_number, run_id, seq) VALUES (@conversation_id, @run_number, @run_id, @seq);

-- name: RunGetLastAsked :one
-- The newest turn whose message a model was given.
SELECT sqlc.embed(r), c.data
FROM run r JOIN message m ON m.conversation_id = r.conversation_id AND m.run_id = r.id AND m.audience = 'everyone'
JOIN step s ON s.run_id = m.run_id AND s.seq = m.seq AND s.type = 'run.received'
JOIN step_content c ON c.run_id = m.run_id AND c.seq = m.seq
WHERE m.conversation_id = @conversation_id ORDER BY m.position DESC LIMIT 1;

-- name: EffectListToolsBetween :many
SELECT DISTINCT e.tool FROM effect e JOIN run r ON r.id = e.run_id
WHERE r.conversation_id = @conversation_id AND r.number >= @first AND r.number < @before ORDER BY e.tool;

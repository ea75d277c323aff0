-- name: RecalledList :many
SELECT s.run_id, c.data FROM step s JOIN step_content c USING (run_id, seq)
WHERE s.run_id = ANY(@runs::text[]) AND s.type = 'memory.recalled' AND s.key = 'recalled';

-- name: PastTurnList :many
SELECT r.id, r.conversation, EXISTS (SELECT 1 FROM conversation_label l WHERE l.conversation_id = r.conversation_id) AS labelled
FROM run r
WHERE r.owner = @owner AND r.author = @owner AND r.kind = 'turn' AND r.ended_at IS NOT NULL AND r.erased_at IS NULL
ORDER BY r.position DESC LIMIT @max::int;

-- name: PastTurnListChanged :many
SELECT r.id, r.conversation, (r.erased_at IS NOT NULL)::bool AS erased FROM run r
WHERE r.owner = @owner AND r.author = @owner AND r.kind = 'turn' AND (r.ended_at >= @since::timestamptz AND r.erased_at IS NULL OR r.erased_at >= @since::timestamptz)
LIMIT @max::int;

-- name: PastMessageList :many
SELECT m.run_id, m.audience, s.at, c.data
FROM run r JOIN message m ON m.conversation_id = r.conversation_id AND m.run_number = r.number
JOIN step s ON s.run_id = m.run_id AND s.seq = m.seq JOIN step_content c ON c.run_id = m.run_id AND c.seq = m.seq
WHERE r.id = ANY(@runs::text[]) AND m.audience = 'everyone' AND s.type <> 'tool.result'
ORDER BY m.run_id, m.seq;

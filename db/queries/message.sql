-- name: MessageInsert :exec
INSERT INTO message (conversation_id, run_number, run_id, seq, audience, labels)
VALUES (@conversation_id, @run_number, @run_id, @seq, @audience, @labels);

-- name: MessageListForModel :many
-- The latest summary, the messages since, and what memory added to them: one round trip, since the first token waits for it.
-- An erased summary matches no row, and so stands for nothing.
WITH summary AS (
    SELECT k.run_number, k.run_id, k.seq, s.type, s.at, c.data
    FROM compaction k JOIN step s USING (run_id, seq) JOIN step_content c ON c.run_id = k.run_id AND c.seq = k.seq
    WHERE k.conversation_id = @conversation_id AND k.run_number <= @last::bigint ORDER BY k.run_number DESC LIMIT 1
), said AS (
    SELECT m.run_number, m.run_id, m.seq, s.type, s.at, c.data
    FROM message m JOIN step s USING (run_id, seq) JOIN step_content c ON c.run_id = m.run_id AND c.seq = m.seq
    WHERE m.conversation_id = @conversation_id AND m.audience = 'everyone'
        AND m.run_number >= coalesce((SELECT summary.run_number FROM summary), 0) AND m.run_number <= @last::bigint
)
SELECT said.run_number, said.run_id, said.seq, said.type, said.at, said.data FROM said
UNION ALL
SELECT summary.run_number, summary.run_id, summary.seq, summary.type, summary.at, summary.data FROM summary
UNION ALL
SELECT 0, s.run_id, s.seq, s.type, s.at, c.data FROM step s JOIN step_content c USING (run_id, seq)
WHERE s.run_id = ANY(ARRAY(SELECT DISTINCT said.run_id FROM said)) AND s.key <> '' AND s.type IN ('memory.recalled', 'memory.offered')
ORDER BY 1, 3;

-- name: MessageListLatest :many
-- The skipping comes before the joins, so that it reads no content.
SELECT m.run_id, m.audience, s.at, c.data
FROM (SELECT * FROM message WHERE message.conversation_id = @conversation_id ORDER BY message.position DESC LIMIT @max::int OFFSET @skip::int) m
JOIN step s ON s.run_id = m.run_id AND s.seq = m.seq JOIN step_content c ON c.run_id = m.run_id AND c.seq = m.seq
ORDER BY m.position DESC;

-- name: MessageCount :one
SELECT coalesce((SELECT messages FROM message_count WHERE conversation_id = @conversation_id), 0)::bigint;

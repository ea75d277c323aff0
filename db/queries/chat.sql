-- name: SurfaceList :many
-- The newest state of each surface, whose name's hash starts the step's key.
SELECT data FROM (
    SELECT DISTINCT ON (split_part(s.key, '/', 1)) r.number, s.seq, c.data
    FROM run r JOIN step s ON s.run_id = r.id AND s.type = 'surface.patched' AND s.key <> ''
    JOIN step_content c ON c.run_id = s.run_id AND c.seq = s.seq
    WHERE r.conversation_id = @conversation_id AND starts_with(s.key, @prefix::text)
    ORDER BY split_part(s.key, '/', 1), r.number DESC, s.seq DESC
) newest ORDER BY number DESC, seq DESC LIMIT @max::int;

-- name: ConversationSearch :many
SELECT v.* FROM conversation v LEFT JOIN conversation_setting t ON t.owner = v.owner AND t.name = v.name
WHERE v.owner = @owner AND v.retired_at IS NULL AND NOT (@hide_delegated::bool AND EXISTS (
    SELECT 1 FROM run r JOIN delegation d ON d.run_id = r.id WHERE r.conversation_id = v.id
)) AND (
    v.name ILIKE @pattern::text OR t.settings ->> 'label' ILIKE @pattern::text OR EXISTS (
        SELECT 1 FROM run r JOIN step s ON s.run_id = r.id AND s.type = 'run.received'
        JOIN step_content c ON c.run_id = s.run_id AND c.seq = s.seq
        -- PostgreSQL refuses to look inside JSON that holds a NUL.
        WHERE r.conversation_id = v.id AND r.kind = 'turn'
          AND (r.reply ILIKE @pattern::text OR replace(c.data::text, '\u0000', '\u0020')::json #>> '{message,parts,0,text}' ILIKE @pattern::text)))
ORDER BY v.updated_at DESC, v.id LIMIT @max::int OFFSET @skip::int;

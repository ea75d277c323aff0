-- name: SurfaceList :many
-- The newest state of each surface, whose name's hash starts the step's key.
SELECT data FROM (
    SELECT DISTINCT ON (split_part(s.key, '/', 1)) r.number, s.seq, c.data
    FROM run r JOIN step s ON s.run_id = r.id AND s.type = 'surface.patched' AND s.key <> ''
    JOIN step_content c ON c.run_id = s.run_id AND c.seq = s.seq
    WHERE r.conversation_id = @conversation_id AND starts_with(s.key, @prefix::text)
    ORDER BY split_part(s.key, '/', 1), r.number DESC, s.seq DESC
) newest ORDER BY number DESC, seq DESC LIMIT @max::int;

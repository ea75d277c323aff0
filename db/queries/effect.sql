-- name: EffectClaim :execrows
-- Exactly one attempt inserts the row.
INSERT INTO effect (id, run_id, owner, tool, call_hash, place, claimed_at)
VALUES (@id, @run_id, @owner, @tool, @call_hash, @place, @claimed_at) ON CONFLICT DO NOTHING;

-- name: EffectGet :one
SELECT * FROM effect WHERE id = @id;

-- name: EffectFinish :one
-- The first outcome is final: a later one matches no row.
UPDATE effect SET outcome = @outcome WHERE id = @id AND outcome = '' RETURNING *;

-- name: EffectListByOutcome :many
SELECT * FROM effect WHERE run_id = @run_id AND outcome = @outcome ORDER BY claimed_at;

-- name: EffectListClaimsMentioning :many
-- Only the newest claims are searched, so the cost does not grow with a busy day.
SELECT c.data FROM (
    SELECT e.id, e.run_id FROM effect e WHERE e.owner = @owner AND e.claimed_at > @since ORDER BY e.claimed_at DESC LIMIT @among::int
) recent
JOIN step s ON s.run_id = recent.run_id AND s.type = 'effect.claimed' AND s.key = recent.id AND s.key <> ''
JOIN step_content c ON c.run_id = s.run_id AND c.seq = s.seq
WHERE strpos(lower(c.data::text), lower(@word::text)) > 0;

-- name: LoadCountOpenRuns :many
SELECT state, count(*) AS total FROM run WHERE ended_at IS NULL GROUP BY state;

-- name: LoadCountUndelivered :many
SELECT state, count(*) AS total FROM delivery
WHERE owner IN (SELECT id FROM principal) AND state IN ('pending', 'dead') GROUP BY state;

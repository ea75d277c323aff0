-- name: DeliveryListUnfinished :many
SELECT id FROM delivery WHERE state = 'pending' AND id > @after AND updated_at < now() - interval '5 seconds' ORDER BY id LIMIT @max::int;

-- name: BackgroundJobListUnfinished :many
-- A job is finished once its end has been reported.
SELECT j.* FROM background_job j
WHERE j.id > @after AND (j.ended_at IS NULL OR j.ended_at > now() - interval '1 hour'
    AND NOT EXISTS (SELECT 1 FROM run r WHERE r.owner = j.owner AND r.source = 'background' AND r.key = j.id AND r.key <> ''))
ORDER BY j.id LIMIT @max::int;

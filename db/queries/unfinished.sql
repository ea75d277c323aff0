-- name: DeliveryListUnfinished :many
SELECT id FROM delivery WHERE state = 'pending' AND id > @after AND updated_at < now() - interval '5 seconds' ORDER BY id LIMIT @max::int;

-- name: BackgroundJobListUnfinished :many
-- A job is finished once its end has been reported.
SELECT j.* FROM background_job j
WHERE j.id > @after AND (j.ended_at IS NULL OR j.ended_at > now() - interval '1 hour'
    AND NOT EXISTS (SELECT 1 FROM run r WHERE r.owner = j.owner AND r.source = 'background' AND r.key = j.id AND r.key <> ''))
ORDER BY j.id LIMIT @max::int;

-- name: SleepListOverdue :many
SELECT * FROM sleep WHERE id > @after AND wake_at < now() - interval '5 seconds' ORDER BY id LIMIT @max::int;

-- name: DelegationListInBackground :many
SELECT id FROM run
WHERE ended_at IS NULL AND id > @after::text AND source LIKE 'team:%' AND options->'lineage'->>'background' = 'true' AND created_at < now() - interval '5 seconds'
ORDER BY id LIMIT @max::int;

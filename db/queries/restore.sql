-- name: RestoreListMovingRuns :many
-- Open runs that would go on by themselves: all but those that a person still has time to answer, and the runs that wait for those.
WITH RECURSIVE waiting AS (
    SELECT w.id, w.options FROM run w WHERE w.ended_at IS NULL
        AND (w.id IN (SELECT a.run_id FROM approval a WHERE a.state = 'pending' AND a.expires_at > now())
            OR w.id IN (SELECT i.run_id FROM inquiry i WHERE i.answer IS NULL AND i.expires_at > now()))
    UNION ALL
    SELECT above.id, above.options FROM waiting JOIN delegation d ON d.run_id = waiting.id JOIN run above ON above.id = d.parent
    WHERE waiting.options -> 'lineage' ->> 'background' IS NULL
)
SELECT r.id FROM run r
WHERE r.ended_at IS NULL AND r.id NOT IN (SELECT waiting.id FROM waiting)
ORDER BY r.position DESC;

-- name: RestoreHoldDeliveries :execrows
UPDATE delivery SET state = 'dead', last_error = @reason, next_attempt_at = NULL, updated_at = now() WHERE state = 'pending';

-- name: RestoreSkipFirings :execrows
UPDATE job_firing SET outcome = 'skipped', reason = @reason WHERE outcome = 'queued';

-- name: RestoreListDueJobs :many
SELECT * FROM job WHERE NOT removed AND paused_because = '' AND next_at <= now() ORDER BY position;

-- name: RestoreDropDueSleeps :execrows
DELETE FROM sleep WHERE wake_at <= now();

-- name: RestoreListMovingRuns :many
-- Open runs that would go on by themselves: all but those that wait for a person, and the runs that delegated to those.
WITH waiting AS (
    SELECT w.id FROM run w WHERE w.ended_at IS NULL
        AND (w.state = 'awaiting_approval' OR w.id IN (SELECT inquiry.run_id FROM inquiry WHERE inquiry.answer IS NULL))
)
SELECT r.id FROM run r
WHERE r.ended_at IS NULL AND r.id NOT IN (SELECT waiting.id FROM waiting) AND r.id NOT IN (
    SELECT d.parent FROM delegation d WHERE d.root IN (SELECT below.root FROM delegation below JOIN waiting ON waiting.id = below.run_id)
)
ORDER BY r.position DESC;

-- name: RestoreHoldDeliveries :execrows
UPDATE delivery SET state = 'dead', last_error = @reason, next_attempt_at = NULL, updated_at = now() WHERE state = 'pending';

-- name: RestoreSkipFirings :execrows
UPDATE job_firing SET outcome = 'skipped', reason = @reason WHERE outcome = 'queued';

-- name: RestoreListDueJobs :many
SELECT * FROM job WHERE NOT removed AND paused_because = '' AND next_at <= now() ORDER BY position;

-- name: RestoreDropDueSleeps :execrows
DELETE FROM sleep WHERE wake_at <= now();

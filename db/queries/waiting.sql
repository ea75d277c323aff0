-- name: InquiryInsert :exec
INSERT INTO inquiry (id, run_id, root, owner, question, expires_at) VALUES (@id, @run_id, @root, @owner, @question, @expires_at);

-- name: InquiryGet :one
SELECT * FROM inquiry WHERE id = @id AND owner = @owner;

-- name: InquiryListOpen :many
SELECT inquiry.* FROM inquiry
WHERE inquiry.owner = @owner AND inquiry.answer IS NULL AND inquiry.expires_at > now()
  AND (SELECT run.ended_at IS NULL FROM run WHERE run.id = inquiry.run_id)
  AND (@root::text = '' OR inquiry.root = @root) AND inquiry.position < @before
ORDER BY inquiry.position DESC LIMIT @max::int;

-- name: InquiryAnswer :exec
UPDATE inquiry SET answer = @answer::text, answered_at = now() WHERE id = @id AND answer IS NULL;

-- name: SleepInsert :execrows
INSERT INTO sleep (id, run_id, owner, conversation_id, conversation, wake_at, step, call)
VALUES (@id, @run_id, @owner, @conversation_id, @conversation, @wake_at, @step, @call) ON CONFLICT DO NOTHING;

-- name: SleepGet :one
SELECT * FROM sleep WHERE id = @id;

-- name: SleepList :many
SELECT * FROM sleep WHERE owner = @owner AND position < @before ORDER BY position DESC LIMIT @max::int;

-- name: SleepDelete :one
DELETE FROM sleep WHERE id = @id AND owner = @owner RETURNING *;

-- name: SleepDeleteIn :execrows
DELETE FROM sleep WHERE conversation_id = @conversation_id;

-- name: GuardMarkList :many
SELECT kind, name FROM guard_mark WHERE conversation_id = @conversation_id;

-- name: GuardMarkAdd :exec
INSERT INTO guard_mark (conversation_id, kind, name) VALUES (@conversation_id, @kind, @name) ON CONFLICT DO NOTHING;

-- name: GuardMarkDelete :exec
DELETE FROM guard_mark WHERE conversation_id = @conversation_id AND kind = @kind AND name = @name;

-- name: JudgeAnswerList :many
SELECT question, answer FROM judge_answer WHERE conversation_id = @conversation_id AND question = ANY(@questions::text[]);

-- name: JudgeAnswerAdd :exec
INSERT INTO judge_answer (conversation_id, question, answer) VALUES (@conversation_id, @question, @answer) ON CONFLICT DO NOTHING;

-- name: GuardGrantInsert :one
INSERT INTO guard_grant (id, owner, approval_id, scope, tool, terms, conversation_id, conversation, source, source_version, expires_at)
VALUES (@id, @owner, @approval_id, @scope, @tool, @terms, @conversation_id, @conversation, @source, @source_version, @expires_at)
RETURNING *;

-- name: GuardGrantListForCall :many
SELECT * FROM guard_grant
WHERE owner = @owner AND tool = @tool AND revoked_at IS NULL AND (
    scope = 'always'
    OR scope = 'span' AND expires_at > clock_timestamp()
    OR scope = 'conversation' AND conversation_id = @conversation_id
    OR scope = 'source' AND source = @source AND source_version = @source_version)
ORDER BY position;

-- name: GuardGrantList :many
SELECT g.* FROM guard_grant g JOIN conversation c ON c.id = g.conversation_id
WHERE g.owner = @owner AND g.position < @before AND g.revoked_at IS NULL
  AND (g.expires_at IS NULL OR g.expires_at > now()) AND (g.scope <> 'conversation' OR c.retired_at IS NULL)
ORDER BY g.position DESC LIMIT @max::int;

-- name: GuardGrantRun :one
SELECT approval.run_id FROM guard_grant JOIN approval ON approval.id = guard_grant.approval_id
WHERE guard_grant.owner = @owner AND guard_grant.id = @id;

-- name: GuardGrantRevoke :one
UPDATE guard_grant SET revoked_at = coalesce(revoked_at, now()) WHERE owner = @owner AND id = @id RETURNING *;

-- name: GuardGrantVoidOutdated :many
UPDATE guard_grant SET revoked_at = now()
WHERE owner = @owner AND scope = 'source' AND source = @source AND source_version <> @source_version AND revoked_at IS NULL
RETURNING id;

-- name: ApprovalListAnswered :many
-- Plans and refusals: what a later call of the same tree of runs is measured against.
SELECT * FROM approval
WHERE run_id IN (SELECT @root::text UNION ALL SELECT d.run_id FROM delegation d WHERE d.root = @root::text)
  AND (state IN ('denied', 'expired') OR state = 'approved' AND question::text LIKE '%"plan":[%')
ORDER BY position;

-- name: ConversationLabelClear :exec
DELETE FROM conversation_label WHERE conversation_id = @conversation_id AND kind = @kind;

-- name: FileLabelAdd :exec
INSERT INTO file_label (owner, path, kind, source) VALUES (@owner, @path, @kind, @source) ON CONFLICT DO NOTHING;

-- name: FileLabelList :many
SELECT path, kind, source FROM file_label WHERE owner = @owner ORDER BY path, kind;

-- name: FileLabelDelete :exec
DELETE FROM file_label WHERE owner = @owner AND path = @path AND kind = @kind;

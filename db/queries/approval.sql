-- name: ApprovalInsert :one
INSERT INTO approval (id, run_id, step, call, round, owner, conversation, asked_in, call_hash, question, for_admin, created_at, expires_at)
VALUES (@id, @run_id, @step, @call, @round, @owner, @conversation, @conversation, @call_hash, @question, @for_admin, @created_at, @expires_at)
RETURNING *;

-- name: ApprovalGet :one
SELECT * FROM approval WHERE id = @id;

-- name: ApprovalResolve :one
-- The first answer is final: a later one matches no row.
UPDATE approval SET state = @state, decision = @decision, decided_by = @decided_by, decided_at = now()
WHERE id = @id AND state = 'pending' RETURNING *;

-- name: ApprovalListPendingIDs :many
SELECT id FROM approval WHERE run_id = @run_id AND state = 'pending';

-- name: ApprovalList :many
-- Another user's question is in no chat of an admin's, so a bare /approve never answers it by chance.
-- Each branch reads one index in order, which their OR could not. The last one's range keeps it off the index that lacks the state.
SELECT * FROM approval WHERE approval.id = ANY(ARRAY(
    (SELECT a.id FROM approval a WHERE a.owner = @owner AND a.position < @before AND (@state::text = '' OR a.state = @state)
        AND (@asked_in::text = '' OR a.conversation = @asked_in) ORDER BY a.position DESC LIMIT @max::int)
    UNION ALL
    (SELECT a.id FROM approval a WHERE a.owner = @owner AND a.position < @before AND (@state::text = '' OR a.state = @state)
        AND @asked_in::text <> '' AND a.asked_in = @asked_in ORDER BY a.position DESC LIMIT @max::int)
    UNION ALL
    (SELECT a.id FROM approval a WHERE a.for_admin AND a.position < @before AND @state::text = ''
        AND @admin::boolean AND @asked_in::text = '' ORDER BY a.position DESC LIMIT @max::int)
    UNION ALL
    (SELECT a.id FROM approval a WHERE a.for_admin AND a.position < @before AND a.state >= @state AND a.state <= @state
        AND @admin::boolean AND @asked_in::text = '' ORDER BY a.state DESC, a.position DESC LIMIT @max::int)))
ORDER BY approval.position DESC LIMIT @max::int;

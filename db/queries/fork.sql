-- name: ForkOpenConversation :exec
-- Earlier turns keep their numbers and are pointed at, not copied. Of the guard's marks, only those that tighten come along.
WITH opened AS (INSERT INTO conversation (id, owner, name, last_number) VALUES (sqlc.arg(id)::text, @owner, @name, sqlc.arg(number)::bigint - 1)),
said AS (
    INSERT INTO message (conversation_id, run_number, run_id, seq, audience, labels)
    SELECT sqlc.arg(id)::text, m.run_number, m.run_id, m.seq, m.audience, m.labels FROM message m
    WHERE m.conversation_id = sqlc.arg(source)::text AND m.run_number < sqlc.arg(number)::bigint AND m.audience = 'everyone' ORDER BY m.run_number, m.seq),
summaries AS (
    INSERT INTO compaction (conversation_id, run_number, run_id, seq)
    SELECT sqlc.arg(id)::text, k.run_number, k.run_id, k.seq FROM compaction k WHERE k.conversation_id = sqlc.arg(source)::text AND k.run_number <= sqlc.arg(number)::bigint),
labelled AS (
    INSERT INTO conversation_label (conversation_id, kind, source, created_at)
    SELECT sqlc.arg(id)::text, l.kind, l.source, l.created_at FROM conversation_label l WHERE l.conversation_id = sqlc.arg(source)::text)
INSERT INTO guard_mark (conversation_id, kind, name)
SELECT sqlc.arg(id)::text, g.kind, g.name FROM guard_mark g WHERE g.conversation_id = sqlc.arg(source)::text AND g.kind IN ('activated', 'suspected');

-- name: ForkInsert :exec
INSERT INTO fork (run_id, owner, original, conversation_id, sources)
VALUES (@run_id, @owner, @original, @conversation_id, ARRAY[sqlc.arg(source)::text] || (SELECT f.sources FROM fork f WHERE f.conversation_id = sqlc.arg(source)::text));

-- name: ForkList :many
SELECT run.* FROM fork JOIN run ON run.id = fork.run_id WHERE fork.original = @original AND fork.owner = @owner AND run.erased_at IS NULL
ORDER BY run.position DESC LIMIT 100;

-- name: ForkEraseCopies :exec
WITH forks AS (SELECT f.conversation_id FROM fork f WHERE f.sources @> ARRAY[@source::text]),
requests AS (DELETE FROM model_request WHERE model_request.conversation_id IN (SELECT forks.conversation_id FROM forks)),
parts AS (DELETE FROM model_request_part WHERE model_request_part.conversation_id IN (SELECT forks.conversation_id FROM forks))
DELETE FROM message WHERE message.run_id = @run_id AND message.conversation_id IN (SELECT forks.conversation_id FROM forks);

-- name: StepListOfTypes :many
SELECT s.type, s.key, c.data FROM step s JOIN step_content c USING (run_id, seq)
WHERE s.run_id = @run_id AND s.type = ANY(@types::text[]) ORDER BY s.seq;

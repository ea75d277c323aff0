-- name: RunInsert :one
-- A repeated key matches no row.
INSERT INTO run (id, owner, author, conversation_id, conversation, number, kind, origin, source, key, options)
VALUES (@id, @owner, @author, @conversation_id, @conversation, @number, @kind, @origin, @source, @key, @options)
ON CONFLICT (owner, source, key) WHERE key <> '' DO NOTHING
RETURNING *;

-- name: RunGet :one
SELECT * FROM run WHERE id = @id;

-- name: RunGetByKey :one
SELECT * FROM run WHERE owner = @owner AND source = @source AND key = @key AND key <> '';

-- name: RunSave :exec
-- Text is saved without the conversation's lock, so this may clear it but never writes it back.
UPDATE run SET state = @state, reply = @reply, error = @error, released_at = @released_at,
    partial = CASE WHEN stream_end_seq = @stream_end_seq THEN partial ELSE '{}' END, stream_end_seq = @stream_end_seq,
    wakes_due = wakes_due + @wakes::int, head_seq = @head_seq, head_hash = @head_hash, started_at = @started_at, ended_at = @ended_at
WHERE id = @id;

-- name: RunSavePartial :exec
-- Matches no row once the stream has ended, so a late save cannot bring old text back.
UPDATE run SET partial = @partial WHERE id = @id AND stream_end_seq <= @began_after;

-- name: RunList :many
SELECT * FROM run
WHERE owner = @owner AND kind = @kind AND position < @before
  AND (@state::text = '' OR state = @state) AND (@conversation::text = '' OR conversation = @conversation)
  AND (@source::text = '' OR source = @source) AND (@origin::text = '' OR origin = @origin) AND created_at >= @since
ORDER BY position DESC LIMIT @max::int;

-- name: RunListOpen :many
SELECT * FROM run WHERE conversation_id = @conversation_id AND ended_at IS NULL AND kind = 'turn' AND id <> @except_id
ORDER BY number LIMIT @max::int;

-- name: RunListActive :many
SELECT * FROM run WHERE released_at IS NOT NULL AND ended_at IS NULL AND state = @state AND position > @after
ORDER BY position LIMIT @max::int;

-- name: RunListWakesDue :many
SELECT * FROM run WHERE wakes_due > 0 ORDER BY position LIMIT @max::int;

-- name: RunClearWakes :exec
-- Matches no row if another wake fell due after the signal was sent.
UPDATE run SET wakes_due = 0 WHERE id = @id AND wakes_due = @wakes_due;

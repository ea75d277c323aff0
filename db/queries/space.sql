-- name: SpaceInsert :exec
INSERT INTO space (id, run_id, owner, plan) VALUES (@id, @run_id, @owner, @plan) ON CONFLICT DO NOTHING;

-- name: SpaceGet :one
SELECT * FROM space WHERE id = @id AND owner = @owner;

-- name: SpaceLock :exec
SELECT 1 FROM space WHERE id = @id FOR NO KEY UPDATE;

-- name: SpaceList :many
SELECT * FROM space WHERE owner = @owner AND position < @before ORDER BY position DESC LIMIT @max::int;

-- name: SpaceEntryInsert :exec
INSERT INTO space_entry (id, space_id, run_id, owner, kind, name, author, content)
VALUES (@id, @space_id, @run_id, @owner, @kind, @name, @author, @content) ON CONFLICT DO NOTHING;

-- name: SpaceEntryUsage :one
SELECT count(*) AS entries, coalesce(sum(octet_length(content)), 0)::bigint AS bytes FROM space_entry WHERE space_id = @space_id AND id <> @except_id;

-- name: SpaceEntryList :many
SELECT e.* FROM space_entry e WHERE e.space_id = @space_id AND (e.kind = 'message' OR NOT EXISTS (
    SELECT 1 FROM space_entry later WHERE later.space_id = e.space_id AND later.kind = e.kind AND later.name = e.name AND later.position > e.position))
ORDER BY e.position;

-- name: MemoryLock :exec
SELECT pg_advisory_xact_lock(hashtextextended('memory ' || @owner::text, 0));

-- name: MemoryDeleteExpired :exec
DELETE FROM memory WHERE owner = @owner AND expires_at <= now();

-- name: MemoryGet :one
SELECT * FROM memory WHERE owner = @owner AND category = @category AND key = @key AND (expires_at IS NULL OR expires_at > now());

-- name: MemoryCount :one
SELECT count(*)::int FROM memory WHERE owner = @owner;

-- name: MemoryPut :one
INSERT INTO memory (owner, category, key, value, confidence, source, expires_at)
VALUES (@owner, @category, @key, @value, @confidence, @source, @expires_at)
ON CONFLICT (owner, category, key) DO UPDATE
SET value = excluded.value, confidence = excluded.confidence, source = excluded.source, expires_at = excluded.expires_at, updated_at = clock_timestamp()
RETURNING *;

-- name: MemoryDelete :exec
DELETE FROM memory WHERE owner = @owner AND category = @category AND key = @key;

-- name: MemoryListByPriority :many
SELECT * FROM memory WHERE owner = @owner AND (expires_at IS NULL OR expires_at > now())
ORDER BY array_position(@categories::text[], category), confidence DESC, updated_at DESC, id DESC LIMIT @max::int;

-- name: MemoryRevision :one
SELECT coalesce((SELECT revision FROM memory_revision WHERE owner = @owner), 0)::bigint;

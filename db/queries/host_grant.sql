-- name: HostGrantInsert :one
-- Granting the same again gives the first row.
INSERT INTO host_grant (id, owner, skill, conversation_id, conversation, host)
VALUES (@id, @owner, @skill, @conversation_id, @conversation, @host)
ON CONFLICT (owner, skill, conversation_id, host) DO UPDATE SET host = excluded.host RETURNING *;

-- name: HostGrantHosts :many
SELECT host FROM host_grant WHERE owner = @owner AND skill = @skill AND conversation_id = @conversation_id ORDER BY host;

-- name: HostGrantList :many
SELECT * FROM host_grant
WHERE host_grant.owner = @owner AND position < @before
  AND (SELECT retired_at IS NOT NULL FROM conversation WHERE conversation.id = conversation_id) IS NOT TRUE
ORDER BY position DESC LIMIT @max::integer;

-- name: HostGrantDelete :one
DELETE FROM host_grant WHERE owner = @owner AND id = @id RETURNING *;

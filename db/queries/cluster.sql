-- name: MemberReport :exec
INSERT INTO member (role, host, version, started_at) VALUES (@role, @host, @version, @started_at)
ON CONFLICT (role, host) DO UPDATE SET version = excluded.version, started_at = excluded.started_at, seen_at = now(),
    steady_since = CASE WHEN member.seen_at > now() - interval '10 seconds' THEN member.steady_since ELSE now() END;

-- name: MemberList :many
SELECT role, host, version, started_at, seen_at, (seen_at > now() - interval '10 seconds')::boolean AS up,
    (SELECT count(*) FROM placement WHERE placement.host = member.host AND member.role = 'worker')::integer AS holds
FROM member ORDER BY role, host;

-- name: MemberPrune :exec
WITH gone AS (DELETE FROM member WHERE seen_at < now() - interval '7 days' RETURNING role, host)
DELETE FROM placement WHERE placement.host IN (SELECT gone.host FROM gone WHERE gone.role = 'worker');

-- name: PlacementGet :one
-- Silence counts only while some process could report, so an outage of the database or of the whole cluster loses no host.
SELECT placement.host, extract(epoch FROM now() - greatest(
    (SELECT holder.seen_at FROM member holder WHERE holder.role = 'worker' AND holder.host = placement.host),
    (SELECT coalesce(min(witness.steady_since), now()) FROM member witness WHERE witness.seen_at > now() - interval '10 seconds')
))::float8 AS silent_seconds
FROM placement WHERE thing = @thing;

-- name: PlacementTake :execrows
-- Of the workers that saw the same holder, or none, exactly one changes the row.
INSERT INTO placement (thing, host) VALUES (@thing, @host)
ON CONFLICT (thing) DO UPDATE SET host = excluded.host WHERE placement.host = @lost_host::text;

-- name: Notify :exec
SELECT pg_notify(@channel::text, payload) FROM unnest(@payloads::text[]) AS payload;

-- name: ModelRequestSave :many
-- Returns the hashes of the parts that are still to be stored. A request that was built before an erasure is not kept.
WITH saved AS (
    INSERT INTO model_request (conversation_id, run_id, step, owner, parts)
    SELECT @conversation_id::text, @run_id::text, @step::int, @owner::text, @parts::bytea
    WHERE NOT EXISTS (
        SELECT 1 FROM run WHERE run.erased_at >= @built_at::timestamptz
        AND run.conversation_id = ANY(ARRAY[@conversation_id::text] || (SELECT f.sources FROM fork f WHERE f.conversation_id = @conversation_id::text)))
    ON CONFLICT (conversation_id, run_id, step) DO UPDATE SET parts = excluded.parts
    RETURNING 1)
SELECT wanted.hash::bytea FROM (SELECT unnest(@hashes::bytea[]) AS hash) wanted
WHERE EXISTS (SELECT 1 FROM saved)
  AND NOT EXISTS (SELECT 1 FROM model_request_part p WHERE p.conversation_id = @conversation_id::text AND p.hash = wanted.hash);

-- name: ModelRequestPartInsert :exec
INSERT INTO model_request_part (conversation_id, owner, hash, data)
SELECT @conversation_id::text, @owner::text, unnest(@hashes::bytea[]), unnest(@data::bytea[]) ON CONFLICT DO NOTHING;

-- name: ModelRequestGet :one
SELECT parts FROM model_request WHERE conversation_id = @conversation_id AND run_id = @run_id AND step = @step;

-- name: ModelRequestPartList :many
SELECT hash, data FROM model_request_part WHERE conversation_id = @conversation_id AND hash = ANY(@hashes::bytea[]);

-- name: ModelRequestStepList :many
SELECT step FROM model_request WHERE conversation_id = @conversation_id AND run_id = @run_id ORDER BY step;

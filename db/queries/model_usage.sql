-- name: ModelUsageInsert :exec
INSERT INTO model_usage (user_id, run_id, conversation_id, purpose, model, input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, cost, continues)
VALUES (@user_id, @run_id, @conversation_id, @purpose, @model, @input_tokens, @output_tokens, @cache_read_tokens, @cache_write_tokens, @cost, @continues);

-- name: ModelUsageSum :many
-- Days are cut at the given midnights, so that the database needs no time zone of its own.
SELECT (CASE @by::text
        WHEN 'day' THEN width_bucket(u.at, @midnights::timestamptz[])::text
        WHEN 'model' THEN u.model WHEN 'user' THEN u.user_id WHEN 'purpose' THEN u.purpose
        WHEN 'conversation' THEN coalesce((SELECT c.name FROM conversation c WHERE c.id = u.conversation_id), '')
        ELSE '' END)::text AS key,
    count(*) AS calls, count(*) FILTER (WHERE u.cost IS NULL) AS unpriced_calls,
    sum(u.input_tokens)::bigint AS input_tokens, sum(u.output_tokens)::bigint AS output_tokens,
    sum(u.cache_read_tokens)::bigint AS cache_read_tokens, sum(u.cache_write_tokens)::bigint AS cache_write_tokens,
    coalesce(sum(u.cost), 0)::double precision AS cost
FROM model_usage u
WHERE u.user_id = ANY(CASE WHEN @user_id::text = '' THEN ARRAY(SELECT id FROM principal) ELSE ARRAY[@user_id::text] END)
  AND u.at >= @since AND u.at < @until AND (@conversation_id::text = '' OR u.conversation_id = @conversation_id)
GROUP BY 1 ORDER BY 1;

-- name: ModelUsageListForRuns :many
SELECT * FROM model_usage WHERE run_id = ANY(@runs::text[]) ORDER BY at;

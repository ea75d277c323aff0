-- name: VerdictListPast :many
SELECT s.run_id, s.key, s.at FROM run r JOIN step s ON s.run_id = r.id AND s.type = 'call.verdict' AND s.key <> ''
WHERE r.owner = @owner AND r.kind = 'turn' AND r.erased_at IS NULL AND r.created_at >= @since
  AND (@conversation::text = '' OR r.conversation = @conversation)
ORDER BY r.position DESC, s.seq DESC LIMIT @max::int;

-- name: ConversationLabelListBefore :many
SELECT kind, source FROM conversation_label WHERE conversation_id = @conversation_id AND created_at < @before ORDER BY created_at, source;

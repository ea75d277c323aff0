-- name: ConversationListLive :many
-- Of the given conversations, those that can go on and still have some history.
SELECT c.id FROM conversation c
WHERE c.id = ANY(@ids::text[]) AND c.retired_at IS NULL AND EXISTS (SELECT FROM run r WHERE r.conversation_id = c.id AND r.erased_at IS NULL);

package db

import "context"

// LiveConversations returns those of the ids whose conversation has not been reset, deleted or wholly erased.
func (r Reader) LiveConversations(ctx context.Context, ids []string) ([]string, error) {
	return r.q.ConversationListLive(ctx, ids)
}

package rest

import (
	"context"
	"slices"
	"strings"

	"holdfast/db"
	"holdfast/internal/client"
	"holdfast/internal/domain"
)

func (s *server) conversationState(ctx context.Context, who domain.Principal, in *conversationInput) (state client.ConversationState, err error) {
	found, err := s.Store.FindConversation(ctx, who, in.Conversation)
	if err != nil {
		return state, err
	}
	marks, err := s.Store.Marks(ctx, found.ID)
	if err != nil {
		return state, err
	}
	state = client.ConversationState{
		SessionID: found.ID, CreatedAt: found.CreatedAt, LastActive: found.UpdatedAt,
		ActivatedRules: marked(marks, domain.MarkActivated), DisabledRules: marked(marks, domain.MarkDisabled),
		ApprovedCredentials: marked(marks, domain.MarkCredential),
	}
	if state.ChannelType, state.ChannelRef, err = s.channelOf(ctx, who, found); err != nil {
		return state, err
	}
	state.ApprovedOperations, err = s.grantedIn(ctx, who, found.Name)
	return state, err
}

func marked(marks map[domain.Mark]bool, kind domain.MarkKind) []string {
	names := []string{}
	for mark := range marks {
		if mark.Kind == kind {
			names = append(names, mark.Name)
		}
	}
	slices.Sort(names)
	return names
}

// channelOf says, in Carapace's words, where the conversation's latest turn came from.
func (s *server) channelOf(ctx context.Context, who domain.Principal, conversation domain.Conversation) (kind, ref string, err error) {
	latest, err := s.Store.Runs(ctx, who, db.RunFilter{Conversation: conversation.Name}, db.Paging{Limit: 1})
	if err != nil || len(latest.Items) == 0 || latest.Items[0].ConversationID != conversation.ID {
		return "web", conversation.Name, err
	}
	run := latest.Items[0]
	switch source, id, _ := strings.Cut(run.Source, ":"); {
	case source == "job":
		return "cron", id, nil
	case source == "webhook":
		return "webhook", id, nil
	case run.FromChat():
		return run.Options.Deliver.Channel, run.Options.Deliver.Chat, nil
	case run.Origin == domain.OriginREST:
		return "cli", conversation.Name, nil
	default:
		return "web", conversation.Name, nil
	}
}

// grantedIn describes the grants that last as long as the conversation.
func (s *server) grantedIn(ctx context.Context, who domain.Principal, name string) ([]string, error) {
	covered := []string{}
	for paging := (db.Paging{Limit: db.MaxPageSize}); ; {
		page, err := s.Store.Grants(ctx, who, paging)
		for _, grant := range page.Items {
			if grant.Scope == domain.ScopeConversation && grant.Conversation == name {
				covered = append(covered, grant.Terms.Covers)
			}
		}
		if paging.Cursor = page.Next; err != nil || page.Next == "" {
			return covered, err
		}
	}
}

package rest

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"holdfast/db"
	"holdfast/internal/client"
	"holdfast/internal/domain"
	"holdfast/internal/intake"
)

func (s *server) conversationRoutes() {
	route(s, huma.Operation{
		OperationID: "list-conversations", Method: http.MethodGet, Path: "/conversations", Summary: "List conversations, the most recently used first",
	}, s.listConversations)
	route(s, huma.Operation{
		OperationID: "list-messages", Method: http.MethodGet, Path: "/messages", Summary: "List a conversation's messages, newest first",
	}, s.listMessages)
	route(s, huma.Operation{
		OperationID: "get-conversation-state", Method: http.MethodGet, Path: "/conversations/state", Summary: "Read a conversation's state, as an export's state.yaml holds it",
	}, s.conversationState)
	route(s, huma.Operation{
		OperationID: "delete-conversation", Method: http.MethodDelete, Path: "/conversations", Summary: "Stop a conversation, erase it for good and free its name",
		Description: "Repeat it while busy is above 0.",
	}, s.deleteConversation)
}

type listConversationsInput struct {
	Paging
	Query         string `query:"q" maxLength:"256" doc:"Only those with this text in their name, label, a message or a reply"`
	HideDelegated bool   `query:"hide_delegated" doc:"Leave out the conversations of delegated tasks"`
}

func (s *server) listConversations(ctx context.Context, who domain.Principal, in *listConversationsInput) (client.List[client.Conversation], error) {
	filter := db.ConversationFilter{Text: strings.TrimSpace(in.Query), HideDelegated: in.HideDelegated}
	found, err := s.Store.FindConversations(ctx, who, filter, in.Cursor, min(cmp.Or(in.Limit, db.MaxPageSize), db.MaxPageSize))
	if err != nil {
		return client.List[client.Conversation]{}, err
	}
	names := make([]string, len(found.Items))
	for i, conversation := range found.Items {
		names[i] = conversation.Name
	}
	settings, err := s.Store.SettingsOf(ctx, who.ID, names)
	return listOf(found, func(conversation domain.Conversation) client.Conversation {
		return conversationOf(conversation, settings[conversation.Name])
	}), err
}

type listMessagesInput struct {
	Paging
	Conversation string `query:"conversation" default:"main"`
}

func (s *server) listMessages(ctx context.Context, who domain.Principal, in *listMessagesInput) (list client.List[client.Message], err error) {
	conversation, err := s.Store.FindConversation(ctx, who, in.Conversation)
	if err != nil {
		return list, err
	}
	page, err := s.Store.Messages(ctx, conversation, in.forStore())
	return listOf(page, messageOf), err
}

func messageOf(entry domain.Entry) client.Message {
	message := entry.Message
	return client.Message{
		Position: entry.Position, RunID: entry.Run, At: entry.At, Role: message.Role, Text: message.Text(), Aside: entry.Audience == domain.People,
		Calls: message.Calls(), Tool: message.Tool, IsError: message.IsError,
	}
}

// A name may be any text, ".." too, so it cannot be part of a path.
type conversationInput struct {
	Conversation string `query:"conversation" required:"true" minLength:"1"`
}

// deleteConversation goes on when the name is free already, so that a repeat finishes what was left.
func (s *server) deleteConversation(ctx context.Context, who domain.Principal, in *conversationInput) (domain.Erased, error) {
	if err := intake.CheckName("conversation", in.Conversation); err != nil {
		return domain.Erased{}, err
	}
	found, err := s.Store.FindConversation(ctx, who, in.Conversation)
	if err == nil {
		removal := intake.Removal(ctx, who, found.Name)
		removal.Origin = domain.OriginREST
		var receipt intake.Receipt
		if receipt, err = s.Intake.Submit(ctx, who, removal); err == nil && receipt.Run.State == domain.RunFailed {
			err = domain.Errorf(domain.Conflict, "%s", receipt.Run.Error)
		}
	}
	if err != nil && domain.CodeOf(err) != domain.NotFound {
		return domain.Erased{}, err
	}
	return s.Journal.Purge(ctx, who, in.Conversation)
}

package rest

import (
	"context"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"holdfast/db"
	"holdfast/internal/a2ui"
	"holdfast/internal/chatcommands"
	"holdfast/internal/client"
	"holdfast/internal/domain"
	"holdfast/internal/intake"
	"holdfast/internal/llm/catalog"
)

const maxOpenShown = 100

func (s *server) chatRoutes() {
	route(s, huma.Operation{OperationID: "get-chat-options", Method: http.MethodGet, Path: "/chat-options", Summary: "List your slash commands and the models"}, s.chatOptions)
	route(s, huma.Operation{
		OperationID: "edit-conversation", Method: http.MethodPatch, Path: "/conversations", Summary: "Set a conversation's label, model or thinking level, creating it if need be",
	}, s.editConversation)
	route(s, huma.Operation{
		OperationID: "view-conversation", Method: http.MethodGet, Path: "/conversations/view", Summary: "Read a conversation's settings, open turns and surfaces",
	}, s.viewConversation)
	route(s, huma.Operation{
		OperationID: "answer-form", Method: http.MethodPost, Path: "/form-answers", Summary: "Submit a form that the agent showed", DefaultStatus: http.StatusAccepted,
		Description: "A form takes one answer: a repeat returns the first one's run. A form that has changed gives 409.",
	}, s.answerForm)
}

func (s *server) chatOptions(ctx context.Context, who domain.Principal, _ *struct{}) (client.ChatOptions, error) {
	options := client.ChatOptions{Commands: []client.SlashCommand{}, Models: []string{}}
	user, err := s.Store.User(ctx, who.ID)
	for _, command := range s.Intake.Commands() {
		if (who.Admin || !command.Admin) && (command.Skill == "" || user.HasSkill(command.Skill)) {
			options.Commands = append(options.Commands, client.SlashCommand{Name: command.Name, Args: command.Args, Help: command.Help})
		}
	}
	for _, entry := range catalog.List(s.Config()) {
		options.Models = append(options.Models, entry.Provider+":"+entry.ID)
	}
	if chat, err := catalog.Chat(s.Config()); err == nil {
		options.DefaultModel = chat.Name()
	}
	return options, err
}

func conversationOf(conversation domain.Conversation, settings domain.Settings) client.Conversation {
	return client.Conversation{
		ID: conversation.ID, Name: conversation.Name, Label: settings.Label, Model: settings.Model, Thinking: settings.Thinking,
		CreatedAt: conversation.CreatedAt, UpdatedAt: conversation.UpdatedAt,
	}
}

type editConversationInput struct {
	Conversation string `query:"conversation" required:"true" minLength:"1"`
	Body         client.ConversationChange
}

func (s *server) editConversation(ctx context.Context, who domain.Principal, in *editConversationInput) (edited client.Conversation, err error) {
	if err := intake.CheckName("conversation name", in.Conversation); err != nil {
		return edited, err
	}
	err = s.Store.Tx(ctx, func(tx *db.Tx) error {
		var saved domain.Settings
		conversation, err := tx.ChangeSettings(ctx, who.ID, in.Conversation, func(settings *domain.Settings) (err error) {
			if label := in.Body.Label; label != nil {
				settings.Label, err = strings.TrimSpace(*label), intake.CheckName("label", *label)
			}
			if model := in.Body.Model; model != nil && err == nil {
				if settings.Model = ""; *model != "" {
					settings.Model, err = chatcommands.ModelName(s.Config(), *model)
				}
			}
			if level := in.Body.Thinking; level != nil && err == nil {
				settings.Thinking, err = domain.ParseThinking(*level)
			}
			saved = *settings
			return err
		})
		edited = conversationOf(conversation, saved)
		return err
	})
	return edited, err
}

// viewConversation also answers for a name that is free, since a reset keeps its settings.
func (s *server) viewConversation(ctx context.Context, who domain.Principal, in *conversationInput) (view client.ConversationView, err error) {
	if err := intake.CheckName("conversation name", in.Conversation); err != nil {
		return view, err
	}
	found, err := s.Store.FindConversation(ctx, who, in.Conversation)
	if found.Name = in.Conversation; err != nil && domain.CodeOf(err) != domain.NotFound {
		return view, err
	}
	settings, err := s.Store.Settings(ctx, who.ID, found.Name)
	if err != nil {
		return view, err
	}
	open, err := s.Store.UnfinishedTurns(ctx, found.ID, maxOpenShown)
	if err != nil {
		return view, err
	}
	view = client.ConversationView{Conversation: conversationOf(found, settings), Open: listOf(domain.Page[domain.Run]{Items: open}, runOf).Items}
	view.Surfaces, err = s.surfacesOf(ctx, who, found)
	return view, err
}

func (s *server) surfacesOf(ctx context.Context, who domain.Principal, conversation domain.Conversation) ([]client.SurfaceView, error) {
	surfaces, err := s.Store.Surfaces(ctx, conversation.ID)
	views := make([]client.SurfaceView, len(surfaces))
	for i, surface := range surfaces {
		views[i] = client.SurfaceView{Surface: surface, Answered: []string{}}
		for _, component := range surface.Components {
			if component.Type != "form" {
				continue
			}
			if _, err := s.Store.FindRunByKey(ctx, who, "", a2ui.AnswerKey(surface, component.ID)); err == nil {
				views[i].Answered = append(views[i].Answered, component.ID)
			} else if domain.CodeOf(err) != domain.NotFound {
				return nil, err
			}
		}
	}
	return views, err
}

func (s *server) answerForm(ctx context.Context, who domain.Principal, in *struct{ Body client.FormAnswer }) (none client.Run, _ error) {
	answer := in.Body
	conversation, err := s.Store.FindConversation(ctx, who, answer.Conversation)
	if err != nil {
		return none, err
	}
	surface, err := s.Store.Surface(ctx, conversation.ID, answer.Surface)
	if err != nil {
		return none, err
	}
	if revision, shown := surface.Revisions[answer.Form]; shown && revision != answer.Revision {
		return none, domain.Errorf(domain.Conflict, "The agent has changed this form. Look at it again before you send it.")
	}
	message, err := a2ui.Answer(surface, answer.Form, answer.Values)
	if err != nil {
		return none, err
	}
	receipt, err := s.Intake.Submit(ctx, who, intake.Submission{
		Conversation: conversation.Name, Message: message, Origin: domain.OriginConsole, Key: a2ui.AnswerKey(surface, answer.Form),
	})
	return runOf(receipt.Run), err
}

package client

import (
	"context"
	"net/http"

	"holdfast/internal/domain"
)

// ConversationChange sets what it names.
type ConversationChange struct {
	Label    *string `json:"label,omitempty" doc:"Shown in place of the name; empty for none"`
	Model    *string `json:"model,omitempty" doc:"Empty for the default"`
	Thinking *string `json:"thinking,omitempty" doc:"A level, as for /think; empty for the default"`
}

// ConversationView is what a chat window shows besides the messages.
type ConversationView struct {
	Conversation
	Open     []Run         `json:"open" nullable:"false" doc:"The turn in progress, then up to 99 queued ones"`
	Surfaces []SurfaceView `json:"surfaces" nullable:"false" doc:"The 50 most recently patched"`
}

// SurfaceView is a surface as it stands.
type SurfaceView struct {
	domain.Surface
	Answered []string `json:"answered" nullable:"false" doc:"The ids of the forms that have their answer"`
}

// FormAnswer submits a form of a surface.
type FormAnswer struct {
	Conversation string         `json:"conversation"`
	Surface      string         `json:"surface"`
	Form         string         `json:"form" doc:"The component's id"`
	Revision     string         `json:"revision" doc:"The form's revision, as it was shown"`
	Values       map[string]any `json:"values" doc:"By field id"`
}

// ChatOptions are what a user can choose from in any conversation.
type ChatOptions struct {
	Commands     []SlashCommand `json:"commands" nullable:"false"`
	Models       []string       `json:"models" nullable:"false"`
	DefaultModel string         `json:"default_model" doc:"Empty while no model is set up"`
}

// SlashCommand describes a command.
type SlashCommand struct {
	Name string `json:"name"`
	Args string `json:"args,omitempty"`
	Help string `json:"help"`
}

// NewProvider sets a provider up, and makes one of its models the default.
type NewProvider struct {
	Provider string `json:"provider" doc:"A name from GET /models, or a new one for a server that speaks OpenAI's dialect"`
	APIKey   string `json:"api_key,omitempty" doc:"Kept in the vault"`
	BaseURL  string `json:"base_url,omitempty"`
	Model    string `json:"model,omitempty" doc:"Defaults to the provider's own default"`
}

// FindConversations is Conversations for those that hold a text. Every one holds "".
func (c *Client) FindConversations(ctx context.Context, text string, paging Paging) (List[Conversation], error) {
	return Call[List[Conversation]](ctx, c, Request{Path: "/conversations", Query: paging.query(map[string]string{"q": text})})
}

// EditConversation changes a conversation's settings, creating it if need be.
func (c *Client) EditConversation(ctx context.Context, name string, change ConversationChange) (Conversation, error) {
	return Call[Conversation](ctx, c, Request{Method: http.MethodPatch, Path: "/conversations", Query: map[string]string{"conversation": name}, Body: change})
}

// ViewConversation returns a conversation's settings, open turns and surfaces. Its name may be free.
func (c *Client) ViewConversation(ctx context.Context, name string) (ConversationView, error) {
	return Call[ConversationView](ctx, c, Request{Path: "/conversations/view", Query: map[string]string{"conversation": name}})
}

// ChatOptions lists the caller's slash commands, and the models.
func (c *Client) ChatOptions(ctx context.Context) (ChatOptions, error) {
	return Call[ChatOptions](ctx, c, Request{Path: "/chat-options"})
}

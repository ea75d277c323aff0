package client

import (
	"context"
	"net/http"
	"time"

	"holdfast/internal/domain"
)

// Conversation is a named series of runs.
type Conversation struct {
	ID        string          `json:"id" doc:"Changes when the conversation is reset"`
	Name      string          `json:"name"`
	Label     string          `json:"label,omitempty"`
	Model     string          `json:"model,omitempty" doc:"Set if it is not the default"`
	Thinking  domain.Thinking `json:"thinking,omitempty" doc:"Set if it is not the default"`
	CreatedAt time.Time       `json:"created_at"`
	UpdatedAt time.Time       `json:"updated_at"`
}

// Message is one entry of a conversation.
type Message struct {
	RunID domain.RunID `json:"run_id"`
	At    time.Time    `json:"at"`
	Role  domain.Role  `json:"role" enum:"user,assistant,tool"`
	Text  string       `json:"text"`
	// Aside is true for commands, prompts and notices.
	Aside    bool              `json:"aside,omitempty" doc:"The model never reads it"`
	Calls    []domain.ToolCall `json:"calls,omitempty"`
	Tool     string            `json:"tool,omitempty" doc:"The tool whose result this is"`
	IsError  bool              `json:"is_error,omitempty"`
	Position int64             `json:"position" doc:"Unique, and greater for a later message"`
}

// Conversations lists conversations, the most recently used first.
func (c *Client) Conversations(ctx context.Context, paging Paging) (List[Conversation], error) {
	return c.FindConversations(ctx, "", paging)
}

// Messages lists a conversation's messages, newest first.
func (c *Client) Messages(ctx context.Context, conversation string, paging Paging) (List[Message], error) {
	return Call[List[Message]](ctx, c, Request{Path: "/messages", Query: paging.query(map[string]string{"conversation": conversation})})
}

// ConversationState has the fields of Carapace's state.yaml.
type ConversationState struct {
	SessionID           string    `json:"session_id" yaml:"session_id"`
	ChannelType         string    `json:"channel_type" yaml:"channel_type" doc:"cli, web, cron, webhook or the name of a chat channel"`
	ChannelRef          string    `json:"channel_ref" yaml:"channel_ref" doc:"The job or webhook, or else the conversation's name"`
	ActivatedRules      []string  `json:"activated_rules" yaml:"activated_rules" nullable:"false"`
	DisabledRules       []string  `json:"disabled_rules" yaml:"disabled_rules" nullable:"false"`
	ApprovedCredentials []string  `json:"approved_credentials" yaml:"approved_credentials" nullable:"false" doc:"Names only"`
	ApprovedOperations  []string  `json:"approved_operations" yaml:"approved_operations" nullable:"false"`
	CreatedAt           time.Time `json:"created_at" yaml:"created_at"`
	LastActive          time.Time `json:"last_active" yaml:"last_active"`
}

// ConversationState reads what the guard holds about a conversation.
func (c *Client) ConversationState(ctx context.Context, name string) (ConversationState, error) {
	return Call[ConversationState](ctx, c, Request{Path: "/conversations/state", Query: map[string]string{"conversation": name}})
}

// DeleteConversation stops a conversation, erases it for good and frees its name.
func (c *Client) DeleteConversation(ctx context.Context, name string) (domain.Erased, error) {
	return callPatiently[domain.Erased](ctx, c, Request{Method: http.MethodDelete, Path: "/conversations", Query: map[string]string{"conversation": name}})
}

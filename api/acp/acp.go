// Package acp bridges the Agent Client Protocol, which editors speak on stdio,
// to a running gateway. A session is a conversation, and its id is that name.
package acp

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"holdfast/internal/client"
	"holdfast/internal/domain"
)

// replayedMessages bounds how much of a conversation a loaded session shows.
const replayedMessages = 500

// Options configures Serve.
type Options struct {
	Gateway *client.Client
	// Conversation, if set, is used by every new session that names no other.
	Conversation string
	Version      string
}

// Serve speaks to one editor until it closes its end. Runs in progress go on without it.
func Serve(options Options, in io.Reader, out io.Writer) {
	a := &agent{Options: options}
	// Requests arrive at once, and must not find the connection unset.
	a.connecting.Lock()
	a.editor = sdk.NewAgentSideConnection(a, out, in)
	a.connecting.Unlock()
	<-a.editor.Done()
}

type agent struct {
	Options
	unsupported
	connecting sync.RWMutex
	editor     *sdk.AgentSideConnection
}

func (a *agent) connection() *sdk.AgentSideConnection {
	a.connecting.RLock()
	defer a.connecting.RUnlock()
	return a.editor
}

func (a *agent) update(ctx context.Context, session sdk.SessionId, update sdk.SessionUpdate) error {
	return a.connection().SessionUpdate(ctx, sdk.SessionNotification{SessionId: session, Update: update})
}

// refusal puts an error's own words where editors show them.
func refusal(err error) error {
	if err == nil {
		return nil
	}
	failure := sdk.NewInternalError(nil)
	if code := domain.CodeOf(err); code == domain.Invalid || code == domain.NotFound {
		failure = sdk.NewInvalidParams(nil)
	}
	failure.Message = err.Error()
	return failure
}

func (a *agent) Initialize(context.Context, sdk.InitializeRequest) (sdk.InitializeResponse, error) {
	return sdk.InitializeResponse{
		ProtocolVersion: sdk.ProtocolVersionNumber, AgentInfo: &sdk.Implementation{Name: "holdfast", Version: a.Version}, AuthMethods: []sdk.AuthMethod{},
		AgentCapabilities: sdk.AgentCapabilities{
			LoadSession: true, PromptCapabilities: sdk.PromptCapabilities{EmbeddedContext: true},
			SessionCapabilities: sdk.SessionCapabilities{List: &sdk.SessionListCapabilities{}},
		},
	}, nil
}

// Authenticate only checks the token that the home gave this process.
func (a *agent) Authenticate(ctx context.Context, _ sdk.AuthenticateRequest) (sdk.AuthenticateResponse, error) {
	_, err := a.Gateway.Status(ctx)
	return sdk.AuthenticateResponse{}, refusal(err)
}

func (a *agent) NewSession(ctx context.Context, request sdk.NewSessionRequest) (sdk.NewSessionResponse, error) {
	var key, label string
	var reset, mustExist bool
	metaField(request.Meta, "sessionKey", &key)
	metaField(request.Meta, "sessionLabel", &label)
	metaField(request.Meta, "resetSession", &reset)
	metaField(request.Meta, "requireExisting", &mustExist)
	name := cmp.Or(strings.TrimPrefix(key, "agent:main:"), a.Conversation, "acp:"+domain.NewID())
	var err error
	if mustExist {
		_, err = a.Gateway.Messages(ctx, name, client.Paging{Limit: 1})
	}
	if err == nil && reset {
		_, err = a.Gateway.CreateRun(ctx, client.NewRun{Conversation: name, Message: "/new"}, "")
	}
	if err == nil && label != "" {
		_, err = a.Gateway.EditConversation(ctx, name, client.ConversationChange{Label: &label})
	}
	options, modes, _ := a.choices(ctx, name) // While the gateway restarts, a session opens without them.
	return sdk.NewSessionResponse{SessionId: sdk.SessionId(name), ConfigOptions: options, Modes: modes}, refusal(err)
}

// metaField leaves into as it is if the field is absent or of another type.
func metaField(meta sdk.Meta, name string, into any) {
	if encoded, err := json.Marshal(meta[name]); err == nil {
		_ = json.Unmarshal(encoded, into)
	}
}

func (a *agent) LoadSession(ctx context.Context, request sdk.LoadSessionRequest) (sdk.LoadSessionResponse, error) {
	messages, err := a.Gateway.Messages(ctx, string(request.SessionId), client.Paging{Limit: replayedMessages})
	if err != nil {
		return sdk.LoadSessionResponse{}, refusal(err)
	}
	for _, message := range slices.Backward(messages.Items) {
		update := sdk.UpdateAgentMessageText(message.Text + "\n\n")
		if message.Role == domain.RoleUser {
			update = sdk.UpdateUserMessageText(message.Text)
		}
		if message.Role != domain.RoleTool && message.Text != "" {
			err = cmp.Or(err, a.update(ctx, request.SessionId, update))
		}
	}
	options, modes, unread := a.choices(ctx, string(request.SessionId))
	return sdk.LoadSessionResponse{ConfigOptions: options, Modes: modes}, cmp.Or(err, refusal(unread))
}

func (a *agent) ListSessions(ctx context.Context, request sdk.ListSessionsRequest) (sdk.ListSessionsResponse, error) {
	page, err := a.Gateway.Conversations(ctx, client.Paging{Limit: 100, Cursor: *cmp.Or(request.Cursor, new(""))})
	response := sdk.ListSessionsResponse{NextCursor: page.Next, Sessions: []sdk.SessionInfo{}}
	for _, conversation := range page.Items {
		response.Sessions = append(response.Sessions, sdk.SessionInfo{
			// A conversation belongs to no folder of the editor's, so it is listed under each.
			SessionId: sdk.SessionId(conversation.Name), Cwd: *cmp.Or(request.Cwd, new("/")),
			Title: new(cmp.Or(conversation.Label, conversation.Name)), UpdatedAt: new(conversation.UpdatedAt.Format(time.RFC3339)),
		})
	}
	return response, refusal(err)
}

// unsupported answers the methods that Initialize does not offer.
type unsupported struct{}

func (unsupported) Logout(context.Context, sdk.LogoutRequest) (none sdk.LogoutResponse, _ error) {
	return none, sdk.NewMethodNotFound(sdk.AgentMethodLogout)
}

func (unsupported) CloseSession(context.Context, sdk.CloseSessionRequest) (none sdk.CloseSessionResponse, _ error) {
	return none, sdk.NewMethodNotFound(sdk.AgentMethodSessionClose)
}

func (unsupported) DeleteSession(context.Context, sdk.DeleteSessionRequest) (none sdk.DeleteSessionResponse, _ error) {
	return none, sdk.NewMethodNotFound(sdk.AgentMethodSessionDelete)
}

func (unsupported) ResumeSession(context.Context, sdk.ResumeSessionRequest) (none sdk.ResumeSessionResponse, _ error) {
	return none, sdk.NewMethodNotFound(sdk.AgentMethodSessionResume)
}

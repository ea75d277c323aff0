// Package channels defines what a chat service's adapter is. An adapter only
// translates: who may talk, deduplication, splitting, pacing, retries, approvals
// and health are the hub's. A new one has a package here, a section in
// internal/config that inlines config.Chat, and a line in package all.
package channels

import (
	"context"
	"database/sql"
	"log/slog"
	"net/http"
	"time"

	"holdfast/internal/channels/markup"
	"holdfast/internal/config"
	"holdfast/internal/home"
	"holdfast/internal/redact"
)

// Kind is a chat service that Holdfast can join.
type Kind struct {
	// Name is its key under channels in the config, and Title what people call it.
	Name, Title string
	// New is called when the section is there and enabled, and again when it changes.
	// It does no I/O beyond resolving secrets. Its error names the key to fix.
	New func(settings *config.Config, env Env) (Adapter, error)
}

// Env is what an adapter is lent.
type Env struct {
	State  State
	Logger *slog.Logger
	// Hide keeps secrets that the config does not hold, such as a session's token, out of logs and errors.
	Hide func(secrets ...string)
	// SQL opens Holdfast's database for a library that keeps tables of its own. The caller closes it.
	SQL func() *sql.DB
	// Dir is the channel's folder in the home's state/. It may not exist yet.
	Dir string
	// Home and Scrubber are for an adapter that signs in with OAuth, whose tokens are in the vault.
	Home     home.Dir
	Scrubber *redact.Scrubber
}

// State is one channel's keys and values in PostgreSQL, such as its cursor. Keys that start with "hub/" are taken.
type State interface {
	// Get returns nil for a key that is not set.
	Get(ctx context.Context, key string) ([]byte, error)
	// Set removes the key if the value is nil.
	Set(ctx context.Context, key string, value []byte) error
}

// Adapter speaks to one service. Its methods are called concurrently, and all
// but Run also in processes that do not hold the connection.
type Adapter interface {
	Traits() Traits
	// Check tries the credentials and returns the account's name. It consumes no messages.
	Check(ctx context.Context) (account string, err error)
	// Run receives until the context ends or the connection fails. One process at a time
	// runs it, and calls it again after a back-off. It advances a cursor, or acknowledges
	// an event, only after the inbox has returned nil, and returns the inbox's errors.
	Run(ctx context.Context, inbox Inbox) error
	// Send posts one message and returns the service's id for it. It does not retry.
	Send(ctx context.Context, message Outgoing) (id string, err error)
}

// Editor is an adapter that can change a message it sent. Choices replace the message's buttons.
type Editor interface {
	Edit(ctx context.Context, id string, message Outgoing) error
}

// Typist is an adapter that can show that a reply is on its way. It is called every few seconds.
type Typist interface {
	Typing(ctx context.Context, chat Chat) error
}

// Webhook is an adapter to which the service posts, at /channels/<name>/webhook on any
// gateway. It authenticates the request itself, bounds the body, and answers 2xx only after the
// inbox has returned nil. Its Run checks the credentials, calls Alive and waits.
type Webhook interface {
	ServeWebhook(w http.ResponseWriter, r *http.Request, inbox Inbox)
}

// Inbox takes what an adapter receives. Nil means that it is durable or was dropped on
// purpose, and a repeat does nothing. After an error the same event must come again.
type Inbox interface {
	Receive(ctx context.Context, message Incoming) error
	Press(ctx context.Context, press Press) error
	// Alive says that the service has just answered. Call it once connected, and after each poll or heartbeat.
	Alive()
}

// Traits are a service's fixed facts.
type Traits struct {
	// Format is its markup, and the size of one message.
	Format markup.Format
	// PromptLimit is the size of a message with choices, if that is smaller.
	PromptLimit int
	// Choices is true if the adapter shows Outgoing.Choices, as buttons or reactions.
	Choices bool
	// Streams is true if a reply may grow by edits. The adapter must be an Editor.
	Streams bool
	// MaxFileBytes is the largest file that can be sent. Zero means none can.
	MaxFileBytes int64
	// ChatGap, GroupGap and Gap are the sustained pause between messages to one person, to one
	// group and in all. A short burst may be quicker. Zero is no limit.
	ChatGap, GroupGap, Gap time.Duration
	// Silence is how long Run may go without calling Alive before it is restarted. Zero is for ever.
	Silence time.Duration
	// Untrusted is for mail: every message is labelled untrusted, strangers get no pairing code
	// unless the config asks for it, and nobody is told that a message waits.
	Untrusted bool
	// FoldCase is true if senders' ids are the same in any letter case. The adapter gives them in lower case.
	FoldCase bool
}

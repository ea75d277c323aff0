// Package resttest serves the real API on a real PostgreSQL with no worker, so
// that a test can play the workflow's part one step at a time.
package resttest

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"holdfast/api"
	"holdfast/api/auth"
	"holdfast/api/rest"
	"holdfast/db"
	"holdfast/internal/accounts"
	"holdfast/internal/bus"
	"holdfast/internal/client"
	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/home"
	"holdfast/internal/intake"
	"holdfast/internal/postgres/pgtest"
	"holdfast/internal/signin"
)

// Patience is how long a test waits for something that must happen.
const Patience = time.Minute

// Options vary the gateway. The zero value works.
type Options struct {
	RateLimit int
	Skills    []client.Skill
	Problems  []domain.Problem
	Logger    *slog.Logger
	// Wrap stands between the network and the gateway.
	Wrap func(http.Handler) http.Handler
	// Unpublished picks steps that the bus does not hear of.
	Unpublished func(domain.Step) bool
}

// Gateway is a running API. Start replaces its Bus, Intake, Auth, URL and Token.
type Gateway struct {
	Home        home.Dir
	Client      *client.Client
	Store       *db.Store
	Bus         *bus.Bus
	Intake      *intake.Intake
	Auth        *auth.Authenticator
	URL         string
	Token       string
	DatabaseURL string

	t        *testing.T
	options  Options
	accounts *signin.Service
	server   *httptest.Server
	kill     context.CancelFunc
}

// New starts a gateway that lasts until the test ends. The package's TestMain must call pgtest.Main.
func New(t *testing.T, options Options) *Gateway {
	t.Helper()
	database := pgtest.URL(t)
	store, err := db.Open(t.Context(), database, []byte("journal key"))
	require.NoError(t, err)
	t.Cleanup(store.Close)
	g := &Gateway{Home: home.Dir(t.TempDir()), Store: store, DatabaseURL: database, t: t, options: options}
	store.OnCommit(func(commit db.Commit) {
		for _, event := range commit.Events {
			if options.Unpublished == nil || !options.Unpublished(*event.Step) {
				g.Bus.Publish(event)
			}
		}
	})
	g.accounts, err = signin.Open(t.Context(), signin.Options{Store: store, Key: []byte("pairing key")})
	require.NoError(t, err)
	g.Start()
	t.Cleanup(g.Stop)
	g.Client, err = client.ForHome(g.Home)
	require.NoError(t, err)
	return g
}

// Start serves on a new port with a new token and an empty bus, and writes that to the home.
func (g *Gateway) Start() {
	g.Bus, g.Token = bus.New(), rand.Text()
	g.Intake = intake.New(g.Store, g.Bus)
	g.Auth = auth.New(auth.Options{OwnerToken: g.Token, Accounts: g.accounts, RateLimit: func() int { return g.options.RateLimit }})
	handler := api.New(api.Options{
		Auth:   g.Auth,
		Config: func() *config.Config { return &config.Config{} },
		Health: func(context.Context) (bool, []domain.Problem) { return true, g.options.Problems },
		REST: rest.New(rest.Options{
			Store: g.Store, Bus: g.Bus, Intake: g.Intake, Auth: g.Auth, Version: "1.2.3", Logger: g.options.Logger,
			Config:   func() *config.Config { return &config.Config{} },
			Accounts: &accounts.Service{Config: func() *config.Config { return &config.Config{} }},
			Skills:   func() []client.Skill { return g.options.Skills },
			Problems: func(context.Context) []domain.Problem { return g.options.Problems },
		}),
	})
	if g.options.Wrap != nil {
		handler = g.options.Wrap(handler)
	}
	ctx, kill := context.WithCancel(context.Background())
	g.server, g.kill = httptest.NewUnstartedServer(handler), kill
	g.server.Config.BaseContext = func(net.Listener) context.Context { return ctx }
	g.server.Start()
	g.URL = g.server.URL
	require.NoError(g.t, g.Home.WriteGateway(home.Gateway{URL: g.URL, Token: g.Token}))
}

// Stop drops every connection, and leaves the old address in the home as a crash does.
func (g *Gateway) Stop() {
	g.server.CloseClientConnections()
	g.kill()
	g.server.Close()
}

// Turn is a run whose workflow the test plays.
type Turn struct {
	g  *Gateway
	ID domain.RunID
}

// Send submits a message to the conversation "main", and begins its turn.
func (g *Gateway) Send(message string) Turn {
	g.t.Helper()
	_, err := g.Client.CreateRun(g.t.Context(), client.NewRun{Message: message}, "")
	require.NoError(g.t, err)
	return g.Begin()
}

// Begin waits for a turn that is due to start, and starts it.
func (g *Gateway) Begin() Turn {
	g.t.Helper()
	turn := Turn{g: g}
	require.Eventually(g.t, func() bool {
		due, err := g.Store.ActiveRuns(g.t.Context(), domain.RunPending, 0, 1)
		if len(due) > 0 {
			turn.ID = due[0].ID
		}
		return err == nil && len(due) > 0
	}, Patience, 5*time.Millisecond, "no turn was submitted")
	turn.Do(func(ctx context.Context, run *db.RunTx) error { return run.Begin(ctx) })
	return turn
}

// Do commits a change to the run.
func (t Turn) Do(work func(context.Context, *db.RunTx) error) {
	t.g.t.Helper()
	ctx := t.g.t.Context()
	require.NoError(t.g.t, t.g.Store.InRun(ctx, t.ID, func(run *db.RunTx) error { return work(ctx, run) }))
}

// Append commits one step.
func (t Turn) Append(stepType domain.StepType, data any) {
	t.Do(func(ctx context.Context, run *db.RunTx) error {
		_, err := run.Append(ctx, db.NewStep{Type: stepType, Data: data})
		return err
	})
}

// Stream publishes the text so far of an attempt at a model step.
func (t Turn) Stream(step, attempt int, text string) {
	_, done := t.g.Bus.WhileOpen(t.g.t.Context(), t.ID)
	t.g.t.Cleanup(done)
	t.g.Bus.Publish(domain.Event{
		Run:   domain.Run{ID: t.ID, Owner: domain.Owner.ID},
		Delta: &domain.Delta{Partial: domain.Partial{Step: step, Attempt: attempt, Text: text}},
	})
}

// Reply commits the model's answer at a step.
func (t Turn) Reply(step int, text string, calls ...domain.ToolCall) {
	message := domain.TextMessage(domain.RoleAssistant, text)
	message.Model = "lab:chat"
	for _, call := range calls {
		message.Parts = append(message.Parts, domain.Part{Kind: domain.PartToolCall, Call: &call})
	}
	t.Do(func(ctx context.Context, run *db.RunTx) error {
		_, err := run.RecordModelReply(ctx, domain.ModelReply{Step: step, Message: message})
		return err
	})
}

// Finish commits the model's last answer, and completes the run.
func (t Turn) Finish(step int, text string) {
	t.Reply(step, text)
	t.Do(func(ctx context.Context, run *db.RunTx) error { return run.Complete(ctx, text) })
}

// WriteCall is the call that Ask asks about and Result answers.
var WriteCall = domain.ToolCall{ID: "call-1", Name: "write_file", Arguments: json.RawMessage(`{"content":"hi","path":"a.txt"}`)}

// Ask has the model make WriteCall at a step, and parks the run on its approval, whose id it returns.
func (t Turn) Ask(step int) string {
	t.Reply(step, "", WriteCall)
	ref := domain.CallRef{Run: t.ID, Step: step}
	t.Do(func(ctx context.Context, run *db.RunTx) error {
		_, err := run.RequestApproval(ctx, ref, domain.Question{
			Action: domain.Action{Tool: WriteCall.Name, Arguments: WriteCall.Arguments, Summary: "Create /workspace/a.txt", Diff: "+hi"},
			Rules:  []string{"ask-writes"}, Prompt: "May I create a.txt?",
		}, time.Hour)
		return err
	})
	return ref.ApprovalID()
}

// Decided waits until an approval is no longer pending, and returns its state.
func (g *Gateway) Decided(id string) (state domain.ApprovalState) {
	g.t.Helper()
	require.Eventually(g.t, func() bool {
		approval, err := g.Store.LoadApproval(g.t.Context(), id)
		state = approval.State
		return err == nil && state != domain.ApprovalPending
	}, Patience, 5*time.Millisecond, "the approval was not decided")
	return state
}

// Result starts a step's WriteCall and commits its result.
func (t Turn) Result(step int, text string) {
	t.Append(domain.StepEffectClaimed, domain.EffectStep{Effect: domain.Effect{Tool: WriteCall.Name}, ToolCall: &WriteCall})
	t.Do(func(ctx context.Context, run *db.RunTx) error {
		_, err := run.RecordResult(ctx, domain.CallRef{Run: t.ID, Step: step}, WriteCall, db.Result{Text: text})
		return err
	})
}

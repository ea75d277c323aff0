package channeltest

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast/activities/deliver"
	"holdfast/db"
	"holdfast/db/dbtest"
	"holdfast/internal/bus"
	"holdfast/internal/channels"
	"holdfast/internal/channels/hub"
	"holdfast/internal/config"
	"holdfast/internal/delivery"
	"holdfast/internal/domain"
	"holdfast/internal/home"
	"holdfast/internal/intake"
	"holdfast/internal/redact"
	"holdfast/internal/sleep"
)

const patience = 30 * time.Second

// Haste is how much faster than the real services a rig sends, and the fakes allow.
const Haste = 20

// Rig is a gateway without Temporal and a model: the test answers each turn. Its package's TestMain calls pgtest.Main.
type Rig struct {
	*hub.Hub
	t        *testing.T
	kind     channels.Kind
	service  Service
	settings atomic.Pointer[config.Config]
	stop     func()
	courier  *deliver.Courier

	mu    sync.Mutex
	turns []domain.Run
}

// NewRig returns a rig that is configured for the service, and not yet started.
func NewRig(t *testing.T, kind channels.Kind, service Service) *Rig {
	r := &Rig{t: t, kind: kind, service: service}
	store, events := dbtest.Open(t), bus.New()
	r.Hub = hub.New(hub.Options{
		Kinds: []channels.Kind{kind}, Store: store, Intake: intake.New(store, events), Bus: events, Config: r.settings.Load, Haste: Haste,
		Home: home.Dir(t.TempDir()), Scrubber: new(redact.Scrubber), Logger: slog.New(slog.NewTextHandler(t.Output(), nil)),
	})
	r.Configure(service.Config())
	delivery.Install(store, r.Intake, r.Config)
	r.courier = &deliver.Courier{Store: store, Intake: r.Intake, Scrubber: r.Scrubber}
	r.courier.Connect(r.Hub)
	var deliveries sync.WaitGroup
	t.Cleanup(deliveries.Wait)
	store.OnCommit(func(commit db.Commit) {
		events.Publish(commit.Events...)
		r.noteTurns(commit)
		for _, start := range commit.Starts {
			if id, ok := strings.CutPrefix(start.WorkflowID, "delivery-"); ok && !start.Wake {
				deliveries.Go(func() { persevere(t.Context(), r.courier, id) })
			}
		}
	})
	if posts, ok := service.(Posts); ok {
		mux := http.NewServeMux()
		mux.Handle(hub.WebhookPattern, r.Hub)
		server := httptest.NewServer(mux)
		t.Cleanup(server.Close)
		posts.PostTo(server.URL + "/channels/" + kind.Name + "/webhook")
	}
	return r
}

func (r *Rig) noteTurns(commit db.Commit) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, event := range commit.Events {
		if event.Step.Type == domain.StepReceived && event.Run.Kind == domain.KindTurn {
			r.turns = append(r.turns, event.Run)
		}
	}
}

// persevere stands in for the delivery's workflow.
func persevere(ctx context.Context, courier *deliver.Courier, id string) {
	for {
		progress, err := courier.Deliver(ctx, domain.DeliveryAttempt{ID: id, Backoff: 20 * time.Millisecond})
		if err == nil && progress.State != domain.DeliveryPending || sleep.For(ctx, max(progress.Wait, 20*time.Millisecond)) != nil {
			return
		}
	}
}

// Configure replaces the channel's section. More holds other entries of channels.
func (r *Rig) Configure(section string, more ...string) {
	r.t.Helper()
	file := r.Home.Path("config.yaml")
	text := fmt.Sprintf("channels: {%s}\n", strings.Join(append(more, r.kind.Name+": "+section), ", "))
	require.NoError(r.t, os.WriteFile(file, []byte(text), 0o600))
	settings, err := config.Load(config.Options{Home: r.Home, File: file})
	require.NoError(r.t, err)
	r.settings.Store(settings)
}

// Start runs the hub until Stop or the end of the test, and waits until it has connected or failed to.
func (r *Rig) Start() *Rig {
	r.t.Helper()
	ctx, cancel := context.WithCancel(r.t.Context())
	var running sync.WaitGroup
	running.Go(func() { r.Run(ctx) })
	r.stop = func() {
		cancel()
		running.Wait()
	}
	r.t.Cleanup(r.stop)
	r.Eventually("the channel connects", func() bool { return r.List()[0].State != domain.ChannelConnecting })
	return r
}

// Stop ends the connection.
func (r *Rig) Stop() { r.stop() }

// Eventually waits for something to hold.
func (r *Rig) Eventually(what string, holds func() bool) {
	r.t.Helper()
	if !assert.Eventually(r.t, holds, patience, 10*time.Millisecond, what) {
		require.FailNow(r.t, "gave up", "%+v\nseen: %.2000s", r.List(), fmt.Sprintf("%+v", r.service.Seen()))
	}
}

// Turns returns the turns accepted so far, oldest first.
func (r *Rig) Turns() []domain.Run {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.turns)
}

// Turn waits for the turn whose message holds some text.
func (r *Rig) Turn(holding string) (run domain.Run, received domain.Received) {
	r.t.Helper()
	r.Eventually("a turn for "+holding, func() bool {
		for _, run = range r.Turns() {
			steps, err := r.Store.Tape(r.t.Context(), run, 0, 1)
			if err != nil {
				return false
			}
			if received, err = domain.DataOf[domain.Received](steps[0]); err == nil && strings.Contains(received.Message.Text(), holding) {
				return true
			}
		}
		return false
	})
	return run, received
}

// In changes a run as its workflow would.
func (r *Rig) In(run domain.Run, work func(context.Context, *db.RunTx) error) {
	r.t.Helper()
	ctx := r.t.Context()
	require.NoError(r.t, r.Store.InRun(ctx, run.ID, func(tx *db.RunTx) error {
		if err := tx.Begin(ctx); err != nil {
			return err
		}
		return work(ctx, tx)
	}))
}

// Reply ends a turn, and waits until that has been delivered.
func (r *Rig) Reply(run domain.Run, text string) {
	r.t.Helper()
	r.In(run, func(ctx context.Context, tx *db.RunTx) error { return tx.Answer(ctx, text) })
	r.Delivered(domain.DeliveryID(run.Owner, domain.DeliverResult, string(run.ID)))
}

// Delivered waits for a delivery to arrive.
func (r *Rig) Delivered(id string) {
	r.t.Helper()
	var owed domain.Delivery
	r.Eventually("a delivery ends", func() bool {
		owed, _ = r.Store.LoadDelivery(r.t.Context(), id)
		return owed.ID != "" && owed.State != domain.DeliveryPending
	})
	require.Equal(r.t, domain.DeliveryDelivered, owed.State, owed.LastError)
}

// Resend has a dead delivery tried again, and waits for it to arrive.
func (r *Rig) Resend(id string) {
	r.t.Helper()
	_, err := delivery.Resend(r.t.Context(), r.Store, domain.Owner, id)
	require.NoError(r.t, err)
	persevere(r.t.Context(), r.courier, id)
	r.Delivered(id)
}

// Ask has a turn ask for approval, and returns the prompt as it arrived.
func (r *Rig) Ask(run domain.Run, step int) (approval domain.Approval, prompt Seen) {
	r.t.Helper()
	ref := domain.CallRef{Run: run.ID, Step: step}
	r.In(run, func(ctx context.Context, tx *db.RunTx) (err error) {
		approval, err = tx.RequestApproval(ctx, ref, domain.Question{Prompt: "**May I?** `/approve " + ref.ApprovalID() + "`"}, time.Hour)
		return err
	})
	r.Delivered(domain.DeliveryID(run.Owner, domain.DeliverPrompt, approval.ID))
	return approval, r.See(approval.ID)
}

// Decided waits for an approval to reach a state.
func (r *Rig) Decided(approval domain.Approval, state domain.ApprovalState) {
	r.t.Helper()
	r.Eventually("the approval is "+string(state), func() bool {
		now, _ := r.Store.LoadApproval(r.t.Context(), approval.ID)
		return now.State == state
	})
}

// See waits for a message that holds all the texts.
func (r *Rig) See(texts ...string) (found Seen) {
	r.t.Helper()
	r.Eventually(fmt.Sprintf("a message with %q", texts), func() bool {
		for _, found = range r.service.Seen() {
			if !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(found.Text, text) }) {
				return true
			}
		}
		return false
	})
	return found
}

package usage

import (
	"context"
	"errors"
	"time"

	"holdfast/db"
	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/llm"
)

// What a model is called for.
const (
	PurposeChat  = "chat"
	PurposeJudge = "judge"
)

const (
	bytesPerToken = 4
	closeTimeout  = 10 * time.Second
)

// Refusal is the error of a call that its author may not make. It wraps a domain error.
type Refusal struct{ error }

func (r Refusal) Unwrap() error { return r.error }

func refuse(format string, args ...any) error {
	return Refusal{domain.Errorf(domain.Forbidden, format, args...)}
}

// Tab holds the model calls that were made for a run and are not on record yet.
// It is not safe for concurrent use. Close it when done.
type Tab struct {
	store    *db.Store
	settings *config.Config
	run      domain.Run
	purpose  string
	owed     []db.ModelCall
}

// Open starts a tab for the run's author.
func Open(store *db.Store, settings *config.Config, run domain.Run, purpose string) *Tab {
	return &Tab{store: store, settings: settings, run: run, purpose: purpose}
}

// Meter returns a model that checks the budgets before each call, and puts the call on the tab.
func (t *Tab) Meter(model llm.Model) llm.Model { return metered{Model: model, tab: t} }

// Charge records the tab in a transaction of the caller's, who calls Clear once that has committed.
func (t *Tab) Charge(ctx context.Context, tx *db.Tx) error {
	for _, call := range t.owed {
		if err := tx.RecordModelCall(ctx, call); err != nil {
			return err
		}
	}
	return nil
}

// Clear forgets what has been recorded.
func (t *Tab) Clear() { t.owed = nil }

// Close records what is left. It outlives a stop, since the provider bills a stopped call too.
func (t *Tab) Close(ctx context.Context) error {
	if len(t.owed) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeTimeout)
	defer cancel()
	err := t.store.Tx(ctx, func(tx *db.Tx) error { return t.Charge(ctx, tx) })
	if err == nil {
		t.Clear()
	}
	return err
}

func (t *Tab) allow(ctx context.Context, model string) error {
	// An earlier call of this tab counts too.
	if err := t.Close(ctx); err != nil {
		return err
	}
	user, err := t.store.User(ctx, t.run.By().ID)
	if domain.CodeOf(err) == domain.NotFound || user.Suspended {
		return refuse("This user has been suspended or removed.")
	}
	if err != nil || user.MaxTokensPerDay == 0 && user.MaxCostPerDay == 0 {
		return err
	}
	if _, priced := PriceOf(t.settings, model); !priced && user.MaxCostPerDay > 0 {
		return refuse("You have a money budget, and %s has no price to hold against it. An admin can add one under `prices` in config.yaml.", model)
	}
	spent, err := Today(ctx, t.store.Reader, t.settings, user)
	const next = " It starts afresh at midnight (%s), or an admin can raise it with `holdfast users set %s`."
	switch zone := user.Location(t.settings.Location()); {
	case err != nil:
		return err
	case user.MaxTokensPerDay > 0 && spent.Tokens() >= user.MaxTokensPerDay:
		return refuse("Today's budget of %d tokens is used up."+next, user.MaxTokensPerDay, zone, user.ID)
	case user.MaxCostPerDay > 0 && spent.Cost >= user.MaxCostPerDay:
		return refuse("Today's budget of %s is used up."+next, Dollars(user.MaxCostPerDay), zone, user.ID)
	}
	return nil
}

type metered struct {
	llm.Model
	tab *Tab
}

func (m metered) Generate(ctx context.Context, request llm.Request, onDelta func(llm.Delta)) (llm.Response, error) {
	t := m.tab
	if err := t.allow(ctx, m.Name()); err != nil {
		return llm.Response{}, err
	}
	streamed := 0
	call := Call{ModelCall: db.ModelCall{Run: t.run, Purpose: t.purpose, Model: m.Name()}, Request: request, Began: time.Now()}
	defer report(ctx, &call)
	response, err := m.Model.Generate(ctx, request, func(delta llm.Delta) {
		if streamed == 0 {
			call.FirstDelta = time.Now()
		}
		if streamed += len(delta.Text) + len(delta.Thinking); onDelta != nil {
			onDelta(delta)
		}
	})
	call.Response, call.Err, call.Ended = response, err, time.Now()
	if _, failed := errors.AsType[*llm.Error](err); failed && streamed == 0 {
		return response, err
	}
	used := response.Billed()
	if used == (domain.Usage{}) {
		// The call was cut short, or its server reports no counts. Otherwise either would be free.
		used = domain.Usage{
			InputTokens:  tokensIn(requestBytes(request)) + llm.FileTokens(request.Messages...),
			OutputTokens: tokensIn(max(streamed, messageBytes(response.Message))),
		}
	}
	call.Usage, call.Cost = used, costOf(t.settings, m.Name(), used)
	t.owed = append(t.owed, call.ModelCall)
	return response, err
}

func tokensIn(bytes int) int { return (bytes + bytesPerToken - 1) / bytesPerToken }

func requestBytes(request llm.Request) (size int) {
	for _, block := range request.System {
		size += len(block)
	}
	for _, tool := range request.Tools {
		size += len(tool.Description) + len(tool.Schema)
	}
	for _, message := range request.Messages {
		size += messageBytes(message)
	}
	return size
}

func messageBytes(message domain.Message) (size int) {
	for _, part := range message.Parts {
		if size += len(part.Text); part.Call != nil {
			size += len(part.Call.Arguments)
		}
	}
	return size
}

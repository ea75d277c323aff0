// Package model is the activity that asks the model for the turn's next step.
package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"holdfast/activities/tools"
	"holdfast/db"
	"holdfast/internal/agents"
	"holdfast/internal/bus"
	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/home"
	"holdfast/internal/llm"
	"holdfast/internal/memory"
	"holdfast/internal/redact"
	"holdfast/internal/skills"
	"holdfast/internal/usage"
)

// Caller calls the model.
type Caller struct {
	Store    *db.Store
	Bus      *bus.Bus
	Config   func() *config.Config
	Home     home.Dir
	Skills   *skills.Registry
	Tools    *tools.Registry
	Scrubber *redact.Scrubber
	Memory   *memory.Service
	Ahead    *Ahead
	// Hooks is used only when the config has hooks.
	Hooks Hooks
}

// Hooks lets the owner's hooks see and change a model call. A domain error fails the run.
type Hooks interface {
	BeforeModel(ctx context.Context, all config.Hooks, run domain.Run, step int, model string, request *llm.Request) error
	AfterModel(ctx context.Context, all config.Hooks, run domain.Run, reply *domain.ModelReply) error
	ModelFailed(ctx context.Context, all config.Hooks, run domain.Run, step int, model, cause string) error
}

// attempt is one try at one model step.
type attempt struct {
	*Caller
	config *config.Config
	run    domain.Run
	agents agents.Chain
	step   int
	// head is the tape's newest step when the attempt began.
	head int
	// first says that this attempt began the run, so that nothing has failed yet.
	first bool
	// hasRead says that it is too late for an early reading.
	hasRead bool
	tab     *usage.Tab
	// failover and asking are set by pickModel.
	failover failover
	asking   modelTry
	// summarised says that the attempt has tried to compact the earlier runs.
	summarised bool
	// resultShare, once a provider has refused the turn's length, is how many bytes of a tool's result to send.
	resultShare int
	// sent is the latest request to the model, whose transcript shows every erasure from before began.
	sent  *db.SentRequest
	began time.Time
}

// CallModel commits the model's reply to a step, and with a final reply closes
// the run. It is safe to repeat: the first reply committed for a step stands.
func (c *Caller) CallModel(ctx context.Context, ref domain.StepRef) (domain.Progress, error) {
	try := &attempt{Caller: c, config: c.Config(), step: ref.Step, began: time.Now()}
	progress, err := c.Store.Advance(ctx, ref.Run, func(run *db.RunTx) (domain.Progress, error) {
		return try.begin(ctx, run)
	})
	if err != nil || progress.Next != "" {
		return progress, err
	}
	try.tab = usage.Open(c.Store, try.config, try.run, usage.PurposeChat)
	progress, err = try.ask(ctx)
	if err := try.tab.Close(ctx); err != nil {
		return domain.Progress{}, err
	}
	if failure, ok := errors.AsType[*llm.Error](err); ok && ctx.Err() == nil {
		return try.retryOrFail(ctx, failure)
	}
	if known, ok := errors.AsType[*domain.Error](err); ok {
		return try.fail(ctx, known.Message)
	}
	return progress, err
}

// begin returns a move if the step needs no model call.
func (a *attempt) begin(ctx context.Context, run *db.RunTx) (domain.Progress, error) {
	if run.Run().State != domain.RunPending {
		if reply, found, err := run.ModelReply(ctx, domain.StepRef{Run: run.Run().ID, Step: a.step}); err != nil || found {
			return a.callsOf(run.Run(), reply), err
		}
	}
	if run.Run().Options.Direct {
		return a.direct(ctx, run)
	}
	if err := a.becomeAgent(run.Run()); err != nil {
		return domain.Progress{}, run.Fail(ctx, domain.MessageOf(err))
	}
	if limit := a.config.Agent.MaxSteps; a.step > limit {
		return domain.Progress{}, run.Fail(ctx, fmt.Sprintf(
			"I stopped after %d steps without finishing. Tell me to go on, or raise agent.max_steps.", limit))
	}
	a.first = run.Run().State == domain.RunPending
	err := run.Begin(ctx)
	a.run, a.head = run.Run(), run.Head()
	return domain.Progress{}, err
}

// ask takes the step. After making room, it is called again.
func (a *attempt) ask(ctx context.Context) (domain.Progress, error) {
	if progress, done, err := a.skillCommand(ctx); done || err != nil {
		return progress, err
	}
	known, err := a.readOrTake(ctx)
	if err != nil {
		return domain.Progress{}, err
	}
	// The run's choices come before its conversation's.
	model, err := a.pickModel(ctx, cmp.Or(a.run.Options.Model, known.chosen.Model))
	if err != nil {
		return domain.Progress{}, err
	}
	model = a.tab.Meter(model)
	if a.run.Options.Compact {
		return a.compactRun(ctx, model)
	}
	entries, request, err := a.compose(ctx, model, known)
	if err != nil {
		return domain.Progress{}, err
	}
	if progress, done, err := a.compactEarly(ctx, model, entries, request); done || err != nil {
		return progress, err
	}
	request.Thinking = cmp.Or(a.run.Options.Thinking, known.chosen.Thinking)
	if request, err = a.fit(model, request); err != nil {
		return domain.Progress{}, err
	}
	answer, err := a.call(ctx, model, &request)
	if isTooLong(err) {
		return a.makeRoom(ctx, model, entries, request, err)
	}
	if err != nil {
		return domain.Progress{}, err
	}
	reply, err := a.replyOf(ctx, answer, toolsRunBy(a.run.ID, entries))
	if err != nil {
		return domain.Progress{}, err
	}
	return a.commit(ctx, reply)
}

// compose returns what the model may see, with the request that it makes.
func (a *attempt) compose(ctx context.Context, model llm.Model, known reading) ([]domain.Entry, llm.Request, error) {
	if err := a.backdateFork(ctx, known.entries); err != nil {
		return nil, llm.Request{}, err
	}
	if err := a.checkRunaway(ctx, known.entries); err != nil {
		return nil, llm.Request{}, err
	}
	entries, err := a.withRecall(ctx, known)
	if err != nil {
		return nil, llm.Request{}, err
	}
	if err := a.Store.LoadMedia(ctx, entries); err != nil {
		return nil, llm.Request{}, err
	}
	request := a.request(known, a.withOffers(entries, known.past.Offered))
	if len(known.past.Offered) > 0 || !a.shouldOffer(model, entries, request) {
		return entries, request, nil
	}
	return entries, a.request(known, a.withOffers(entries, map[domain.RunID]bool{a.run.ID: true})), a.recordOffer(ctx)
}

func (a *attempt) commit(ctx context.Context, reply domain.ModelReply) (domain.Progress, error) {
	var charged bool
	progress, err := a.Store.Advance(ctx, a.run.ID, func(run *db.RunTx) (domain.Progress, error) {
		if err := a.tab.Charge(ctx, run.Tx); err != nil {
			return domain.Progress{}, err
		}
		charged = true
		if err := a.keepRequest(ctx, run); err != nil {
			return domain.Progress{}, err
		}
		stands, err := run.RecordModelReply(ctx, reply)
		if err == nil && len(stands.Data.Message.Calls()) == 0 {
			err = run.Complete(ctx, stands.Data.Message.Text())
		}
		return a.callsOf(a.run, stands), err
	})
	if err == nil && charged {
		a.tab.Clear()
	}
	return progress, err
}

// callsOf names the reply's calls for history, which must hold no text that a model made up.
func (a *attempt) callsOf(run domain.Run, reply db.Recorded[domain.ModelReply]) domain.Progress {
	progress := domain.Progress{Run: run.ID, Next: domain.MoveCalls, Seq: reply.Seq}
	for _, call := range reply.Data.Message.Calls() {
		name := call.Name
		if _, err := a.Tools.Find(run, name); err != nil {
			name = "unknown tool"
		}
		progress.Tools = append(progress.Tools, name)
	}
	return progress
}

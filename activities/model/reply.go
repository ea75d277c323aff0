package model

import (
	"context"
	"errors"
	"strings"
	"time"

	"go.temporal.io/sdk/activity"

	"holdfast/internal/domain"
	"holdfast/internal/llm"
)

const (
	// maxCallsPerTurn keeps a turn's history within Temporal's limit of 51,200 events.
	maxCallsPerTurn = 1000
	maxCallTime     = 30 * time.Minute
)

// answer is what the provider sent, and the stream that showed it.
type answer struct {
	llm.Response
	live *stream
	took time.Duration
}

// call sends the request, which hooks may change, and asks once more if the reply is empty.
func (a *attempt) call(ctx context.Context, model llm.Model, request *llm.Request) (answer, error) {
	if err := a.hooksBefore(ctx, model, request); err != nil {
		return answer{}, err
	}
	began := time.Now()
	live := a.newStream(ctx, int(activity.GetInfo(ctx).Attempt))
	response, err := generate(ctx, model, *request, live)
	if err == nil && isEmpty(response.Message) {
		request.Messages = append(request.Messages, domain.TextMessage(domain.RoleUser, "[Your reply was empty. Answer the request above now.]"))
		live = a.newStream(ctx, live.partial.Attempt)
		response, err = generate(ctx, model, *request, live)
	}
	if failure, ok := errors.AsType[*llm.Error](err); ok && ctx.Err() == nil && len(a.config.Hooks) > 0 {
		if err := a.Hooks.ModelFailed(ctx, a.config.Hooks, a.run, a.step, model.Name(), failure.Message); err != nil {
			return answer{}, err
		}
	}
	return answer{Response: response, live: live, took: time.Since(began)}, err
}

// replyOf turns an answer into what is committed. A domain error fails the run.
func (a *attempt) replyOf(ctx context.Context, got answer, toolsRun []string) (domain.ModelReply, error) {
	reply := domain.ModelReply{Step: a.step, Message: got.Message, StopReason: got.StopReason, Usage: got.Usage, DurationMs: got.took.Milliseconds()}
	switch {
	case isEmpty(got.Message):
		return reply, domain.Errorf(domain.Unavailable, "%s", emptyReplyError(toolsRun))
	case len(toolsRun)+len(got.Message.Calls()) > maxCallsPerTurn:
		return reply, domain.Errorf(domain.TooLarge, "I stopped because this turn would pass the limit of %d tool calls. Tell me to go on.", maxCallsPerTurn)
	}
	if a.config.Hooks.HoldStream() {
		if err := a.Hooks.AfterModel(ctx, a.config.Hooks, a.run, &reply); err != nil {
			return reply, err
		}
		got.live.add(llm.Delta{Text: reply.Message.Text()})
	}
	if len(reply.Message.Calls()) > 0 {
		return reply, nil
	}
	err := a.addCaveats(ctx, &reply.Message, got)
	return reply, err
}

func (a *attempt) hooksBefore(ctx context.Context, model llm.Model, request *llm.Request) error {
	if len(a.config.Hooks) == 0 {
		return nil
	}
	return a.Hooks.BeforeModel(ctx, a.config.Hooks, a.run, a.step, model.Name(), request)
}

func generate(ctx context.Context, model llm.Model, request llm.Request, live *stream) (llm.Response, error) {
	bounded, cancel := context.WithTimeout(ctx, maxCallTime)
	defer cancel()
	defer live.saveWhileStreaming()()
	live.noteRequest(model, request)
	show := live.add
	if live.config.Hooks.HoldStream() {
		// A hook cannot unsay what has been streamed.
		show = func(llm.Delta) {}
	}
	response, err := model.Generate(bounded, request, show)
	if err != nil && ctx.Err() == nil && bounded.Err() != nil {
		err = domain.Errorf(domain.Unavailable, "%s had not finished its reply after %s.", model.Name(), maxCallTime)
	}
	return response, err
}

// addCaveats appends what the person must be told, whatever the model chose to say.
func (a *attempt) addCaveats(ctx context.Context, message *domain.Message, got answer) error {
	var caveats []string
	if got.Truncated {
		caveats = append(caveats, "[Cut off at the model's output limit.]")
	}
	if a.step > 1 {
		unknown, err := a.Store.Effects(ctx, a.run.ID, domain.OutcomeUnknown)
		if err != nil {
			return err
		}
		for _, effect := range unknown {
			caveats = append(caveats, effect.UnknownCaveat())
		}
	}
	for _, caveat := range caveats {
		message.Parts = append(message.Parts, domain.Part{Kind: domain.PartText, Text: "\n\n" + caveat})
		got.live.add(llm.Delta{Text: "\n\n" + caveat})
	}
	return nil
}

func isEmpty(message domain.Message) bool {
	return strings.TrimSpace(message.Text()) == "" && len(message.Calls()) == 0
}

func toolsRunBy(run domain.RunID, entries []domain.Entry) []string {
	var names []string
	for _, entry := range entries {
		if entry.Run == run && entry.Message.Role == domain.RoleTool {
			names = append(names, entry.Message.Tool)
		}
	}
	return names
}

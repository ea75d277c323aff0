package openclaw

import (
	"cmp"
	"context"
	"errors"
	"time"

	"holdfast/db"
	"holdfast/internal/bus"
	"holdfast/internal/domain"
)

const (
	defaultWait = 30 * time.Second
	maxWait     = 24 * time.Hour
)

func agentMethods() []method {
	return []method{
		handle("agent", scopeWrite, agentRun).inOrder(),
		handle("agent.wait", scopeWrite, agentWait),
	}
}

type agentParams struct {
	sendParams
	Deliver bool `json:"deliver"`
}

// agentRun answers twice: once the run is durable, and when it has ended.
func agentRun(ctx context.Context, c *call, p agentParams) (any, error) {
	if p.Deliver {
		return nil, invalid("Delivery to a channel is not supported, so nothing was sent. Leave out deliver.")
	}
	receipt, err := c.send(ctx, p.sendParams)
	if err != nil {
		return nil, err
	}
	id := runID(receipt.Run)
	c.reply(object{"runId": id, "status": "accepted", "acceptedAt": receipt.Run.CreatedAt.UnixMilli()}, nil)
	run, err := c.awaitEnd(c.conn.ctx, receipt.Run.ID)
	if err != nil {
		return nil, err
	}
	// The old CLI takes an error response as leave to do the work again with a model of its own.
	status, summary, text := "ok", "completed", run.Reply
	if run.State != domain.RunCompleted {
		status, summary = "error", cmp.Or(run.Error, stoppedMessage)
		text = paragraphs(run.Reply, summary)
	}
	agentMeta, err := c.agentMeta(c.conn.ctx, run)
	return object{"runId": id, "status": status, "summary": summary, "result": object{
		"payloads": []object{{"text": text, "mediaUrl": nil}},
		"meta":     object{"durationMs": run.EndedAt.Sub(run.CreatedAt).Milliseconds(), "agentMeta": agentMeta},
	}}, err
}

const stoppedMessage = "The run was stopped."

func (c *call) agentMeta(ctx context.Context, run domain.Run) (object, error) {
	var input, output int
	meta := object{"sessionId": run.ConversationID}
	err := eachStep(ctx, c.Store, run, func(step domain.Step) error {
		if step.Type != domain.StepModelReply {
			return nil
		}
		return withData(step, func(reply domain.ModelReply) {
			meta["provider"], meta["model"] = splitModel(reply.Message.Model)
			input, output = input+reply.Usage.InputTokens, output+reply.Usage.OutputTokens
		})
	})
	meta["usage"] = object{"input": input, "output": output, "total": input + output}
	return meta, err
}

func eachStep(ctx context.Context, store *db.Store, run domain.Run, visit func(domain.Step) error) error {
	for after := 0; ; {
		steps, err := store.Tape(ctx, run, after, db.MaxPageSize)
		if err != nil {
			return err
		}
		for _, step := range steps {
			if err := visit(step); err != nil {
				return err
			}
			after = step.Seq
		}
		if len(steps) < db.MaxPageSize {
			return nil
		}
	}
}

type waitParams struct {
	RunID     string `json:"runId"`
	TimeoutMs *int64 `json:"timeoutMs"`
}

func agentWait(ctx context.Context, c *call, p waitParams) (any, error) {
	if p.RunID == "" {
		return nil, invalid("invalid agent.wait params: runId is missing")
	}
	result := object{"runId": p.RunID, "status": "timeout"}
	run, err := c.findRun(ctx, p.RunID)
	if err == nil && !run.State.Closed() {
		wait := defaultWait
		if p.TimeoutMs != nil {
			wait = time.Duration(min(max(*p.TimeoutMs, 0), maxWait.Milliseconds())) * time.Millisecond
		}
		waiting, cancel := context.WithTimeout(c.conn.ctx, wait)
		defer cancel()
		run, err = c.awaitEnd(waiting, run.ID)
	}
	if domain.CodeOf(err) == domain.NotFound || errors.Is(err, context.DeadlineExceeded) {
		return result, nil
	}
	if err != nil {
		return nil, err
	}
	result["status"], result["endedAt"] = "ok", run.EndedAt.UnixMilli()
	if run.StartedAt != nil {
		result["startedAt"] = run.StartedAt.UnixMilli()
	}
	if run.State != domain.RunCompleted {
		result["status"], result["error"] = "error", cmp.Or(run.Error, stoppedMessage)
	}
	return result, nil
}

func (c *call) awaitEnd(ctx context.Context, id domain.RunID) (run domain.Run, err error) {
	err = c.await(ctx, id, domain.Step.Closes, func() (bool, error) {
		run, err = c.Store.FindRun(ctx, c.who, id)
		return run.State.Closed(), err
	})
	return run, err
}

// await asks done now, and again after each of the run's steps that matters. The store decides; the bus only wakes.
func (c *call) await(ctx context.Context, run domain.RunID, matters func(domain.Step) bool, done func() (bool, error)) error {
	subscription := c.Bus.Subscribe(c.who, run)
	defer subscription.Close()
	for ask := true; ; {
		if ask {
			if finished, err := done(); finished || err != nil {
				return err
			}
		}
		events, err := subscription.Next(ctx)
		if errors.Is(err, bus.ErrTooSlow) {
			return c.await(ctx, run, matters, done)
		}
		if err != nil {
			return err
		}
		ask = false
		for _, event := range events {
			ask = ask || event.Step != nil && matters(*event.Step)
		}
	}
}

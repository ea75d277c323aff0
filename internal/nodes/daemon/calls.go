package daemon

import (
	"context"
	"log/slog"
	"sync"

	"holdfast/internal/domain"
	"holdfast/internal/home"
	"holdfast/internal/nodes/link"
)

// calls carries out each call at most once. They go on while the connection comes and goes.
type calls struct {
	home   home.Dir
	ledger ledger
	logger *slog.Logger
	// report sends a result if it can. If not, the gateway asks again.
	report func(call string, result domain.NodeResult)

	performing sync.WaitGroup
	mu         sync.Mutex
	running    map[string]context.CancelFunc
}

// hear acts on a message. A call that it starts lasts until the context ends, at most.
func (c *calls) hear(ctx context.Context, message link.Message) {
	if result, answered := c.answer(ctx, message); answered {
		c.report(message.Call, result)
	}
}

func (c *calls) answer(ctx context.Context, message link.Message) (result domain.NodeResult, answered bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	id := message.Call
	if kill, running := c.running[id]; running {
		if message.Kind == link.Stop {
			kill()
		}
		return result, false
	}
	result, known := c.ledger.find(id)
	switch message.Kind {
	case link.Stored:
		c.keep(id, spent)
		return result, false
	case link.Start, link.Collect, link.Stop:
	default:
		return result, false
	}
	switch {
	case known:
		return result, true
	case message.Kind != link.Start:
		result = notRun("the call did not reach the node in time")
	case len(c.running) >= link.MaxRunning:
		result = notRun("the node is busy with %d other calls", len(c.running))
	case !c.keep(id, interrupted):
		result = notRun("the node cannot write its records")
	default:
		c.start(ctx, id, message.Request)
		return result, false
	}
	c.keep(id, result)
	return result, true
}

// prune holds the lock, so that it never writes over a result that has just come.
func (c *calls) prune() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ledger.prune()
}

func (c *calls) keep(id string, result domain.NodeResult) bool {
	err := c.ledger.record(id, result)
	if err != nil {
		c.logger.Error("could not record a call", "call", id, "error", err)
	}
	return err == nil
}

func (c *calls) start(ctx context.Context, id string, request domain.NodeRequest) {
	ctx, kill := context.WithCancel(ctx)
	c.running[id] = kill
	c.logger.Info("carrying out a call", "call", id, "verb", request.Verb, "capability", request.Capability)
	c.performing.Go(func() {
		defer kill()
		result := perform(ctx, c.home, request)
		c.mu.Lock()
		c.keep(id, result)
		delete(c.running, id)
		c.mu.Unlock()
		c.report(id, result)
	})
}

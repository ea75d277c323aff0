// Package chaos sends mixed turns through the real binary while it kills what
// they depend on, and then checks Holdfast's promises from the outside.
package chaos

import (
	"context"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"holdfast/internal/gatewaytest"
	"holdfast/internal/sleep"
)

const (
	// maxUnderWay bounds the turns that have begun and not ended.
	maxUnderWay = 40
	arrivalGap  = 75 * time.Millisecond
	// stuckAfter is how long nothing may move before whatever is open counts as stuck.
	stuckAfter = 2 * gatewaytest.Patience
	// effectWait bounds a fault's wait for an effect to interrupt.
	effectWait = 5 * time.Second
)

// Options describes a run.
type Options struct {
	Plan Plan
	// Split runs two gateways and two workers on an outside PostgreSQL and Temporal, instead of one process.
	Split bool
	// Engine runs the commands. Without one, bubblewrap does.
	Engine *Engine
	// StripKeys takes the idempotency key off every resent request, which breaks deduplication.
	StripKeys bool
	// Keep saves the evidence and the logs of a run that passes too.
	Keep bool
}

// Run starts Holdfast, carries out the plan and checks what came of it. With a finding, it keeps the evidence and the logs.
func Run(t *testing.T, options Options) Report {
	// The gateways have process groups of their own, so Ctrl-C alone would leave them running.
	wanted, stopListening := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	t.Cleanup(stopListening)
	world, mishaps := newWorld(t), &counter{tally: Tally{}}
	rig := newRig(t, options, newModel(options.Plan, world.url, mishaps).answer, world.url)
	clients := newClients(options, rig.doors, mishaps)

	ctx, giveUp := context.WithCancel(wanted)
	var using sync.WaitGroup
	defer using.Wait()
	defer giveUp()
	due, struck := make(chan Fault), Tally{}
	using.Go(func() { clients.answerApprovals(ctx) })
	using.Go(func() {
		defer giveUp()
		watchdog := time.AfterFunc(stuckAfter, giveUp)
		defer watchdog.Stop()
		clients.takeAll(ctx, due, func() { watchdog.Reset(stuckAfter) })
		clients.settle(ctx)
	})
	for fault := range due {
		world.awaitMoment(fault)
		t.Logf("after turn %d of %d: %s", fault.After, len(options.Plan.Turns), fault.Kind)
		rig.strike(fault)
		struck[string(fault.Kind)]++
	}
	using.Wait()
	require.NoError(t, wanted.Err(), "the run was interrupted")

	evidence := gather(t, options.Plan, clients, world, rig)
	evidence.Faults = struck
	report := Check(evidence)
	report.Mishaps = mishaps.read()
	if options.Keep || len(report.Findings) > 0 && !options.StripKeys {
		t.Logf("the evidence, the tapes and the logs are in %s", keep(t, evidence, report, clients.api, rig.home))
	}
	return report
}

// takeAll begins the turns in order, and returns when all have ended. It hands over each fault as it falls due,
// and only once the last is over, so that every fault meets turns that are under way and others that are arriving.
func (c *clients) takeAll(ctx context.Context, due chan<- Fault, ended func()) {
	var talking sync.WaitGroup
	defer talking.Wait()
	defer close(due)
	places, faults := make(chan struct{}, maxUnderWay), c.plan.Faults
	for _, turn := range c.plan.Turns {
		if sleep.For(ctx, arrivalGap) != nil || !handOver(ctx, places, struct{}{}) {
			return
		}
		talking.Go(func() {
			c.take(ctx, turn)
			ended()
			<-places
		})
		for len(faults) > 0 && faults[0].After == turn.Number && handOver(ctx, due, faults[0]) {
			faults = faults[1:]
		}
	}
}

func handOver[T any](ctx context.Context, to chan<- T, value T) bool {
	select {
	case to <- value:
		return true
	case <-ctx.Done():
		return false
	}
}

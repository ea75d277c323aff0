package gateway

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"go.temporal.io/sdk/worker"

	"holdfast/activities"
	"holdfast/activities/fork"
	"holdfast/activities/guard"
	"holdfast/activities/model"
	"holdfast/activities/tools"
	"holdfast/activities/tools/commands"
	"holdfast/db"
	"holdfast/internal/bus"
	"holdfast/internal/domain"
	"holdfast/internal/intake"
	"holdfast/internal/queue"
	"holdfast/internal/skills"
	"holdfast/workflows"
)

const (
	// drainTime is how long a stop waits for steps in progress. It is under the
	// ten seconds after which Docker and most supervisors kill.
	drainTime = 8 * time.Second
	// cachedWorkflows keeps memory flat however many approvals wait.
	cachedWorkflows = 96
)

func (g *Gateway) wireCore(context.Context) error {
	g.bus = bus.New()
	g.openRelay()
	g.store.OnCommit(func(commit db.Commit) {
		if g.bus.Publish(commit.Events...); commit.InDoubt {
			g.bus.Interrupt()
		}
	})
	g.intake = intake.New(g.store, g.bus)
	g.queue = queue.New(queue.Options{Store: g.store, Client: g.temporal, Namespace: g.endpoint.Namespace, Logger: g.logger, SoleWorker: g.ownsTemporal, SweepsElsewhere: true})
	g.loops, g.upkeep = append(g.loops, g.queue.Run), append(g.upkeep, g.queue.Sweep, g.queue.Revive)
	g.skills = skills.NewRegistry(g.Home.Path("skills"))
	g.tools = new(tools.Registry)

	worker.SetStickyWorkflowCacheSize(cachedWorkflows)
	g.worker = worker.New(g.temporal, domain.TaskQueue, g.workerOptions())
	workflows.Register(g.worker)
	g.host = activities.Host{Worker: g.worker, Store: g.store, Bus: g.bus, Scrubber: g.scrubber, Logger: g.logger}
	return nil
}

func (g *Gateway) workerOptions() worker.Options {
	return worker.Options{
		WorkerStopTimeout: drainTime,
		// The default of one second takes a busy machine for a deadlock.
		DeadlockDetectionTimeout: 10 * time.Second,
		OnFatalError:             func(err error) { g.fail(fmt.Errorf("the worker stopped: %w", err)) },
	}
}

func (g *Gateway) wireTurn(context.Context) error {
	containers, err := g.openSandbox()
	if err != nil {
		return err
	}
	g.guard, err = guard.New(guard.Options{
		Store: g.store, Config: g.currentConfig, Home: g.Home, Tools: g.tools, Skills: g.skills, Scrubber: g.scrubber, Logger: g.logger,
	})
	if err != nil {
		return err
	}
	g.guard.AddCheck(guard.CheckFunc(g.checkAutorun))
	g.intake.Register(g.guard.Commands()...)
	g.checks = append(g.checks, func(context.Context) []domain.Problem { return g.guard.Problems() })

	broker := g.wireCredentials()
	caller := g.newCaller()
	runner := &tools.Runner{Store: g.store, Tools: g.tools, Gate: g.guard, Custody: broker, Scrubber: g.scrubber}
	hooks := g.wireHooks()
	g.hookEngine, caller.Hooks, runner.Review = hooks, hooks, hooks.Review
	g.host.RegisterTurn(activities.Turn{
		CallModel: caller.CallModel, Classify: fork.Reuse(g.store, hooks.BeforeClassify(g.guard.Classify)), EvaluateRules: hooks.AfterEvaluate(g.guard.EvaluateRules),
		SettleApproval: g.guard.SettleApproval, FetchCredentials: broker.FetchCredentials, RunTool: runner.RunTool,
	})
	g.store.OnStep(tools.StopWhatIsLeft)
	activities.Register(g.host, domain.ActivityStopEffects, runner.StopEffects)
	boxes, hosts, err := g.wireNetwork(containers, broker.Resolve)
	if err != nil {
		return err
	}
	return g.tools.Add(slices.Concat(
		g.fileAndMemoryTools(),
		g.wireTerminal(commands.Options{Home: g.Home, Config: g.currentConfig, Skills: g.skills, Progress: g.reportPreparing, Sandbox: broker.Screened(boxes), Network: hosts}),
		g.guard.Tools(),
	)...)
}

func (g *Gateway) newCaller() *model.Caller {
	caller := &model.Caller{
		Store: g.store, Memory: g.memory, Bus: g.bus, Config: g.currentConfig, Home: g.Home, Skills: g.skills, Tools: g.tools,
		Scrubber: g.scrubber, Ahead: model.NewAhead(),
	}
	if g.works() {
		g.store.OnCommit(caller.Ahead.Hear)
		g.loops = append(g.loops, caller.ReadAhead)
	}
	return caller
}

func (g *Gateway) startWork(ctx context.Context) error {
	if err := g.joinCluster(ctx); err != nil {
		return err
	}
	var started []worker.Worker
	g.drain = func() {
		var stopping sync.WaitGroup
		for _, polling := range started {
			stopping.Go(polling.Stop)
		}
		stopping.Wait()
	}
	for _, polling := range []worker.Worker{g.worker, g.hostWorker} {
		if polling == nil || !g.works() {
			continue
		}
		if err := polling.Start(); err != nil {
			return fmt.Errorf("start the worker: %w", err)
		}
		started = append(started, polling)
	}
	g.startLoops()
	return nil
}

// Package gateway wires the parts of `holdfast serve` together, by hand.
package gateway

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"

	"holdfast/activities"
	"holdfast/activities/credentials"
	"holdfast/activities/guard"
	"holdfast/activities/guard/policy"
	hookengine "holdfast/activities/hooks"
	"holdfast/activities/sandbox/tiers"
	"holdfast/activities/tools"
	"holdfast/api/auth"
	"holdfast/db"
	"holdfast/internal/bus"
	"holdfast/internal/channels/hub"
	"holdfast/internal/cluster"
	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/home"
	"holdfast/internal/hooks"
	"holdfast/internal/intake"
	"holdfast/internal/integrations"
	"holdfast/internal/jobs"
	"holdfast/internal/journal"
	"holdfast/internal/mcpclient"
	"holdfast/internal/memory"
	"holdfast/internal/nodes"
	"holdfast/internal/queue"
	"holdfast/internal/redact"
	"holdfast/internal/reload"
	"holdfast/internal/signin/certificate"
	"holdfast/internal/skills"
	"holdfast/internal/teams"
	"holdfast/internal/temporal"
	"holdfast/internal/users"
	"holdfast/internal/webhooks"
)

// Options configures Start.
type Options struct {
	Home home.Dir
	// ConfigFile is read instead of the home's, if set.
	ConfigFile      string
	InstallPostgres bool
	Version         string
	// Role and HostID outrank cluster.role and cluster.host_id. Start settles both; a single process has no HostID.
	Role, HostID string
}

// Gateway is a running Holdfast.
type Gateway struct {
	Options
	config   *reload.Value[*config.Config]
	scrubber *redact.Scrubber
	// scrubbed is the last config whose secrets the scrubber was given.
	scrubbed atomic.Pointer[config.Config]
	logger   *slog.Logger
	listener net.Listener
	// listening is gateway.* as it was at the start.
	listening config.Gateway
	// certificate is nil without TLS.
	certificate *certificate.Files
	auth        *auth.Authenticator
	// token is the owner's.
	token string
	// localToken is left in the home for the command line.
	localToken string

	databaseURL string
	journal     *journal.Journal
	store       *db.Store
	temporal    client.Client
	endpoint    temporal.Endpoint
	// ownsTemporal is true when the server is embedded, so that no other process has a worker.
	ownsTemporal bool
	// temporalPorts are those of the embedded server.
	temporalPorts []int

	// relay and hostWorker are nil in a single process, and hostWorker in a gateway too.
	relay      *cluster.Relay
	hostWorker worker.Worker

	bus    *bus.Bus
	intake *intake.Intake
	hooks  *hooks.Caller
	broker *credentials.Broker
	jobs   *jobs.Service
	skills *skills.Registry
	tools  *tools.Registry
	memory *memory.Service
	guard  *guard.Guard
	policy *policy.Policy
	host   activities.Host
	worker worker.Worker
	tiers  *tiers.Sandbox

	queue      *queue.Queue
	hookEngine *hookengine.Engine

	tunnel   tunnelling
	webhooks *webhooks.Service
	channels *hub.Hub
	users    *users.Service
	teams    *teams.Service
	nodes    *nodes.Service

	mcp          *mcpclient.Hub
	integrations *integrations.Service

	// routes are further HTTP routes, by pattern.
	routes map[string]http.Handler
	// workerRoutes are those that a worker serves besides /health.
	workerRoutes map[string]http.Handler
	// checks report what is degraded.
	checks []func(context.Context) []domain.Problem
	// loops run from when everything is wired until Close.
	loops []func(context.Context)
	// upkeep holds the loops that one process runs for the whole cluster, and leading those that one gateway does.
	upkeep, leading []func(context.Context)
	// closers undo the start, last first.
	closers []func() error
	drain   func()
	failed  chan error
}

// Start returns once turns can run. The context bounds only the start.
func Start(ctx context.Context, options Options) (*Gateway, error) {
	g := &Gateway{Options: options, scrubber: new(redact.Scrubber), routes: map[string]http.Handler{}, failed: make(chan error, 1)}
	g.workerRoutes = map[string]http.Handler{}
	for _, stage := range []func(context.Context) error{
		// What a person can get wrong comes first, so that they hear of it at once.
		g.openHome, g.listen,
		g.openDatabase, g.wireSignIn, g.wireJournal, g.connectTemporal,
		g.wireCore, g.wireCluster, g.wireObservers, g.wireMemory, g.wireTurn, g.wireSkills, g.wireCommands, g.wireHostRequests, g.wireJobs, g.wireUsers, g.wireChannels, g.wireDelivery, g.wireWebhooks,
		g.wireWeb,
		g.wireTeams,
		g.wireForks,
		g.wireConsole,
		g.wireAccounts,
		g.wireNodes,
		g.wireMCP,
		g.wireTunnel, g.watchDisk, g.trimHeapWhenQuiet,
		// The policy is checked against the tools, so it follows everything that adds one.
		g.wirePolicy, g.wireOpenAI,
		g.finishImports,
		g.checkHostHome, g.watchStartOnlySettings, g.wireNotices, g.holdRestoredWork, g.startWork, g.serveHTTP,
	} {
		if err := stage(ctx); err != nil {
			return nil, errors.New(g.scrubber.String(errors.Join(err, g.Close()).Error()))
		}
	}
	return g, nil
}

// Wait returns when the context ends, or with an error when the gateway cannot go on.
func (g *Gateway) Wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return nil
	case err := <-g.failed:
		return err
	}
}

// Close lets steps in progress finish while clients still listen, then stops everything.
func (g *Gateway) Close() error {
	if g.drain != nil {
		g.drain()
	}
	var errs []error
	for _, undo := range slices.Backward(g.closers) {
		errs = append(errs, undo())
	}
	g.drain, g.closers = nil, nil
	return errors.Join(errs...)
}

func (g *Gateway) onClose(undo func()) {
	g.closers = append(g.closers, func() error {
		undo()
		return nil
	})
}

func (g *Gateway) fail(err error) {
	select {
	case g.failed <- err:
	default:
	}
}

// every adds a loop that does work now and then at each interval.
func (g *Gateway) every(interval time.Duration, what string, work func(context.Context) error) {
	g.loops = append(g.loops, g.repeating(interval, what, work))
}

// everyOnce is every for work that one process does for the whole cluster.
func (g *Gateway) everyOnce(interval time.Duration, what string, work func(context.Context) error) {
	g.upkeep = append(g.upkeep, g.repeating(interval, what, work))
}

// everyOnWorkers is every for work on what only a worker has, such as sandboxes.
func (g *Gateway) everyOnWorkers(interval time.Duration, what string, work func(context.Context) error) {
	if g.works() {
		g.every(interval, what, work)
	}
}

func (g *Gateway) repeating(interval time.Duration, what string, work func(context.Context) error) func(context.Context) {
	return func(ctx context.Context) {
		for ticks := time.Tick(interval); ; {
			if err := work(ctx); err != nil && ctx.Err() == nil {
				g.logger.Warn("could not "+what, "error", err)
			}
			select {
			case <-ticks:
			case <-ctx.Done():
				return
			}
		}
	}
}

func (g *Gateway) startLoops() {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	for _, loop := range g.loops {
		running.Go(func() { loop(ctx) })
	}
	running.Go(func() { g.alone(ctx, "upkeep", g.upkeep) })
	if g.servesClients() {
		running.Go(func() { g.alone(ctx, "leading gateway", g.leading) })
	}
	g.onClose(func() {
		cancel()
		running.Wait()
	})
}

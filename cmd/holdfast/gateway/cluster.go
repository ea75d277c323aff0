package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"go.temporal.io/sdk/worker"

	"holdfast/activities/placement"
	"holdfast/internal/cluster"
	"holdfast/internal/config"
	"holdfast/internal/domain"
)

const (
	reportEvery = 2 * time.Second
	// leadAgainIn is the pause after a lock's connection was lost.
	leadAgainIn = time.Second
)

func (g *Gateway) clustered() bool     { return g.Role != domain.ProcessAll }
func (g *Gateway) servesClients() bool { return g.Role != domain.ProcessWorker }
func (g *Gateway) works() bool         { return g.Role != domain.ProcessGateway }

// memberName is empty for a single process.
func (g *Gateway) memberName() string {
	if !g.clustered() {
		return ""
	}
	return g.Role + "-" + g.HostID
}

// logFile is one for each process, since each rotates its own.
func (g *Gateway) logFile() string { return g.Home.Logs(cmp.Or(g.memberName(), "holdfast") + ".log") }

// claimHome settles the role and the host id, and keeps out the processes that this one cannot run beside.
func (g *Gateway) claimHome() error {
	if err := g.settleRole(); err != nil {
		return err
	}
	claim := g.Home.Lock
	if g.clustered() {
		claim = func() (func(), error) { return g.Home.Join(g.Role, g.HostID) }
	}
	release, err := claim()
	if err == nil {
		g.onClose(release)
	}
	return err
}

func (g *Gateway) settleRole() error {
	settings := g.currentConfig()
	g.Role = cmp.Or(strings.ToLower(strings.TrimSpace(g.Role)), settings.Cluster.Role, domain.ProcessAll)
	if !slices.Contains(domain.ProcessRoles, g.Role) {
		return fmt.Errorf("--role is %q; expected one of %s", g.Role, strings.Join(domain.ProcessRoles, ", "))
	}
	if !g.clustered() {
		g.HostID = ""
		return nil
	}
	// A reference to an empty variable would start a PostgreSQL of this process's own.
	if url, err := settings.Database.URL.Resolve(); url == "" && err == nil || settings.Temporal.Address == "" {
		return fmt.Errorf("a %s shares its database and its Temporal server with other processes, so set both database.url and temporal.address", g.Role)
	}
	machine, _ := os.Hostname() // Without one, the id is refused below.
	if g.HostID = strings.ToLower(cmp.Or(strings.TrimSpace(g.HostID), settings.Cluster.HostID, machine)); !config.IsHostID(g.HostID) {
		return fmt.Errorf("the host id is %q; %s. Set it with --host-id", g.HostID, config.HostIDRule)
	}
	return nil
}

func (g *Gateway) openRelay() {
	if g.clustered() {
		g.relay = cluster.New(cluster.Options{Store: g.store, Bus: g.bus, Accounts: g.auth.Accounts(), Logger: g.logger, Gateway: g.servesClients()})
	}
}

// wireCluster comes before any activity is registered, so that each is also on the host's own queue.
func (g *Gateway) wireCluster(context.Context) error {
	if !g.clustered() {
		return nil
	}
	g.everyOnce(time.Hour, "forget the processes that are long gone", g.store.PruneMembers)
	if g.servesClients() {
		g.leading = append(g.leading, g.answerTheCommandLine)
		g.checks = append(g.checks, g.missingWorkers)
		return nil
	}
	options := g.workerOptions()
	options.DisableWorkflowWorker = true
	g.hostWorker = worker.New(g.temporal, domain.HostQueue(g.HostID), options)
	g.host.Worker = placement.Queues{ActivityRegistry: g.worker, Own: g.hostWorker}
	g.host.Route = placement.Router{Store: g.store, Tools: g.tools, Host: g.HostID, LostAfter: g.currentConfig().Cluster.LostAfter.Std()}.Route
	return nil
}

// joinCluster comes before any work is taken, so that no stop is missed and no thing is held by a host that nobody knows.
func (g *Gateway) joinCluster(ctx context.Context) error {
	if !g.clustered() {
		return nil
	}
	self := domain.Member{Role: g.Role, Host: g.HostID, Version: g.Version, StartedAt: time.Now()}
	report := func(ctx context.Context) error { return g.store.ReportMember(ctx, self) }
	g.every(reportEvery, "report to the cluster", report)
	if err := report(ctx); err != nil {
		return fmt.Errorf("report to the cluster: %w", err)
	}
	stop, err := g.relay.Start(ctx)
	if err != nil {
		return fmt.Errorf("listen to the other processes: %w", err)
	}
	g.onClose(stop)
	return nil
}

// alone runs the loops while no other process does. Each must still be safe to run twice, since a lost lock is noticed late.
func (g *Gateway) alone(ctx context.Context, name string, loops []func(context.Context)) {
	together := func(ctx context.Context) {
		var running sync.WaitGroup
		for _, loop := range loops {
			running.Go(func() { loop(ctx) })
		}
		running.Wait()
	}
	if !g.clustered() {
		together(ctx)
		return
	}
	for {
		if err := g.store.Hold(ctx, name, func() {}, together); err != nil && ctx.Err() == nil {
			g.logger.Warn("lost a lock; trying again", "error", err)
		}
		select {
		case <-time.After(leadAgainIn):
		case <-ctx.Done():
			return
		}
	}
}

// answerTheCommandLine keeps this gateway's address in the home for as long as it leads.
func (g *Gateway) answerTheCommandLine(ctx context.Context) {
	ours := func() bool {
		published, err := g.Home.ReadGateway()
		return err == nil && published.PID == os.Getpid() && published.URL == g.URL() && published.Token == g.localToken
	}
	g.repeating(reportEvery, "publish the gateway's address", func(context.Context) error {
		if ours() {
			return nil
		}
		return g.publishAddress()
	})(ctx)
	if ours() {
		_ = g.Home.RemoveGateway() // The next leader replaces it anyway.
	}
}

func (g *Gateway) missingWorkers(ctx context.Context) []domain.Problem {
	ctx, cancel := context.WithTimeout(ctx, healthTimeout)
	defer cancel()
	members, err := g.store.Members(ctx)
	if err != nil || slices.ContainsFunc(members, func(member domain.Member) bool { return member.Up && member.Role == domain.ProcessWorker }) {
		return nil
	}
	return []domain.Problem{{Component: "workers", Message: "No worker is running, so messages are kept and wait. Start one with `holdfast serve --role worker`."}}
}

func (g *Gateway) announceMember(ctx context.Context, out io.Writer, asJSON bool) {
	problems := g.problems(ctx)
	if asJSON {
		_ = json.NewEncoder(out).Encode(map[string]any{"url": g.URL(), "home": g.Home, "role": g.Role, "host": g.HostID, "problems": problems})
		return
	}
	var text strings.Builder
	line := func(label, value string) { fmt.Fprintf(&text, "  %-8s %s\n", label, value) }
	fmt.Fprintf(&text, "Holdfast's %s %s is running at %s\n", g.Role, g.HostID, g.URL())
	line("Home", string(g.Home))
	line("Log", g.logFile())
	if g.works() {
		line("Sandbox", sandboxLine(g.sandboxStatus(ctx).SandboxTier))
	} else {
		g.announceSignIn(line)
	}
	for _, problem := range problems {
		line("Note", problem.Component+": "+problem.Message)
	}
	_, _ = io.WriteString(out, text.String())
}

package chaos

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/internal/gatewaytest"
	"holdfast/internal/home"
	"holdfast/internal/scripted"
)

const (
	// members is the number of gateways, and of workers, in the split set-up.
	members = 2

	webhookName   = "chaos"
	webhookSecret = "chaos-webhook-secret-0123456789"
	target        = "webhook:world"
)

const configFormat = `
agent: {model: "%s:chat", require_approval: [http_request]}
sandbox: %s
heartbeat: {enabled: false}
network: {allow_private: [%q]}
webhooks:
  outbound: [{name: world, url: %q, secret: chaos-delivery-secret-0123456789}]
  sources:
    - {name: %s, auth: bearer-token, secret: %s, instructions: Do the task., tools: ["*"], conversation: "{{thread}}",
       deliver: {webhook: world}, approval_target: {webhook: world}}
`

// rig is the processes under test, all of which this run started.
type rig struct {
	t        *testing.T
	home     home.Dir
	doors    *doors
	gateways []*gatewaytest.Gateway
	// cluster is nil for a single process, and engine without Docker.
	cluster *gatewaytest.Cluster
	engine  *Engine
	// postgresDir is PostgreSQL's state folder.
	postgresDir string
}

func newRig(t *testing.T, options Options, model func(scripted.Request) scripted.Reply, worldURL string) *rig {
	r := &rig{t: t, engine: options.Engine}
	setUp := gatewaytest.Options{Model: model, Files: gatewaytest.NoRules()}
	sandbox := "{tier: bubblewrap}"
	if r.engine != nil {
		sandbox, setUp.Env = fmt.Sprintf("{tier: docker, base_image: %q}", image), []string{"DOCKER_HOST=" + r.engine.host}
	}
	// Each set-up speaks one of the model's dialects.
	configure := func(provider string) gatewaytest.Options {
		setUp.Config = fmt.Sprintf(configFormat, provider, sandbox, strings.TrimPrefix(worldURL, "http://"), worldURL+deliveryPath, webhookName, webhookSecret)
		return setUp
	}
	if options.Split {
		r.cluster = gatewaytest.NewCluster(t, configure("lab"), members, members)
		r.gateways, r.postgresDir = r.cluster.Gateways, r.cluster.Database.Dir
	} else {
		gateway := gatewaytest.New(t, configure("claude"))
		r.gateways, r.postgresDir = []*gatewaytest.Gateway{gateway}, gateway.Home.State("postgres")
	}
	r.home, r.doors = r.gateways[0].Home, &doors{addresses: make([]atomic.Pointer[url.URL], len(r.gateways))}
	for i := range r.gateways {
		r.openDoor(i)
	}
	return r
}

func (r *rig) openDoor(gateway int) {
	address, err := url.Parse(r.gateways[gateway].URL)
	require.NoError(r.t, err)
	r.doors.addresses[gateway].Store(address)
}

// strike returns once what it struck is running again.
func (r *rig) strike(fault Fault) {
	switch fault.Kind {
	case KillGateway:
		r.restartGateway(fault.Member, (*gatewaytest.Gateway).Crash)
	case RestartGateway:
		r.restartGateway(fault.Member, (*gatewaytest.Gateway).Stop)
	case KillWorker:
		r.cluster.Workers[fault.Member].Restart()
	case KillPostgres:
		r.signalPostgres(syscall.SIGKILL)
	case RestartPostgres:
		r.signalPostgres(syscall.SIGINT)
	case CutConnections:
		r.cluster.Database.CutConnections()
	case KillTemporal:
		r.cluster.Temporal.Crash()
		r.cluster.Temporal.Start()
	case KillDocker:
		require.NoError(r.t, r.engine.restart(r.t.Context(), syscall.SIGKILL))
	case RestartDocker:
		require.NoError(r.t, r.engine.restart(r.t.Context(), syscall.SIGTERM))
	default:
		r.t.Fatalf("no fault is called %q", fault.Kind)
	}
}

func (r *rig) restartGateway(member int, end func(*gatewaytest.Gateway)) {
	i := member % len(r.gateways)
	r.doors.addresses[i].Store(nil)
	end(r.gateways[i])
	r.gateways[i].Start()
	r.openDoor(i)
}

// signalPostgres ends the server, and waits for its supervisor to start another.
func (r *rig) signalPostgres(signal syscall.Signal) {
	ended := r.awaitPostgres(0)
	require.NoError(r.t, syscall.Kill(ended, signal))
	r.awaitPostgres(ended)
}

// awaitPostgres returns the process id of a server that takes connections, other than the one given.
func (r *rig) awaitPostgres(other int) (pid int) {
	r.gateways[0].Eventually("PostgreSQL to run", func() bool {
		text, _ := os.ReadFile(filepath.Join(r.postgresDir, "data", "postmaster.pid")) // It is missing between two servers.
		first, _, _ := strings.Cut(string(text), "\n")
		pid, _ = strconv.Atoi(first)
		return pid > 1 && pid != other && strings.HasSuffix(strings.TrimSpace(string(text)), "\nready")
	})
	return pid
}

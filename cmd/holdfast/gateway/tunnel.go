package gateway

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"

	"holdfast/api"
	"holdfast/internal/client"
	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/logfile"
	"holdfast/internal/tunnel"
)

const announceTunnelWithin = 15 * time.Second

// tunnelling is the zero value where no tunnel runs.
type tunnelling struct {
	settings config.Tunnel
	listener net.Listener
	program  *tunnel.Tunnel
	// unstarted says why there is no program although the config asks for one.
	unstarted string
}

// wireTunnel gives the tunnel a listener of its own, so that what comes through it is never taken for local.
func (g *Gateway) wireTunnel(ctx context.Context) error {
	settings := g.currentConfig().Tunnel
	g.checks = append(g.checks, func(context.Context) (problems []domain.Problem) {
		if fmt.Sprint(g.currentConfig().Tunnel) != fmt.Sprint(settings) {
			problems = append(problems, domain.Problem{Component: "tunnel", Message: "It has changed, but the old settings stay in force until you restart Holdfast."})
		}
		if status := g.tunnelStatus(); status != nil && status.Problem != "" {
			problems = append(problems, domain.Problem{Component: "tunnel", Message: status.Problem})
		}
		return problems
	})
	if !settings.Enabled() || !g.servesClients() {
		return nil
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(settings.Port)))
	if err != nil {
		// The program must not run, since it would publish whatever has that port.
		g.tunnel = tunnelling{settings: settings, unstarted: fmt.Sprintf("tunnel.port: %v. Choose a free port other than gateway.port, and restart Holdfast.", err)}
		return nil
	}
	g.onClose(func() { _ = listener.Close() }) // Serving closes it too.
	log, err := logfile.Open(g.Home.Logs("tunnel.log"))
	if err != nil {
		return fmt.Errorf("open the tunnel's log: %w", err)
	}
	g.closers = append(g.closers, log.Close)
	g.tunnel = tunnelling{settings: settings, listener: listener, program: tunnel.New(tunnel.Options{
		Settings: settings, Target: listener.Addr().String(), GatewayPort: g.listener.Addr().(*net.TCPAddr).Port,
		Output: log, Scrubber: g.scrubber, Logger: g.logger,
	})}
	return nil
}

// serveTunnel has the gateway's server take the tunnel's requests too. It comes before the server starts.
func (g *Gateway) serveTunnel(server *http.Server) {
	if g.tunnel.program == nil {
		return
	}
	direct, entrance := server.Handler, g.tunnel.listener.Addr().String()
	through := api.Tunnel{
		Gateway: direct, ExposeEverything: g.tunnel.settings.Expose == config.ExposeEverything,
		PublicURL: func() string { return g.tunnel.program.State().URL },
	}
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if local, known := r.Context().Value(http.LocalAddrContextKey).(net.Addr); !known || local.String() == entrance {
			through.ServeHTTP(w, r)
		} else {
			direct.ServeHTTP(w, r)
		}
	})
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { g.tunnel.program.Run(ctx) })
	running.Go(func() {
		if err := server.Serve(g.tunnel.listener); !errors.Is(err, http.ErrServerClosed) {
			g.fail(fmt.Errorf("serve the tunnel: %w", err))
		}
	})
	g.onClose(func() {
		cancel()
		running.Wait()
	})
}

// tunnelStatus is nil without a tunnel.
func (g *Gateway) tunnelStatus() *client.Tunnel {
	state := tunnel.State{Problem: g.tunnel.unstarted}
	if g.tunnel.program != nil {
		state = g.tunnel.program.State()
	} else if state.Problem == "" {
		return nil
	}
	return &client.Tunnel{Provider: g.tunnel.settings.Provider, Exposes: g.tunnel.settings.Expose, URL: state.URL, Problem: state.Problem}
}

// awaitTunnel gives the tunnel a moment to learn its address, for the start-up lines.
func (g *Gateway) awaitTunnel(ctx context.Context) *client.Tunnel {
	if g.tunnel.program != nil {
		select {
		case <-g.tunnel.program.Settled():
		case <-time.After(announceTunnelWithin):
		case <-ctx.Done():
		}
	}
	return g.tunnelStatus()
}

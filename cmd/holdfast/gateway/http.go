package gateway

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strconv"
	"sync"
	"syscall"
	"time"

	"holdfast/api"
	"holdfast/api/openclaw"
	"holdfast/api/rest"
	"holdfast/api/temporalui"
	"holdfast/internal/config"
)

const closeConnectionsWithin = 2 * time.Second

// listen takes the port before anything slow begins. Clients that come early wait in its backlog.
func (g *Gateway) listen(ctx context.Context) (err error) {
	settings := g.currentConfig().Gateway
	address := net.JoinHostPort(settings.Bind, strconv.Itoa(settings.Port))
	g.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", address)
	if errors.Is(err, syscall.EADDRINUSE) {
		return fmt.Errorf("port %d is in use, perhaps by OpenClaw or another Holdfast. Stop that program, or set gateway.port (HOLDFAST_GATEWAY__PORT) to another", settings.Port)
	}
	if err != nil {
		return fmt.Errorf("cannot listen on %s (gateway.bind and gateway.port): %w", address, err)
	}
	g.onClose(func() { _ = g.listener.Close() }) // Serving closes it too.
	if g.token, err = g.ownerToken(); err != nil {
		return err
	}
	g.scrubber.Add(g.token, g.localToken)
	g.listening = settings
	if g.clustered() {
		// Processes that start together must not each make a certificate.
		unlock, err := g.Home.Exclusive("certificate")
		if err != nil {
			return err
		}
		defer unlock()
	}
	return g.secureListener()
}

// ownerToken also sets the local token. A configured token is never written to the
// home, so the command line gets one derived from it, which changes when it does.
func (g *Gateway) ownerToken() (string, error) {
	generated, err := g.Home.Secret(tokenFile)
	configured := g.currentConfig().Gateway.Token
	if g.localToken = generated; err != nil || !configured.IsSet() {
		return generated, err
	}
	token, err := configured.Resolve()
	if err != nil {
		return "", fmt.Errorf("gateway.token: %w", err)
	}
	derived := hmac.New(sha256.New, []byte(generated))
	derived.Write([]byte(token))
	g.localToken = hex.EncodeToString(derived.Sum(nil))
	return token, nil
}

// URL is the gateway's address as seen from this machine.
func (g *Gateway) URL() string {
	address := *g.listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	if g.certificate != nil {
		return "https://" + address.String()
	}
	return "http://" + address.String()
}

func (g *Gateway) serveHTTP(context.Context) error {
	if !g.servesClients() {
		g.runServer(func(context.Context) error { return nil }, api.NewWorker(api.Options{Health: g.health, Routes: g.workerRoutes}))
		return nil
	}
	ui, err := temporalui.New(temporalui.Options{Endpoint: g.endpoint, Expand: rest.Expand(g.store), Changed: g.followChange})
	if err != nil {
		return err
	}
	g.closers = append(g.closers, ui.Close)
	sockets := openclaw.New(openclaw.Options{
		Other: g.skynet(), Agents: g.agentRouter().List,
		Store: g.store, Bus: g.bus, Intake: g.intake, Auth: g.auth, Config: g.currentConfig, Jobs: g.jobs, Version: g.Version, Logger: g.logger,
		Skills: g.skills, Problems: g.problems, Scrubber: g.scrubber, LogFile: g.logFile(),
	})
	g.runServer(sockets.Shutdown, api.New(api.Options{
		Auth: g.auth, Config: g.currentConfig, Gateway: sockets, TemporalUI: ui, Health: g.health, Routes: g.routes,
		Version: g.Version, Clients: sockets.Clients,
		REST: rest.New(rest.Options{
			Channels: g.channels, AddChannel: g.addChannel, RemoveChannel: g.removeChannel,
			Survey: g.surveySandbox,
			Teams:  g.teams, Agents: g.agentRouter().List,
			MCP: g.mcp, Integrations: g.integrations,
			Nodes: g.nodes, Tunnel: g.tunnelStatus, Doctor: g.examine,
			Store: g.store, Bus: g.bus, Intake: g.intake, Auth: g.auth, Skills: g.listSkills, Guard: g.guard, Jobs: g.jobs, Webhooks: g.webhooks,
			Files: config.Options{Home: g.Home, File: g.ConfigFile, Environ: os.Environ()}, Namespace: g.endpoint.Namespace,
			Users: g.users, Memory: g.memory, Journal: g.journal, Policies: g.policy.InForce, Config: g.currentConfig, Hooks: g.hooks, Credentials: g.broker, Sandbox: g.sandboxAPI(), Problems: g.problems, Version: g.Version, Logger: g.logger,
			Past:     past{g},
			Accounts: g.accounts(),
		}),
	}))
	if g.clustered() {
		return nil // The leading gateway publishes its address.
	}
	g.closers = append(g.closers, g.Home.RemoveGateway)
	return g.publishAddress()
}

func (g *Gateway) runServer(closeSockets func(context.Context) error, handler http.Handler) {
	requests, endRequests := context.WithCancel(context.Background())
	server := &http.Server{
		Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		BaseContext: func(net.Listener) context.Context { return requests },
		ErrorLog:    slog.NewLogLogger(g.logger.Handler(), slog.LevelWarn),
	}
	g.serveTunnel(server)
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := server.Serve(g.listener); !errors.Is(err, http.ErrServerClosed) {
			g.fail(fmt.Errorf("serve HTTP: %w", err))
		}
	})
	g.onClose(func() {
		ctx, cancel := context.WithTimeout(context.Background(), closeConnectionsWithin)
		defer cancel()
		// Clients that do not leave in time are cut off, and reconnect as after a crash.
		_ = closeSockets(ctx)
		endRequests()
		if server.Shutdown(ctx) != nil {
			_ = server.Close()
		}
		serving.Wait()
	})
}

// Package api puts every way in on the gateway's one port.
package api

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"

	"holdfast/api/auth"
	"holdfast/api/console"
	"holdfast/api/problem"
	"holdfast/api/skynet"
	"holdfast/internal/config"
	"holdfast/internal/domain"
)

// Options are the parts to serve. Auth, Config and Health are required; a nil handler is left out.
type Options struct {
	Auth *auth.Authenticator
	// Config returns the configuration as it stands.
	Config func() *config.Config
	// REST serves /api/v1/, /mcp, /openapi.json and /docs, and does its own authentication.
	REST http.Handler
	// Gateway takes WebSocket upgrades at / and /ws, and does its own authentication.
	Gateway http.Handler
	// TemporalUI serves /temporal/, with that prefix left on, to admins.
	TemporalUI http.Handler
	// Routes are further http.ServeMux patterns, whose handlers do their own authentication.
	Routes map[string]http.Handler
	// Health reports whether turns can run, and what is degraded.
	Health func(ctx context.Context) (ready bool, problems []domain.Problem)
	// Version and Clients, which counts the signed-in WebSockets, are in /health for an admin.
	Version string
	Clients func() int
}

// New returns the gateway's handler.
func New(options Options) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /health", options.health)
	mux.HandleFunc("GET "+auth.SignInPath, options.Auth.ServeLink)
	mux.HandleFunc("POST "+auth.SessionPath, options.Auth.ServeSession)
	mux.HandleFunc("DELETE "+auth.SessionPath, options.Auth.ServeSession)
	mux.HandleFunc("GET "+console.AssetPath, console.Serve)
	mux.HandleFunc("POST /pair", options.Auth.ServePair)
	mux.HandleFunc("GET /{$}", options.root)
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		problem.Write(w, domain.Errorf(domain.NotFound, "Nothing answers %s %s. /openapi.json lists the API's routes.", r.Method, domain.Clip(r.URL.Path, 200)))
	})
	if options.REST != nil {
		mux.Handle("/api/v1/", options.REST)
		mux.Handle("/openapi.json", options.REST)
		mux.Handle("/docs", options.REST)
		mux.Handle("/mcp", options.REST)
	}
	if options.Gateway != nil {
		mux.Handle("GET /ws", options.Gateway)
	}
	if options.TemporalUI != nil {
		mux.Handle("/temporal/", options.Auth.Admin(options.TemporalUI))
	}
	for pattern, handler := range options.Routes {
		mux.Handle(pattern, handler)
	}
	return checkHost(options.Config, auth.Revocable(mux))
}

// NewWorker returns the handler of a process that serves no clients: /health, and Routes.
func NewWorker(options Options) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /health", options.health)
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		problem.Write(w, domain.Errorf(domain.NotFound, "This is a worker, which serves no clients. Ask a gateway."))
	})
	for pattern, handler := range options.Routes {
		mux.Handle(pattern, handler)
	}
	return mux
}

// health is open to all, so it names what is degraded but never says why.
func (o Options) health(w http.ResponseWriter, r *http.Request) {
	ready, problems := o.Health(r.Context())
	var degraded []string
	for _, found := range problems {
		degraded = append(degraded, found.Component)
	}
	slices.Sort(degraded)
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	status := "ok"
	if !ready {
		status = "unavailable"
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	_ = json.NewEncoder(w).Encode(struct { // It fails only when the client has gone.
		OK       bool     `json:"ok"`
		Degraded []string `json:"degraded,omitempty"`
		// Skynet's clients read the rest.
		Status   string `json:"status"`
		Protocol int    `json:"protocol"`
		*particulars
	}{ready, slices.Compact(degraded), status, skynet.Protocol, o.particularsFor(r)})
}

// particulars would tell a stranger which flaws to try, and whether anyone is at home.
type particulars struct {
	Version string `json:"version"`
	Clients int    `json:"ws_clients"`
}

// particularsFor looks only at a request that brings a token, so that a probe costs no lookup.
func (o Options) particularsFor(r *http.Request) *particulars {
	if o.Clients == nil || r.Header.Get("Authorization") == "" {
		return nil
	}
	if who, err := o.Auth.Request(r); err != nil || !who.Admin {
		return nil
	}
	return &particulars{Version: o.Version, Clients: o.Clients()}
}

func (o Options) root(w http.ResponseWriter, r *http.Request) {
	if o.Gateway != nil && r.Header.Get("Upgrade") != "" {
		o.Gateway.ServeHTTP(w, r)
		return
	}
	console.Serve(w, r)
}

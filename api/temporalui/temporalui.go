// Package temporalui serves Temporal's web UI as a handler on our
// own port. It checks nobody's identity: mount it behind an admin's sign-in.
package temporalui

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"

	"github.com/labstack/echo/v4"
	"github.com/temporalio/ui-server/v2/server/api"
	"github.com/temporalio/ui-server/v2/server/config"
	"github.com/temporalio/ui-server/v2/server/route"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"

	"holdfast/internal/temporal"
)

// Path is where the handler must be mounted. It expects the prefix left on.
const Path = prefix + "/"

const (
	prefix = "/temporal"

	maxRequestBytes  = 4 << 20
	maxResponseBytes = 64 << 20
)

// Options configures New.
type Options struct {
	Endpoint temporal.Endpoint
	// Expand returns the JSON to show in place of a payload, or its input for
	// a payload that it does not know. Nil shows payloads as they are stored.
	Expand func(r *http.Request, payloadJSON []byte) ([]byte, error)
	// Changed hears of each cancel, terminate and reset. Nil makes the UI read-only.
	Changed func(context.Context, Change)
}

// Handler is the UI. It is safe for concurrent use.
type Handler struct {
	conn   *grpc.ClientConn
	routes func() (http.Handler, error)
}

// New returns the UI. It neither connects nor builds its routes until the
// first request.
func New(options Options) (*Handler, error) {
	if options.Endpoint.Address == "" || options.Endpoint.Namespace == "" {
		return nil, errors.New("the Temporal UI needs an address and a namespace")
	}
	security := insecure.NewCredentials()
	if options.Endpoint.TLS != nil {
		security = credentials.NewTLS(options.Endpoint.TLS)
	}
	conn, err := grpc.NewClient(options.Endpoint.Target(), append(options.Endpoint.SignIn(),
		grpc.WithTransportCredentials(security),
		grpc.WithUnaryInterceptor(options.intercept),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxResponseBytes)),
	)...)
	if err != nil {
		return nil, fmt.Errorf("point the Temporal UI at %s: %w", options.Endpoint.Address, err)
	}
	return &Handler{conn: conn, routes: sync.OnceValues(func() (http.Handler, error) { return newRoutes(options, conn) })}, nil
}

// ServeHTTP serves the UI's pages, its API and the codec endpoint.
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	routes, err := h.routes()
	if err != nil {
		http.Error(w, "The Temporal UI cannot start: "+err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Referrer-Policy", "same-origin")
	w.Header().Set("Cache-Control", "no-store")
	routes.ServeHTTP(w, r)
}

// Close ends the connection to Temporal.
func (h *Handler) Close() error { return h.conn.Close() }

func newRoutes(options Options, conn *grpc.ClientConn) (http.Handler, error) {
	upstream, err := newUpstream(options, conn)
	if err != nil {
		return nil, err
	}
	site, err := newSite()
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	for _, pattern := range []string{"GET /api/", "POST /api/", "GET /render"} {
		mux.Handle(pattern, upstream)
	}
	mux.Handle("POST /codec/decode", codec{expand: options.Expand})
	mux.HandleFunc("GET /_app/", site.serveAsset)
	mux.HandleFunc("GET /favicon.ico", site.serveAsset)
	mux.HandleFunc("GET /", site.servePage)
	limited := http.MaxBytesHandler(http.StripPrefix(prefix, mux), maxRequestBytes)
	return http.NewCrossOriginProtection().Handler(limited), nil
}

// newUpstream assembles the parts of ui-server that we use. Its own server
// would open a port, and its own route table asks GitHub for new releases.
func newUpstream(options Options, conn *grpc.ClientConn) (http.Handler, error) {
	settings, err := config.NewConfigProviderWithRefresh(&config.Config{
		DefaultNamespace:    options.Endpoint.Namespace,
		DisableWriteActions: options.Changed == nil,
		DisableNewsFetch:    true,
		Codec:               config.Codec{Endpoint: prefix + "/codec"},

		WorkflowSignalDisabled: true, WorkflowUpdateDisabled: true, WorkflowPauseDisabled: true,
		BatchActionsDisabled: true, StartWorkflowDisabled: true, ActivityCommandsDisabled: true,
	})
	if err != nil {
		return nil, err
	}
	e := echo.New()
	e.Logger.SetOutput(io.Discard)
	v1 := e.Group("/api/v1")
	v1.GET("/settings", api.GetSettings(settings))
	v1.GET("/ui-extensions", api.GetUIExtensions(settings, nil))
	v1.GET(api.WorkflowRawHistoryUrl, api.WorkflowRawHistoryHandler(workflowservice.NewWorkflowServiceClient(conn)))
	v1.Any("/*", api.TemporalAPIHandler(settings, nil, conn))
	route.SetRenderRoute(e, "/") // Markdown, in a sandbox with a policy of its own
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Our sign-in is no business of the cluster's, and would be passed on.
		r = r.Clone(r.Context())
		r.Header.Del("Authorization")
		r.Header.Del("Cookie")
		e.ServeHTTP(w, r)
	}), nil
}

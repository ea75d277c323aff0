// Package rest serves the HTTP API under /api/v1, and its description at /openapi.json.
package rest

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"holdfast/activities/importer"
	"holdfast/api/apidocs"
	"holdfast/api/auth"
	"holdfast/api/mcpserver"
	"holdfast/api/problem"
	"holdfast/db"
	"holdfast/internal/accounts"
	"holdfast/internal/bus"
	"holdfast/internal/channels/hub"
	"holdfast/internal/client"
	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/hooks"
	"holdfast/internal/intake"
	"holdfast/internal/integrations"
	"holdfast/internal/jobs"
	"holdfast/internal/journal"
	"holdfast/internal/mcpclient"
	"holdfast/internal/memory"
	"holdfast/internal/nodes"
	"holdfast/internal/teams"
	"holdfast/internal/textfile"
	"holdfast/internal/users"
	"holdfast/internal/webhooks"
)

const (
	prefix = "/api/v1"
	// defaultBodyBytes bounds the body of a route that sets no limit of its own.
	defaultBodyBytes = 64 << 10
)

// routes lists the groups of routes. Each lives in a file of its own.
var routes = []func(*server){
	(*server).runRoutes,
	(*server).timelineRoutes,
	(*server).forkRoutes,
	(*server).eventRoutes,
	(*server).activityRoutes,
	(*server).chatRoutes,
	(*server).providerSetupRoutes,
	(*server).conversationRoutes,
	(*server).approvalRoutes,
	(*server).guardRoutes,
	(*server).editRoutes,
	(*server).noteRoutes,
	(*server).skillSetupRoutes,
	(*server).hostRoutes,
	(*server).nodeRoutes,
	(*server).accountRoutes,
	(*server).memoryRoutes,
	(*server).deliveryRoutes,
	(*server).channelRoutes,
	(*server).webhookRoutes,
	(*server).jobRoutes,
	(*server).hookRoutes,
	(*server).importRoutes,
	(*server).mcpRoutes,
	(*server).integrationRoutes,
	(*server).modelRoutes,
	(*server).vaultRoutes,
	(*server).backgroundRoutes,
	(*server).teamRoutes,
	(*server).sandboxRoutes,
	(*server).gatewayRoutes,
	(*server).doctorRoutes,
	(*server).journalRoutes,
	(*server).policyRoutes,
	(*server).clusterRoutes,
	(*server).signInRoutes,
	(*server).userRoutes,
}

// Options are what the routes work with. Only Logger may be left out.
type Options struct {
	Store  *db.Store
	Bus    *bus.Bus
	Intake *intake.Intake
	Jobs   *jobs.Service
	Auth   *auth.Authenticator
	Hooks  *hooks.Caller
	// Webhooks manages the sources that post to /webhooks.
	Webhooks *webhooks.Service
	Journal  *journal.Journal
	Memory   *memory.Service
	Users    *users.Service
	// Channels are the chat services, and AddChannel and RemoveChannel edit one in the config.
	Channels      *hub.Hub
	AddChannel    func(domain.NewChannel) (domain.Channel, error)
	RemoveChannel func(name string) (domain.Channel, error)
	Teams         *teams.Service
	// Agents returns every agent, usable or not.
	Agents func() []domain.AgentInfo
	// Nodes pairs and revokes other machines.
	Nodes *nodes.Service
	// Survey looks for programs inside a sandbox.
	Survey importer.Surveyor
	// Accounts manages mail and calendar accounts.
	Accounts *accounts.Service
	// MCP keeps the MCP servers, and Integrations is the catalogue of services.
	MCP          *mcpclient.Hub
	Integrations *integrations.Service
	// Credentials gives the vault, and unlocks password managers.
	Credentials Credentials
	// Config returns the config in force.
	Config func() *config.Config
	// Files says where the home and its config file are, for the routes that edit them.
	Files config.Options
	// Namespace is Temporal's.
	Namespace string
	// Policies returns the Cedar policies in force.
	Policies func() domain.Policies
	// Guard lists and explains the rules.
	Guard Guard
	Past  Past
	// Sandbox serves the tier in use and the granted folders.
	Sandbox Sandbox
	// Skills returns every skill, loadable or not.
	Skills func() []client.Skill
	// Tunnel may be nil, and returns nil where there is none.
	Tunnel func() *client.Tunnel
	// Doctor makes the checks of `holdfast doctor`.
	Doctor func(context.Context) ([]client.DoctorFinding, error)
	// Problems returns what is configured but cannot work.
	Problems func(context.Context) []domain.Problem
	Version  string
	Logger   *slog.Logger
}

type server struct {
	Options
	api huma.API
}

// New returns the API. Everything under /api/v1 needs a token.
func New(options Options) http.Handler {
	if options.Logger == nil {
		options.Logger = slog.Default()
	}
	guarded := http.NewServeMux()
	s := &server{Options: options, api: humago.New(guarded, humaConfig(options.Version))}
	s.api.UseMiddleware(authorize, refuseLargeBodies)
	for _, register := range routes {
		register(s)
	}
	mux := http.NewServeMux()
	mux.Handle(prefix+"/", options.Auth.Bearer(dispatch(guarded)))
	mux.Handle(mcpserver.Path, options.Auth.Bearer(mcpserver.Handler(mux, options.Version)))
	mux.Handle("GET /openapi.json", guarded)
	mux.Handle("GET /docs", apidocs.Handler(s.api.OpenAPI()))
	return mux
}

func humaConfig(version string) huma.Config {
	config := huma.DefaultConfig("Holdfast", version)
	// The stock reference page runs a third party's script, which would share an origin with the sign-in cookie.
	config.DocsPath, config.SchemasPath, config.CreateHooks = "", "", nil
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	config.OnAddOperation = append(config.OnAddOperation, describeAccess)
	config.Security = []map[string][]string{{"token": {}}}
	format := huma.Format{
		Marshal:   func(w io.Writer, value any) error { return json.NewEncoder(w).Encode(value) },
		Unmarshal: func(data []byte, value any) error { return json.Unmarshal([]byte(textfile.Decode(data)), value) },
	}
	config.Formats = map[string]huma.Format{"application/json": format, "json": format}
	return config
}

// dispatch answers with a problem where the mux would answer in plain text.
func dispatch(mux *http.ServeMux) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		// curl -d calls any body a form.
		if r.Header.Get("Content-Type") == "application/x-www-form-urlencoded" {
			r.Header.Set("Content-Type", "application/json")
		}
		if _, pattern := mux.Handler(r); pattern != "" {
			mux.ServeHTTP(w, r)
			return
		}
		var allowed []string
		for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
			if _, pattern := mux.Handler(&http.Request{Method: method, URL: r.URL}); pattern != "" {
				allowed = append(allowed, method)
			}
		}
		if len(allowed) == 0 {
			problem.Write(w, domain.Errorf(domain.NotFound, "There is no route %s. /openapi.json lists them.", domain.Clip(r.URL.Path, 200)))
			return
		}
		w.Header().Set("Allow", strings.Join(allowed, ", "))
		problem.New(http.StatusMethodNotAllowed, "This route takes "+strings.Join(allowed, " or ")+".").Write(w)
	})
}

// refuseLargeBodies answers before a body that announces its size is read. huma stops the others at the limit.
func refuseLargeBodies(ctx huma.Context, next func(huma.Context)) {
	r, w := humago.Unwrap(ctx)
	if limit := ctx.Operation().MaxBodyBytes; r.ContentLength > limit {
		problem.Write(w, domain.Errorf(domain.TooLarge, "The body is %d bytes and this route's limit is %d.", r.ContentLength, limit))
		return
	}
	next(ctx)
}

// route registers an operation whose Path is below /api/v1. The handler returns domain errors as they are.
func route[In, Out any](s *server, op huma.Operation, handle func(context.Context, domain.Principal, *In) (Out, error)) {
	op.Path = prefix + op.Path
	if op.MaxBodyBytes == 0 {
		op.MaxBodyBytes = defaultBodyBytes
	}
	type output struct{ Body Out }
	huma.Register(s.api, op, func(ctx context.Context, in *In) (*output, error) {
		body, err := handle(ctx, auth.Who(ctx), in)
		if err != nil {
			return nil, problem.Of(s.explain(ctx, op.OperationID, err))
		}
		return &output{Body: body}, nil
	})
}

// explain logs a failure whose cause the caller will not be shown.
func (s *server) explain(ctx context.Context, operation string, err error) error {
	if domain.CodeOf(err) != domain.Internal || ctx.Err() != nil {
		return err
	}
	s.Logger.ErrorContext(ctx, "an API request failed", "operation", operation, "error", err)
	return db.ExplainOutage(err)
}

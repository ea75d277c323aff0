// Package gatewaytest runs the real binary, with its own PostgreSQL and
// Temporal, against a scripted model. One call starts it and another crashes it.
package gatewaytest

import (
	"cmp"
	"context"
	"maps"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"holdfast/activities/guard/scriptedjudge"
	"holdfast/activities/sandbox/docker"
	"holdfast/activities/sandbox/docker/dockertest"
	"holdfast/internal/client"
	"holdfast/internal/home"
	"holdfast/internal/launch"
	"holdfast/internal/postgres"
	"holdfast/internal/prereq"
	"holdfast/internal/scripted"
)

const (
	// Token is the owner's.
	Token = "test-owner-token-0123456789"
	// ModelKey is the API key of the scripted providers.
	ModelKey = "test-model-key-0123456789"
	// Patience is how long a test waits for anything. It is no speed goal.
	Patience = 90 * time.Second
)

// NoRules is an Options.Files under which no judge is called.
func NoRules() map[string]string { return map[string]string{"rules.yaml": "rules: []\n"} }

// Options configures a gateway. The zero value works.
type Options struct {
	// Model answers chat requests. Nil says "Hello."
	Model func(scripted.Request) scripted.Reply
	// Judge answers structured requests. Nil is an honest judge.
	Judge func(scripted.Request) scripted.Reply
	// Config is YAML, laid over the harness's own. That has no rate limit, and the scripted model
	// as the providers "lab" (OpenAI's dialect, the default) and "claude" (Anthropic's).
	Config string
	// Files are written to the home before the first start.
	Files map[string]string
	// Env holds further variables of the gateway, as NAME=value.
	Env []string
	// Docker makes the test need an engine, and sets the sandbox's image.
	Docker bool
	// Folder is the home's name inside the test's temporary folder.
	Folder string
}

// Gateway is a running Holdfast, which the test's end stops.
type Gateway struct {
	// Client is replaced at each start, as the port changes.
	Client *client.Client
	URL    string
	Home   home.Dir
	Model  *scripted.Model
	// Role and Host are set for a member of a Cluster.
	Role, Host string

	t        testing.TB
	options  Options
	modelURL string
	image    string
	process  *launch.Process
	crashed  bool
}

// New starts a gateway in a fresh home.
func New(t testing.TB, options Options) *Gateway {
	t.Helper()
	g := Prepare(t, options)
	g.Start()
	return g
}

// Prepare is New without the start.
func Prepare(t testing.TB, options Options) *Gateway {
	t.Helper()
	if _, err := postgres.Find(); err != nil {
		prereq.Missing(t, err.Error())
	}
	g := &Gateway{t: t, options: options, Home: home.Dir(filepath.Join(t.TempDir(), cmp.Or(options.Folder, "home")))}
	if options.Docker {
		g.image = dockertest.Image(t)
	}
	g.Model = scripted.New(options.respond)
	server := httptest.NewServer(g.Model)
	t.Cleanup(server.Close)
	t.Cleanup(g.cleanUp)
	g.modelURL = server.URL
	g.Configure(options.Config)
	for name, content := range options.Files {
		g.Write(name, content)
	}
	return g
}

func (o Options) respond(request scripted.Request) scripted.Reply {
	switch {
	case request.Output != "" && o.Judge != nil:
		return o.Judge(request)
	case request.Output != "":
		return scriptedjudge.Honest(request)
	case o.Model != nil:
		return o.Model(request)
	default:
		return scripted.Say("Hello.")
	}
}

// Configure rewrites config.yaml, as Options.Config does.
func (g *Gateway) Configure(overrides string) {
	g.t.Helper()
	type section = map[string]any
	settings := section{
		"timezone": "UTC",
		"gateway":  section{"rate_limit": 0},
		"agent":    section{"model": "lab:chat"},
		"providers": section{
			"lab":    section{"dialect": "openai", "base_url": g.modelURL + "/v1", "api_key": "env:LAB_KEY"},
			"claude": section{"dialect": "anthropic", "base_url": g.modelURL, "api_key": "env:LAB_KEY"},
		},
	}
	if g.image != "" {
		settings["sandbox"] = section{"base_image": g.image}
	}
	var laidOver section
	require.NoError(g.t, yaml.Unmarshal([]byte(overrides), &laidOver))
	for name, value := range laidOver {
		ours, both := settings[name].(section)
		if theirs, ok := value.(section); both && ok {
			maps.Copy(ours, theirs)
		} else {
			settings[name] = value
		}
	}
	encoded, err := yaml.Marshal(settings)
	require.NoError(g.t, err)
	g.Write("config.yaml", string(encoded))
}

func (g *Gateway) environ() []string {
	return slices.Concat([]string{"HOLDFAST_TOKEN=" + Token, "LAB_KEY=" + ModelKey}, g.options.Env)
}

// Start starts the gateway after Prepare, Crash or Stop.
func (g *Gateway) Start() {
	g.t.Helper()
	require.NoError(g.t, g.start(Binary(g.t)))
}

func (g *Gateway) start(binary string) (err error) {
	ctx, cancel := context.WithTimeout(g.t.Context(), Patience)
	defer cancel()
	if g.Role == "" {
		g.process, err = launch.Start(ctx, binary, g.Home, g.environ()...)
	} else {
		g.process, err = launch.StartMember(ctx, binary, g.Home, g.Role, g.Host, g.environ()...)
	}
	if err == nil {
		g.crashed, g.URL, g.Client = false, g.process.URL, client.New(g.process.URL, Token)
	}
	return err
}

// PID is the running process's.
func (g *Gateway) PID() int { return g.process.PID }

// Crash is kill -9.
func (g *Gateway) Crash() {
	g.process.Kill()
	g.process, g.crashed = nil, true
}

// Restart is Crash, then Start.
func (g *Gateway) Restart() {
	g.t.Helper()
	g.Crash()
	g.Start()
}

// Stop sends SIGTERM and requires a clean exit.
func (g *Gateway) Stop() {
	g.t.Helper()
	process := g.process
	g.process = nil
	require.NoError(g.t, process.Stop())
}

func (g *Gateway) cleanUp() {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	if g.t.Failed() {
		g.t.Logf("output:\n%s\nlog:\n%s", tail(g.Read("logs/output.log")), tail(g.Read("logs/holdfast.log")))
	}
	if g.process != nil {
		if err := g.process.Stop(); err != nil {
			g.t.Errorf("%v:\n%s", err, tail(g.Read("logs/output.log")))
			g.crashed = true
		}
	}
	if g.crashed {
		require.NoError(g.t, launch.StopOrphans(ctx, g.Home))
	}
	if g.image != "" {
		containers := g.Containers()
		defer containers.Close()
		require.NoError(g.t, containers.RemoveAll(ctx))
	}
}

// Containers returns the home's containers, as another process sees them.
func (g *Gateway) Containers() *docker.Sandbox {
	id, err := g.Home.ID()
	require.NoError(g.t, err)
	return docker.New(docker.Options{Home: id})
}

func tail(text string) string {
	lines := strings.Split(text, "\n")
	return strings.Join(lines[max(0, len(lines)-40):], "\n")
}

// Write saves a file in the home, in one step.
func (g *Gateway) Write(name, content string) {
	g.t.Helper()
	path := g.Home.Path(name)
	require.NoError(g.t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(g.t, os.WriteFile(path+".new", []byte(content), 0o600))
	require.NoError(g.t, os.Rename(path+".new", path))
}

// Read returns a file of the home, or "" if there is none.
func (g *Gateway) Read(name string) string {
	content, _ := os.ReadFile(g.Home.Path(name))
	return string(content)
}

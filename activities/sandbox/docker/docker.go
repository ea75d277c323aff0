// Package docker runs commands in Docker containers, one for each conversation
// and skill. All that it knows about a command is kept inside the container, so
// any process can collect a result that another one left.
package docker

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/docker/docker/client"

	"holdfast/activities/sandbox"
	"holdfast/activities/sandbox/wrapper"
	"holdfast/internal/domain"
	"holdfast/internal/home"
)

const pingTimeout = 5 * time.Second

// Options configures a Sandbox.
type Options struct {
	// Home identifies the home in container labels, so that several can share an engine.
	Home string
	// IdleTimeout is how long an unused container is kept. Nil, or a result
	// that is not positive, means 15 minutes.
	IdleTimeout func() time.Duration
	// Dir is the home's folder. If it is set, every container must prove that it sees it.
	Dir home.Dir
	// HostHome, which may be nil, returns Dir's path on the engine's machine, or nothing.
	HostHome func() string
	// Terminal, which may be nil, is told of builds and pulls.
	Terminal io.Writer
	// Logger may be nil.
	Logger *slog.Logger
}

// Sandbox is the Docker tier. It is safe for concurrent use.
type Sandbox struct {
	options Options
	log     *slog.Logger
	engine  func() (*client.Client, error)
	boxes   keyedLock
	client  *wrapper.Client
	// baseArgs are the build arguments of the default image.
	baseArgs map[string]*string
}

var _ sandbox.Sandbox = (*Sandbox)(nil)

// New returns a Sandbox on the engine that DOCKER_HOST names. It connects at first use.
func New(options Options) *Sandbox {
	s := &Sandbox{options: options, log: options.Logger, engine: sync.OnceValues(newClient)}
	if s.log == nil {
		s.log = slog.New(slog.DiscardHandler)
	}
	if options.HostHome == nil {
		s.options.HostHome = func() string { return "" }
	}
	s.client = &wrapper.Client{Boxes: containers{s.engine}, IdleTimeout: options.IdleTimeout, Logger: s.log}
	return s
}

// Run implements sandbox.Sandbox. A zero deadline means none. An engine that
// goes away is waited for until the deadline, since only it knows what became of the command.
func (s *Sandbox) Run(ctx context.Context, place string, cmd sandbox.Command) (sandbox.Result, error) {
	for {
		result, err := s.client.Run(ctx, place, cmd)
		if !client.IsErrConnectionFailed(err) || time.Now().After(cmd.Deadline) {
			return result, err
		}
		if err := wrapper.Pause(ctx); err != nil {
			return result, err
		}
	}
}

// Stop implements sandbox.Sandbox.
func (s *Sandbox) Stop(ctx context.Context, place, id string) error {
	return s.client.Stop(ctx, place, id)
}

// Usable returns nil if the engine answers, and otherwise what to do about it.
func (s *Sandbox) Usable(ctx context.Context) error {
	engine, err := s.engine()
	if err != nil {
		return err
	}
	asking, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	_, err = engine.Ping(asking)
	if err = explain(engine, err); err != nil && ctx.Err() == nil && domain.CodeOf(err) == domain.Internal {
		return domain.Errorf(domain.Unavailable, "Docker does not answer at %s (%v). Start or restart it.", engine.DaemonHost(), err)
	}
	return err
}

func newClient() (*client.Client, error) {
	engine, err := client.NewClientWithOpts(client.FromEnv, client.WithAPIVersionNegotiation())
	if err != nil {
		return nil, domain.Errorf(domain.Unavailable, "Docker's settings cannot be used (%v). Correct DOCKER_HOST or DOCKER_CERT_PATH, then restart Holdfast.", err)
	}
	return engine, nil
}

// Close drops idle connections. Containers and their commands go on.
func (s *Sandbox) Close() {
	if engine, err := s.engine(); err == nil {
		_ = engine.Close() // always nil
	}
}

// explain words a failure to reach the engine for the person who can fix it.
func explain(engine *client.Client, err error) error {
	switch {
	case err == nil || errors.Is(err, context.Canceled) || domain.CodeOf(err) != domain.Internal:
		return err
	// The client flattens some causes into text.
	case errors.Is(err, os.ErrPermission) || strings.Contains(err.Error(), "permission denied while trying to connect"):
		return domain.Errorf(domain.Unavailable, "Holdfast has no permission to use Docker at %s. Add its user to the docker group and sign in again, or use rootless Docker.", engine.DaemonHost())
	case client.IsErrConnectionFailed(err):
		return domain.Errorf(domain.Unavailable, "Docker is not running at %s. Install or start Docker, or point DOCKER_HOST at an engine.", engine.DaemonHost())
	default:
		return err
	}
}

// Package tiers sends each box to its tier of confinement, and never to a weaker one unasked.
package tiers

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"holdfast/activities/sandbox"
	"holdfast/activities/sandbox/docker"
	"holdfast/activities/sandbox/local"
	"holdfast/internal/domain"
	"holdfast/internal/home"
)

// dockerSeen, in the home, records that an engine has answered.
var dockerSeen = filepath.Join("state", "sandbox", "docker-seen")

// Options configures a Sandbox. Only Home is required; the rest is as in docker.Options and local.Options.
type Options struct {
	Home        home.Dir
	Host        string
	IdleTimeout func() time.Duration
	HostHome    func() string
	Terminal    io.Writer
	Logger      *slog.Logger
}

type tier interface {
	sandbox.Sandbox
	Usable(ctx context.Context) error
	Reap(ctx context.Context) error
	RemoveAll(ctx context.Context) error
}

// Sandbox is all the tiers as one. Its places begin with their tier's name, so
// a command is collected where it ran, whatever the settings say by then.
type Sandbox struct {
	home   home.Dir
	docker *docker.Sandbox
	tiers  map[string]tier
	// inspecting keeps the choice of a tier from being recorded.
	inspecting bool
}

var _ sandbox.Sandbox = (*Sandbox)(nil)

// New returns a Sandbox. It starts nothing and asks nobody yet.
func New(options Options) (*Sandbox, error) {
	id, err := options.Home.ID()
	if err != nil {
		return nil, err
	}
	return newSandbox(id, options), nil
}

// Inspect is Status for a process that runs no commands. It writes nothing to the home.
func Inspect(ctx context.Context, dir home.Dir, box sandbox.Box) (Choice, error) {
	s := newSandbox("", Options{Home: dir})
	defer s.Close()
	s.inspecting = true
	return s.Status(ctx, box)
}

func newSandbox(id string, options Options) *Sandbox {
	containers := docker.New(docker.Options{
		Home: id, Dir: options.Home, HostHome: options.HostHome, IdleTimeout: options.IdleTimeout, Terminal: options.Terminal, Logger: options.Logger,
	})
	here := local.Options{Home: options.Home, Host: options.Host, IdleTimeout: options.IdleTimeout, Logger: options.Logger}
	return &Sandbox{home: options.Home, docker: containers, tiers: map[string]tier{
		sandbox.TierDocker:      containers,
		sandbox.TierBubblewrap:  local.Bubblewrap(here),
		sandbox.TierSandboxExec: local.SandboxExec(here),
		sandbox.TierRlimits:     local.Rlimits(here),
	}}
}

// Choice is the tier that a box gets.
type Choice struct {
	Tier string
	// Reason says why, as in "no Docker engine answers".
	Reason string
	// otherwise is added to an error of the tier, to name the way round it.
	otherwise string
}

func (s *Sandbox) choose(ctx context.Context, box sandbox.Box) (Choice, error) {
	switch asked := cmp.Or(box.Tier, sandbox.TierAuto); {
	case s.tiers[asked] != nil:
		return Choice{Tier: asked, Reason: "set in the config"}, nil
	case asked != sandbox.TierAuto:
		return Choice{}, domain.Errorf(domain.Invalid, "There is no sandbox tier named %q.", asked)
	case box.Build != "":
		return Choice{sandbox.TierDocker, "the skill has a Dockerfile", "To run the skill on this machine's own programs instead, set skills.entries." + box.Skill + ".tier to " + native() + "."}, nil
	case box.Image != "":
		return Choice{Tier: sandbox.TierDocker, Reason: "the config names an image"}, nil
	}
	found := Choice{sandbox.TierDocker, "an engine has answered here", "Holdfast has used Docker here, and does not change to a weaker sandbox unless sandbox.tier is set to " + native() + "."}
	if _, err := os.Stat(s.home.Path(dockerSeen)); !errors.Is(err, os.ErrNotExist) {
		return found, nil
	}
	absence := s.docker.Usable(ctx)
	if absence == nil && s.inspecting {
		return found, nil
	}
	if absence == nil {
		return found, s.home.EnsureFile(dockerSeen, nil)
	}
	return Choice{native(), "no Docker engine answers", "Docker would do too: " + domain.MessageOf(absence)}, ctx.Err()
}

func native() string {
	if runtime.GOOS == "darwin" {
		return sandbox.TierSandboxExec
	}
	return sandbox.TierBubblewrap
}

// usable returns why the chosen tier cannot work, if it cannot.
func (s *Sandbox) usable(ctx context.Context, choice Choice) error {
	err := s.tiers[choice.Tier].Usable(ctx)
	if domain.CodeOf(err) == domain.Unavailable && choice.otherwise != "" {
		return domain.Errorf(domain.Unavailable, "%s %s", domain.MessageOf(err), choice.otherwise)
	}
	return err
}

// Status returns the tier that a box would get now, and an error if that tier cannot work.
func (s *Sandbox) Status(ctx context.Context, box sandbox.Box) (Choice, error) {
	choice, err := s.choose(ctx, box)
	if err != nil {
		return choice, err
	}
	return choice, s.usable(ctx, choice)
}

// Open implements sandbox.Sandbox.
func (s *Sandbox) Open(ctx context.Context, box sandbox.Box) (string, error) {
	choice, err := s.choose(ctx, box)
	if err != nil {
		return "", err
	}
	place, err := s.tiers[choice.Tier].Open(ctx, box)
	if err != nil {
		return "", cmp.Or(s.usable(ctx, choice), err)
	}
	return choice.Tier + ":" + place, nil
}

func (s *Sandbox) find(place string) (tier, string, error) {
	name, rest, _ := strings.Cut(place, ":")
	if found := s.tiers[name]; found != nil {
		return found, rest, nil
	}
	return nil, "", domain.Errorf(domain.Invalid, "%q does not name a sandbox.", place)
}

// Run implements sandbox.Sandbox.
func (s *Sandbox) Run(ctx context.Context, place string, cmd sandbox.Command) (sandbox.Result, error) {
	found, place, err := s.find(place)
	if err != nil {
		return sandbox.Result{}, err
	}
	return found.Run(ctx, place, cmd)
}

// Stop implements sandbox.Sandbox.
func (s *Sandbox) Stop(ctx context.Context, place, id string) error {
	found, place, err := s.find(place)
	if err != nil {
		return err
	}
	return found.Stop(ctx, place, id)
}

// Reap removes the boxes of every tier that have ended or been idle past the time-out.
func (s *Sandbox) Reap(ctx context.Context) error {
	var failures error
	for _, found := range s.tiers {
		failures = errors.Join(failures, found.Reap(ctx))
	}
	return failures
}

// RemoveAll removes the boxes of every tier that can be reached, with whatever runs in them.
func (s *Sandbox) RemoveAll(ctx context.Context) error {
	var failures error
	for _, found := range s.tiers {
		if err := found.RemoveAll(ctx); domain.CodeOf(err) != domain.Unavailable {
			failures = errors.Join(failures, err)
		}
	}
	return failures
}

// Close drops idle connections. Boxes and their commands go on.
func (s *Sandbox) Close() { s.docker.Close() }

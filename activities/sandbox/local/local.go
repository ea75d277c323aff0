// Package local holds the tiers that need no engine: bubblewrap, sandbox-exec
// and rlimits. Each box has a folder in the home, by which any process finds it.
package local

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"holdfast/activities/sandbox"
	"holdfast/activities/sandbox/wrapper"
	"holdfast/internal/domain"
	"holdfast/internal/filelock"
	"holdfast/internal/home"
)

// Options configures a tier.
type Options struct {
	Home home.Dir
	// Host is a worker's id. Its boxes are kept apart, since another machine would take them for dead.
	Host string
	// IdleTimeout is as in wrapper.Client.
	IdleTimeout func() time.Duration
	// Logger may be nil.
	Logger *slog.Logger
}

// driver is what differs between the tiers.
type driver interface {
	wrapper.Boxes
	usable(ctx context.Context) error
	// start makes a box in its empty folder, and returns the shields that must be checked.
	start(ctx context.Context, id string, box sandbox.Box) ([]sandbox.Mount, error)
	run(ctx context.Context, client *wrapper.Client, place string, cmd sandbox.Command) (sandbox.Result, error)
}

// Sandbox is one of the tiers. It is safe for concurrent use.
type Sandbox struct {
	boxes  folder
	driver driver
	client *wrapper.Client
}

var _ sandbox.Sandbox = (*Sandbox)(nil)

// folder holds one tier's boxes. A box's id is "<key>-<definition>-<random>".
type folder string

func folderOf(options Options, tier string) folder {
	return folder(filepath.Join(options.Home.HostState(options.Host), "sandbox", tier))
}

func (f folder) path(id string, names ...string) string {
	return filepath.Join(string(f), filepath.Base(id), filepath.Join(names...))
}

func (f folder) list() ([]string, error) {
	entries, err := os.ReadDir(string(f))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("list sandboxes: %w", err)
	}
	var ids []string
	for _, entry := range entries {
		if entry.IsDir() {
			ids = append(ids, entry.Name())
		}
	}
	return ids, nil
}

// lock keeps every process from making or removing boxes with this key. Keys share 256 files.
func (f folder) lock(ctx context.Context, key string) (unlock func(), err error) {
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return nil, fmt.Errorf("make the sandboxes' folder: %w", err)
	}
	return filelock.File(ctx, f.path(fmt.Sprintf("%.2s.lock", key)))
}

func newSandbox(options Options, boxes folder, d driver) *Sandbox {
	logger := cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	return &Sandbox{boxes: boxes, driver: d, client: &wrapper.Client{Boxes: d, IdleTimeout: options.IdleTimeout, Logger: logger}}
}

// Usable returns nil if the tier works on this machine, and otherwise what to do about it.
func (s *Sandbox) Usable(ctx context.Context) error { return s.driver.usable(ctx) }

// Open implements sandbox.Sandbox.
func (s *Sandbox) Open(ctx context.Context, box sandbox.Box) (string, error) {
	key := wrapper.Digest(box.Conversation, box.Skill)
	unlock, err := s.boxes.lock(ctx, key)
	if err != nil {
		return "", err
	}
	defer unlock()
	ids, err := s.boxes.list()
	if err != nil {
		return "", err
	}
	stem := key + "-" + wrapper.Definition(box, "") + "-"
	for _, id := range ids {
		if strings.HasPrefix(id, stem) && !s.driver.Gone(ctx, id) {
			at, known := s.client.Known(id, "")
			if !known {
				at, err = s.client.Probe(ctx, id, wrapper.Probe{})
			}
			return at.String(), err
		}
	}
	for _, id := range ids {
		// One that is busy is left for Reap, since only a stop or a deadline may end a command.
		if strings.HasPrefix(id, key) {
			if err := s.client.RemoveIfIdle(ctx, id, 0); err != nil {
				s.client.Logger.Warn("could not remove a superseded sandbox", "error", err)
			}
		}
	}
	return s.create(ctx, stem+rand.Text(), box)
}

func (s *Sandbox) create(ctx context.Context, id string, box sandbox.Box) (string, error) {
	if err := s.driver.usable(ctx); err != nil {
		return "", err
	}
	if err := os.Mkdir(s.boxes.path(id), 0o700); err != nil {
		return "", fmt.Errorf("make a sandbox's folder: %w", err)
	}
	var at wrapper.Place
	shields, err := s.driver.start(ctx, id, box)
	if err == nil {
		at, err = s.client.Probe(ctx, id, wrapper.Probe{Shields: shields})
	}
	if lacks, ok := errors.AsType[wrapper.LacksError](err); ok {
		err = domain.Errorf(domain.Unavailable, "The sandbox needs the program %s, which is not in /usr/bin or /bin. Install coreutils.", lacks.Tool)
	}
	if err != nil {
		return "", errors.Join(err, s.driver.Remove(context.WithoutCancel(ctx), id))
	}
	return at.String(), nil
}

// Run implements sandbox.Sandbox. A zero deadline means none.
func (s *Sandbox) Run(ctx context.Context, place string, cmd sandbox.Command) (sandbox.Result, error) {
	return s.driver.run(ctx, s.client, place, cmd)
}

// Stop implements sandbox.Sandbox.
func (s *Sandbox) Stop(ctx context.Context, place, id string) error {
	return s.client.Stop(ctx, place, id)
}

// Reap removes the boxes that have ended or been idle past the time-out, whichever process made them.
func (s *Sandbox) Reap(ctx context.Context) error {
	s.client.Forget()
	return s.each(ctx, func(ctx context.Context, id string) error { return s.client.RemoveIfIdle(ctx, id, s.client.Timeout()) })
}

// RemoveAll removes the boxes, with whatever runs in them.
func (s *Sandbox) RemoveAll(ctx context.Context) error { return s.each(ctx, s.driver.Remove) }

func (s *Sandbox) each(ctx context.Context, do func(context.Context, string) error) error {
	ids, failures := s.boxes.list()
	for _, id := range ids {
		ctx, cancel := context.WithTimeout(ctx, wrapper.ReapTimeout)
		unlock, err := s.boxes.lock(ctx, id)
		if err == nil {
			err = do(ctx, id)
			unlock()
		}
		cancel()
		failures = errors.Join(failures, err)
	}
	return failures
}

// pipeShell is a shell at the far end of two pipes.
type pipeShell struct{ input, output *os.File }

func (p pipeShell) Write(text []byte) (int, error) { return p.input.Write(text) }

func (p pipeShell) Close() error { return errors.Join(p.input.Close(), p.output.Close()) }

func (p pipeShell) CopyOutput(w io.Writer) error {
	_, err := io.Copy(w, p.output)
	return err
}

// rlimits holds where no control group can be had. A limit that the system refuses is left out.
var rlimits = fmt.Sprintf("{ ulimit -c 0; ulimit -d %d; ulimit -t %d; } 2>/dev/null\n", maxDataBytes>>10, int(maxCPUTime.Seconds()))

const (
	// maxDataBytes counts memory that a process has asked for and may never touch, hence the margin.
	maxDataBytes = 2 * wrapper.MemoryBytes
	maxCPUTime   = time.Hour
)

// startDetached starts a process that may outlive ours. Its goroutine only collects the exit status.
func startDetached(process *exec.Cmd) error {
	if err := withholdInherited(); err != nil {
		return fmt.Errorf("list open files: %w", err)
	}
	process.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := process.Start(); err != nil {
		return err
	}
	go func() { _ = process.Wait() }()
	return nil
}

// withholdInherited keeps from commands the open files that whoever started us passed on. Go guards only its own.
var withholdInherited = sync.OnceValue(func() error {
	dir, err := os.Open("/dev/fd")
	if err != nil {
		return err
	}
	names, err := dir.Readdirnames(0)
	for _, name := range names {
		if fd, err := strconv.Atoi(name); err == nil && fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
	return errors.Join(err, dir.Close())
})

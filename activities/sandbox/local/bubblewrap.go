package local

import (
	"bufio"
	"bytes"
	"context"
	_ "embed" // for the doorman
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"

	"holdfast/activities/sandbox"
	"holdfast/activities/sandbox/wrapper"
	"holdfast/internal/domain"
	"holdfast/internal/home"
)

//go:embed doorman.sh
var doormanScript string

// bubblewrap keeps a bwrap process for each box, in a session of its own so that it outlives the gateway.
type bubblewrap struct {
	home  home.Dir
	boxes folder
	// help is bwrap's list of options, once it has been seen to work.
	help    atomic.Pointer[string]
	confine string
}

// Bubblewrap returns the tier that confines commands in Linux namespaces.
func Bubblewrap(options Options) *Sandbox {
	b := &bubblewrap{home: options.Home, boxes: folderOf(options, sandbox.TierBubblewrap), confine: rlimits}
	if release, err := os.ReadFile("/proc/sys/kernel/osrelease"); err == nil && countsProcessesByNamespace(string(release)) {
		// bash calls this limit -u, and dash -p.
		b.confine += fmt.Sprintf("{ ulimit -u %d || ulimit -p %[1]d; } 2>/dev/null\n", wrapper.MaxProcesses)
	}
	return newSandbox(options, b.boxes, b)
}

// countsProcessesByNamespace is false before Linux 5.14, where the limit would count the user's whole desktop.
func countsProcessesByNamespace(release string) bool {
	var major, minor int
	_, err := fmt.Sscanf(release, "%d.%d", &major, &minor)
	return err == nil && (major > 5 || major == 5 && minor >= 14)
}

func (b *bubblewrap) Setting(string) wrapper.Setting {
	return wrapper.Setting{State: wrapper.StateDir, Confine: b.confine}
}

func (*bubblewrap) run(ctx context.Context, client *wrapper.Client, place string, cmd sandbox.Command) (sandbox.Result, error) {
	return client.Run(ctx, place, cmd)
}

func (b *bubblewrap) usable(ctx context.Context) error {
	if b.help.Load() != nil {
		return nil
	}
	if runtime.GOOS != "linux" {
		return domain.Errorf(domain.Unavailable, "bubblewrap runs only on Linux. Set sandbox.tier to auto.")
	}
	if _, err := exec.LookPath("bwrap"); err != nil {
		return domain.Errorf(domain.Unavailable, "bubblewrap is not installed. Install it, as with `apt install bubblewrap` or `dnf install bubblewrap`.")
	}
	trial := exec.CommandContext(ctx, "bwrap", "--unshare-all", "--unshare-user", "--ro-bind", "/", "/", "--proc", "/proc", "/bin/sh", "-c", ":")
	if said, err := trial.CombinedOutput(); err != nil {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		return explainBubblewrap(string(said))
	}
	said, err := exec.CommandContext(ctx, "bwrap", "--help").Output()
	if err != nil {
		return fmt.Errorf("ask bubblewrap for its options: %w", err)
	}
	b.help.Store(new(string(said)))
	return nil
}

var blockedNamespaces = regexp.MustCompile(`(?i)namespace|[ug]id map|RTM_NEW|mount proc`)

func explainBubblewrap(said string) error {
	said = domain.Clip(strings.TrimSpace(said), 500)
	if !blockedNamespaces.MatchString(said) {
		return domain.Errorf(domain.Unavailable, "bubblewrap could not make the sandbox (%s). Check that every mounted path exists and that util-linux is installed.", said)
	}
	return domain.Errorf(domain.Unavailable, "This system keeps bubblewrap from using user namespaces (%s). "+
		"On Ubuntu, give /usr/bin/bwrap an AppArmor profile that allows userns, or run `sysctl kernel.apparmor_restrict_unprivileged_userns=0`. "+
		"Elsewhere, run `sysctl kernel.unprivileged_userns_clone=1` or `sysctl user.max_user_namespaces=15000`. In a container, give Holdfast a Docker engine instead.", said)
}

func (b *bubblewrap) start(ctx context.Context, id string, box sandbox.Box) ([]sandbox.Mount, error) {
	err := errors.Join(
		os.Mkdir(b.boxes.path(id, "door"), 0o700),
		syscall.Mkfifo(b.boxes.path(id, "door", "requests"), 0o600),
		os.WriteFile(b.boxes.path(id, "hosts"), []byte("127.0.0.1 localhost sandbox\n::1 localhost\n"), 0o600),
	)
	if err != nil {
		return nil, fmt.Errorf("furnish a sandbox's folder: %w", err)
	}
	info, err := os.Create(b.boxes.path(id, "info.json"))
	if err != nil {
		return nil, fmt.Errorf("furnish a sandbox's folder: %w", err)
	}
	defer func() { _ = info.Close() }()
	said, saying, err := os.Pipe()
	if err != nil {
		return nil, fmt.Errorf("start bubblewrap: %w", err)
	}
	defer func() { _ = said.Close() }()

	shields := wrapper.Shields(box)
	process := exec.CommandContext(context.WithoutCancel(ctx), "bwrap", slices.Concat(b.arguments(id, box, shields), []string{
		"--info-fd", "3", "/bin/sh", "-c", doormanScript, "doorman", doorDir, wrapper.StateDir,
		strconv.Itoa(wrapper.MemoryBytes / os.Getpagesize()), strconv.Itoa(2 * wrapper.MaxProcesses),
	})...)
	process.Env = []string{"HOME=" + wrapper.HomeDir, "PATH=" + visiblePath(), "LANG=C.UTF-8"}
	process.Dir, process.Stdout, process.Stderr, process.ExtraFiles = "/", saying, saying, []*os.File{info}
	err = startDetached(process)
	if err = errors.Join(err, saying.Close()); err != nil {
		return nil, fmt.Errorf("start bubblewrap: %w", err)
	}
	defer context.AfterFunc(ctx, func() { _ = said.Close() })()
	var complaint strings.Builder
	for lines := bufio.NewScanner(io.LimitReader(said, 64<<10)); lines.Scan(); {
		if lines.Text() == "ready" {
			return shields, nil
		}
		complaint.WriteString(lines.Text() + " ")
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return nil, explainBubblewrap(complaint.String())
}

// Remove kills the namespace's first process, which takes all the others along.
func (b *bubblewrap) Remove(_ context.Context, id string) error {
	var info struct {
		PID int `json:"child-pid"`
	}
	if text, err := os.ReadFile(b.boxes.path(id, "info.json")); err == nil && json.Unmarshal(text, &info) == nil && info.PID > 1 {
		// The number may be another process's by now, but only this box's has the id in its arguments.
		if arguments, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", info.PID)); bytes.Contains(arguments, []byte(id)) {
			_ = syscall.Kill(info.PID, syscall.SIGKILL) // It may have just ended.
		}
	}
	if err := os.RemoveAll(b.boxes.path(id)); err != nil {
		return fmt.Errorf("remove a sandbox: %w", err)
	}
	return nil
}

package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"holdfast/activities/sandbox"
	"holdfast/activities/sandbox/wrapper"
	"holdfast/internal/domain"
	"holdfast/internal/home"
)

const sandboxExec = "/usr/bin/sandbox-exec"

// onHost runs the wrapper as a plain process. A box is only a folder, and
// paths are the host's, with links to the mounts under $HOLDFAST_ROOT.
type onHost struct {
	home  home.Dir
	boxes folder
	// seatbelt puts each command, but not its wrapper, under sandbox-exec.
	seatbelt bool
}

// Rlimits returns the tier that limits resources and confines nothing.
func Rlimits(options Options) *Sandbox {
	h := onHost{home: options.Home, boxes: folderOf(options, sandbox.TierRlimits)}
	return newSandbox(options, h.boxes, h)
}

// SandboxExec returns the tier that confines commands with macOS's own sandbox.
func SandboxExec(options Options) *Sandbox {
	h := onHost{home: options.Home, boxes: folderOf(options, sandbox.TierSandboxExec), seatbelt: true}
	return newSandbox(options, h.boxes, h)
}

func (h onHost) usable(context.Context) error {
	if _, err := os.Stat(sandboxExec); h.seatbelt && err != nil {
		return domain.Errorf(domain.Unavailable, "There is no %s, which is part of macOS. Set sandbox.tier to auto.", sandboxExec)
	}
	for _, tool := range []string{"ps", "awk"} {
		if _, err := exec.LookPath(tool); err != nil {
			return domain.Errorf(domain.Unavailable, "The sandbox needs the program %s to stop commands. Install it.", tool)
		}
	}
	return nil
}

// stateInMemory is false on macOS, which has no such folder.
const stateInMemory = runtime.GOOS == "linux"

func (h onHost) state(id string) string {
	if stateInMemory {
		return "/dev/shm/holdfast-" + filepath.Base(id)
	}
	return h.boxes.path(id, "state")
}

func (h onHost) Setting(id string) wrapper.Setting {
	setting := wrapper.Setting{State: h.state(id), OnHost: true, Confine: rlimits}
	if h.seatbelt {
		setting.Confine += "set -- " + sandboxExec + " -f " + wrapper.Quote(h.boxes.path(id, "profile.sb")) + ` "$@"`
	}
	return setting
}

func (h onHost) start(_ context.Context, id string, box sandbox.Box) ([]sandbox.Mount, error) {
	err := errors.Join(os.Mkdir(h.boxes.path(id, "home"), 0o700), os.MkdirAll(h.boxes.path(id, "root", "tmp"), 0o700), os.Mkdir(h.state(id), 0o700))
	for _, m := range box.Mounts {
		link := h.boxes.path(id, "root", m.Path)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(link), 0o700), os.Symlink(m.Host, link))
	}
	if h.seatbelt {
		box.Mounts = slices.Concat(box.Mounts, []sandbox.Mount{
			{Host: h.boxes.path(id, "root"), ReadOnly: true}, {Host: h.boxes.path(id, "root", "tmp")}, {Host: h.boxes.path(id, "home")},
		})
		err = errors.Join(err, os.WriteFile(h.boxes.path(id, "profile.sb"), []byte(profile(box, wrapper.Shields(box), privateFolders(string(h.home)))), 0o600))
	}
	if err == nil {
		// Written last, since a box without it counts as gone.
		err = os.WriteFile(filepath.Join(h.state(id), "incarnation"), []byte(bootID()+"\n"), 0o600)
	}
	if err != nil {
		return nil, fmt.Errorf("furnish a sandbox's folder: %w", err)
	}
	return nil, nil
}

// Gone is also true after a reboot, when the recorded process numbers mean nothing.
func (h onHost) Gone(_ context.Context, id string) bool {
	incarnation, err := os.ReadFile(filepath.Join(h.state(id), "incarnation"))
	return errors.Is(err, fs.ErrNotExist) || err == nil && string(incarnation) != bootID()+"\n"
}

func (h onHost) Attach(ctx context.Context, id string) (wrapper.Shell, error) {
	if h.Gone(ctx, id) {
		return nil, sandbox.ErrLost
	}
	theirInput, input, err := os.Pipe()
	if err != nil {
		return nil, fmt.Errorf("start a shell: %w", err)
	}
	defer func() { _ = theirInput.Close() }()
	output, theirOutput, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start a shell: %w", err), input.Close())
	}
	defer func() { _ = theirOutput.Close() }()
	process := exec.CommandContext(context.WithoutCancel(ctx), "/bin/sh", "-s")
	process.Dir, process.Stdin, process.Stdout = "/", theirInput, theirOutput
	process.Env = []string{
		"HOLDFAST_BOX=" + id, "HOLDFAST_ROOT=" + h.boxes.path(id, "root"), "TMPDIR=" + h.boxes.path(id, "root", "tmp"),
		"HOME=" + h.boxes.path(id, "home"), "PATH=" + visiblePath(),
	}
	shell := pipeShell{input: input, output: output}
	if err := startDetached(process); err != nil {
		return nil, errors.Join(fmt.Errorf("start a shell: %w", err), shell.Close())
	}
	return shell, nil
}

func (h onHost) run(ctx context.Context, client *wrapper.Client, place string, cmd sandbox.Command) (sandbox.Result, error) {
	at, err := wrapper.ParsePlace(place)
	if err != nil {
		return sandbox.Result{}, err
	}
	if !stateInMemory && slices.ContainsFunc(cmd.Secrets, func(secret sandbox.Secret) bool { return secret.InjectAs != sandbox.InjectEnv }) {
		return sandbox.Result{}, domain.Errorf(domain.Invalid, "On this tier a credential could only be handed over on disk. Use inject_as: env, or run the skill in Docker.")
	}
	if cmd.Dir != "" {
		cmd.Dir = h.boxes.path(at.Box, "root", filepath.Clean("/"+cmd.Dir))
	}
	result, err := client.Run(ctx, place, cmd)
	result.Unmapped = err == nil
	return result, err
}

// Remove knows the box's processes by a variable of theirs.
func (h onHost) Remove(ctx context.Context, id string) error {
	err := os.RemoveAll(h.state(id))
	listing, listErr := exec.CommandContext(ctx, "ps", "axeww", "-o", "pid=", "-o", "command=").Output()
	for line := range strings.Lines(string(listing)) {
		if strings.Contains(line, "HOLDFAST_BOX="+id) {
			if pid, err := strconv.Atoi(strings.Fields(line)[0]); err == nil {
				_ = syscall.Kill(pid, syscall.SIGKILL) // It may have just ended.
			}
		}
	}
	if err = errors.Join(err, listErr, os.RemoveAll(h.boxes.path(id))); err != nil {
		return fmt.Errorf("remove a sandbox: %w", err)
	}
	return nil
}

// Package commands holds the tools that use skills and run commands in the sandbox.
package commands

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"holdfast/activities/sandbox"
	"holdfast/activities/tools"
	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/home"
	"holdfast/internal/skills"
)

// Options is what the tools need.
type Options struct {
	Home    home.Dir
	Config  func() *config.Config
	Skills  *skills.Registry
	Sandbox sandbox.Sandbox
	// Progress, which may be nil, tells a run of slow work before its command.
	Progress func(ctx context.Context, run domain.RunID, text string)
	// Network may be nil, and then only declared hosts count.
	Network *Network
}

// Tools returns execute_command, activate_skill, run_skill and write_skill.
func Tools(options Options) []tools.Tool {
	return []tools.Tool{executor{Sandboxed{options}}, activator{options}, skillRunner{Sandboxed{options}}, &skillWriter{Options: options}}
}

// Sandboxed is what every tool that runs a command shares. Embedding it
// makes a tool a tools.Placed one that can be re-attached.
type Sandboxed struct{ Options }

// Retry implements tools.Tool.
func (Sandboxed) Retry() tools.Retry { return tools.Reattachable }

// Box defines where an action runs: in its skill's box, or in the conversation's own.
func (s Sandboxed) Box(run domain.Run, action domain.Action) (sandbox.Box, error) {
	reach := tools.Reach(s.Home, s.Config(), run)
	mounts, err := mountsOf(reach)
	if err != nil {
		return sandbox.Box{}, err
	}
	box := s.Confinement(action.Skill)
	if box.Tier == sandbox.TierRlimits && !run.By().IsAdmin() {
		return box, domain.Errorf(domain.Forbidden, "Not run: the sandbox tier rlimits hides no files, so only an admin's commands run in it.")
	}
	box.Conversation, box.Mounts, box.Shields = run.ConversationID, mounts, func() []sandbox.Mount { return shieldsOf(reach) }
	if action.SkillHash != "" {
		return s.onSnapshot(box, action)
	}
	return box, nil
}

// Confinement returns a box with only its skill, tier and image. An empty name means the base box.
func (o Options) Confinement(skill string) sandbox.Box {
	settings := o.Config()
	box := sandbox.Box{Skill: skill, Tier: settings.Sandbox.Tier, Image: settings.Sandbox.BaseImage}
	if skill == "" {
		return box
	}
	entry := settings.Skills.Entry(skill)
	if found, err := o.Skills.Get(skill); err == nil {
		entry = found.Entry(settings)
	}
	if entry.Image == "" {
		box.Build = o.buildFolder(skill)
	} else {
		box.Tier, box.Image = sandbox.TierDocker, entry.Image
	}
	box.Tier = cmp.Or(entry.Tier, box.Tier)
	return box
}

// buildFolder returns the skill's folder if it holds a Dockerfile.
func (o Options) buildFolder(name string) string {
	skill, err := o.Skills.Get(name)
	if err != nil {
		return ""
	}
	if _, err := os.Lstat(filepath.Join(skill.Dir, "Dockerfile")); err != nil {
		return ""
	}
	return skill.Dir
}

// Place implements tools.Placed.
func (s Sandboxed) Place(ctx context.Context, run domain.Run, action domain.Action) (string, error) {
	box, err := s.Box(run, action)
	if err != nil {
		return "", err
	}
	if s.Progress != nil {
		waiting := ctx
		ctx = sandbox.WithProgress(ctx, func(text string) { s.Progress(waiting, run.ID, text) })
	}
	return s.Sandbox.Open(ctx, box)
}

// Stop implements tools.Placed.
func (s Sandboxed) Stop(ctx context.Context, effect domain.Effect) error {
	if err := s.Sandbox.Stop(ctx, effect.Place, effect.ID); err != nil {
		return err
	}
	_, err := s.Disarm(effect.ID)
	return err
}

func mountsOf(reach []home.Mount) ([]sandbox.Mount, error) {
	var mounts []sandbox.Mount
	for _, folder := range reach {
		if len(folder.Files) == 0 {
			if err := os.MkdirAll(folder.Host, 0o700); err != nil {
				return nil, fmt.Errorf("create %s: %w", folder.Virtual, err)
			}
			mounts = append(mounts, sandbox.Mount{Host: folder.Host, Path: folder.Virtual, ReadOnly: folder.ReadOnlyForCommands})
		}
		for _, name := range folder.Files {
			host := filepath.Join(folder.Host, name)
			if info, err := os.Lstat(host); err == nil && info.Mode().IsRegular() {
				mounts = append(mounts, sandbox.Mount{Host: host, Path: folder.PathOf(name), ReadOnly: true})
			}
		}
	}
	return mounts, nil
}

// RunIn starts the call's command in a folder, or re-attaches to it.
func (s Sandboxed) RunIn(ctx context.Context, call tools.Call, dir string) (tools.Result, error) {
	return s.RunScript(ctx, call, dir, call.Action.Command)
}

// RunScript is RunIn for a tool that wraps the call's command in a script of its own.
func (s Sandboxed) RunScript(ctx context.Context, call tools.Call, dir, script string) (tools.Result, error) {
	if err := s.Watch(call.Run, call.Effect.ID); err != nil {
		return tools.Result{}, err
	}
	timeout := s.Config().Sandbox.CommandTimeout
	result, err := s.Sandbox.Run(ctx, call.Effect.Place, sandbox.Command{
		ID: call.Effect.ID, Script: script, Dir: dir, Secrets: call.Secrets, Deadline: call.Effect.ClaimedAt.Add(timeout.Std()),
		Access: s.Access(call),
	})
	if errors.Is(err, sandbox.ErrLost) || call.Resumed && domain.CodeOf(err) == domain.Unavailable {
		return tools.Result{}, tools.ErrOutcomeUnknown
	}
	if domain.CodeOf(err) == domain.Internal {
		// The retry needs the baseline.
		return tools.Result{}, err
	}
	disarmed, disarmErr := s.Disarm(call.Effect.ID)
	if err := cmp.Or(disarmErr, err); err != nil {
		return tools.Result{}, err
	}
	told := tell(result, timeout)
	told.Data = map[string]any{"exit_code": result.ExitCode}
	// A command that was found again may have had other values, which nothing would scrub from the file.
	if result.Clipped && (!call.Resumed || len(tools.Exposed(call.Secrets)) == 0) {
		told.Text += "\n" + s.StoreAside(call.Run, call.Effect.ID, result.Kept)
	}
	if result.Unmapped && told.IsError && mountedPath.MatchString(call.Action.Command) {
		told.Text += "\n[This sandbox cannot remap paths. Use relative ones, or put $HOLDFAST_ROOT first, as in \"$HOLDFAST_ROOT/workspace\".]"
	}
	if disarmed != "" {
		told.Text += "\n" + disarmed
	}
	return told, nil
}

var mountedPath = regexp.MustCompile(`(^|[\s"'=])/(workspace|memory|skills|persona|folders|tmp)\b`)

// tell words how a command ended.
func tell(result sandbox.Result, timeout config.Duration) tools.Result {
	if result.Refusals != "" {
		result.Output += "\n" + result.Refusals
	}
	var ending string
	switch {
	case result.TimedOut:
		ending = fmt.Sprintf("[Killed: it ran past sandbox.command_timeout (%s).]", timeout)
	case result.OutOfMemory:
		ending = "[Killed: it ran out of memory.]"
	case result.Stopped:
		ending = "[Stopped.]"
	case result.ExitCode != 0:
		ending = fmt.Sprintf("[Exit code %d]", result.ExitCode)
	case strings.TrimSpace(result.Output) == "":
		return tools.Result{Text: "(Done, with no output.)"}
	default:
		return tools.Result{Text: result.Output}
	}
	return tools.Result{Text: strings.TrimSpace(result.Output + "\n" + ending), IsError: true}
}

// CheckCommand refuses what no shell could be given.
func CheckCommand(command string) error {
	if strings.TrimSpace(command) == "" || strings.ContainsRune(command, 0) {
		return domain.Errorf(domain.Invalid, "The command is empty or holds a NUL character.")
	}
	return nil
}

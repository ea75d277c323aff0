package wasm_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"holdfast/activities/sandbox"
	"holdfast/activities/sandbox/wasm"
	"holdfast/activities/sandbox/wasm/wasmtest"
	"holdfast/internal/domain"
	"holdfast/internal/skills"
)

const refused = `"failed":true`

func probe(do, path, text string) sandbox.Command {
	return sandbox.Command{ID: domain.NewID(), Script: fmt.Sprintf(`./probe.wasm '{"do": %q, "path": %q, "text": %q}'`, do, path, text)}
}

// plantFiles makes a skill and a workspace, with the links and the pipe that a module must not get through.
func plantFiles(t *testing.T) string {
	dir := t.TempDir()
	for name, content := range map[string]string{
		"skill/probe.wasm": string(wasmtest.Probe(t)), "skill/text.wasm": "text", "outside": "private",
		"workspace/in/a": "given", "workspace/undeclared": "private", "workspace/out/kept": "",
	} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	for link, target := range map[string]string{
		"workspace/out/absolute": filepath.Join(dir, "outside"), "workspace/out/up": "../..", "workspace/out/beside": "../undeclared",
		"workspace/in/inner": "a", "workspace/away": "..", "skill/linked.wasm": "../outside",
	} {
		require.NoError(t, os.Symlink(target, filepath.Join(dir, link)))
	}
	require.NoError(t, syscall.Mkfifo(filepath.Join(dir, "workspace/in/fifo"), 0o600))
	return dir
}

// One sandbox serves every case, so that the module is compiled once.
func TestModules(t *testing.T) {
	t.Parallel()
	dir, ctx := plantFiles(t), t.Context()
	declared := map[string][]skills.Mount{
		"probe": {{Path: "/workspace/in"}, {Path: "/workspace/out", Write: true}}, "away": {{Path: "/workspace/away"}}, "fifo": {{Path: "/workspace/in/fifo"}},
		"absent": {{Path: "/memory"}}, "greedy": {{Path: "/folders/site", Write: true}},
	}
	options := wasm.Options{Skill: func(name string) (skills.Skill, bool) {
		return skills.Skill{Name: name, Dir: filepath.Join(dir, "skill"), Path: "/skills/probe", Mounts: declared[name]}, true
	}}
	modules := wasm.New(options)
	t.Cleanup(modules.Close)
	open := func(skill string) (string, error) {
		return modules.Open(ctx, sandbox.Box{Skill: skill, Mounts: []sandbox.Mount{{Host: filepath.Join(dir, "workspace"), Path: "/workspace"}, {Host: dir, Path: "/folders/site"}}})
	}
	place, err := open("probe")
	require.NoError(t, err)
	run := func(t *testing.T, cmd sandbox.Command) sandbox.Result {
		t.Helper()
		result, err := modules.Run(ctx, place, cmd)
		require.NoError(t, err)
		return result
	}
	onHost := func(name string) string {
		content, _ := os.ReadFile(filepath.Join(dir, name))
		return string(content)
	}

	t.Run("JSON goes in and comes out", func(t *testing.T) {
		require.Equal(t, sandbox.Result{Output: `{"failed":false,"value":"given"}` + "\n"}, run(t, probe("read", "/workspace/in/inner", "")))
		require.Contains(t, run(t, probe("list", "/skills/probe", "")).Output, "text.wasm")
		require.Equal(t, sandbox.Result{Output: "it broke", ExitCode: 3}, run(t, probe("fail", "", "")))
		require.Contains(t, run(t, probe("chatter", "", "")).Output, "[The module's output is not JSON.]")
	})
	t.Run("only what is declared is in reach", func(t *testing.T) {
		for _, path := range []string{"/workspace/undeclared", "/workspace/in/../undeclared", "/workspace/out/absolute", "/workspace/out/up/outside", "/workspace/out/beside", "/workspace/in/fifo", dir + "/outside"} {
			require.Contains(t, run(t, probe("read", path, "")).Output, refused, path)
			require.Contains(t, run(t, probe("append", path, "x")).Output, refused, path)
		}
		for _, cmd := range []sandbox.Command{
			probe("append", "/workspace/in/a", "x"), probe("remove", "/workspace/in/a", ""), probe("append", "/skills/probe/new", "x"),
			probe("link", "/workspace/out/new", "/"), probe("hold", "/workspace/in/a", ""),
		} {
			require.Contains(t, run(t, cmd).Output, refused, cmd.Script)
		}
		require.Equal(t, "private given", onHost("outside")+" "+onHost("workspace/in/a"))
		require.NotContains(t, run(t, probe("remove", "/workspace/out/kept", "")).Output, refused)
		require.NoFileExists(t, filepath.Join(dir, "workspace/out/kept"))
		for _, skill := range []string{"absent", "greedy"} {
			_, err := open(skill)
			require.Equal(t, domain.Forbidden, domain.CodeOf(err), skill)
		}
		for _, skill := range []string{"away", "fifo"} {
			at, err := open(skill)
			require.NoError(t, err)
			_, err = modules.Run(ctx, at, probe("env", "", ""))
			require.ErrorContains(t, err, "cannot be opened")
		}
	})
	t.Run("the environment holds only its settings and credentials, which the output hides", func(t *testing.T) {
		cmd := probe("env", "", "")
		cmd.Script = `export UNIT='it'\''s; m'; ` + cmd.Script
		cmd.Secrets = []sandbox.Secret{{InjectAs: sandbox.InjectEnv, EnvVar: "KEY", Value: `hunter"2`}}
		require.JSONEq(t, `{"failed": false, "value": ["UNIT=it's; m", "KEY=[redacted]"]}`, run(t, cmd).Output)
	})
	t.Run("a hang, a flood and a memory hog are ended", func(t *testing.T) {
		for _, cmd := range []sandbox.Command{probe("spin", "", ""), probe("append and sleep", "/workspace/out/slept", "")} {
			cmd.Deadline = time.Now().Add(500 * time.Millisecond)
			require.True(t, run(t, cmd).TimedOut)
		}
		flood := run(t, probe("flood", "", ""))
		require.True(t, flood.Clipped && flood.ExitCode != 0 && len(flood.Output) < 65<<10)
		require.True(t, run(t, probe("hog", "", "")).OutOfMemory)
	})
	t.Run("a command runs once", func(t *testing.T) {
		cmd := probe("append and sleep", "/workspace/out/once", "x")
		gone, cancel := context.WithCancel(ctx)
		cancel()
		_, err := modules.Run(gone, place, cmd)
		require.ErrorIs(t, err, context.Canceled)
		require.Eventually(t, func() bool { return onHost("workspace/out/once") != "" }, time.Minute, 10*time.Millisecond)
		require.NoError(t, modules.Stop(ctx, place, cmd.ID))
		require.True(t, run(t, cmd).Stopped)

		early := probe("append", "/workspace/out/once", "y")
		require.NoError(t, modules.Stop(ctx, place, early.ID))
		require.True(t, run(t, early).Stopped)
		_, err = wasm.New(options).Run(ctx, place, probe("append", "/workspace/out/once", "z"))
		require.ErrorIs(t, err, sandbox.ErrLost)
		require.Equal(t, "x", onHost("workspace/out/once"))
	})
	t.Run("a bad command is explained", func(t *testing.T) { badCommandsAreExplained(t, modules, place) })
}

func badCommandsAreExplained(t *testing.T, modules *wasm.Sandbox, place string) {
	for script, want := range map[string]string{
		"cat x": "has no shell", "./probe.wasm | cat": "has no shell", "./probe.wasm $A": "has no shell", "./probe.wasm nonsense": "is not JSON",
		"./none.wasm": "has no module", "./linked.wasm": "has no module", "../skill/probe.wasm": "has no module", "text.wasm": "not a WebAssembly module",
	} {
		_, err := modules.Run(t.Context(), place, sandbox.Command{ID: domain.NewID(), Script: script})
		require.ErrorContains(t, err, want, script)
		require.NotEqual(t, domain.Internal, domain.CodeOf(err))
	}
}

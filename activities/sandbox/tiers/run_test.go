package tiers

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"holdfast/activities/sandbox"
	"holdfast/activities/sandbox/sandboxtest"
	"holdfast/activities/sandbox/wrapper"
)

func TestResults(t *testing.T) {
	t.Parallel()
	on(t, everyTier, func(t *testing.T, f *fixture) {
		awkward := "it's \"q\" $(echo no) `echo no` \\ %s\n}\nexit\n\x81\x88é"
		for script, want := range map[string]sandbox.Result{
			"": {},
			"echo out; echo err >&2; echo dev >/dev/stderr; exit 3": {Output: "out\nerr\ndev\n", ExitCode: 3},
			"basename \"$PWD\"; cat":                                {Output: "workspace\n"},
			`printf 'a\0b\377'`:                                     {Output: "a\uFFFDb\uFFFD"},
			"printf %s " + wrapper.Quote(awkward):                   {Output: strings.ToValidUTF8(awkward, "\uFFFD")},
			"exit 137":                                              {ExitCode: 137},
			"echo bye; kill 0":                                      {Output: "bye\n", ExitCode: 143},
			"kill -INT $$; echo ignored":                            {ExitCode: 130},
			"ls /proc/self/fd/.":                                    {Output: "0\n1\n2\n3\n"},
			"yes | head -c 65536":                                   {Output: strings.Repeat("y\n", 32768)},
			"#" + strings.Repeat("'", 120<<10-8) + "\necho k":       {Output: "k\n"},
		} {
			require.Equal(t, want, f.MustRun(sandboxtest.Command(script)), "%.80s", script)
		}

		lost := sandboxtest.Command("echo ran")
		lost.Dir = "/no such"
		result := f.MustRun(lost)
		require.Equal(t, 126, result.ExitCode)
		require.Contains(t, result.Output, "/no such")

		if f.isolating() {
			require.Equal(t, "on\n", f.Sh(`rm -rf /tmp/* ~/*; for p in /proc/[0-9]*; do grep -qs '^sleep$' $p/comm && kill ${p#/proc/} 2>&-; done; sleep 1; echo on`))
			f.awaitNoProcess(`^sleep [0-9]{3}`)
		}
	})
}

func TestLongOutputKeepsHeadAndTail(t *testing.T) {
	t.Parallel()
	on(t, everyTier, func(t *testing.T, f *fixture) {
		result := f.MustRun(sandboxtest.Command("echo first; head -c 20000000 /dev/zero; echo last"))
		require.True(t, result.Clipped)
		require.Equal(t, "first\n"+clipNotice+"last\n", strings.ReplaceAll(result.Output, "\uFFFD", ""))
		require.Equal(t, "first\n"+clipNotice+"last\n", strings.ReplaceAll(result.Kept, "\uFFFD", ""))
	})
}

func TestDeadlineEndsEndlessOutput(t *testing.T) {
	t.Parallel()
	on(t, everyTier, func(t *testing.T, f *fixture) {
		cmd := sandboxtest.Command("yes")
		cmd.Deadline = time.Now().Add(3 * time.Second)
		result := f.MustRun(cmd)
		require.True(t, result.TimedOut)
		require.True(t, result.Clipped)
		require.Len(t, result.Output, headBytes+len(clipNotice)+tailBytes)
		require.LessOrEqual(t, len(result.Kept), 5<<20)
	})
}

func TestCommandPastItsDeadlineNeverStarts(t *testing.T) {
	t.Parallel()
	on(t, everyTier, func(t *testing.T, f *fixture) {
		cmd := sandboxtest.Command("echo ran")
		cmd.Deadline = time.Now().Add(-time.Hour)
		require.Equal(t, sandbox.Result{ExitCode: 137, TimedOut: true}, f.MustRun(cmd))
	})
}

func TestBackgroundChildNeitherHoldsTheResultNorDies(t *testing.T) {
	t.Parallel()
	on(t, everyTier, func(t *testing.T, f *fixture) {
		result := f.MustRun(sandboxtest.Command("(until [ -e release ]; do sleep 0.05; done; seq 100000 && echo alive >child) & seq 10000"))
		require.True(t, strings.HasSuffix(result.Output, "9999\n10000\n"))
		f.Release()
		f.AwaitFile("child")
	})
}

func TestMemoryHogIsNamed(t *testing.T) {
	t.Parallel()
	on(t, isolatingTiers, func(t *testing.T, f *fixture) {
		require.True(t, f.MustRun(sandboxtest.Command("dd if=/dev/zero of=/dev/null bs=1500M")).OutOfMemory)
		require.Equal(t, sandbox.Result{ExitCode: 1}, f.MustRun(sandboxtest.Command("false")))
	})
}

func TestFullTmpLosesNoResult(t *testing.T) {
	t.Parallel()
	on(t, isolatingTiers, func(t *testing.T, f *fixture) {
		require.Contains(t, f.Sh("cat /dev/zero >/tmp/big"), "No space left")
	})
}

// family starts children that leave the process group, the session, the parent and the environment.
// A tier that does not isolate cannot find one that leaves them all.
const family = `sleep 7001 &
(setsid sleep 7002 >/dev/null 2>&1 &)
[ -n "$HOLDFAST_ROOT" ] || (env -i setsid sleep 7003 &)
env -i setsid sleep 7004 >/dev/null 2>&1 &
trap '' TERM; echo begun; echo ran >>runs; sleep 7005; echo late >late`

func TestStopEndsTheCommandAndItsChildrenOnly(t *testing.T) {
	t.Parallel()
	on(t, everyTier, func(t *testing.T, f *fixture) {
		f.Sh("(until [ -e release ]; do sleep 0.05; done; echo alive >bystander) >/dev/null 2>&1 &")
		cmd := sandboxtest.Command(family)
		wait := f.Begin(t.Context(), cmd)

		require.NoError(t, f.Stop(t.Context(), f.Place, cmd.ID))
		result, err := wait()
		require.NoError(t, err)
		require.Equal(t, sandbox.Result{Output: "begun\n", ExitCode: 137, Stopped: true}, result)
		require.NoError(t, f.Stop(t.Context(), f.Place, cmd.ID))
		f.awaitNoProcess("^sleep 700")
		require.Empty(t, f.File("late"))
		f.Release()
		f.AwaitFile("bystander")
	})
}

func TestStopBeforeOrAfter(t *testing.T) {
	t.Parallel()
	on(t, everyTier, func(t *testing.T, f *fixture) {
		early, late := sandboxtest.Command("echo ran"), sandboxtest.Command("echo ran")
		require.NoError(t, f.Stop(t.Context(), f.Place, early.ID))
		require.Equal(t, sandbox.Result{ExitCode: 137, Stopped: true}, f.MustRun(early))

		f.MustRun(late)
		require.NoError(t, f.Stop(t.Context(), f.Place, late.ID))
		require.Equal(t, sandbox.Result{Output: "ran\n"}, f.MustRun(late))
	})
}

func TestStopRacingTheStartAlwaysWins(t *testing.T) {
	t.Parallel()
	on(t, everyTier, func(t *testing.T, f *fixture) {
		for i := range 10 {
			cmd, stopped := sandboxtest.Command("sleep 7000"), make(chan error, 1)
			time.AfterFunc(time.Duration(i)*4*time.Millisecond, func() { stopped <- f.Stop(t.Context(), f.Place, cmd.ID) })
			require.True(t, f.MustRun(cmd).Stopped)
			require.NoError(t, <-stopped)
		}
	})
}

func TestSecretsArriveIntactAndLeaveNoTrace(t *testing.T) {
	t.Parallel()
	on(t, everyTier, func(t *testing.T, f *fixture) {
		const value = "-hunter2 'a' \"b\" $(c) \\n %s\n\xff}\n"
		cmd := sandboxtest.Command(`printf %s "$d" >env; cat "$KEY_FILE" >file; cat >stdin; echo "$KEY_FILE" >path
		cat /proc/$$/cmdline /proc/$PPID/cmdline >argv; [ -n "$HOLDFAST_ROOT" ] || cat /proc/[0-9]*/cmdline >argv 2>/dev/null; printf '<%s>' "$d"; echo ran >runs; until [ -e release ]; do sleep 0.05; done`,
			sandbox.Secret{Value: value, InjectAs: sandbox.InjectEnv, EnvVar: "d"},
			sandbox.Secret{Value: value + "\x00f", InjectAs: sandbox.InjectFile, EnvVar: "KEY_FILE"},
			sandbox.Secret{Value: value + "\x00s", InjectAs: sandbox.InjectStdin})
		wait := f.Begin(t.Context(), cmd)

		require.NotContains(t, f.Sh("env"), "hunter2")
		f.requireNotInHome("hunter2")

		f.Release()
		result, err := wait()
		require.NoError(t, err)
		require.Equal(t, "<[redacted]>", result.Output)
		require.Equal(t, []string{value, value + "\x00f", value + "\x00s"}, []string{f.File("env"), f.File("file"), f.File("stdin")})
		require.Contains(t, f.File("argv"), "KEY_FILE")
		require.NotContains(t, f.File("argv"), "hunter2")
		require.True(t, strings.HasPrefix(f.File("path"), f.state()))
		require.Empty(t, f.Sh("find "+f.state()+" -name '*.secret.*' -size +0"))
	})
}

func TestSecretsAtTheClipEdgesAreDropped(t *testing.T) {
	t.Parallel()
	on(t, everyTier, func(t *testing.T, f *fixture) {
		script := fmt.Sprintf(`pad() { head -c $1 /dev/zero | tr '\0' .; }; pad %d; printf %%s "$K"; pad 999; printf %%s "$K"; pad %d`, headBytes-5, tailBytes-5)
		result := f.MustRun(sandboxtest.Command(script, sandbox.Secret{Value: "0123456789", InjectAs: sandbox.InjectEnv, EnvVar: "K"}))
		require.Equal(t, clipNotice, strings.Trim(result.Output, "."))
	})
}

func TestLongOutputIsKeptWithoutSecrets(t *testing.T) {
	t.Parallel()
	on(t, everyTier, func(t *testing.T, f *fixture) {
		cmd := sandboxtest.Command(`seq 50000; echo "$K"; seq 50000`, sandbox.Secret{Value: "hunter2", InjectAs: sandbox.InjectEnv, EnvVar: "K"})
		var numbers strings.Builder
		for n := range 50000 {
			fmt.Fprintln(&numbers, n+1)
		}
		first := f.MustRun(cmd)
		require.True(t, first.Kept == numbers.String()+"[redacted]\n"+numbers.String(), "kept %d bytes", len(first.Kept))

		again := f.MustRun(cmd)
		require.Equal(t, first.Output, again.Output)
		require.Contains(t, again.Kept, clipNotice, "a box frees what has been collected")
	})
}

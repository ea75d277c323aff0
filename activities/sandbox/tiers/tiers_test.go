package tiers

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
	"github.com/docker/docker/pkg/stdcopy"
	"github.com/stretchr/testify/require"

	"holdfast/activities/sandbox"
	"holdfast/activities/sandbox/sandboxtest"
	"holdfast/internal/domain"
	"holdfast/internal/home"
	"holdfast/internal/prereq"
)

func withoutDocker(t *testing.T, dir home.Dir) *Sandbox {
	t.Setenv("DOCKER_HOST", "unix://absent.sock")
	s, err := New(Options{Home: dir})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.RemoveAll(context.Background())) })
	return s
}

func TestAutoNeverDropsSilently(t *testing.T) {
	f := newFixture(t, sandbox.TierDocker)
	newFixture(t, sandbox.TierBubblewrap)
	choice, err := f.Status(t.Context(), sandbox.Box{})
	require.NoError(t, err)
	require.Equal(t, sandbox.TierDocker, choice.Tier)

	stopped := withoutDocker(t, f.home)
	_, err = stopped.Open(t.Context(), sandbox.Box{})
	require.Regexp(t, "^Docker is not running.*sandbox.tier", domain.MessageOf(err))
	place, err := stopped.Open(t.Context(), sandbox.Box{Tier: sandbox.TierBubblewrap})
	require.NoError(t, err)
	require.True(t, strings.HasPrefix(place, "bubblewrap:"), place)

	fresh := withoutDocker(t, home.Dir(t.TempDir()))
	choice, err = fresh.Status(t.Context(), sandbox.Box{})
	require.NoError(t, err)
	require.Equal(t, []string{sandbox.TierBubblewrap, "no Docker engine answers"}, []string{choice.Tier, choice.Reason})
	_, err = fresh.Open(t.Context(), sandbox.Box{Image: "named"})
	require.ErrorContains(t, err, "Docker is not running")
	_, err = fresh.Open(t.Context(), sandbox.Box{Skill: "mail", Build: t.TempDir()})
	require.ErrorContains(t, err, "skills.entries.mail.tier")
}

func TestUnusableBubblewrapIsNamed(t *testing.T) {
	programs := t.TempDir()
	t.Setenv("PATH", programs)
	s := withoutDocker(t, home.Dir(t.TempDir()))
	_, err := s.Open(t.Context(), sandbox.Box{})
	require.Regexp(t, "apt install bubblewrap.*Docker is not running", domain.MessageOf(err))

	// This is what bwrap says on Ubuntu 24.04.
	require.NoError(t, os.WriteFile(filepath.Join(programs, "bwrap"), []byte("#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1\n"), 0o700))
	_, err = s.Open(t.Context(), sandbox.Box{})
	require.Regexp(t, "user namespaces.*apparmor_restrict_unprivileged_userns", domain.MessageOf(err))
}

func TestGatewayInAContainer(t *testing.T) {
	t.Parallel()
	f, api := newFixture(t, sandbox.TierDocker), engine(t)
	socket, isSocket := strings.CutPrefix(api.DaemonHost(), "unix://")
	if !isSocket {
		prereq.Missing(t, "a Docker engine on a Unix socket")
	}
	require.NoError(t, f.home.EnsureFile("workspace/note", []byte("seen")))
	binary, err := os.Executable()
	require.NoError(t, err)
	// A stale copy of the home has all that a mount needs, but none of today's files.
	stale := t.TempDir()
	for _, folder := range []string{"workspace", "state/sandbox/markers"} {
		require.NoError(t, os.MkdirAll(filepath.Join(stale, folder), 0o700))
	}

	gateway := func(workspace, hostHome string) string {
		job, err := json.Marshal(gatewayJob{
			Home: "/data", HostHome: hostHome, Image: f.Box.Image, Command: sandboxtest.Command("cat note"), Mounts: []sandbox.Mount{{Host: workspace, Path: "/workspace"}},
		})
		require.NoError(t, err)
		created, err := api.ContainerCreate(t.Context(), &container.Config{
			Image: f.Box.Image, Entrypoint: []string{"/gateway"}, Env: []string{gatewayJobVar + "=" + string(job)},
		}, &container.HostConfig{NetworkMode: "none", Mounts: []mount.Mount{
			{Type: mount.TypeBind, Source: binary, Target: "/gateway", ReadOnly: true},
			{Type: mount.TypeBind, Source: socket, Target: "/var/run/docker.sock"},
			{Type: mount.TypeBind, Source: string(f.home), Target: "/data"},
		}}, nil, nil, "")
		require.NoError(t, err)
		defer func() {
			require.NoError(t, api.ContainerRemove(context.Background(), created.ID, container.RemoveOptions{Force: true}))
			require.NoError(t, f.tiers[sandbox.TierDocker].RemoveAll(context.Background()))
		}()
		require.NoError(t, api.ContainerStart(t.Context(), created.ID, container.StartOptions{}))
		logs, err := api.ContainerLogs(t.Context(), created.ID, container.LogsOptions{ShowStdout: true, ShowStderr: true, Follow: true})
		require.NoError(t, err)
		defer func() { _ = logs.Close() }()
		var printed bytes.Buffer
		_, err = stdcopy.StdCopy(&printed, &printed, logs)
		require.NoError(t, err)
		return printed.String()
	}
	require.Contains(t, gateway("/data/workspace", ""), `"Output":"seen"`)
	require.Contains(t, gateway("/data/workspace", string(f.home)), `"Output":"seen"`)
	require.Regexp(t, "not the home.*sandbox.host_home", gateway("/data/workspace", stale))
	require.Regexp(t, "refused.*sandbox.host_home", gateway("/data/workspace", filepath.Join(stale, "absent")))
	require.Regexp(t, "none of its volumes.*sandbox.host_home", gateway("/tmp", ""))
}

// BenchmarkWarmCommand opens a box that is running, and runs true in it.
func BenchmarkWarmCommand(b *testing.B) {
	for _, tier := range everyTier {
		b.Run(tier, func(b *testing.B) {
			f := newFixture(b, tier)
			f.Reopen()
			for b.Loop() {
				f.Reopen()
				f.Sh("true")
			}
		})
	}
}

// BenchmarkDockerExec is the yardstick for BenchmarkWarmCommand.
func BenchmarkDockerExec(b *testing.B) {
	f, docker := newFixture(b, sandbox.TierDocker), needProgram(b, "docker")
	f.Reopen()
	for b.Loop() {
		require.NoError(b, exec.CommandContext(b.Context(), docker, "exec", f.name(), "sh", "-c", "true").Run())
	}
}

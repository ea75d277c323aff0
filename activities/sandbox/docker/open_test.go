package docker

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/api/types/system"
	"github.com/docker/docker/client"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"holdfast/activities/sandbox"
	"holdfast/activities/sandbox/sandboxtest"
	"holdfast/activities/sandbox/wrapper"
	"holdfast/internal/domain"
)

func TestConfinement(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	private := filepath.Join(t.TempDir(), `a "b", c:d.md`)
	require.NoError(t, os.WriteFile(private, []byte("persona\n"), 0o600))
	f.Box.Mounts = append(f.Box.Mounts,
		sandbox.Mount{Host: private, Path: "/persona/SOUL.md", ReadOnly: true},
		sandbox.Mount{Host: t.TempDir(), Path: "/tmp/shared"})
	f.Reopen()

	for script, want := range map[string]string{
		"cat /persona/SOUL.md":                                     "persona\n",
		"echo x >/persona/SOUL.md":                                 "Read-only file system",
		"touch /bin/x":                                             "Read-only file system",
		"grep CapBnd /proc/self/status":                            "0000000000000000",
		"grep NoNewPrivs /proc/self/status":                        "1",
		"cat /proc/1/comm":                                         "init",
		"touch mine /tmp/shared/x && echo written":                 "written",
		"cat /sys/fs/cgroup/pids.max /sys/fs/cgroup/pids/pids.max": "512",
		"for f in /tmp/x ~/x; do echo 'printf runs' >$f; chmod +x $f; $f; done":                    "runsruns",
		"echo cpu=$(cat /sys/fs/cgroup/cpu.max /sys/fs/cgroup/cpu/cpu.cfs_quota_us 2>&- | tr 1 2)": "cpu=200000",
	} {
		require.Contains(t, f.Sh(script), want, script)
	}
	require.NotContains(t, f.Sh("cat /proc/net/dev"), "eth0")
	written, err := os.Stat(filepath.Join(f.Workspace, "mine"))
	require.NoError(t, err)
	require.EqualValues(t, os.Getuid(), written.Sys().(*syscall.Stat_t).Uid)
}

func TestRootlessEngineMapsUID0ToTheUser(t *testing.T) {
	t.Parallel()
	uid, gid := containerUser(system.Info{SecurityOptions: []string{"name=seccomp", "name=rootless"}})
	require.Equal(t, []int{0, 0}, []int{uid, gid})
}

func TestConcurrentOpensShareOneContainer(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	other := New(f.options)
	defer other.Close()
	var opens errgroup.Group
	places := make([]string, 6)
	for i := range places {
		opens.Go(func() (err error) {
			places[i], err = []*Sandbox{f.Sandbox, other}[i%2].Open(t.Context(), f.Box)
			return err
		})
	}
	require.NoError(t, opens.Wait())
	for _, got := range places {
		require.Equal(t, places[0], got)
	}
	require.Equal(t, 1, f.containers())

	f.Box.Skill = "finance"
	f.Reopen()
	f.Box.Conversation = "other"
	f.Reopen()
	require.Equal(t, 3, f.containers())
}

// useImage gives the box a new image made from a tar archive.
func (f *fixture) useImage(archive io.Reader, changes ...string) {
	f.Box.Image = "holdfast-test:" + rand.Text()
	progress, err := f.api.ImageImport(f.t.Context(), image.ImportSource{Source: archive, SourceName: "-"}, f.Box.Image, image.ImportOptions{Changes: changes})
	require.NoError(f.t, err)
	_, err = io.Copy(io.Discard, progress)
	require.NoError(f.t, err)
	require.NoError(f.t, progress.Close())
	f.t.Cleanup(func() {
		require.NoError(f.t, f.RemoveAll(context.Background()))
		_, err := f.api.ImageRemove(context.Background(), f.Box.Image, image.RemoveOptions{})
		require.NoError(f.t, err)
	})
}

func TestImageEntrypointIsIgnored(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	source, err := f.api.ContainerCreate(t.Context(), &container.Config{
		Image: f.Box.Image, Cmd: []string{"true"}, Labels: map[string]string{labelHome: f.options.Home},
	}, nil, nil, nil, "")
	require.NoError(t, err)
	archive, err := f.api.ContainerExport(t.Context(), source.ID)
	require.NoError(t, err)
	defer func() { _ = archive.Close() }()
	f.useImage(archive, `ENTRYPOINT ["false"]`, `CMD ["false"]`, "USER 4242")
	f.Reopen()
	require.Equal(t, "ok\n", f.Sh("touch x && echo ok"))
}

func TestImageWithoutShIsNamed(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	usual := f.Box.Image
	var empty bytes.Buffer
	require.NoError(t, tar.NewWriter(&empty).Close())
	f.useImage(&empty)

	require.NoError(t, f.Check(t.Context(), f.Box.Image))
	_, err := f.Open(t.Context(), f.Box)
	requireUnavailable(t, err, "has no working sh")
	require.Zero(t, f.containers())

	names, err := f.LocalImages(t.Context())
	require.NoError(t, err)
	require.Regexp(t, f.Box.Image+" .*"+usual, strings.Join(names, " "))
}

// killedOnce kills the first box that is attached to.
type killedOnce struct {
	wrapper.Boxes
	api    *client.Client
	killed bool
}

func (k *killedOnce) Attach(ctx context.Context, id string) (wrapper.Shell, error) {
	if !k.killed {
		k.killed = true
		if err := k.api.ContainerStop(ctx, id, container.StopOptions{Timeout: new(0)}); err != nil {
			return nil, err
		}
	}
	return k.Boxes.Attach(ctx, id)
}

func TestImageIsNotBlamedForAContainerStoppedAsItOpens(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.client.Boxes = &killedOnce{Boxes: f.client.Boxes, api: f.api}
	f.Reopen()
	require.Equal(t, "ok\n", f.Sh("echo ok"))
}

func TestMissingMountIsNamed(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.Box.Mounts[0].Host += "-gone"
	_, err := f.Open(t.Context(), f.Box)
	requireUnavailable(t, err, f.Box.Mounts[0].Host)
}

func requireUnavailable(t *testing.T, err error, want string) {
	t.Helper()
	require.ErrorContains(t, err, want)
	require.Equal(t, domain.Unavailable, domain.CodeOf(err))
}

// The engine is faked here because a real one would contact a registry.
func TestPull(t *testing.T) {
	pulled := map[string]bool{}
	engine := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch tag := r.URL.Query().Get("tag"); {
		case r.URL.Path == "/_ping":
		case tag == "good":
			pulled[tag] = true
			_, _ = fmt.Fprint(w, `{"status":"Downloading"}`)
		case tag == "broken":
			_, _ = fmt.Fprint(w, `{"status":"Downloading"}{"error":"connection reset"}`)
		case pulled["good"] && strings.HasSuffix(r.URL.Path, ":good/json"):
			_, _ = fmt.Fprint(w, `{"Id":"sha256:1"}`)
		default:
			http.Error(w, "no such image", http.StatusNotFound)
		}
	}))
	defer engine.Close()
	t.Setenv("DOCKER_HOST", "tcp://"+engine.Listener.Addr().String())
	s := New(Options{})
	defer s.Close()

	require.NoError(t, s.Check(t.Context(), "base:good"))
	requireUnavailable(t, s.Check(t.Context(), "base:broken"), "connection reset")
	requireUnavailable(t, s.Check(t.Context(), "base:absent"), "sandbox.base_image")
	requireUnavailable(t, s.Check(t.Context(), "Not An Image"), "sandbox.base_image")
}

func TestForbiddenSocketIsNamed(t *testing.T) {
	t.Parallel()
	// Root may open any socket, so the refusal comes from the dialer.
	engine, err := client.NewClientWithOpts(client.WithDialContext(func(context.Context, string, string) (net.Conn, error) {
		return nil, &net.OpError{Op: "dial", Net: "unix", Err: os.NewSyscallError("connect", syscall.EACCES)}
	}))
	require.NoError(t, err)
	s := New(Options{})
	s.engine = func() (*client.Client, error) { return engine, nil }
	requireUnavailable(t, s.Check(t.Context(), "base"), "docker group")
	require.NoError(t, s.Reap(t.Context()))
}

func TestWithoutAnEngine(t *testing.T) {
	t.Chdir(t.TempDir()) // a socket's path must be short
	for host, want := range map[string]string{"unix://absent.sock": "Docker is not running at unix://absent.sock", "nonsense": "Correct DOCKER_HOST"} {
		t.Setenv("DOCKER_HOST", host)
		s := New(Options{})
		requireUnavailable(t, s.Check(t.Context(), "base"), want)
		_, err := s.Open(t.Context(), sandbox.Box{Image: "base"})
		requireUnavailable(t, err, want)
		_, err = s.LocalImages(t.Context())
		requireUnavailable(t, err, want)
		require.NoError(t, s.Reap(t.Context()))

		brief := sandboxtest.Command("true")
		brief.Deadline = time.Now().Add(500 * time.Millisecond)
		_, err = s.Run(t.Context(), "id@1", brief)
		require.Error(t, err)
		require.NotErrorIs(t, err, sandbox.ErrLost)
		require.Error(t, s.Stop(t.Context(), "id@1", "x"))
		s.Close()
	}
}

package docker

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/docker/docker/api/types/image"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"holdfast/activities/sandbox"
	"holdfast/activities/sandbox/sandboxtest"
)

// transcript is a terminal that several builds may write to.
type transcript struct {
	sync.Mutex
	text strings.Builder
}

func (t *transcript) Write(line []byte) (int, error) {
	t.Lock()
	defer t.Unlock()
	return t.text.Write(line)
}

// useDockerfile gives the box a skill whose image is built on the test image, and returns the image's name.
func (f *fixture) useDockerfile(steps string) string {
	f.Box.Skill, f.Box.Build = "report", f.t.TempDir()
	dockerfile := "\ufeffFROM " + f.Box.Image + "\r\nLABEL test=" + rand.Text() + "\n" + steps
	require.NoError(f.t, os.WriteFile(filepath.Join(f.Box.Build, "Dockerfile"), []byte(dockerfile), 0o600))
	return f.imageName(f.Box)
}

func (f *fixture) removeImageLater(name string) {
	f.t.Cleanup(func() {
		require.NoError(f.t, f.RemoveAll(context.Background()))
		_, err := f.api.ImageRemove(context.Background(), name, image.RemoveOptions{PruneChildren: true})
		require.NoError(f.t, err)
	})
}

func TestSkillImageIsBuiltOnceForItsContent(t *testing.T) {
	t.Parallel()
	f, terminal := newFixture(t), new(transcript)
	f.options.Terminal = terminal
	f.useDockerfile("COPY requirements.txt /installed\n")
	for round, version := range []string{"one", "two"} {
		require.NoError(t, os.WriteFile(filepath.Join(f.Box.Build, "requirements.txt"), []byte(version), 0o600))
		f.removeImageLater(f.imageName(f.Box))
		var opens errgroup.Group
		for range 3 {
			opens.Go(func() error {
				_, err := f.Open(t.Context(), f.Box)
				return err
			})
		}
		require.NoError(t, opens.Wait())
		f.Reopen()
		require.Equal(t, version, f.Sh("cat /installed"))
		require.Equal(t, round+1, strings.Count(terminal.text.String(), "Building the image of the skill report"))
	}
}

func TestBadSkillImagesAreNamed(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.useDockerfile("RUN echo no such package; exit 3\n")
	_, err := f.Open(t.Context(), f.Box)
	requireUnavailable(t, err, "skills.entries.report.image")
	require.ErrorContains(t, err, "no such package")

	require.NoError(t, os.Truncate(filepath.Join(f.Box.Build, "Dockerfile"), maxContextBytes+1))
	_, err = f.Open(t.Context(), f.Box)
	require.ErrorContains(t, err, "64 MiB")
}

// Alpine is stood in for by the test image with a script named apk, so that no registry is needed.
func TestBaseImageIsBuiltOnFirstUse(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	plain := f.Box.Image
	alpine := f.useDockerfile(`RUN printf '#!/bin/sh\necho "$@" >/packages\n' >/bin/apk && chmod +x /bin/apk`)
	f.removeImageLater(alpine)
	f.Reopen()
	f.Box.Skill, f.Box.Build, f.Box.Image = "", "", ""

	f.baseArgs = map[string]*string{"FROM": &plain}
	_, err := f.Open(t.Context(), f.Box)
	requireUnavailable(t, err, "set sandbox.base_image")

	f.baseArgs["FROM"] = &alpine
	f.removeImageLater(f.BaseImage())
	var progress []string
	ctx := sandbox.WithProgress(t.Context(), func(text string) { progress = append(progress, text) })
	f.Place, err = f.Open(ctx, f.Box)
	require.NoError(t, err)
	require.Regexp(t, `^Building the sandbox image.*RUN apk add.*Built the sandbox image\.$`, strings.Join(progress, " "))
	require.Subset(t, strings.Fields(f.Sh("cat /packages")), []string{"bash", "curl", "git", "jq", "python3"})

	progress = nil
	_, err = f.Open(ctx, f.Box)
	require.NoError(t, err)
	require.Empty(t, progress)
}

func TestImageNeedsOnlyFivePrograms(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.removeImageLater(f.useDockerfile("RUN cd /bin && for name in *; do case $name in busybox|sh|dd|mkfifo|sleep|tail) ;; *) busybox rm \"$name\" ;; esac; done"))
	f.Reopen()
	require.Equal(t, sandbox.Result{Output: "/bin/busybox /bin/dd /bin/mkfifo /bin/sh /bin/sleep /bin/tail\n"}, f.MustRun(sandboxtest.Command("echo /bin/*")))
}

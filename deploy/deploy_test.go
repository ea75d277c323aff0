// Package deploy tests the files that ship Holdfast: their own tools accept them, and Holdfast accepts what they set.
package deploy

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/internal/config"
	"holdfast/internal/home"
)

// run gives a tool none of the developer's keys. On failure it returns what the tool complained of.
func run(t *testing.T, env []string, program string, args ...string) (string, error) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}, env...)
	var complaints strings.Builder
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err != nil {
		return string(out) + complaints.String(), err
	}
	return string(out), nil
}

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(name)
	require.NoError(t, err)
	return string(text)
}

// load reads the config as the image would, given further variables and perhaps a file.
func load(t *testing.T, variables map[string]string, file string) *config.Config {
	t.Helper()
	environ := regexp.MustCompile(`HOLDFAST_\w+=\S+`).FindAllString(read(t, "Dockerfile"), -1)
	for name, value := range variables {
		environ = append(environ, name+"="+value)
	}
	loaded, err := config.Load(config.Options{Home: home.Dir(t.TempDir()), File: file, Environ: environ})
	require.NoError(t, err)
	require.Equal(t, "0.0.0.0", loaded.Gateway.Bind, "nothing outside a container reaches its loopback")
	return loaded
}

func TestImagesFollowTheModulesVersions(t *testing.T) {
	t.Parallel()
	pinned := func(name string) string {
		return regexp.MustCompile(`(?m)^\s*` + name + ` v?(\S+)`).FindStringSubmatch(read(t, "../go.mod"))[1]
	}
	require.Contains(t, read(t, "Dockerfile"), "golang:"+pinned("go")+"-")
	for _, image := range []string{"server", "admin-tools"} {
		require.Contains(t, read(t, "compose.scale.yaml"), "temporalio/"+image+":"+pinned("go.temporal.io/server")+"\n")
	}
}

func TestDistRefusesMistakesBeforeItBuilds(t *testing.T) {
	t.Parallel()
	said, err := run(t, nil, "./dist.sh", t.TempDir(), "linux/amd64", "windows/amd64")
	require.Error(t, err)
	require.Contains(t, said, "the target is 'windows/amd64'")
	said, err = run(t, []string{"VERSION=next week"}, "./dist.sh", t.TempDir(), "linux/amd64")
	require.Error(t, err)
	require.Contains(t, said, "the version is 'next week'")
}

package home_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"holdfast/internal/domain"
	"holdfast/internal/home"
	"holdfast/internal/prereq"
)

func TestLocatePrefersTheNearestChoice(t *testing.T) {
	t.Parallel()
	environ := []string{"HOME=/u", "CARAPACE_DATA_DIR=/c", "HOLDFAST_HOME=~/h"}
	for i, want := range []home.Dir{"/u/.holdfast", "/c", "/u/h"} {
		got, err := home.Locate("", environ[:i+1])
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
}

func TestInitKeepsWhatTheOwnerWrote(t *testing.T) {
	t.Parallel()
	dir := home.Dir(t.TempDir())
	for _, name := range []string{"SOUL.md", "MEMORY.md", "config.toml"} {
		require.NoError(t, dir.EnsureFile(name, []byte("mine")))
	}
	require.NoError(t, dir.Init())
	soul, err := os.ReadFile(dir.Path("SOUL.md"))
	require.NoError(t, err)
	require.Equal(t, "mine", string(soul))
	require.FileExists(t, dir.Path("AGENTS.md"))
	require.NoFileExists(t, dir.Path("config.yaml"))
	require.NoFileExists(t, dir.Path("memory", "CORE.md"))
}

func TestPersonaFilesMayBeInAnyLetterCase(t *testing.T) {
	t.Parallel()
	dir := home.Dir(t.TempDir())
	for _, name := range []string{"soul.md", "Memory.md", "users/ben/user.md"} {
		require.NoError(t, dir.EnsureFile(name, []byte("mine")))
	}
	require.NoError(t, dir.Init())
	require.NoFileExists(t, dir.Path("memory", "CORE.md"))
	for _, c := range []struct{ user, name, want string }{
		{"owner", "SOUL.md", "soul.md"}, {"owner", "MEMORY.md", "Memory.md"}, {"owner", "user.md", "USER.md"},
		{"ben", "SOUL.md", "soul.md"}, {"ben", "USER.md", "users/ben/user.md"}, {"ben", "Memory.md", "users/ben/MEMORY.md"},
	} {
		at, err := home.Resolve(dir.Mounts(domain.User{ID: c.user}, ""), "/persona/"+c.name)
		require.NoError(t, err)
		require.Equal(t, dir.Path(c.want), filepath.Join(at.Mount.Host, at.Rel))
		require.Equal(t, "/persona/"+strings.ToUpper(strings.TrimSuffix(c.name, ".md"))+".md", at.Virtual)
	}
}

func TestASecondStartIsRefused(t *testing.T) {
	t.Parallel()
	dir := home.Dir(t.TempDir())
	release, err := dir.Lock()
	require.NoError(t, err)
	_, err = dir.Lock()
	require.ErrorContains(t, err, fmt.Sprintf("(pid %d)", os.Getpid()))
	release()
	release, err = dir.Lock()
	require.NoError(t, err)
	release()
}

func TestStateIsPrivateAndLasts(t *testing.T) {
	t.Parallel()
	dir := home.Dir(t.TempDir())
	first, err := dir.Secret("token")
	require.NoError(t, err)
	require.NoError(t, dir.WriteGateway(home.Gateway{URL: "http://127.0.0.1:1", Token: first}))
	again, err := dir.Secret("token")
	require.NoError(t, err)
	gateway, err := dir.ReadGateway()
	require.NoError(t, err)
	require.Equal(t, again, gateway.Token)
	for _, name := range []string{"token", "gateway.json"} {
		info, err := os.Stat(dir.State(name))
		require.NoError(t, err)
		require.EqualValues(t, 0o600, info.Mode())
	}
	require.NoError(t, dir.RemoveGateway())
	_, err = dir.ReadGateway()
	require.Equal(t, domain.Unavailable, domain.CodeOf(err))
}

func TestResolveReachesOnlyTheOwnersFolders(t *testing.T) {
	prereq.SeedProperties()
	part := rapid.SampledFrom([]string{"", ".", "..", "workspace", "workspace2", "persona", "memory", "tmp/shared", "state", "config.yaml", "USER.md"})
	rapid.Check(t, func(t *rapid.T) {
		owner := rapid.SampledFrom([]string{"owner", "ada", "..", ""}).Draw(t, "owner")
		mounts := home.Dir("/h").Mounts(domain.User{ID: owner, Role: domain.AdminRole}, part.Draw(t, "conversation"))
		start := rapid.SampledFrom([]string{"", "/", "/persona/", "/tmp/shared/"}).Draw(t, "start")
		found, err := home.Resolve(mounts, start+strings.Join(rapid.SliceOfN(part, 0, 5).Draw(t, "path"), "/"))
		if err != nil {
			require.Equal(t, domain.Invalid, domain.CodeOf(err))
			require.ErrorContains(t, err, "/workspace, /memory")
			return
		}
		own := `/users/\w+`
		if owner == "owner" {
			own = ""
		}
		require.Regexp(t, `^/h(/tmp/[\w.]+(/.*)?|`+own+`(/USER\.md|/(workspace|memory)(/.*)?)?)$`, filepath.Join(found.Mount.Host, found.Rel))
		again, err := home.Resolve(mounts, found.Virtual)
		require.NoError(t, err)
		require.Equal(t, found, again)
	})
}

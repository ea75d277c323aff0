package vault

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/zalando/go-keyring"
	"pgregory.net/rapid"

	"holdfast/internal/domain"
	"holdfast/internal/home"
	"holdfast/internal/prereq"
)

func TestMain(m *testing.M) {
	prereq.SeedProperties()
	keyring.MockInit()
	os.Exit(m.Run())
}

var mail = Ref{Scope: "skill:mail", Key: "token"}

func filled(t *testing.T, store string) Vault {
	t.Helper()
	v := Vault{Home: home.Dir(t.TempDir()), KeyStore: store}
	_, err := v.Set(mail, "made-up-token")
	require.NoError(t, err)
	return v
}

func requireOpens(t *testing.T, v Vault) {
	t.Helper()
	value, err := v.Get(mail)
	require.NoError(t, err)
	require.Equal(t, "made-up-token", value)
}

func TestTheVaultActsAsAMap(t *testing.T) {
	t.Parallel()
	v, model := filled(t, InFile), map[Ref]string{}
	rapid.Check(t, func(t *rapid.T) {
		ref, err := ParseRef(rapid.StringMatching(`(global|principal:a:1|channel:t:1|skill:é)/[a.]`).Draw(t, "ref"))
		require.NoError(t, err)
		switch rapid.IntRange(0, 3).Draw(t, "change") {
		case 0:
			_, err := v.Remove(ref)
			require.Equal(t, model[ref] != "", err == nil)
			delete(model, ref)
		case 1:
			require.NoError(t, v.Rotate())
		default:
			model[ref] = "x" + string(rapid.SliceOf(rapid.Byte()).Draw(t, "value"))
			_, err := v.Set(ref, model[ref])
			require.NoError(t, err)
		}
		for ref, want := range model {
			got, err := v.Get(ref)
			require.NoError(t, err)
			require.Equal(t, want, got)
		}
	})
}

func TestBadReferencesAndValuesAreRefused(t *testing.T) {
	t.Parallel()
	for _, text := range []string{
		"key", "team/key", "global/", "global/Key", "global/a/b", "skill:/k", "channel:t/k", "skill:a b/k",
		"global/" + strings.Repeat("k", 129), "skill:" + strings.Repeat("s", 257) + "/k",
	} {
		_, err := ParseRef(text)
		require.Equal(t, domain.Invalid, domain.CodeOf(err), text)
	}
	v := filled(t, InFile)
	for value, code := range map[string]domain.Code{" \n": domain.Invalid, strings.Repeat("x", MaxValueBytes+1): domain.TooLarge} {
		_, err := v.Set(mail, value)
		require.Equal(t, code, domain.CodeOf(err))
	}
	requireOpens(t, v)
	_, err := v.Get(SkillRef("trello", "TRELLO_TOKEN"))
	require.ErrorContains(t, err, "`holdfast vault set skill:trello/trello_token`")
}

func TestASecretOpensUnderNoOtherName(t *testing.T) {
	t.Parallel()
	v := filled(t, InFile)
	stored, err := os.ReadFile(v.path())
	require.NoError(t, err)
	require.NotContains(t, string(stored), "made-up-token")
	require.NoError(t, os.WriteFile(v.path(), []byte(strings.ReplaceAll(string(stored), "skill:mail", "global")), 0o600))
	_, err = v.Get(Ref{Scope: Global, Key: "token"})
	require.ErrorContains(t, err, "damaged or was altered")

	require.NoError(t, os.WriteFile(v.path(), stored[:len(stored)/2], 0o600))
	_, err = v.Set(mail, "another")
	require.ErrorContains(t, err, "restore it from a backup")
}

func TestWithoutItsKeyTheVaultIsLockedAndLosesNothing(t *testing.T) {
	t.Parallel()
	v := filled(t, InFile)
	moved := filepath.Join(t.TempDir(), "key")
	require.NoError(t, os.Rename(v.Home.State("vault.key"), moved))
	_, err := v.Set(mail, "another")
	require.ErrorIs(t, err, ErrLocked)
	require.ErrorIs(t, v.Rotate(), ErrLocked)
	v.KeyFile = moved
	requireOpens(t, v)
	require.NoError(t, os.Chmod(moved, 0o644))
	_, err = v.Get(mail)
	require.ErrorContains(t, err, "chmod 600")
}

func TestAKeyFileOnADriveThatIsNotMountedIsNotMade(t *testing.T) {
	t.Parallel()
	drive := filepath.Join(t.TempDir(), "drive")
	_, err := Vault{Home: home.Dir(t.TempDir()), KeyFile: filepath.Join(drive, "key")}.Set(mail, "made-up-token")
	require.ErrorContains(t, err, "make its folder")
	require.NoDirExists(t, drive)
}

func TestARotationThatCannotSaveLeavesTheVaultWhole(t *testing.T) {
	t.Parallel()
	v := filled(t, InFile)
	for _, draft := range []string{v.Home.State("vault.key.new"), v.path() + ".new"} {
		require.NoError(t, os.MkdirAll(filepath.Join(draft, "in the way"), 0o700))
		require.Error(t, v.Rotate())
		requireOpens(t, v)
		require.NoError(t, os.RemoveAll(draft))
	}
	before, err := os.ReadFile(v.path())
	require.NoError(t, err)
	require.NoError(t, v.Rotate())
	requireOpens(t, v)
	require.NoError(t, os.WriteFile(v.path(), before, 0o600))
	_, err = v.Get(mail)
	require.ErrorIs(t, err, ErrLocked, "the old key is gone")
}

func TestWritersReadersAndRotationsDoNotCollide(t *testing.T) {
	t.Parallel()
	v := filled(t, InFile)
	var all sync.WaitGroup
	for i := range 20 {
		all.Go(func() {
			_, err := v.Set(Ref{Scope: Global, Key: fmt.Sprint(i)}, "value")
			_, read := v.Get(mail)
			assert.NoError(t, errors.Join(err, read, v.Rotate()))
		})
	}
	all.Wait()
	entries, err := v.List()
	require.NoError(t, err)
	require.Len(t, entries, 21)
}

func TestRotationMovesTheKeyBetweenKeychainAndFile(t *testing.T) {
	t.Setenv("DBUS_SESSION_BUS_ADDRESS", "unused by the library's mock")
	v := filled(t, "auto")
	first, err := v.Status()
	require.NoError(t, err)
	require.Equal(t, InKeychain, first.KeyStore)
	require.NoFileExists(t, v.Home.State("vault.key"))
	requireOpens(t, v)

	v.KeyFile = filepath.Join(t.TempDir(), "key")
	require.NoError(t, v.Rotate())
	requireOpens(t, Vault{Home: v.Home})
	_, err = keyring.Get(keychainService, first.KeyID)
	require.ErrorIs(t, err, keyring.ErrNotFound)

	silent, answer := &keychain{patience: time.Millisecond, turn: make(chan struct{}, 1)}, make(chan error)
	defer close(answer)
	require.ErrorContains(t, silent.call(func() error { return <-answer }), "did not answer")
}

func TestHomesThatShareAKeyFileLoseNoKey(t *testing.T) {
	t.Parallel()
	shared := filepath.Join(t.TempDir(), "keys")
	var homes sync.WaitGroup
	for range 4 {
		v := Vault{Home: home.Dir(t.TempDir()), KeyFile: shared}
		homes.Go(func() {
			_, err := v.Set(mail, "made-up-token")
			for i := 0; i < 10 && err == nil; i++ {
				err = v.Rotate()
			}
			assert.NoError(t, err)
		})
	}
	homes.Wait()
	lines, err := keyFile(shared).lines()
	require.NoError(t, err)
	require.Len(t, lines, 4)
}

func TestEverySkillHasAScopeOfItsOwn(t *testing.T) {
	t.Parallel()
	names := []string{"My Skill", "My%20Skill", "My/Skill", "My-Skill"}
	for _, name := range names {
		ref, err := ParseRef(SkillRef(name, "KEY").String())
		require.NoError(t, err)
		for _, reader := range names {
			require.Equal(t, name == reader, ref.OpenTo(reader, "owner"), "%s reads %s", reader, ref)
		}
	}
}

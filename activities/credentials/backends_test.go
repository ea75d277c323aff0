package credentials

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/home"
	"holdfast/internal/prereq"
	"holdfast/internal/redact"
	"holdfast/internal/vault"
)

// The backends read the process's environment, so these tests run one by one.

func brokerWith(t *testing.T, environ ...string) *Broker {
	t.Helper()
	dir := home.Dir(t.TempDir())
	settings, err := config.Load(config.Options{Home: dir, Environ: append(environ, "HOLDFAST_CREDENTIALS__VAULT__KEY_STORE=file")})
	require.NoError(t, err)
	return &Broker{Config: func() *config.Config { return settings }, Home: dir, Scrubber: new(redact.Scrubber)}
}

func requireValue(t *testing.T, b *Broker, path, want string) {
	t.Helper()
	secrets, err := b.Resolve(t.Context(), []domain.CredentialRef{{Name: "KEY", VaultPath: path}})
	require.NoError(t, err, path)
	require.Equal(t, want, secrets[0].Value, path)
}

func requireFails(t *testing.T, b *Broker, path, saying string) {
	t.Helper()
	require.False(t, failsLocked(t, b, path, saying), path)
}

// failsLocked requires a failure with these words, and reports whether a turn would wait it out.
func failsLocked(t *testing.T, b *Broker, path, saying string) bool {
	t.Helper()
	_, err := b.Resolve(t.Context(), []domain.CredentialRef{{Name: "KEY", VaultPath: path}})
	require.ErrorContains(t, err, saying, path)
	return errors.Is(err, vault.ErrLocked)
}

// fake puts a script on the PATH, and returns what reads the arguments of its runs.
func fake(t *testing.T, name string) func() string {
	t.Helper()
	folder, err := filepath.Abs(filepath.Join("testdata", name))
	require.NoError(t, err)
	log := filepath.Join(t.TempDir(), "calls")
	t.Setenv("PATH", folder+":"+os.Getenv("PATH"))
	t.Setenv("FAKE_LOG", log)
	return func() string {
		calls, err := os.ReadFile(log)
		require.NoError(t, err)
		return string(calls)
	}
}

func TestAPrefixOrAScopeChoosesTheBackend(t *testing.T) {
	t.Setenv("HOME_RAIL", "from-env")
	t.Setenv("ALIAS", "made-up-owner-token")
	b := brokerWith(t, "HOLDFAST_TOKEN=made-up-owner-token")
	_, err := b.Vault().Set(vault.Ref{Scope: vault.Global, Key: "home.rail"}, "from-vault")
	require.NoError(t, err)
	for path, want := range map[string]string{"home/rail": "from-env", "env:HOME_RAIL": "from-env", "global/home.rail": "from-vault", "vault:home/rail": "from-vault"} {
		requireValue(t, b, path, want)
	}
	for _, path := range []string{"HOLDFAST_TOKEN", "env:bw-session", "OP_SERVICE_ACCOUNT_TOKEN", "ALIAS"} {
		requireFails(t, b, path, "never given to a skill")
	}
	requireFails(t, b, "skill:rail/key", "`holdfast vault set skill:rail/key`")
	b.Config().Credentials.Backend = "vault"
	requireValue(t, b, "home/rail", "from-vault")
	for path, allowed := range map[string]bool{
		"global/k": true, "skill:rail/k": true, "principal:owner/k": true, "skill:mail/k": false, "vault:principal:guest/k": false, "channel:telegram:1/k": false,
	} {
		require.Equal(t, allowed, b.checkScope(path, "rail", "owner") == nil, path)
	}
	b.Config().Skills.Entries = map[string]config.SkillEntry{
		"Trains": {APIKey: config.NewSecret("vault:skill:trains/k"), Env: map[string]config.Secret{"MAIL": config.NewSecret("vault:skill:mail/k")}}, "mail": {},
	}
	require.NoError(t, b.checkScope(config.SkillSecretPath("trains", "apiKey"), "rail", "owner"), "its entry's key is not its name")
	require.Error(t, b.checkScope(config.SkillSecretPath("trains", "env.MAIL"), "rail", "owner"))
}

func TestRealPass(t *testing.T) {
	if _, err := exec.LookPath("pass"); err != nil {
		prereq.Missing(t, "pass and gpg")
	}
	// A socket's path must be short.
	keys, err := os.MkdirTemp("", "gpg")
	require.NoError(t, err)
	t.Setenv("GNUPGHOME", keys)
	t.Setenv("PASSWORD_STORE_DIR", t.TempDir())
	shell := func(script string) {
		out, err := exec.Command("sh", "-ec", script).CombinedOutput()
		require.NoError(t, err, string(out))
	}
	t.Cleanup(func() { shell(`gpgconf --kill gpg-agent; rm -rf "$GNUPGHOME"`) })
	shell(`echo 's2k-count 65536' >"$GNUPGHOME/gpg-agent.conf"
		gpg --batch --pinentry-mode loopback --passphrase open --quick-generate-key owner@example.com future-default default never
		pass init owner@example.com
		printf 'made-up-password\nuser: owner\n' | pass insert -m 'mail/my token'
		gpgconf --reload gpg-agent`)
	b := brokerWith(t, "HOLDFAST_CREDENTIALS__BACKEND=pass")

	require.True(t, failsLocked(t, b, "mail/my token", "`pass show 'mail/my token' >/dev/null`"))
	shell(`PASSWORD_STORE_GPG_OPTS='--batch --pinentry-mode loopback --passphrase open' pass show 'mail/my token'`)
	requireValue(t, b, "mail/my token", "made-up-password")
	requireValue(t, b, "pass:mail/my token#all", "made-up-password\nuser: owner\n")
	requireFails(t, b, "mail", "`pass insert mail`")
	requireFails(t, b, "--clip", "a name inside the store")
	requireFails(t, b, "../elsewhere", "a name inside the store")
}

func TestRealBitwardenOffline(t *testing.T) {
	if _, err := exec.LookPath("bw"); err != nil {
		prereq.Missing(t, "Bitwarden's CLI, bw")
	}
	t.Setenv("BITWARDENCLI_APPDATA_DIR", t.TempDir())
	require.True(t, failsLocked(t, brokerWith(t), "bw:--help", "`bw login`"))
	b := brokerWith(t, "HOLDFAST_CREDENTIALS__VAULTWARDEN__URL=https://vault.example.com")
	require.True(t, failsLocked(t, b, "bw:mail", "`bw config server https://vault.example.com`"))
	require.ErrorContains(t, brokerWith(t).Unlock(t.Context(), "bitwarden", "made-up-master"), "not logged in")
}

func TestFakeBitwarden(t *testing.T) {
	calls := fake(t, "bitwarden")
	b := brokerWith(t)
	require.True(t, failsLocked(t, b, "bw:mail", "`holdfast vault unlock bitwarden`"))
	require.ErrorContains(t, b.Unlock(t.Context(), "bitwarden", "wrong"), "Invalid master password")
	require.NoError(t, b.Unlock(t.Context(), "bitwarden", "made-up-master"))
	requireValue(t, b, "bw:mail", "made-up-mail-password")
	before := calls()
	requireValue(t, b, "bw:mail", "made-up-mail-password")
	require.Equal(t, before, calls(), "it was asked twice")
	requireValue(t, b, "bw:mail#pin", "4710")
	requireValue(t, b, "bw:6f1c1f0e-3d52-4b7e-9a51-0c2f6e8d1a11#username", "owner")
	requireFails(t, b, "bw:mai", "`bw create item`")
	requireFails(t, b, "bw:twin", "2 items")
	require.NotContains(t, calls(), "made-up")

	carapace := []string{"HOLDFAST_CREDENTIALS__BACKEND=vaultwarden", "CARAPACE_VAULT_TOKEN=made-up-session"}
	requireValue(t, brokerWith(t, append(carapace, "HOLDFAST_CREDENTIALS__VAULTWARDEN__URL=https://vault.example.com/")...), "mail", "made-up-mail-password")
	require.True(t, failsLocked(t, brokerWith(t, append(carapace, "HOLDFAST_CREDENTIALS__VAULTWARDEN__URL=https://other.example.com")...), "mail", "another server"))
}

func TestFakeOnePassword(t *testing.T) {
	calls := fake(t, "1password")
	b := brokerWith(t)
	require.True(t, failsLocked(t, b, "op://Home/Mail/password", "`holdfast vault unlock 1password`"))
	require.NoError(t, b.Unlock(t.Context(), "1password", "made-up-master"))
	requireValue(t, b, "op://Home/Mail/password", "made-up-mail-password")
	requireFails(t, b, "op://Home/My Bank/password", "--title='My Bank'")
	requireFails(t, b, "op://Home", "op://VAULT/ITEM/FIELD")
	requireFails(t, b, "op://Home/Session token/password", "has nothing at")
	for _, complaint := range []string{
		"You are not currently signed in.", "account is not signed in", "no active session found for account my", "authorization timeout",
		"authorization prompt dismissed, please try again", "1Password CLI couldn't connect to the 1Password desktop app",
		"connecting to desktop app: cannot connect to 1Password app", "No accounts configured for use with 1Password CLI.",
	} {
		t.Setenv("FAKE_COMPLAINT", complaint)
		require.True(t, failsLocked(t, b, "op://Home/Other/password", "`holdfast vault unlock 1password`"), complaint)
	}
	require.NotContains(t, calls(), "made-up")
	t.Setenv("PATH", t.TempDir())
	requireFails(t, b, "op://Home/Other/password", "install it")
}

package config_test

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"holdfast/internal/config"
	"holdfast/internal/home"
	"holdfast/internal/prereq"
)

func TestMain(m *testing.M) {
	prereq.SeedProperties()
	os.Exit(m.Run())
}

func with(t *testing.T, name, text string, environ ...string) config.Options {
	t.Helper()
	dir := home.Dir(t.TempDir())
	require.NoError(t, dir.EnsureFile(name, []byte(text)))
	return config.Options{Home: dir, Environ: environ}
}

func load(t *testing.T, options config.Options) *config.Config {
	t.Helper()
	loaded, err := config.Load(options)
	require.NoError(t, err)
	return loaded
}

func degraded(c *config.Config) (components []string) {
	for _, problem := range c.Problems() {
		components = append(components, problem.Component)
	}
	return components
}

func TestTheFileMayBeNamedInAnyLetterCase(t *testing.T) {
	t.Parallel()
	options := with(t, "Config.YAML", "timezone: Asia/Tokyo")
	require.NoError(t, options.Home.EnsureFile("config.yaml.txt", []byte("timezone: UTC")))
	require.NoError(t, options.Home.Init())
	require.Equal(t, "Asia/Tokyo", load(t, options).Timezone)
	require.Equal(t, []string{options.Home.Path("config.yaml.txt")}, options.Home.UnreadConfigs())
}

func TestANewHomeRunsOnTheDefaults(t *testing.T) {
	t.Parallel()
	dir := home.Dir(t.TempDir())
	require.NoError(t, dir.Init())
	c := load(t, config.Options{Home: dir})
	require.Equal(t, config.Gateway{Port: 18789, Bind: "127.0.0.1", RateLimit: 600, Auth: config.Auth{Mode: config.ModeToken}}, c.Gateway)
	require.Equal(t, 30*24*time.Hour, c.Approvals.ExpireAfter.Std())
	require.Empty(t, c.Problems())
}

func TestEverySectionLoadsAndReportsWhatCannotWork(t *testing.T) {
	t.Parallel()
	c := load(t, config.Options{File: "testdata/full.yaml", Environ: []string{"LAB_KEY=k1", "BOT_TOKEN=k2", "HOLDFAST_DATABASE__URL=postgres://u:p%40w@db/x"}})
	require.Equal(t, "Europe/Berlin", c.Location().String())
	require.Equal(t, []string{"webhooks.sources[0]"}, degraded(c))
	require.Equal(t, []string{"k1", "k2", "p%40w", "p@w", "postgres://u:p%40w@db/x"}, c.SecretValues())
}

func TestCarapacesKeysAndVariablesWork(t *testing.T) {
	t.Parallel()
	c := load(t, with(t, "config.yaml", `carapace: {log_level: WARNING}
channels: {matrix: {enabled: false, access_token: "env:UNSET"}}
agent: {model: "anthropic:claude-sonnet-4-5"}
credentials: {backend: vaultwarden, vaultwarden: {url: "https://vault.example.com"}}
memory: {search: {provider: local}}
sessions: {history_retention_days: 90}`, "CARAPACE_LLM_API_KEY=k1", "CARAPACE_VAULT_TOKEN=k2"))
	require.Equal(t, slog.LevelWarn, c.LogLevel.Level())
	require.True(t, c.Providers["anthropic"].APIKey.IsSet())
	require.Equal(t, []string{"k1", "k2"}, c.SecretValues())
	require.Empty(t, degraded(c))
	require.Equal(t, config.MiniLM, c.Memory.Search.LocalModel)
	require.True(t, c.Memory.Search.Enabled)
}

func TestHistoryIsKeptNinetyDaysAndNotesAreNotConsolidatedByDefault(t *testing.T) {
	t.Parallel()
	c := load(t, with(t, "config.yaml", ""))
	require.Equal(t, 90, c.Sessions.HistoryRetentionDays)
	require.Empty(t, c.Memory.Consolidate)
	c = load(t, with(t, "config.yaml", "sessions: {history_retention_days: 0}\nmemory: {consolidate: Off}"))
	require.Zero(t, c.Sessions.HistoryRetentionDays)
	require.Empty(t, c.Memory.Consolidate)
}

func TestVariablesOverrideTheFile(t *testing.T) {
	t.Parallel()
	c := load(t, with(t, "config.toml", "[gateway]\nport = 1\n[providers.my-lab]\ndialect = 'openai'\n[[channels.cron.jobs]]\nid = 'a'\nschedule = '@daily'\n",
		"HOLDFAST_GATEWAY__PORT=0", "HOLDFAST_TIMEZONE=UTC", "HOLDFAST_TOKEN=t", "HOLDFAST_HOME=/x", "HOLDFAST_AGENT__REQUIRE_APPROVAL=a, b",
		"HOLDFAST_PROVIDERS__MY_LAB__CONTEXT_WINDOW=9", "HOLDFAST_CHANNELS__CRON__JOBS__0__INSTRUCTIONS=Go: now"))
	require.Zero(t, c.Gateway.Port)
	require.Equal(t, time.UTC, c.Location())
	require.Equal(t, []string{"t"}, c.SecretValues())
	require.Equal(t, []string{"a", "b"}, c.Agent.RequireApproval)
	require.Equal(t, map[string]config.Provider{"my-lab": {Dialect: "openai", ContextWindow: 9}}, c.Providers)
	require.Equal(t, []config.CronJob{{ID: "a", Enabled: true, Schedule: "@daily", Instructions: "Go: now"}}, c.Channels.Cron.Jobs)
}

func TestMistakesStopTheStart(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ name, text, env, want string }{
		{"config.yaml", "channels:\n  telegram:\n    alowed_users: [1]", "", `config.yaml:3: channels.telegram.alowed_users: unknown key; did you mean "allowed_users"?`},
		{"config.toml", "[gateway]\n\nport = 70000", "", "config.toml:3: gateway.port: expected a number from 0 to 65535"},
		{"config.yaml", "", "HOLDFAST_GATEWAY__PROT=1", `HOLDFAST_GATEWAY__PROT: gateway.prot: unknown key; did you mean "port"?`},
		{"config.yaml", "gateway: {port: 1}", "HOLDFAST_GATEWAY__PORT=-1", "HOLDFAST_GATEWAY__PORT: gateway.port: expected"},
		{"config.yaml", "memory: {consolidate: sometimes}", "", "config.yaml:1: memory.consolidate: expected off or a schedule"},
		{"config.yaml", "approvals: {expire_after: 30}", "", "with its unit"},
		{"config.yaml", "gateway:\n  token: ${MY_TOKEN}", "", "write env:NAME"},
		{"config.yaml", "mcp_servers:\n- {name: a, command: x}\n- {name: a, command: x}", "", ":3: mcp_servers[1].name: is the same as in mcp_servers[0]"},
	} {
		_, err := config.Load(with(t, test.name, test.text, test.env))
		require.ErrorContains(t, err, test.want)
	}
	both := with(t, "config.toml", "")
	require.NoError(t, both.Home.EnsureFile("config.yaml", nil))
	_, err := config.Load(both)
	require.ErrorContains(t, err, "keep one")
	_, err = config.Load(config.Options{File: both.Home.Path("other.yaml")})
	require.ErrorContains(t, err, "other.yaml does not exist")
}

func TestSecretsResolveButNeverPrint(t *testing.T) {
	t.Parallel()
	options := with(t, "config.yaml", "gateway: {token: hunter2}\nproviders: {a: {api_key: 'file:key'}, b: {api_key: 'vault:global/y'}}")
	require.NoError(t, options.Home.EnsureFile("key", []byte("\uFEFFfrom-file\r\n")))
	c := load(t, options)
	require.Equal(t, []string{"from-file", "hunter2"}, c.SecretValues())
	require.Contains(t, c.Problems()[0].Message, "holdfast vault set global/y")
	encoded, err := json.Marshal(c)
	require.NoError(t, err)
	require.NotContains(t, fmt.Sprintf("%+v %#v %s", c, c, encoded), "hunter2")
}

func TestWatchKeepsTheLastGoodConfig(t *testing.T) {
	t.Parallel()
	options := with(t, "config.yaml", "agent: {max_steps: 1}")
	watched, err := config.Watch(options)
	require.NoError(t, err)
	for i, text := range []string{"agent: {max_steps: 22}", "agent: {max_step: 3}", ""} {
		require.NoError(t, os.WriteFile(options.Home.Path("config.yaml"), []byte(text), 0o600))
		require.Equal(t, 22, watched.Current().Agent.MaxSteps)
		require.Equal(t, i > 0, watched.Err() != nil)
	}
}

func TestDurationsReadWhatTheyPrint(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		want := config.Duration(time.Duration(rapid.Int64Range(0, 1e12).Draw(t, "ms")) * time.Millisecond)
		var got config.Duration
		require.NoError(t, got.UnmarshalText([]byte(want.String())))
		require.Equal(t, want, got)
	})
}

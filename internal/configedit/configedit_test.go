package configedit_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"holdfast/internal/config"
	"holdfast/internal/configedit"
	"holdfast/internal/home"
)

func homeWith(t *testing.T, name, text string) config.Options {
	dir := home.Dir(t.TempDir())
	require.NoError(t, os.WriteFile(dir.Path(name), []byte(text), 0o600))
	return config.Options{Home: dir}
}

func change(path string, value any) configedit.Change {
	return configedit.Change{Path: strings.Split(path, "."), Value: value}
}

func TestOnlyTheChangedLinesChange(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, before, after string }{
		{"config.yaml", "# Mine.\r\n\r\ngateway:\r\n    port: 1 # low\r\n\r\n# End.\r\n", "# Mine.\r\n\r\ngateway:\r\n    port: 2 # low\r\n    rate_limit: 3\r\n\r\n# End.\r\n"},
		{"config.yaml", "# Empty.", "# Empty.\ngateway:\n  port: 2\n  rate_limit: 3\n"},
		{"config.yaml", "Gateway: {port: 1}\n\ntimezone:   UTC\n", "Gateway: {port: 2, rate_limit: 3}\n\ntimezone:   UTC\n"},
		{"Config.YAML", "gateway:\n  port:\u00a01\n\t\ntimezone: UTC\n", "gateway:\n  port: 2\n  rate_limit: 3\n\ntimezone: UTC\n"},
		{"config.TOML", "[gateway]\nbind\u00a0= '::1'\n", "[gateway]\nbind = '::1'\nport = 2\nrate_limit = 3\n"},
		{"config.toml", "# Mine.\n[gateway]\nport = 1 # low\n\n[agent]\n", "# Mine.\n[gateway]\nport = 2 # low\nrate_limit = 3\n\n[agent]\n"},
		{"config.toml", "gateway = {port = 1} # low\n", "gateway = {port = 2, rate_limit = 3} # low\n"},
		{"config.toml", "timezone = 'UTC'\n", "timezone = 'UTC'\n\n[gateway]\nport = 2\nrate_limit = 3\n"},
	} {
		file, err := configedit.Set(homeWith(t, c.name, c.before), change("gateway.port", 2), change("gateway.rate_limit", 3))
		require.NoError(t, err, c.before)
		saved, _ := os.ReadFile(file)
		require.Equal(t, c.after, string(saved))
	}
}

func TestAnItemOfAListCanBeSet(t *testing.T) {
	t.Parallel()
	for _, c := range [][2]string{
		{"config.yaml", "mcp_servers:\n  - command: a # Kept.\n    name: a\n  - {name: b, command: b, args: [x]}\n"},
		{"config.toml", "[[mcp_servers]]\ncommand = 'a' # Kept.\nname = 'a'\n[[mcp_servers]]\nname = 'b'\ncommand = 'b'\nargs = ['x']\n[gateway]\nport = 1\n"},
		{"config.toml", "mcp_servers = [{name = 'a', command = 'a'}, {name = 'b', command = 'b', args = ['x']}] # Kept.\n"},
	} {
		options := homeWith(t, c[0], c[1])
		file, err := configedit.Set(options, change("mcp_servers.0.command", "z"), change("mcp_servers.0.enabled", false), change("mcp_servers.1.args.0", "y"),
			change("mcp_servers", configedit.Item{Name: "c", Fields: map[string]any{"command": "c"}}))
		require.NoError(t, err, c[1])
		loaded, err := config.Load(options)
		require.NoError(t, err)
		servers := loaded.MCPServers
		require.Equal(t, []any{"z", false, true, []string{"y"}, "c"}, []any{servers[0].Command, servers[0].Enabled, servers[1].Enabled, servers[1].Args, servers[2].Command})
		saved, _ := os.ReadFile(file)
		require.Contains(t, string(saved), "# Kept.")
		_, err = configedit.Set(options, change("mcp_servers.3.command", "z"))
		require.ErrorContains(t, err, "a list of 3")
	}
}

func TestTOMLTablesCanBeReplacedWhole(t *testing.T) {
	t.Parallel()
	const before = "# Kept.\n[[mcp_servers]]\nname = 'a'\ncommand = 'a'\n[mcp_servers.env]\nA = 'b'\n[gateway]\nport = 1\n[[mcp_servers]]\nname = 'b'\ncommand = 'b'\nargs = [\n  'x',\n]"
	server := map[string]any{"name": "z", "command": "z"}
	const a, b, z = "[[mcp_servers]]\nname = 'a'\ncommand = 'a'\n[mcp_servers.env]\nA = 'b'\n", "[[mcp_servers]]\nname = 'b'\ncommand = 'b'\nargs = [\n  'x',\n]\n", "[[mcp_servers]]\ncommand = 'z'\nname = 'z'\n"
	for want, edit := range map[string]configedit.Change{
		"# Kept.\n" + z + "[gateway]\nport = 1\n" + b:                                 change("mcp_servers.0", server),
		"# Kept.\n" + a + "[gateway]\nport = 1\n" + z:                                 change("mcp_servers.1", server),
		"# Kept.\n" + a + "[gateway]\nrate_limit = 2\n" + b:                           change("gateway", map[string]any{"rate_limit": 2}),
		"mcp_servers = [{command = 'z', name = 'z'}]\n# Kept.\n[gateway]\nport = 1\n": change("mcp_servers", []any{server}),
		"mcp_servers = []\n# Kept.\n[gateway]\nport = 1\n":                            change("mcp_servers", []any{}),
	} {
		file, err := configedit.Set(homeWith(t, "config.toml", before), edit)
		require.NoError(t, err, want)
		saved, _ := os.ReadFile(file)
		require.Equal(t, want, string(saved))
	}
}

func TestATOMLTableIsReplacedHoweverItIsLaidOut(t *testing.T) {
	t.Parallel()
	for before, want := range map[string]string{
		"[gateway.auth]\nmode = 'token'\n[gateway]\nport = 1\n":                  "[gateway]\nrate_limit = 2\n",
		"[gateway.auth]\nmode = 'token'\n[agent]\nmax_steps = 3\n":               "gateway = {rate_limit = 2}\n[agent]\nmax_steps = 3\n",
		"gateway.port = 1\ngateway.auth.mode = 'token'\n":                        "gateway = {rate_limit = 2}\n",
		"  [ \"Gateway\" ] # Ours.\r\n  allowed_hosts = [\r\n'a', # A.\r\n]\r\n": "  [ \"Gateway\" ] # Ours.\r\nrate_limit = 2\r\n",
	} {
		file, err := configedit.Set(homeWith(t, "config.toml", before), change("gateway", map[string]any{"rate_limit": 2}))
		require.NoError(t, err, before)
		saved, _ := os.ReadFile(file)
		require.Equal(t, want, string(saved))
	}
}

func TestAnInvalidResultIsNotSaved(t *testing.T) {
	t.Parallel()
	options := homeWith(t, "config.yaml", "timezone: UTC\n")
	file, err := configedit.Set(options, change("gateway.port", 2), change("gateway.prot", 2))
	require.ErrorContains(t, err, "config.yaml:4: gateway.prot")
	saved, _ := os.ReadFile(file)
	require.Equal(t, "timezone: UTC\n", string(saved))

	_, err = configedit.Set(homeWith(t, "config.yaml", "gateway:\n\tport: 1\n"), change("timezone", "UTC"))
	require.ErrorContains(t, err, "config.yaml:2: indented with a tab")
}

func TestWhatIsSetIsWhatLoads(t *testing.T) {
	homes := []config.Options{homeWith(t, "config.yaml", "# Kept.\nskills:\n"), homeWith(t, "config.toml", "# Kept.\nskills.entries.a.tier = 'docker'\n")}
	rapid.Check(t, func(t *rapid.T) {
		options := rapid.SampledFrom(homes).Draw(t, "home")
		skill := rapid.SampledFrom([]string{"a", "b.c", "1", "é é"}).Draw(t, "skill")
		name, value := rapid.StringMatching(`[A-C]`).Draw(t, "name"), rapid.StringMatching(`[!-~]([ -~\né]*[!-~])?`).Draw(t, "value")
		file, err := configedit.Set(options, configedit.Change{Path: []string{"skills", "entries", skill, "vars", name}, Value: value})
		require.NoError(t, err)
		loaded, err := config.Load(options)
		require.NoError(t, err)
		require.Equal(t, value, loaded.Skills.Entries[skill].Vars[name])
		saved, _ := os.ReadFile(file)
		require.Contains(t, string(saved), "# Kept.")
	})
}

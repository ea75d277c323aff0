package configedit_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/internal/config"
	"holdfast/internal/configedit"
	"holdfast/internal/home"
)

func TestAnItemIsAddedEditedAndRemovedAlone(t *testing.T) {
	t.Parallel()
	for _, file := range []struct {
		name, text string
		others     int
	}{
		{"config.yaml", "# Mine.\ntimezone: UTC\n", 0},
		{"config.yaml", "# Mine.\nmcp_servers:\n", 0},
		{"config.yaml", "# Mine.\nmcp_servers: [{name: old, command: a}]\n", 1},
		{"config.yaml", "mcp_servers:\r\n  - name: old\r\n    command: a # Mine.\r\ntimezone: UTC\r\n", 1},
		{"config.toml", "# Mine.\n[gateway]\nport = 1\n", 0},
		{"config.toml", "# Mine.\nmcp_servers = [{name = \"old\", command = \"a\"}]\n", 1},
	} {
		options := config.Options{Home: home.Dir(t.TempDir())}
		require.NoError(t, os.WriteFile(options.Home.Path(file.name), []byte(file.text), 0o600))
		edit := func(item configedit.Item) config.MCPServers {
			_, err := configedit.Set(options, configedit.Change{Path: []string{"mcp_servers"}, Value: item})
			require.NoError(t, err, file.text)
			loaded, err := config.Load(options)
			require.NoError(t, err)
			return loaded.MCPServers
		}
		edit(configedit.Item{Name: "notes", Fields: map[string]any{"command": "notes-server"}})
		added := edit(configedit.Item{Name: "NOTES", Fields: map[string]any{"read_only": []string{"list_*"}}})[file.others]
		require.Equal(t, "notes-server", added.Command)
		require.True(t, added.ReadOnly.Cover("list_notes"))
		require.Len(t, edit(configedit.Item{Name: "notes", Remove: true}), file.others)
		text, err := os.ReadFile(options.Home.Path(file.name))
		require.NoError(t, err)
		require.Contains(t, string(text), "# Mine.")
	}
}

package importer

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestMovingInFromSkynet(t *testing.T) {
	t.Parallel()
	target := newTarget(t)
	lines := imported(t, target, "skynet", folderWith(t, map[string]string{
		"me.md": "Be kind.",
		"skynet.toml": `[gateway.auth]
mode = "none"
[agent]
model = "gpt-5"
soul_path = "me.md"
[providers.openai]
api_key = "made-up-key"
base_url = "http://127.0.0.1:9000"
[webhooks]
enabled = true
[[webhooks.sources]]
name = "github"
secret = "made-up-secret"
auth_mode = "hmac-sha256"
[[webhooks.sources]]
name = "open"
auth_mode = "none"
`,
	}))
	require.Contains(t, lines, "not carried hook open")
	settings := settingsOf(t, target)
	require.Equal(t, "openai:gpt-5", settings.Agent.Model)
	require.Equal(t, "http://127.0.0.1:9000/v1", settings.Providers["openai"].BaseURL)
	require.Len(t, settings.Webhooks.Sources, 1)
	require.Equal(t, "made-up-secret", valueOf(t, settings.Webhooks.Sources[0].Secret))
	require.Equal(t, "Be kind.", contents(t, string(target.Home))["SOUL.md"])
}

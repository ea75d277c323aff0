package importer

import (
	"encoding/hex"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/chacha20poly1305"

	"holdfast/activities/guard/rules"
	"holdfast/internal/config"
)

func TestMovingInFromCarapace(t *testing.T) {
	t.Parallel()
	s := newService(t)
	request := ImportRequest{Source: "carapace", From: folderWith(t, map[string]string{
		"config.yaml": `
agent: {model: "anthropic:claude-sonnet-4-5"}
sandbox: {base_image: "alpine:3.19", idle_timeout_minutes: 5, default_network: true}
memory: {search: {enabled: true, provider: local, local_model: all-MiniLM-L6-v2}}
channels:
  cron:
    jobs: [{id: mail, schedule: "0 9 * * *", instructions: Check my inbox., approval_target: {channel: matrix, dm: "@me:example.com"}}]
`,
		"rules.yaml":                "rules:\n  - {id: payslips, trigger: always, effect: sending payslips}\n  - {id: shell-write, trigger: always, effect: any command, mode: block}\n",
		"memory/CORE.md":            "Likes tea.",
		"sessions/s1/history.jsonl": `{"role":"user","content":"Hi"}` + "\n" + `{"kind":"response","parts":[{"part_kind":"text","content":"Hello"}]}`,
	})}
	report, err := s.Import(t.Context(), request)
	require.NoError(t, err)
	for _, line := range []string{"paused job mail", "imported conversation carapace:s1: 1 turn", "not carried setting sandbox.default_network", "imported setting memory.search"} {
		require.Contains(t, linesOf(report), line)
	}
	settings := settingsOf(t, s.Target)
	require.Equal(t, "alpine:3.19", settings.Sandbox.BaseImage)
	require.False(t, settings.Sandbox.DefaultNetwork)
	require.Equal(t, "Likes tea.", contents(t, string(s.Home))["memory/CORE.md"])

	report, err = s.Import(t.Context(), request)
	require.NoError(t, err)
	require.False(t, report.Has(Imported), linesOf(report))
	standard, err := rules.Parse(string(rules.Default))
	require.NoError(t, err)
	all, err := rules.Load(s.Home.Path(rules.File))
	require.NoError(t, err)
	require.Len(t, all, len(standard)+2)
	require.Equal(t, standard, all[:len(standard)])
	require.Equal(t, rules.Block, all[rules.Find(all, "shell-write-carapace")].Mode)
}

func TestMovingInFromZeroClaw(t *testing.T) {
	t.Parallel()
	key, nonce := []byte("0123456789abcdef0123456789abcdef"), []byte("twelve bytes")
	cipher, err := chacha20poly1305.New(key)
	require.NoError(t, err)
	target := newTarget(t)
	lines := imported(t, target, "zeroclaw", folderWith(t, map[string]string{
		".secret_key": hex.EncodeToString(key) + "\n",
		"config.toml": `api_key = "enc2:` + hex.EncodeToString(nonce) + hex.EncodeToString(cipher.Seal(nil, nonce, []byte("made-up-key"), nil)) + `"
default_model = "anthropic/claude-sonnet-4"
default_temperature = 0.7
[autonomy]
level = "full"
allowed_commands = ["git", "ls"]
forbidden_paths = ["/etc", "~/.ssh"]
[channels_config.telegram]
bot_token = "enc2:00"
allowed_users = ["1001"]
[channels_config.whatsapp]
access_token = "made-up-access"
phone_number_id = "123"
verify_token = "made-up-verify"
app_secret = "made-up-secret"
allowed_numbers = ["+15550100"]
`,
		"workspace/HEARTBEAT.md": "- Check the mail.",
	}))
	for _, line := range []string{"imported setting agent.temperature", "not carried setting autonomy.level", "cannot be decrypted", "paused channel channels.whatsapp"} {
		require.Contains(t, lines, line)
	}
	settings := settingsOf(t, target)
	require.Equal(t, "openrouter:anthropic/claude-sonnet-4", settings.Agent.Model)
	require.Equal(t, "made-up-key", valueOf(t, settings.Providers["openrouter"].APIKey))
	require.Equal(t, config.AutonomySupervised, settings.Guard.Autonomy)
	require.Equal(t, []string{"git", "ls"}, settings.Guard.AllowedCommands)
	require.False(t, settings.Heartbeat.Enabled)
}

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

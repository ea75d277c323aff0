package importer

import (
	"encoding/hex"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/chacha20poly1305"

	"holdfast/internal/config"
)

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

package importer

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"golang.org/x/crypto/chacha20poly1305"

	"holdfast/internal/config"
	"holdfast/internal/domain"
)

// zeroClawChannels has the keys that are spelt as ours, for each channel.
var zeroClawChannels = []struct {
	name, senders, room string
	secrets, plain      []string
}{
	{name: "telegram", senders: "allowed_users", secrets: []string{"bot_token"}},
	{name: "discord", senders: "allowed_users", secrets: []string{"bot_token"}},
	{name: "slack", senders: "allowed_users", room: "channel_id", secrets: []string{"bot_token", "app_token"}},
	{name: "matrix", senders: "allowed_users", room: "room_id", secrets: []string{"access_token"}, plain: []string{"homeserver", "user_id"}},
	{name: "imessage", senders: "allowed_contacts"},
	{name: "whatsapp", senders: "allowed_numbers", secrets: []string{"access_token", "verify_token", "app_secret"}, plain: []string{"phone_number_id"}},
}

func readZeroClaw(p *plan) error {
	settings, err := readDocument(filepath.Join(p.root, "config.toml"))
	if err != nil {
		return err
	}
	provider, address := cmp.Or(settings.at("default_provider").text(), "openrouter"), ""
	if custom, found := strings.CutPrefix(provider, "custom:"); found {
		provider, address = "zeroclaw", custom
	}
	p.provider(provider, "", address, p.decrypted(settings.at("api_key")))
	p.set("agent.model", p.model(provider, settings.at("default_model").text()))
	p.set("agent.temperature", settings.at("default_temperature").take())
	p.port(settings.at("gateway", "port"))
	p.skipIfSet(settings.at("gateway", "paired_tokens"), signInStays)

	autonomy := settings.at("autonomy")
	if level := strings.ReplaceAll(strings.ToLower(autonomy.at("level").text()), "_", ""); level == config.AutonomyReadOnly {
		p.set("guard.autonomy", level)
	} else if level == config.AutonomyFull {
		p.skipIfSet(autonomy.at("level"), guardStays)
	}
	// ZeroClaw's own table yields to whatever the owner has under guard.
	p.set("autonomy.allowed_commands", autonomy.at("allowed_commands").texts())
	p.set("autonomy.forbidden_paths", autonomy.at("forbidden_paths").texts())
	p.set("autonomy.max_actions_per_hour", autonomy.at("max_actions_per_hour").number())

	p.heartbeatOff = !settings.at("heartbeat", "enabled").isTrue()
	if minutes := settings.at("heartbeat", "interval_minutes").number(); minutes > 0 {
		p.set("heartbeat.every", fmt.Sprintf("%dm", minutes))
	}
	if composio := settings.at("composio"); composio.at("enabled").isTrue() {
		p.settings = append(p.settings, setting{kind: kindSetting, path: []string{"composio"}, held: true, value: filled(map[string]any{
			"enabled": false, "api_key": p.secretFor("composio.api_key", p.decrypted(composio.at("api_key"))), "entity_id": composio.at("entity_id").text(),
		})})
	}
	p.zeroClawChannels(settings.at("channels_config"))
	settings.at("secrets").take()
	p.skipUnread(settings)

	workspace := filepath.Join(p.root, "workspace")
	p.workspace(workspace)
	p.skipOthers(workspace, append([]string{"memory", "skills"}, personaFiles...)...)
	return p.zeroClawMemories(filepath.Join(workspace, "memory", "brain.db"))
}

func (p *plan) zeroClawChannels(channels node) {
	channels.at("cli").take()
	p.set("webhooks.secret", p.secretFor("webhook.secret", p.decrypted(channels.at("webhook", "secret"))))
	for _, shape := range zeroClawChannels {
		section, fields := channels.at(shape.name), map[string]any{}
		if !section.isSet() {
			continue
		}
		for _, key := range shape.secrets {
			fields[key] = p.secretFor(shape.name+"."+key, p.decrypted(section.at(key)))
		}
		for _, key := range shape.plain {
			fields[key] = section.at(key).text()
		}
		fields["allowed_rooms"] = strings.Fields(section.at(shape.room).text())
		p.channel(shape.name, fields, section.at(shape.senders).texts(), true)
	}
}

func (p *plan) zeroClawMemories(path string) error {
	brain, err := p.openCopy(path)
	if err != nil {
		return err
	}
	rows, err := brain.rows("memories", "key, content", "WHERE category <> 'conversation' ORDER BY rowid")
	// This one only adds a line to the report.
	if said, _ := brain.rows("memories", "1", "WHERE category = 'conversation'"); len(said) > 0 {
		p.skip(kindMemory, domain.Count(len(said), "saved message"), "those of the category conversation are not notes")
	}
	var note strings.Builder
	for _, row := range rows {
		fmt.Fprintf(&note, "- **%s**: %s\n", row[0], strings.Join(strings.Fields(row[1]), " "))
	}
	if len(rows) > 0 {
		p.files = append(p.files, file{kind: kindMemory, to: "memory/topics/zeroclaw.md", content: []byte(note.String())})
	}
	return err
}

// decrypted returns a secret that ZeroClaw may have stored encrypted, or reports why it cannot.
func (p *plan) decrypted(n node) string {
	text := n.text()
	if strings.HasPrefix(text, "enc:") {
		p.skip(kindSetting, n.path, "it is in an early encryption; set it by hand")
		return ""
	}
	sealed, encrypted := strings.CutPrefix(text, "enc2:")
	if !encrypted {
		return text
	}
	key, err := readIfPresent(filepath.Join(p.root, ".secret_key"))
	if err == nil {
		text, err = unseal(strings.TrimSpace(key), sealed)
	}
	if err != nil {
		p.skip(kindSetting, n.path, "it cannot be decrypted with .secret_key; set it by hand")
		return ""
	}
	return text
}

func unseal(hexKey, hexSealed string) (string, error) {
	key, badKey := hex.DecodeString(hexKey)
	sealed, badValue := hex.DecodeString(hexSealed)
	cipher, err := chacha20poly1305.New(key)
	if err := errors.Join(badKey, badValue, err); err != nil {
		return "", err
	}
	if len(sealed) < cipher.NonceSize() {
		return "", errors.New("too short")
	}
	plain, err := cipher.Open(nil, sealed[:cipher.NonceSize()], sealed[cipher.NonceSize():], nil)
	return string(plain), err
}

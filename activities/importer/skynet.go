package importer

import (
	"cmp"
	"path/filepath"
	"strings"

	"holdfast/internal/home"
)

func readSkynet(p *plan) error {
	settings, err := readDocument(filepath.Join(p.root, "skynet.toml"))
	if err != nil {
		return err
	}
	first := ""
	for _, name := range []string{"anthropic", "openai", "ollama"} {
		entry := settings.at("providers", name)
		if !entry.isSet() {
			continue
		}
		address := strings.TrimSuffix(entry.at("base_url").text(), "/")
		if name == "openai" && address != "" && !strings.HasSuffix(address, "/v1") {
			address += "/v1"
		}
		first = cmp.Or(first, name)
		p.provider(name, "", address, entry.at("api_key").text())
	}
	// Skynet gives its model to the first provider that it has.
	p.set("agent.model", p.model(cmp.Or(first, "anthropic"), settings.at("agent", "model").text()))
	p.port(settings.at("gateway", "port"))
	p.skipIfSet(settings.at("gateway", "auth"), signInStays)
	p.skipIfSet(settings.at("database"), "only Skynet's config is imported, not its users, memories, jobs or conversations")

	if soul := settings.at("agent", "soul_path").text(); soul != "" {
		if soul, err = home.ExpandTilde(soul, p.environ); err != nil {
			return err
		}
		if !filepath.IsAbs(soul) {
			soul = filepath.Join(p.root, soul)
		}
		p.files = append(p.files, file{kind: kindPersona, to: "SOUL.md", from: soul})
	} else {
		p.persona(p.root, "", []string{"SOUL.md"})
	}
	for _, name := range []string{"telegram", "discord"} {
		section := settings.at("channels", name)
		if !section.isSet() {
			continue
		}
		fields := map[string]any{"bot_token": p.secretFor(name+".bot_token", section.at("bot_token").text())}
		if section.at("dm_allowed").isFalse() {
			fields["dm_allowed"] = false
		}
		if mention := section.at("require_mention"); mention.isFalse() {
			fields["require_mention"] = false
		}
		p.channel(name, fields, nil, true)
	}
	if webhooks := settings.at("webhooks"); webhooks.at("enabled").isTrue() {
		for _, source := range webhooks.at("sources").items() {
			p.webhook(source.at("name").text(), source.at("auth_mode").text(), source.at("secret").text(), "")
		}
	}
	p.skipUnread(settings)
	return nil
}

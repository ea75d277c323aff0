package importer

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"holdfast/activities/guard/rules"
	"holdfast/internal/config"
	"holdfast/internal/domain"
)

func readCarapace(p *plan) error {
	settings, err := readDocument(filepath.Join(p.root, "config.yaml"))
	if err != nil {
		return err
	}
	if path := filepath.Join(p.root, rules.File); exists(path) {
		if p.rules, err = rules.Load(path); err != nil {
			return err
		}
	}
	if p.variables, err = readVariables(filepath.Join(p.root, ".env")); err != nil {
		return err
	}
	p.workspace(p.root)
	p.set("log_level", settings.at("carapace", "log_level").text())
	for _, key := range []string{
		"agent.model", "agent.classifier_model", "credentials.backend", "credentials.vaultwarden.url",
		"sandbox.base_image", "sandbox.idle_timeout_minutes", "memory.search", "sessions.history_retention_days",
	} {
		path := strings.Split(key, ".")
		p.set(key, p.withoutSecrets(path, settings.at(path...)))
	}
	if provider, _, named := strings.Cut(cmp.Or(settings.at("agent", "model").text(), "anthropic:"), ":"); named {
		p.provider(provider, "", "", p.variable("CARAPACE_LLM_API_KEY"))
	}
	p.set("credentials.vaultwarden.token", p.secretFor("vaultwarden.token", p.variable("CARAPACE_VAULT_TOKEN")))
	if network := settings.at("sandbox", "default_network"); network.isTrue() {
		p.skipIfSet(network, guardStays)
	}
	if matrix := settings.at("channels", "matrix"); matrix.isSet() {
		p.channel("matrix", map[string]any{
			"homeserver": matrix.at("homeserver").text(), "user_id": matrix.at("user_id").text(),
			"device_name": matrix.at("device_name").text(), "allowed_rooms": matrix.at("allowed_rooms").texts(),
			"access_token": p.secretFor("matrix.access_token", cmp.Or(matrix.at("access_token").text(), p.variable("CARAPACE_MATRIX_TOKEN"))),
		}, matrix.at("allowed_users").texts(), !matrix.at("enabled").isFalse())
	}
	p.carapaceJobs(settings.at("channels", "cron"))
	p.skipUnread(settings)
	p.skipOthers(p.root, append([]string{"config.yaml", rules.File, "memory", "skills", "sessions"}, personaFiles...)...)
	for _, id := range namesIn(filepath.Join(p.root, "sessions")) {
		p.conversations = append(p.conversations, conversation{name: "carapace:" + id, load: func() (transcript, error) {
			return carapaceTranscript(filepath.Join(p.root, "sessions", id))
		}})
	}
	if len(p.conversations) > 0 {
		p.skip(kindData, "the sessions' approvals and disabled rules", guardStays)
	}
	return nil
}

func (p *plan) carapaceJobs(cron node) {
	running := !cron.at("enabled").isFalse()
	for _, entry := range cron.at("jobs").items() {
		id, asked := entry.at("id").text(), entry.at("approval_target")
		target := config.Target{Channel: asked.at("channel").text(), DM: asked.at("dm").text(), Room: asked.at("room").text()}
		p.jobs = append(p.jobs, job{ID: id, WasOn: !entry.at("enabled").isFalse() && running, Spec: domain.JobSpec{
			Name: id, Schedule: domain.Schedule{Text: entry.at("schedule").text(), Timezone: entry.at("timezone").text()},
			Instructions: entry.at("instructions").text(), Deliver: &domain.Target{}, ApprovalTarget: target.Resolve(),
		}})
	}
}

// carapaceTranscript reads messages that have a role and content, or Pydantic AI's parts.
func carapaceTranscript(folder string) (t transcript, err error) {
	messages, err := readLines(filepath.Join(folder, "history.jsonl"))
	if err != nil {
		return t, err
	}
	list, err := readData(filepath.Join(folder, "history.json"))
	for i, message := range append(messages, list.items()...) {
		for j, part := range append(message.at("parts").items(), message) {
			key := fmt.Sprintf("%s/%d/%d", filepath.Base(folder), i, j)
			t.date(part.at("timestamp"))
			text, tools := contentOf(part.at("content"))
			switch part.at("part_kind").or(part.at("role")).text() {
			case "user", "user-prompt":
				t.ask(key, text)
			case "assistant", "text":
				t.answer(key, text, tools...)
			case "tool-call":
				t.answer(key, "", part.at("tool_name").text())
			case "tool", "tool-return":
				t.results++
			}
		}
	}
	if err == nil && len(t.turns) == 0 {
		err = fmt.Errorf("%s has no messages in a history.jsonl or history.json", folder)
	}
	return t.finish(), err
}

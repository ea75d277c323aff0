package doctor

import (
	"context"
	"os"
	"strings"

	"holdfast/activities/guard/rules"
	"holdfast/internal/agents"
	"holdfast/internal/skills"
)

const comfortableRoom = 1 << 30

func (e Exam) home(context.Context) []Finding {
	dir := e.Files.Home
	if err := dir.Writable(); err != nil {
		return []Finding{{"home", Fail, err.Error(), "`ls -ld " + dir.State() + "` and `df -h " + string(dir) + "` show its owner and its disk."}}
	}
	findings := []Finding{fine("home", "%s is writable", dir)}
	if info, err := os.Stat(dir.State()); err == nil && info.Mode().Perm()&0o066 != 0 {
		findings = append(findings, Finding{"home", Warn, "Other users can read or change state/, which holds tokens and keys.", "Run `chmod 700 " + dir.State() + "`."})
	}
	if free, known := dir.FreeBytes(); known && free < comfortableRoom {
		findings = append(findings, Finding{"disk", Warn, "Less than 1 GiB is free.", "Free some space, or lower sessions.history_retention_days."})
	}
	return findings
}

func (e Exam) config(context.Context) []Finding {
	if e.configErr != nil {
		return []Finding{{"config", Fail, e.configErr.Error(), "Correct that, and check it with `holdfast config validate`. The other checks need a config that loads."}}
	}
	findings := []Finding{fine("config", "valid; the time zone is %s", e.Settings.Location())}
	for _, path := range e.Files.Home.UnreadConfigs() {
		findings = append(findings, Finding{"config", Warn, path + " is not read.", "Move its settings to config.yaml or config.toml, and delete it."})
	}
	return findings
}

func (e Exam) rules(context.Context) []Finding {
	path := e.Files.Home.Path("rules.yaml")
	if _, err := os.Lstat(path); err != nil {
		return nil // The first start writes it.
	}
	loaded, err := rules.Load(path)
	if err != nil {
		return []Finding{{"rules", Fail, err.Error(), "Correct the file, or delete it to get the default rules at the next start."}}
	}
	return []Finding{fine("rules", "%d in rules.yaml", len(loaded))}
}

func (e Exam) agents(context.Context) (findings []Finding) {
	for _, agent := range agents.List(e.Files.Home, nil) {
		for _, problem := range agent.Problems {
			findings = append(findings, Finding{"agents." + agent.ID, Fail, problem, "Correct the file. The agent's next turn reads it again."})
		}
	}
	return findings
}

func (e Exam) vault(context.Context) []Finding {
	status, err := e.Settings.Vault(e.Files.Home).Status()
	switch {
	case err != nil:
		return []Finding{{"vault", Fail, err.Error(), "Restore the vault's file from a backup."}}
	case status.Problem != "":
		return []Finding{{"vault", Fail, status.Problem, "`holdfast vault status` shows where the key is expected."}}
	case status.Secrets == 0:
		return []Finding{fine("vault", "empty")}
	}
	return []Finding{fine("vault", "opens, with its key in a %s; secrets: %d", status.KeyStore, status.Secrets)}
}

func (e Exam) skills(context.Context) (findings []Finding) {
	usable := 0
	for _, skill := range skills.NewRegistry(e.Files.Home.Path("skills")).List() {
		if skill.Loadable {
			usable++
		} else {
			findings = append(findings, Finding{"skills", Warn, skill.Name + ": " + strings.Join(skill.Problems, " "), "Correct it, then run `holdfast skills validate " + skill.Dir + "`."})
		}
	}
	return append(findings, fine("skills", "%d load", usable))
}

package importer

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"holdfast/internal/config"
	"holdfast/internal/configedit"
	"holdfast/internal/skills"
	"holdfast/internal/skills/install"
	"holdfast/internal/skills/setup"
	"holdfast/internal/vault"
)

const surveyTimeout = 2 * time.Minute

// movedSkill is a skill that the home now has, with its line of the report.
type movedSkill struct {
	skills.Skill
	proposal setup.Proposal
	item     int
}

func (m *move) moveSkills(ctx context.Context) error {
	var moved []movedSkill
	seen, entries := map[string]string{}, map[string]bool{}
	for _, folder := range m.skillFolders {
		for _, skill := range skills.NewRegistry(folder).List() {
			skill.Dir = realPath(skill.Dir)
			name := strings.ReplaceAll(strings.ToLower(skill.Name), " ", "-")
			if first, shadowed := seen[name]; shadowed {
				if first != skill.Dir {
					m.skip(kindSkill, skill.Dir, "%s has the same name, and comes first", first)
				}
				continue
			}
			seen[name], entries[strings.ToLower(skill.Key)] = skill.Dir, true
			content, item := m.moveSkill(ctx, skill, name)
			if m.items = append(m.items, item); item.Outcome == Kept || item.Outcome == NotCarried {
				continue
			}
			moved = append(moved, movedSkill{skill, setup.Propose(skill, content), len(m.items) - 1})
			if err := m.moveSkillEntry(skill, ""); err != nil {
				return err
			}
		}
	}
	for _, key := range m.skillEntries.keys() {
		if entries[strings.ToLower(key)] {
			continue
		}
		m.skip(kindSkill, key, "its folder is not in this home, so it probably ships with %s; add it with `holdfast skills install`", m.Title)
		if exists(m.Home.Path("skills", key)) {
			continue
		}
		if err := m.moveSkillEntry(skills.Skill{Key: key}, "ready for when the skill is installed"); err != nil {
			return err
		}
	}
	return m.judgeSkills(ctx, moved)
}

func (m *move) moveSkill(ctx context.Context, skill skills.Skill, name string) (skills.Content, ImportItem) {
	item := ImportItem{Kind: kindSkill, Name: name, Outcome: NotCarried}
	if !skill.Loadable {
		item.Detail = strings.Join(skill.Problems, "; ")
		return nil, item
	}
	content, err := skills.ReadContent(skill.Dir)
	if err == nil {
		err = content.CheckLinks(skill.Dir)
	}
	if err == nil {
		err = skills.CheckName(name)
	}
	if place := m.Home.Path("skills", name); err == nil && exists(place) {
		if present, err := skills.ReadContent(place); err != nil || present.Hash() != content.Hash() {
			item.Outcome, item.Detail = Kept, "yours differs, and stays; `holdfast skills install --replace "+vault.ShellWord(skill.Dir)+"` takes this one"
		} else {
			item.Outcome = Unchanged
		}
		return content, item
	}
	if err == nil && !m.dryRun {
		_, err = install.Install(ctx, m.Home, install.Request{Source: skill.Dir, Name: name})
	}
	if err != nil {
		item.Detail = err.Error()
	} else {
		item.Outcome = Imported
	}
	return content, item
}

// moveSkillEntry gives a skill its own keys, and those of the source's variables that it declares.
func (m *move) moveSkillEntry(skill skills.Skill, detail string) error {
	entry, env := m.skillEntries.at(skill.Key), map[string]any{}
	keep := func(name, value string) any { return m.secretIn(vault.SkillRef(skill.Key, name), value) }
	fields := map[string]any{"apiKey": keep("api_key", m.secretText(entry.at("apiKey")))}
	for _, name := range append(slices.Clone(skill.Requires.Env), skill.PrimaryEnv) {
		if name != skill.PrimaryEnv || fields["apiKey"] == nil {
			env[name] = keep(name, m.variables[name])
		}
	}
	for _, name := range entry.at("env").keys() {
		env[name] = keep(name, m.secretText(entry.at("env", name)))
	}
	fields["env"] = filled(env)
	fields["config"] = m.withoutSecrets([]string{"skills", "entries", skill.Key, "config"}, entry.at("config"))
	if entry.at("enabled").isFalse() {
		fields["enabled"] = false
	}
	if len(filled(fields)) == 0 {
		return nil
	}
	item, err := m.moveSetting(setting{kind: kindSetting, path: []string{"skills", "entries", skill.Key}, value: fields, detail: detail})
	m.items = append(m.items, item)
	return err
}

// withoutSecrets copies settings that are written to the config as they are.
func (p *plan) withoutSecrets(path []string, n node) any {
	switch value := n.value.(type) {
	case map[string]any:
		fields := map[string]any{}
		for _, key := range n.keys() {
			if inner := p.withoutSecrets(append(slices.Clone(path), key), n.at(key)); inner != nil {
				fields[key] = inner
			}
		}
		return fields
	case []any:
		list := []any{}
		for i, item := range n.items() {
			if inner := p.withoutSecrets(append(slices.Clone(path), strconv.Itoa(i)), item); inner != nil {
				list = append(list, inner)
			}
		}
		return list
	case string:
		if n.take(); configedit.IsSecret(path) {
			p.skip(kindSetting, n.path, "it looks like a secret, and this place is not for secrets")
			return nil
		}
		return value
	case interface{ Float64() (float64, error) }:
		number, _ := value.Float64()
		return number
	}
	return n.take()
}

// judgeSkills marks each skill "works" or "needs", by the config as the import leaves it.
func (m *move) judgeSkills(ctx context.Context, moved []movedSkill) error {
	settings, err := config.Load(m.draft)
	if err != nil {
		return err
	}
	wanted := map[skills.Place][]string{}
	for _, skill := range moved {
		if place, open := skill.Place(settings); open && len(skill.Requires.Programs()) > 0 {
			wanted[place] = append(wanted[place], skill.Requires.Programs()...)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, surveyTimeout)
	defer cancel()
	registry, surveyed := skills.NewRegistry(m.fresh.Path("skills")), map[skills.Place]bool{}
	for place := range maps.Keys(wanted) {
		// Without a sandbox to look into, the programs are reported as unchecked.
		if found, err := m.Survey(ctx, place, wanted[place]); err == nil {
			registry.Remember(place, found)
			surveyed[place] = true
		}
	}
	for _, skill := range moved {
		needs := registry.Missing(skill.Skill, settings)
		if place, open := skill.Place(settings); open && !surveyed[place] && len(skill.Requires.Programs()) > 0 {
			needs = append(needs, "a sandbox with "+strings.Join(skill.Requires.Programs(), ", ")+" (none could be checked)")
		}
		m.items[skill.item].Detail = skill.verdict(settings, needs)
	}
	return nil
}

func (s movedSkill) verdict(settings *config.Config, needs []string) string {
	entry := s.Entry(settings)
	for _, wanted := range s.proposal.Secrets {
		supplied := slices.ContainsFunc(wanted.Variables, func(name string) bool { return s.HasVariable(settings, name) })
		if need := "the variable " + wanted.Name; !supplied && len(entry.Files) == 0 && !slices.Contains(needs, need) {
			needs = append(needs, need)
		}
	}
	if len(s.proposal.Hosts) > 0 && len(entry.Hosts) == 0 && !s.Network && !settings.Sandbox.DefaultNetwork {
		needs = append(needs, "leave to reach "+strings.Join(s.proposal.Hosts, ", "))
	}
	verdict := "works"
	if len(needs) > 0 {
		verdict = "needs " + strings.Join(needs, ", ") + ": `holdfast skills setup " + vault.ShellWord(s.Name) + "`"
	}
	if !entry.IsEnabled() {
		verdict += "; switched off"
	}
	return verdict
}

package setup

import (
	"maps"
	"slices"

	"holdfast/internal/config"
	"holdfast/internal/configedit"
	"holdfast/internal/skills"
	"holdfast/internal/vault"
)

// Entry is what the owner gives a skill. Hosts replace those it has; anything else that is left out stays as it is.
type Entry struct {
	Enabled     *bool
	Hosts       []string
	Tier, Image string
	Vars        map[string]string
	// Secrets are pointed at the skill's scope in the vault.
	Secrets []Secret
}

// Changes returns the edits that put the entry in the config.
func (e Entry) Changes(skill skills.Skill) (changes []configedit.Change) {
	set := func(value any, path ...string) {
		changes = append(changes, configedit.Change{Path: append([]string{"skills", "entries", skill.Key}, path...), Value: value})
	}
	set(append([]string{}, e.Hosts...), "hosts")
	if e.Enabled != nil {
		set(*e.Enabled, "enabled")
	}
	if e.Tier != "" {
		set(e.Tier, "tier")
	}
	if e.Image != "" {
		set(e.Image, "image")
	}
	for _, name := range slices.Sorted(maps.Keys(e.Vars)) {
		set(e.Vars[name], "vars", name)
	}
	for _, secret := range e.Secrets {
		ref := "vault:" + vault.SkillRef(skill.Name, secret.Name).String()
		for _, name := range secret.Variables {
			set(ref, "env", name)
		}
		for _, file := range secret.Files {
			set(ref, "files", file)
		}
	}
	return changes
}

// IsSuppliedOtherwise reports whether the owner gives the skill this secret in a way of their own.
func (s Secret) IsSuppliedOtherwise(skill skills.Skill, settings *config.Config) bool {
	return skill.HasVariable(settings, s.Name) && skill.Entry(settings).Env[s.Name].InVault() != vault.SkillRef(skill.Name, s.Name).String()
}

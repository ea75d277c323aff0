package client

import (
	"context"

	"holdfast/internal/config"
	"holdfast/internal/home"
	"holdfast/internal/skills"
)

// SkillsOf lists a home's skills as the API shows them.
func SkillsOf(registry *skills.Registry, settings *config.Config, dir home.Dir) []Skill {
	stored, unreadable := settings.Vault(dir).List()
	listed := []Skill{}
	for _, skill := range registry.List() {
		missing := registry.Missing(skill, settings)
		if unreadable == nil {
			missing = append(missing, skill.Unstored(settings, stored)...)
		}
		listed = append(listed, Skill{
			Name: skill.Name, Description: skill.Description, Path: skill.Path, Loadable: skill.Loadable,
			Problems: append([]string{}, skill.Problems...), Missing: missing, Disabled: !skill.Entry(settings).IsEnabled(),
		})
	}
	return listed
}

// Skills lists skills by name, loadable or not.
func (c *Client) Skills(ctx context.Context, paging Paging) (List[Skill], error) {
	return Call[List[Skill]](ctx, c, Request{Path: "/skills", Query: paging.query(map[string]string{})})
}

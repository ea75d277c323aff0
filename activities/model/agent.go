package model

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"holdfast/internal/agents"
	"holdfast/internal/domain"
	"holdfast/internal/home"
)

const maxAgentDescription = 300

// becomeAgent takes on the model and the limits of the run's agent.
func (a *attempt) becomeAgent(run domain.Run) (err error) {
	if a.agents, err = agents.ChainOf(a.Home, run); err == nil {
		a.config = a.agents.Settings(a.config)
	}
	return err
}

// persona quotes the named files, with the agent's own copy in place of a shared one.
func (a *attempt) persona(mounts []home.Mount, names ...string) string {
	own := a.agents.Own()
	var prompt strings.Builder
	for _, name := range names {
		text, replaced := own.Persona[path.Base(name)]
		if !replaced {
			prompt.WriteString(sections(mounts, name))
			continue
		}
		prompt.WriteString(agentText(path.Base(name), text))
	}
	return prompt.String() + agentText("instructions", own.Prompt) + a.colleagues()
}

// agentMemory is the owner's, like the rest of what is private in the home.
func (a *attempt) agentMemory() string {
	if a.run.Options.NoPrivateMemory || a.run.By().ID != domain.Owner.ID {
		return ""
	}
	return agentText("MEMORY.md", a.agents.Own().Persona["MEMORY.md"])
}

func agentText(name, text string) string {
	if text = strings.TrimSpace(text); text == "" {
		return ""
	}
	return fmt.Sprintf("\n\n<agent part=%q>\n%s\n</agent>", name, domain.Clip(text, maxPromptShare))
}

// colleagues lists the agents to delegate to, once there are any but main.
func (a *attempt) colleagues() string {
	if _, err := a.Tools.Find(a.run, domain.DelegateTool); err != nil {
		return ""
	}
	usable := slices.DeleteFunc(agents.List(a.Home, nil), func(agent domain.AgentInfo) bool { return len(agent.Problems) > 0 })
	if len(usable) < 2 {
		return ""
	}
	lines := []string{fmt.Sprintf("\n\nYou are the agent %q. You can delegate to:", a.run.Agent())}
	for _, agent := range usable {
		lines = append(lines, strings.TrimSuffix("- "+agent.ID+": "+domain.Clip(strings.Join(strings.Fields(agent.Description), " "), maxAgentDescription), ": "))
	}
	return strings.Join(lines, "\n")
}

// skillUser is the run's author with only the skills that its agents may use.
func (a *attempt) skillUser() domain.User {
	user := a.run.By()
	if !slices.ContainsFunc(a.agents, func(agent agents.Agent) bool { return agent.Skills != nil }) {
		return user
	}
	limited := domain.User{ID: user.ID, Role: domain.AdultRole}
	for _, skill := range a.Skills.RecentFor(user) {
		if a.agents.HasSkill(skill.Folder()) {
			limited.Skills = append(limited.Skills, skill.Folder())
		}
	}
	return limited
}

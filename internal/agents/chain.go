package agents

import (
	"cmp"
	"slices"

	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/home"
)

// Chain holds the agents from the top of a run's tree down to its own. The limits of each bind the run.
type Chain []Agent

// ChainOf reads a run's agents as they now stand. It fails if any is gone or broken.
func ChainOf(dir home.Dir, run domain.Run) (Chain, error) {
	names, err := folders(dir)
	if err != nil {
		return nil, err
	}
	var chain Chain
	for _, id := range run.Agents() {
		agent, err := loadFrom(dir, names, id)
		if err != nil {
			return nil, err
		}
		chain = append(chain, agent)
	}
	return chain, nil
}

// Own returns the run's own agent. That of an empty chain has no settings.
func (c Chain) Own() Agent {
	if len(c) == 0 {
		return Agent{}
	}
	return c[len(c)-1]
}

// HasSkill reports whether every agent of the chain may use a skill.
func (c Chain) HasSkill(folder string) bool {
	return !slices.ContainsFunc(c, func(agent Agent) bool { return !agent.HasSkill(folder) })
}

// Settings returns the config as the run's agent sees it: with the nearest model that is set, and the lowest limit on steps.
func (c Chain) Settings(base *config.Config) *config.Config {
	own := base.Agent
	for _, agent := range c {
		own.Model, own.MaxTokens = cmp.Or(agent.Model, own.Model), cmp.Or(agent.MaxTokens, own.MaxTokens)
		own.Sampling = agent.Sampling.Or(own.Sampling)
		own.MaxSteps = min(own.MaxSteps, cmp.Or(agent.MaxSteps, own.MaxSteps))
	}
	if own.Model == base.Agent.Model && own.MaxTokens == base.Agent.MaxTokens && own.MaxSteps == base.Agent.MaxSteps && own.Sampling == base.Agent.Sampling {
		return base
	}
	changed := *base
	changed.Agent = own
	return &changed
}

package agents

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/home"
	"holdfast/internal/intake"
)

// Router picks the agent of every turn that the intake accepts.
type Router struct {
	Home   home.Dir
	Config func() *config.Config
	// Tools names every tool.
	Tools func() []string
}

// Route is the intake's Route. The agent that the submission or its conversation names
// comes first, then the first route that matches, and then main.
func (r Router) Route(who domain.Principal, sub *intake.Submission) error {
	named, _ := domain.AgentNamedBy(sub.Conversation)
	routed := match(r.Config().Agents.Routes, who, *sub)
	// A route is how an admin confines a user, who must not get out by naming another agent.
	if named != "" && routed != "" && named != routed && !who.Admin && sub.Options.Agent == "" {
		return domain.Errorf(domain.Forbidden, "Your messages go to the agent %q, and only an admin can change that.", routed)
	}
	id := cmp.Or(sub.Options.Agent, named, routed)
	agent, err := Load(r.Home, id)
	switch {
	case domain.CodeOf(err) == domain.NotFound && id == named && sub.Options.Agent == "":
		return err
	case err != nil:
		// The message is kept, and its turn fails with the cause.
		sub.Options.Tools = []string{}
	case agent.Tools != nil:
		agent.Tools = append(agent.Tools, domain.ClientQuestionTool) // That one is the client's, and no model is offered it.
		sub.Options.Tools = agent.Narrow(sub.Options.Tools)
	}
	sub.Options.Agent = id
	return nil
}

func match(routes []config.Route, who domain.Principal, sub intake.Submission) string {
	channels := []string{string(sub.Origin)}
	if reply := sub.Options.Deliver; reply != nil && sub.Source == "" {
		channels = append(channels, reply.Channel)
	}
	for _, route := range routes {
		if (route.User == "" || strings.EqualFold(route.User, who.ID)) &&
			(route.Channel == "" || slices.Contains(channels, route.Channel)) &&
			(route.Job == "" || strings.EqualFold("job:"+route.Job, sub.Source)) &&
			(route.Webhook == "" || strings.EqualFold("webhook:"+route.Webhook, sub.Source)) {
			return route.Agent
		}
	}
	return ""
}

// List describes the agents, with what is wrong with each.
func (r Router) List() []domain.AgentInfo { return List(r.Home, r.Tools()) }

// Problems reports agents that cannot work as written, and routes that lead to none.
func (r Router) Problems() (problems []domain.Problem) {
	for _, agent := range r.List() {
		for _, message := range agent.Problems {
			problems = append(problems, domain.Problem{Component: "agents." + agent.ID, Message: message})
		}
	}
	for i, route := range r.Config().Agents.Routes {
		if _, err := Load(r.Home, route.Agent); domain.CodeOf(err) == domain.NotFound {
			problems = append(problems, domain.Problem{Component: "agents", Message: fmt.Sprintf("agents.routes[%d]: %s", i, domain.MessageOf(err))})
		}
	}
	return problems
}

package gateway

import (
	"context"

	"holdfast/activities"
	"holdfast/activities/guard/agentlimits"
	"holdfast/activities/tools/team"
	"holdfast/internal/agents"
	"holdfast/internal/domain"
	"holdfast/internal/teams"
)

func (g *Gateway) wireTeams(context.Context) error {
	router := g.agentRouter()
	g.intake.Route = router.Route
	g.checks = append(g.checks, func(context.Context) []domain.Problem { return router.Problems() })
	g.guard.AddCheck(agentlimits.Check(g.Home))

	g.teams = &teams.Service{Store: g.store, Intake: g.intake, Config: g.currentConfig, Home: g.Home, Scrubber: g.scrubber}
	g.store.OnStep(g.teams.OnStep)
	activities.Register(g.host, domain.ActivityRingAlarm, g.teams.RingAlarm)
	return g.tools.Add(team.Tools(g.teams)...)
}

func (g *Gateway) agentRouter() agents.Router {
	return agents.Router{Home: g.Home, Config: g.currentConfig, Tools: g.tools.Names}
}

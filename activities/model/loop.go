package model

import (
	"context"
	"slices"
	"strings"

	"holdfast/internal/domain"
	"holdfast/internal/usage"
)

const (
	// longestCycle is in model steps.
	longestCycle = 5
	// fewestLaps lets the model see one repeat and change course.
	fewestLaps  = 3
	maxToolName = 64
)

// checkRunaway returns a domain error, which fails the run, if the turn goes in circles or has spent its share.
func (a *attempt) checkRunaway(ctx context.Context, entries []domain.Entry) error {
	if a.step == 1 {
		return nil
	}
	agent := a.config.Agent
	if tools, laps := findLoop(exchangesOf(a.run.ID, entries), agent.MaxRepeats); laps > 0 {
		return domain.Errorf(domain.Unavailable,
			"I stopped because I was in a loop: I repeated %s %d times, with the same arguments and the same result. Tell me what to try instead, or raise agent.max_repeats.",
			strings.Join(tools, ", "), laps)
	}
	if agent.MaxCostPerTurn == 0 {
		return nil
	}
	spent, err := usage.OfTurn(ctx, a.Store.Reader, a.run)
	if err == nil && spent.Cost >= agent.MaxCostPerTurn {
		return domain.Errorf(domain.Unavailable, "I stopped because this turn has cost %s, and the limit is %s. Tell me to go on, or raise agent.max_cost_per_turn.",
			usage.Dollars(spent.Cost), usage.Dollars(agent.MaxCostPerTurn))
	}
	return err
}

// exchange is one model step's calls and what came of them.
type exchange struct {
	calls   []domain.ToolCall
	results []string
}

func exchangesOf(run domain.RunID, entries []domain.Entry) (all []exchange) {
	for _, entry := range entries {
		switch message := entry.Message; {
		case entry.Run != run:
		case message.Role == domain.RoleAssistant:
			all = append(all, exchange{calls: message.Calls()})
		case message.Role == domain.RoleTool && len(all) > 0:
			all[len(all)-1].results = append(all[len(all)-1].results, message.Text())
		}
	}
	return all
}

func (e exchange) repeats(other exchange) bool {
	return slices.Equal(e.results, other.results) && slices.EqualFunc(e.calls, other.calls, domain.ToolCall.Same)
}

// findLoop looks for a cycle that the turn ends in, and that has taken at least limit calls. laps is 0 for none.
func findLoop(steps []exchange, limit int) (tools []string, laps int) {
	for length := 1; limit > 0 && length <= longestCycle && length*fewestLaps <= len(steps); length++ {
		start := len(steps) - length
		for start > 0 && steps[start-1].repeats(steps[start-1+length]) {
			start--
		}
		var called []string
		for _, step := range steps[start:] {
			for _, call := range step.calls {
				called = append(called, domain.Clip(call.Name, maxToolName))
			}
		}
		if laps = (len(steps) - start) / length; laps >= fewestLaps && len(called) >= limit {
			return slices.Compact(slices.Sorted(slices.Values(called))), laps
		}
	}
	return nil, 0
}

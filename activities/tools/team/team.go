// Package team holds the tools by which an agent delegates, works in a space, asks its user and sleeps.
// All are keyed by their effect, and those that wait park the turn instead of holding a worker.
package team

import (
	"holdfast/activities/tools"
	"holdfast/internal/domain"
	"holdfast/internal/teams"
)

// Tools returns delegate, run_space, read_space, write_space, ask_user and sleep.
func Tools(service *teams.Service) []tools.Tool {
	shared := keyed{service}
	return []tools.Tool{delegator{shared}, spaceRunner{shared}, spaceReader{shared}, spaceWriter{shared}, asker{shared}, sleeper{shared}}
}

type keyed struct{ teams *teams.Service }

func (keyed) Retry() tools.Retry { return tools.Keyed }

// harmless describes a call that changes nothing by itself. What follows from it meets the guard call by call.
func harmless(summary string) domain.Action {
	return domain.Action{Summary: summary, Operation: domain.ReadLocal, Settled: true}
}

func resultOf(standing teams.Standing) tools.Result {
	return tools.Result{Children: standing.Unstarted, Park: standing.Wait, Alongside: true, Labels: standing.Labels}
}

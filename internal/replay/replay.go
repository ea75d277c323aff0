// Package replay runs a workflow's history through today's code. No activity runs, so it has no effect.
package replay

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"

	"holdfast/internal/domain"
	"holdfast/internal/textfile"
)

const (
	// fewestEvents is a start, and the first task's scheduling, start and end.
	fewestEvents       = 4
	maxDivergenceBytes = 2000
	// maxFileBytes leaves room for Temporal's largest history, as JSON.
	maxFileBytes = 200 << 20
)

// Code registers the workflows to replay against.
type Code func(worker.WorkflowReplayer)

// Run replays the latest history of a run's workflow.
func (code Code) Run(ctx context.Context, temporal client.Client, run domain.Run) (domain.Replay, error) {
	if run.WorkflowID() == "" {
		return domain.Replay{}, domain.Errorf(domain.Invalid, "This run is a %s. Only a turn has a workflow to replay.", run.Kind)
	}
	var past history.History
	for events := temporal.GetWorkflowHistory(ctx, run.WorkflowID(), "", false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
		event, err := events.Next()
		if _, missing := errors.AsType[*serviceerror.NotFound](err); missing {
			return domain.Replay{}, domain.Errorf(domain.Conflict, "Temporal has no history of this run: it never started, or ended too long ago to be kept.")
		}
		if err != nil {
			return domain.Replay{}, fmt.Errorf("read the history of %s: %w", run.WorkflowID(), err)
		}
		past.Events = append(past.Events, event)
	}
	return code.replay(&past)
}

// JSON replays a history as the Temporal UI exports it.
func (code Code) JSON(from io.Reader) (domain.Replay, error) {
	raw, err := io.ReadAll(io.LimitReader(from, maxFileBytes))
	if err != nil {
		return domain.Replay{}, err
	}
	past, err := client.HistoryFromJSON(strings.NewReader(textfile.Decode(raw)), client.HistoryJSONOptions{})
	if err != nil {
		return domain.Replay{}, domain.Errorf(domain.Invalid, "This is not a workflow's history in JSON, of at most 200 MiB: %s", domain.Clip(err.Error(), 200))
	}
	return code.replay(past)
}

func (code Code) replay(past *history.History) (domain.Replay, error) {
	if len(past.Events) < fewestEvents {
		return domain.Replay{}, domain.Errorf(domain.Conflict, "The history holds no decision yet, so there is nothing to replay.")
	}
	// A busy machine must not pass for a divergence.
	replayer, err := worker.NewWorkflowReplayerWithOptions(worker.WorkflowReplayerOptions{DisableDeadlockDetection: true})
	if err != nil {
		return domain.Replay{}, fmt.Errorf("prepare a replay: %w", err)
	}
	code(replayer)
	result := domain.Replay{WorkflowID: past.Events[0].GetWorkflowExecutionStartedEventAttributes().GetWorkflowId(), Events: len(past.Events)}
	if err := replayer.ReplayWorkflowHistory(log.NewStructuredLogger(slog.New(slog.DiscardHandler)), past); err != nil {
		result.Diverged, result.Divergence = true, domain.Clip(err.Error(), maxDivergenceBytes)
	}
	return result, nil
}

// Package teams lets a run hand work to other agents, ask its user and carry on later.
// Each promise is a row that commits with its cause, and a parked call only reads the rows again.
package teams

import (
	"context"
	"fmt"
	"slices"

	"holdfast/db"
	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/home"
	"holdfast/internal/intake"
	"holdfast/internal/redact"
)

// Service is safe for concurrent use.
type Service struct {
	Store    *db.Store
	Intake   *intake.Intake
	Config   func() *config.Config
	Home     home.Dir
	Scrubber *redact.Scrubber
}

// parkedTools wait in the workflow, so no attempt is at hand to end their effects when the run stops.
var parkedTools = []string{domain.DelegateTool, domain.SpaceTool, "ask_user", "sleep"}

// OnStep is a db.Trigger. It passes a run's end down and up its tree, and an approval up to its root.
func (s *Service) OnStep(ctx context.Context, run *db.RunTx, step domain.Step) error {
	lineage := run.Run().Options.Lineage
	switch {
	case step.Type == domain.StepApprovalRequested && lineage != nil:
		return domain.WithData(step, func(asked domain.ApprovalStep) error {
			id := asked.Approval.ID
			return tellRoot(ctx, run, domain.NeedsYou{Approval: id, Reason: fmt.Sprintf(
				"The agent %q waits for approval %s. `holdfast approvals show %s` says what for.", run.Run().Agent(), id, id)})
		})
	case !step.Closes():
		return nil
	case step.Type != domain.StepCompleted && run.Run().StartedAt != nil:
		if err := stopBelow(ctx, run); err != nil {
			return err
		}
	}
	if lineage == nil {
		return followUp(ctx, run)
	}
	parent, err := run.LockRun(ctx, lineage.Parent)
	if err != nil {
		return err
	}
	if !lineage.Background {
		parent.Wake()
		return nil
	}
	return report(ctx, parent, run.Run())
}

func stopBelow(ctx context.Context, run *db.RunTx) error {
	children, err := run.Children(ctx, run.Run().ID)
	if err != nil {
		return err
	}
	for _, child := range children {
		if child.State.Closed() {
			continue
		}
		locked, err := run.LockRun(ctx, child.ID)
		if err != nil {
			return err
		}
		if err := locked.Cancel(ctx, domain.Partial{}); err != nil {
			return err
		}
	}
	open, err := run.Effects(ctx, run.Run().ID, "")
	if err != nil {
		return err
	}
	for _, effect := range open {
		if !slices.Contains(parkedTools, effect.Tool) {
			continue
		}
		if err := run.FinishEffect(ctx, effect.ID, domain.OutcomeStopped); err != nil {
			return err
		}
	}
	return nil
}

// tellRoot puts a wait on the tape that the person is following. Of another run it quotes ids only, since erasure would not reach a copy.
func tellRoot(ctx context.Context, run *db.RunTx, needs domain.NeedsYou) error {
	root, err := run.LockRun(ctx, run.Run().Root())
	if err != nil || root.Run().State.Closed() {
		return err
	}
	needs.Run = run.Run().ID
	_, err = root.Append(ctx, db.NewStep{Type: domain.StepNeedsYou, Data: needs})
	return err
}

func ownerOf(run domain.Run) domain.Principal { return domain.Principal{ID: run.Owner} }

// inOpenRun is Store.InRun for work that must not begin once the run has been stopped.
func (s *Service) inOpenRun(ctx context.Context, id domain.RunID, work func(*db.RunTx) error) error {
	return s.Store.InRun(ctx, id, func(run *db.RunTx) error {
		if run.Run().State.Closed() {
			return domain.Errorf(domain.Conflict, "The turn has ended.")
		}
		return work(run)
	})
}

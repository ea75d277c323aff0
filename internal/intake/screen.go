package intake

import (
	"context"
	"slices"

	"holdfast/db"
	"holdfast/internal/domain"
)

// Screening is what was decided about a message before it was accepted.
type Screening struct {
	// Message takes the place of the one sent.
	Message string
	// Refusal, if set, fails the run at once. The model never reads the message.
	Refusal string
	// Steps follow the message on the run's tape.
	Steps []db.NewStep
}

func (in *Intake) screen(ctx context.Context, who domain.Principal, sub Submission) (Screening, error) {
	if err := sub.check(); err != nil || in.Screen == nil || sub.Options.Compact {
		return Screening{Message: sub.Message}, err
	}
	screening, err := in.Screen(ctx, who, sub)
	return screening, db.ExplainOutage(err)
}

// receive puts a turn's message on its tape, and queues the turn unless it was refused.
func (s Screening) receive(ctx context.Context, run *db.RunTx, labels []domain.Label, files []domain.Media) (waitingFor string, err error) {
	if s.Refusal != "" {
		files = nil
	}
	if len(files) > 0 {
		// Whoever sends a file, somebody else may have written what it says.
		labels = append(slices.Clip(labels), domain.Label{Kind: domain.Untrusted, Source: "an attached file"})
	}
	audience := domain.People
	if s.Refusal == "" {
		ahead, err := run.Enqueue(ctx)
		if err != nil {
			return "", err
		}
		if waitingFor = describeWait(ahead); !run.Run().Options.Compact {
			audience = domain.Everyone
		}
	}
	received := db.NewStep{
		Type: domain.StepReceived, Audience: audience, Labels: labels,
		Data: domain.Received{Message: domain.UserMessage(s.Message, files), Labels: labels, WaitingFor: waitingFor},
	}
	for _, step := range append([]db.NewStep{received}, s.Steps...) {
		if _, err := run.Append(ctx, step); err != nil {
			return "", err
		}
	}
	if s.Refusal != "" {
		return waitingFor, run.Fail(ctx, s.Refusal)
	}
	return waitingFor, run.Attach(ctx, files)
}

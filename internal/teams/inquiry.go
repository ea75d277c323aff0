package teams

import (
	"context"
	"fmt"
	"time"

	"holdfast/db"
	"holdfast/internal/delivery"
	"holdfast/internal/domain"
)

// MaxQuestionBytes leaves room in a notice for how to answer.
const MaxQuestionBytes = 8 << 10

// Ask puts a call's question to the person behind the run, once, and returns it as it stands.
// While wait is above zero, it has no answer and is still open.
func (s *Service) Ask(ctx context.Context, asker domain.Run, effect, text string) (inquiry domain.Inquiry, wait time.Duration, err error) {
	id := "q" + domain.ShortID(effect)
	// Under the run's lock, an answer cannot be acknowledged after its time was found to be up.
	err = s.inOpenRun(ctx, asker.ID, func(run *db.RunTx) (err error) {
		if inquiry, err = run.FindInquiry(ctx, ownerOf(asker), id); domain.CodeOf(err) == domain.NotFound {
			inquiry = domain.Inquiry{ID: id, Text: s.Scrubber.String(text), ExpiresAt: time.Now().Add(s.Config().Agents.QuestionWait.Std())}
			err = pose(ctx, run, inquiry)
		}
		if wait = time.Until(inquiry.ExpiresAt); inquiry.Answer != nil {
			wait = 0
		}
		return err
	})
	return inquiry, wait, err
}

func pose(ctx context.Context, run *db.RunTx, inquiry domain.Inquiry) error {
	asker := run.Run()
	if err := run.AddInquiry(ctx, inquiry); err != nil {
		return err
	}
	text, quoted := inquiry.Text+"\n\n(Your next message here is the answer. /stop ends the wait.)", inquiry.Text
	if asker.Source != "" {
		text = fmt.Sprintf("A question from %s:\n\n%s\n\nTo answer it, send `/answer %s` and your answer.", asker.Options.SourceTitle, inquiry.Text, inquiry.ID)
	}
	if asker.Options.Lineage != nil {
		quoted = fmt.Sprintf("The agent %q has a question, which `holdfast questions list` shows.", asker.Agent())
	}
	err := delivery.Notify(ctx, run.Tx, delivery.Notice{Owner: asker.Owner, Key: "question/" + inquiry.ID, Target: *asker.PersonAt(), Text: text, Quotes: asker.ID})
	if err != nil {
		return err
	}
	return tellRoot(ctx, run, domain.NeedsYou{Question: inquiry.ID, Reason: fmt.Sprintf("%s\n  To answer: holdfast questions answer %s TEXT", quoted, inquiry.ID)})
}

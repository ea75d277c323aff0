package intake

import (
	"context"
	"regexp"
	"strings"
	"time"

	"holdfast/db"
	"holdfast/internal/domain"
)

// MaxAnswerBytes keeps an answer within what a tool may show the model.
const MaxAnswerBytes = 64 << 10

const answerTaken = "Your answer has been passed on."

// Answer answers a question that an agent has put to who. Repeating an answer succeeds, and changing it is a Conflict.
func (in *Intake) Answer(ctx context.Context, who domain.Principal, id, text string) (answered domain.Inquiry, err error) {
	err = in.store.Tx(ctx, func(tx *db.Tx) (err error) {
		answered, err = answerInquiry(ctx, tx, who, id, text, nil)
		return err
	})
	return answered, db.ExplainOutage(err)
}

func answerInquiry(ctx context.Context, tx *db.Tx, who domain.Principal, id, text string, labels []domain.Label) (domain.Inquiry, error) {
	if text = strings.TrimSpace(domain.CleanText(text)); text == "" {
		return domain.Inquiry{}, domain.Errorf(domain.Invalid, "The answer is empty.")
	}
	if len(text) > MaxAnswerBytes {
		return domain.Inquiry{}, domain.Errorf(domain.TooLarge, "The answer is %d bytes and the limit is %d. Put it in a file in the workspace and name the file.", len(text), MaxAnswerBytes)
	}
	inquiry, err := tx.FindInquiry(ctx, who, id)
	if err != nil {
		return inquiry, err
	}
	run, err := tx.LockRun(ctx, inquiry.Run)
	if err != nil {
		return inquiry, err
	}
	// Read again under the lock, where the run also decides that time is up.
	switch inquiry, err = tx.FindInquiry(ctx, who, id); {
	case err != nil || inquiry.Answer != nil && *inquiry.Answer == text:
		return inquiry, err
	case inquiry.Answer != nil:
		return inquiry, domain.Errorf(domain.Conflict, "Question %s has been answered already.", inquiry.ID)
	case run.Run().State.Closed() || !time.Now().Before(inquiry.ExpiresAt):
		return inquiry, domain.Errorf(domain.Conflict, "The agent no longer waits for an answer to question %s.", inquiry.ID)
	}
	if err := run.AddLabels(ctx, labels); err != nil {
		return inquiry, err
	}
	inquiry.Answer = &text
	return inquiry, run.AnswerInquiry(ctx, inquiry.ID, text)
}

// A near miss still counts as an id, so that a mistyped one never answers another question.
var inquiryIDPattern = regexp.MustCompile(`^(?i)(q[0-9a-f]{10,14})(?:\s+|$)`)

func answerCommand(ctx context.Context, call Invocation) (string, error) {
	if match := inquiryIDPattern.FindStringSubmatch(call.Args); match != nil {
		_, err := answerInquiry(ctx, call.Tx.Tx, call.Who, match[1], call.Args[len(match[0]):], call.Labels)
		return answerTaken, err
	}
	open, err := call.Tx.OpenInquiries(ctx, call.Who, "", db.Paging{Limit: 2})
	if err != nil {
		return "", err
	}
	return answerAwaited{open.Items}.answer(ctx, call)
}

// couldAnswer is true of what a person has typed for the model to read.
func couldAnswer(sub Submission) bool {
	options := sub.Options
	return sub.Source == "" && len(sub.Attachments) == 0 && !options.Direct && !options.Compact && options.Skill == "" && options.RetryOf == 0 && options.Sleeps == 0
}

// answerAwaited undoes the queueing of a message that is an answer, since the turn ahead of it waits for one.
type answerAwaited struct{ open []domain.Inquiry }

func (answerAwaited) Error() string { return "the message answers a question" }

// awaitedAnswer returns an answerAwaited if the turn at the front of the run's conversation has a question open.
func awaitedAnswer(ctx context.Context, who domain.Principal, run *db.RunTx) error {
	front, err := run.TurnAhead(ctx)
	if err != nil || front == nil || front.Author != who.ID {
		return err
	}
	open, err := run.OpenInquiries(ctx, who, front.ID, db.Paging{Limit: 2})
	if err != nil || len(open.Items) == 0 {
		return err
	}
	return answerAwaited{open.Items}
}

func (a answerAwaited) answer(ctx context.Context, call Invocation) (string, error) {
	switch len(a.open) {
	case 0:
		return "", domain.Errorf(domain.NotFound, "No question waits for your answer.")
	case 1:
		_, err := answerInquiry(ctx, call.Tx.Tx, call.Who, a.open[0].ID, call.Args, call.Labels)
		return answerTaken, err
	default:
		return "", domain.Errorf(domain.Invalid, "Several questions are waiting, so this answered none. Send /answer, the id from the one you mean, and your answer.")
	}
}

// Package intake is the one door for messages, decisions and stops, whichever
// way they came in. When a method returns without error, its effect is durable.
package intake

import (
	"context"
	"errors"
	"strings"
	"unicode"

	"holdfast/db"
	"holdfast/internal/bus"
	"holdfast/internal/domain"
)

// Limits on a submission, in bytes.
const (
	MaxMessageBytes = 1 << 20
	MaxNameBytes    = 256
)

// DefaultConversation is used when a sender names none.
const DefaultConversation = "main"

// Intake is safe for concurrent use once its commands are registered.
type Intake struct {
	// Screen, if set before the intake is shared, sees each message for the model. It never sees a command.
	Screen func(context.Context, domain.Principal, Submission) (Screening, error)
	// Passing, if set before the intake is shared, lists the commands that come and go. None hides a registered one.
	Passing func() []Command
	// Route, if set before the intake is shared, picks the agent of each turn and holds the turn to that agent's tools.
	Route func(domain.Principal, *Submission) error

	store    *db.Store
	bus      *bus.Bus
	commands []Command
}

// New returns an intake that knows the built-in commands.
func New(store *db.Store, events *bus.Bus) *Intake {
	in := &Intake{store: store, bus: events}
	in.Register(in.builtinCommands()...)
	in.Register(in.turnCommands()...)
	in.Register(Command{Name: "answer", Args: "[id] TEXT", Help: "Answer a question that an agent has asked you", Run: answerCommand})
	return in
}

// Submission is a message for a conversation.
type Submission struct {
	Conversation string
	Message      string
	// Attachments go with a message for the model, whose text may then be empty.
	Attachments []domain.Attachment
	Origin      domain.Origin
	// Key makes a repeat of the submission return the first one's run.
	Key string
	// Source names the automation that sends. Its messages are never read as commands.
	Source  string
	Options domain.RunOptions
	Labels  []domain.Label
	// Also, if set, runs in the transaction that creates the run, and not for a repeat.
	Also func(*db.RunTx) error
}

// Receipt acknowledges a submission.
type Receipt struct {
	// Run is closed already for a command, a notice or a refused message.
	Run       domain.Run
	Duplicate bool
	// WaitingFor tells the sender why the message is queued, if it is.
	WaitingFor string
}

// Submit accepts a message: it carries out a slash command at once, and queues anything else as a turn.
func (in *Intake) Submit(ctx context.Context, who domain.Principal, sub Submission) (Receipt, error) {
	if name, args, ok := parseCommand(sub.Message); ok && sub.Source == "" {
		if len(sub.Attachments) > 0 {
			return Receipt{}, domain.Errorf(domain.Invalid, "A slash command takes no attachments. Send them in a message of their own.")
		}
		command, err := in.commandFor(ctx, who, name)
		if err != nil {
			return Receipt{}, db.ExplainOutage(err)
		}
		if command.Run != nil {
			return in.runCommand(ctx, who, sub, command, args)
		}
		if command.Turn != nil {
			command.Turn(&sub)
		} else if err := command.Prepare(ctx, who, args, &sub); err != nil {
			return in.runCommand(ctx, who, sub, failing(err), args)
		}
	}
	if in.Route != nil {
		if err := in.Route(who, &sub); err != nil {
			return Receipt{}, err
		}
	}
	files, err := domain.MediaOf(sub.Attachments)
	if err != nil {
		return Receipt{}, err
	}
	screening, err := in.screen(ctx, who, sub)
	if err != nil {
		return Receipt{}, err
	}
	var waitingFor string
	receipt, err := in.create(ctx, who, sub, domain.KindTurn, func(run *db.RunTx) (err error) {
		waitingFor, err = screening.receive(ctx, run, sub.Labels, files)
		if err == nil && waitingFor != "" && couldAnswer(sub) {
			err = awaitedAnswer(ctx, who, run)
		}
		return err
	})
	if awaited, ok := errors.AsType[answerAwaited](err); ok {
		return in.runCommand(ctx, who, sub, Command{Run: awaited.answer}, screening.Message)
	}
	receipt.WaitingFor = waitingFor
	return receipt, err
}

// Post adds the message to the conversation as the agent's own words, with no model call.
func (in *Intake) Post(ctx context.Context, who domain.Principal, sub Submission) (Receipt, error) {
	return in.create(ctx, who, sub, domain.KindNotice, func(run *db.RunTx) error {
		if err := run.AddLabels(ctx, sub.Labels); err != nil {
			return err
		}
		return run.Answer(ctx, sub.Message)
	})
}

// PostAside is Post for people only: the model never reads the message, so it labels nothing.
func (in *Intake) PostAside(ctx context.Context, who domain.Principal, sub Submission) (Receipt, error) {
	return in.create(ctx, who, sub, domain.KindNotice, func(run *db.RunTx) error { return run.AnswerAside(ctx, sub.Message) })
}

// create commits a new run together with what fill does to it, or finds the run that has its key.
func (in *Intake) create(ctx context.Context, who domain.Principal, sub Submission, kind domain.RunKind, fill func(*db.RunTx) error) (Receipt, error) {
	if sub.Conversation == "" {
		sub.Conversation = DefaultConversation
	}
	if err := sub.check(); err != nil {
		return Receipt{}, err
	}
	var receipt Receipt
	err := in.store.Tx(ctx, func(tx *db.Tx) error {
		run, err := tx.CreateRun(ctx, who, db.NewRun{
			Conversation: sub.Conversation, Kind: kind, Origin: sub.Origin, Source: sub.Source, Key: sub.Key, Options: sub.Options,
		})
		if err == nil && kind != domain.KindNotice && run.Run().By().Role == "" {
			err = errNoAccess
		}
		if err == nil && sub.Also != nil {
			err = sub.Also(run)
		}
		if err == nil {
			err = fill(run)
			receipt.Run = run.Run()
		}
		return err
	})
	if errors.Is(err, db.ErrDuplicate) {
		receipt.Duplicate = true
		receipt.Run, err = in.store.FindRunByKey(ctx, who, sub.Source, sub.Key)
	}
	return receipt, db.ExplainOutage(err)
}

func (sub Submission) check() error {
	if strings.TrimSpace(sub.Message) == "" && len(sub.Attachments) == 0 {
		return domain.Errorf(domain.Invalid, "The message is empty.")
	}
	if len(sub.Message) > MaxMessageBytes {
		return domain.Errorf(domain.TooLarge, "The message is %d bytes and the limit is %d. Put it in a file in the workspace and name the file.", len(sub.Message), MaxMessageBytes)
	}
	if err := CheckName("conversation name", sub.Conversation); err != nil {
		return err
	}
	return CheckName("idempotency key", sub.Key)
}

// CheckName refuses a name or key that could not be stored and shown as it is.
func CheckName(what, name string) error {
	if len(name) > MaxNameBytes {
		return domain.Errorf(domain.Invalid, "The %s is longer than %d bytes.", what, MaxNameBytes)
	}
	if domain.CleanText(name) != name || strings.ContainsFunc(name, unicode.IsControl) {
		return domain.Errorf(domain.Invalid, "The %s holds control characters or is not UTF-8.", what)
	}
	return nil
}

// BehindApproval is the WaitingFor of a message that will not move until its sender acts.
const BehindApproval = "Your message is queued behind an earlier one that waits for your approval. Answer it with /approve or /deny, or send /stop."

func describeWait(ahead *domain.Run) string {
	switch {
	case ahead == nil:
		return ""
	case ahead.State == domain.RunAwaitingApproval:
		return BehindApproval
	default:
		return "Your message is queued, and will be answered after the one in progress."
	}
}

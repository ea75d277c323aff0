package hub

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"holdfast/db"
	"holdfast/internal/channels"
	"holdfast/internal/channels/markup"
	"holdfast/internal/domain"
	"holdfast/internal/redact"
)

// outcomeRoom is what a prompt leaves free for the line that says how it ended.
const outcomeRoom = 80

type answer struct {
	word, label, emoji string
	// also are other reactions that mean the same.
	also     string
	decision domain.Decision
}

var answers = []answer{
	{"approve", "Approve", "✅", "👍✔☑", domain.Decision{Approve: true}},
	{"deny", "Deny", "❌", "👎✖🚫", domain.Decision{}},
}

func choicesFor(approval domain.Approval) (choices []channels.Choice) {
	for _, answer := range answers {
		choices = append(choices, channels.Choice{Label: answer.label, Emoji: answer.emoji, Value: answer.word + ":" + approval.ID})
	}
	return choices
}

func (c *channel) promptFormat() markup.Format {
	format := c.traits.Format
	if format.Limit = cmp.Or(c.traits.PromptLimit, format.Limit); format.Limit > 0 {
		format.Limit -= outcomeRoom
	}
	return format
}

// Press implements channels.Inbox.
func (c *channel) Press(ctx context.Context, press channels.Press) error {
	c.health.hear(1)
	defer c.health.hear(-1)
	id, decision, err := c.meaningOf(ctx, press)
	if err != nil {
		return err
	}
	who, _, err := c.identify(ctx, press.Sender)
	switch {
	case err != nil:
		return err
	case id == "":
		c.answer(ctx, press, "That button no longer does anything.")
		return nil
	case who.ID == "":
		c.answer(ctx, press, "This is not yours to answer.")
		return nil
	}
	decided, err := c.Intake.Decide(ctx, who, id, decision)
	if domain.CodeOf(err) == domain.NotFound {
		err = domain.Errorf(domain.Forbidden, "This is not yours to answer.")
	}
	switch code := domain.CodeOf(err); {
	case err == nil && decided.Repeat:
		c.answer(ctx, press, fmt.Sprintf("This is already decided: it was %s.", decided.Approval.State))
	case err == nil:
		c.answer(ctx, press, outcomeOf(decided.Approval))
		if run, err := c.Store.LoadRun(ctx, decided.Approval.Call.Run); err == nil {
			c.show(run)
		}
	case press.Answer != nil && code != domain.Internal && code != domain.Unavailable:
		c.answer(ctx, press, domain.MessageOf(err))
	default:
		return c.settle(ctx, err, who.ID, c.kind.Name+":"+storable(press.Key), c.targetOf(press.Chat))
	}
	return nil
}

// meaningOf returns no id for a press that answers no approval.
func (c *channel) meaningOf(ctx context.Context, press channels.Press) (id string, decision domain.Decision, err error) {
	word, id, _ := strings.Cut(press.Value, ":")
	// Skin tones and variation selectors follow the first character.
	emoji := domain.FirstRunes(press.Emoji, 1)
	i := slices.IndexFunc(answers, func(a answer) bool { return a.word == word || emoji != "" && strings.Contains(a.emoji+a.also, emoji) })
	if i < 0 {
		return "", decision, nil
	}
	if press.Value == "" && press.Message != "" {
		id, err = c.Store.PromptedBy(ctx, c.kind.Name, press.Message)
	}
	return id, answers[i].decision, err
}

// answer is a courtesy, which a service refuses once a press is old.
func (c *channel) answer(ctx context.Context, press channels.Press, text string) {
	if press.Answer == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, saveWithin)
	defer cancel()
	if err := press.Answer(ctx, text); err != nil {
		c.Logger.Debug("could not answer a press", "channel", c.kind.Name, "error", redact.WithoutURL(err))
	}
}

func outcomeOf(approval domain.Approval) string {
	switch approval.State {
	case domain.ApprovalApproved:
		return "Approved by " + approval.DecidedBy + "."
	case domain.ApprovalDenied:
		return "Denied by " + approval.DecidedBy + "."
	case domain.ApprovalExpired:
		return "Expired with no answer."
	default:
		return "Withdrawn: its turn has ended."
	}
}

// recordPrompt holds the run's lock, so that a decision either finds the prompt or is found here.
func recordPrompt(ctx context.Context, tx *db.Tx, sent db.SentMessage, asked domain.Approval) error {
	if _, err := tx.LockRun(ctx, asked.Call.Run); err != nil {
		return err
	}
	sent.Approval = asked.ID
	if err := tx.RecordSent(ctx, sent); err != nil {
		return err
	}
	approval, err := tx.LoadApproval(ctx, asked.ID)
	if err != nil || approval.State == domain.ApprovalPending {
		return err
	}
	return queueUpdate(ctx, tx, sent, approval)
}

func queueUpdate(ctx context.Context, tx *db.Tx, prompt db.SentMessage, approval domain.Approval) error {
	return tx.QueueDelivery(ctx, prompt.Key, domain.Delivery{
		Owner: prompt.Owner, Kind: domain.DeliverDecision, Target: prompt.Target, Run: approval.Call.Run, Approval: approval.ID, Cause: prompt.Key,
	})
}

func (h *Hub) onStep(ctx context.Context, run *db.RunTx, step domain.Step) error {
	if step.Type == domain.StepApprovalRequested && run.Run().FromChat() {
		// The reply belongs below the prompt, and not in a draft above it.
		return run.ForgetSent(ctx, draftKey(run.Run().ID))
	}
	if step.Type == domain.StepCancelled {
		return tellOfStop(ctx, run)
	}
	if step.Type != domain.StepApprovalDecided {
		return nil
	}
	return domain.WithData(step, func(decided domain.ApprovalStep) error {
		prompts, err := run.SentPrompts(ctx, decided.Approval.ID)
		for _, prompt := range prompts {
			err = cmp.Or(err, queueUpdate(ctx, run.Tx, prompt, decided.Approval))
		}
		return err
	})
}

// UpdatePrompt says, in the prompt that was sent under a key, how its approval ended, and takes its buttons away.
// Where a message cannot be changed, another follows it.
func (h *Hub) UpdatePrompt(ctx context.Context, key string, letter Letter, approval domain.Approval) error {
	sent, err := h.Store.SentUnder(ctx, key)
	if err != nil || len(sent) == 0 {
		return err
	}
	prompt := sent[len(sent)-1]
	c, err := h.usable(prompt.Target.Channel)
	if err != nil {
		return err
	}
	if err := c.editPrompt(ctx, prompt, approval, digest(letter.Key)); !channels.IsPermanent(err) {
		return err
	}
	if approval.State == domain.ApprovalExpired {
		return nil // An expiry has a delivery of its own.
	}
	letter.Text = fmt.Sprintf("Approval %s: %s", approval.ID, outcomeOf(approval))
	return h.Send(ctx, prompt.Target, letter)
}

func (c *channel) editPrompt(ctx context.Context, prompt db.SentMessage, approval domain.Approval, key string) error {
	pieces := c.promptFormat().Split(approval.Question.Prompt)
	var piece markup.Piece
	if len(pieces) > 0 {
		piece = pieces[len(pieces)-1]
	}
	outcome := c.traits.Format.Split("**" + outcomeOf(approval) + "**")[0]
	piece = markup.Piece{Text: piece.Text + "\n\n" + outcome.Text, Plain: piece.Plain + "\n\n" + outcome.Plain, Formatted: true}
	lane, err := c.pace.enter(ctx, chatAt(prompt.Target))
	if err != nil {
		return err
	}
	defer lane.leave()
	return c.edit(ctx, lane, prompt.MessageID, channels.Outgoing{Key: key, Chat: chatAt(prompt.Target), Piece: piece})
}

package intake

import (
	"cmp"
	"context"
	"strings"

	"holdfast/internal/domain"
)

const (
	maxFocusBytes = 2048
	retryNote     = "\n\n[The user wants this answered again. What the earlier answer did has been done: use its results, and do not repeat it.]"
)

func (in *Intake) turnCommands() []Command {
	return []Command{
		{Name: "retry", Help: "Answer the last message again; anything that could repeat an action asks first", Prepare: in.prepareRetry},
		{Name: "compact", Args: "[what to keep]", Help: "Have the agent go on from a summary of this conversation", Prepare: prepareCompact},
	}
}

func prepareCompact(_ context.Context, _ domain.Principal, args string, sub *Submission) error {
	if len(args) > maxFocusBytes {
		return domain.Errorf(domain.TooLarge, "Say what to keep in at most %d bytes.", maxFocusBytes)
	}
	sub.Options.Compact, sub.Options.Focus = true, args
	return nil
}

func (in *Intake) prepareRetry(ctx context.Context, who domain.Principal, args string, sub *Submission) error {
	if args != "" {
		return domain.Errorf(domain.Invalid, "/retry takes nothing after it. To change the request, send a new message.")
	}
	// A conversation that does not exist has no id, and so no message.
	conversation, err := in.store.FindConversation(ctx, who, cmp.Or(sub.Conversation, DefaultConversation))
	if err != nil && domain.CodeOf(err) != domain.NotFound {
		return err
	}
	last, received, err := in.store.LastAsked(ctx, conversation.ID)
	switch {
	case err != nil:
		return err
	// Sending it again would give an automation's or another person's words the sender's rights.
	case last.Source != "" || last.Options.Direct || last.Author != who.ID:
		return domain.Errorf(domain.Invalid, "The last message here was not one that you wrote, so /retry leaves it alone.")
	case !last.State.Closed():
		return domain.Errorf(domain.Conflict, "The last message is still being answered. Wait for it, or send /stop first.")
	}
	sub.Message, sub.Labels = strings.TrimSuffix(received.Message.Text(), retryNote), append(sub.Labels, received.Labels...)
	// A skill's command hands its whole message to a tool.
	if last.Options.Skill == "" && len(sub.Message)+len(retryNote) <= MaxMessageBytes {
		sub.Message += retryNote
	}
	sub.Options.Skill, sub.Options.RetryOf = last.Options.Skill, cmp.Or(last.Options.RetryOf, last.Number)
	sub.Options.NoPrivateMemory = sub.Options.NoPrivateMemory || last.Options.NoPrivateMemory
	if fork := last.Options.Fork; fork != nil {
		sub.Options.Fork = &domain.Fork{Of: fork.Of}
	}
	if sub.Options.Tools == nil {
		sub.Options.Tools = last.Options.Tools
	}
	return nil
}

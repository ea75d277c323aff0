package deliver

import (
	"context"
	"errors"

	"holdfast/internal/channels"
	"holdfast/internal/channels/hub"
	"holdfast/internal/delivery"
	"holdfast/internal/domain"
)

// Chats knows which conversations are chats on a channel.
type Chats interface {
	// ChatOf returns nil for a conversation that is no chat.
	ChatOf(ctx context.Context, owner, conversation string) (*domain.Target, error)
	// ConversationAt returns "" unless the owner talks, or may talk, at the target.
	ConversationAt(ctx context.Context, owner string, target domain.Target) (string, error)
}

// Connect has the courier send through the hub's channels. Call it before the courier is shared.
func (c *Courier) Connect(through *hub.Hub) {
	c.Chats, c.Channels = through, map[string]Sender{}
	for _, kind := range through.Kinds {
		c.Channels[kind.Name] = chatSender{through}
	}
}

type chatSender struct{ hub *hub.Hub }

func (s chatSender) Send(ctx context.Context, target domain.Target, message Message) (err error) {
	letter := hub.Letter{Key: message.ID, Owner: message.Owner, Text: message.Text}
	switch {
	case message.asks():
		letter.Asks = message.Approval
	case message.Kind == domain.DeliverResult && message.Run.FromChat():
		letter.Answers = message.Run
	case message.Kind == domain.DeliverMessage:
		if letter.File, err = s.hub.Store.DeliveryFile(ctx, message.ID); err != nil {
			return err
		}
	}
	if message.Type == ApprovalDecided {
		err = s.hub.UpdatePrompt(ctx, message.Cause, letter, *message.Approval)
	} else {
		err = s.hub.Send(ctx, target, letter)
	}
	if refused, ok := errors.AsType[*channels.Error](err); ok {
		return &Failure{Reason: refused.Reason, Permanent: refused.Permanent, RetryAfter: refused.RetryAfter}
	}
	return err
}

// toConversation also sends to the chat that the conversation is. That comes first, because the post records the delivery.
func (c *Courier) toConversation(ctx context.Context, owed domain.Delivery, message Message, attempt domain.DeliveryAttempt) (posted bool, err error) {
	conversation := owed.Target.Conversation
	if conversation == "" {
		if conversation, err = delivery.HomeChat(ctx, c.Store.Reader, domain.Principal{ID: owed.Owner}); err != nil {
			return false, err
		}
	}
	var chat *domain.Target
	if c.Chats != nil && (!message.isFrom(conversation) || !message.Run.FromChat()) {
		if chat, err = c.Chats.ChatOf(ctx, owed.Owner, conversation); err != nil {
			return false, err
		}
	}
	if chat != nil {
		err := c.send(ctx, c.Channels[chat.Channel], *chat, message, attempt)
		// A broken chat must not swallow the news that it is broken.
		_, failed := errors.AsType[*Failure](err)
		if isReport := owed.Kind == domain.DeliverAlert || owed.Kind == domain.DeliverFallback; err != nil && (!failed || !isReport) {
			return false, err
		}
	}
	return c.post(ctx, owed, conversation, message)
}

// toChannel also puts a result or a question in its reader's conversation there, so that they can answer it.
func (c *Courier) toChannel(ctx context.Context, owed domain.Delivery, message Message, attempt domain.DeliveryAttempt) (posted bool, err error) {
	if err := c.awaitTurn(ctx, owed, attempt); err != nil {
		return false, err
	}
	err = c.send(ctx, c.Channels[owed.Target.Channel], owed.Target, message, attempt)
	if err != nil || c.Chats == nil || !message.isResult() && !message.asks() || message.Run.FromChat() {
		return false, err
	}
	conversation, err := c.Chats.ConversationAt(ctx, owed.Owner, owed.Target)
	if err != nil || conversation == "" {
		return false, err
	}
	if posted, err = c.post(ctx, owed, conversation, message); errors.Is(err, errAnswered) {
		return false, nil
	}
	return posted, err
}

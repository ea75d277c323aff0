package matrix

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"holdfast/internal/channels"
	"holdfast/internal/channels/markup"
	"holdfast/internal/channels/matrix/e2ee"
)

// prompt is a message with choices. It is saved before they show, since the hub
// learns the message's id only once Send has returned, and someone may be quicker.
type prompt struct {
	Thread  string
	Choices []channels.Choice
	// Reactions are the events that show the choices.
	Reactions []string
	Closed    bool
}

// offer puts a reaction on a message for each choice. Reactions are not encrypted, in any client.
func (s *session) offer(ctx context.Context, room, target string, message channels.Outgoing) error {
	if len(message.Choices) == 0 {
		return nil
	}
	asked := prompt{Thread: message.Chat.Thread, Choices: message.Choices}
	if err := s.save(ctx, "prompt", messageID(room, target), asked); err != nil {
		return err
	}
	for i, choice := range message.Choices {
		id, err := s.put(ctx, room, "m.reaction", fmt.Sprintf("%s-%d", message.Key, i), object{"m.relates_to": relation{Type: "m.annotation", Event: target, Key: choice.Emoji}})
		if channels.IsPermanent(err) {
			continue // The room may forbid reactions, and the prompt names the commands.
		} else if err != nil {
			return err
		}
		asked.Reactions = append(asked.Reactions, id)
	}
	return s.save(ctx, "prompt", messageID(room, target), asked)
}

// withdraw takes the agent's reactions off a message.
func (s *session) withdraw(ctx context.Context, room, target string) error {
	var asked prompt
	if err := s.load(ctx, "prompt", messageID(room, target), &asked); err != nil || len(asked.Choices) == 0 {
		return err
	}
	asked.Closed = true
	if err := s.save(ctx, "prompt", messageID(room, target), asked); err != nil {
		return err
	}
	for _, id := range asked.Reactions {
		if err := s.call(ctx, http.MethodPut, route("/rooms/%s/redact/%s/%s", room, id, transactionFor(id)), object{}, nil); err != nil && !channels.IsPermanent(err) {
			return err
		}
	}
	return nil
}

func transactionFor(event string) string { return strings.TrimPrefix(e2ee.Name("", event), "/") }

// react hands over a reaction to a prompt. The hub decides whose counts.
func (l *listener) react(ctx context.Context, r *room, e event, key string, to relation) error {
	var asked prompt
	if err := l.load(ctx, "prompt", messageID(r.id, to.Event), &asked); err != nil || len(asked.Choices) == 0 || to.Type != "m.annotation" {
		return err
	}
	press := channels.Press{Key: key, Chat: r.chatWith(e.Sender, asked.Thread), Sender: r.sender(e.Sender), Emoji: to.Key, Message: messageID(r.id, to.Event)}
	for _, choice := range asked.Choices {
		if choice.Emoji == strings.TrimSuffix(to.Key, "\ufe0f") {
			press.Value = choice.Value
		}
	}
	// An open prompt answers by being edited. In a group, anyone could make the agent talk by reacting.
	if asked.Closed && press.Value != "" && !press.Chat.IsGroup() {
		press.Answer = func(ctx context.Context, text string) error {
			_, err := l.Send(ctx, channels.Outgoing{Key: transactionFor(e.ID), Chat: press.Chat, Piece: markup.Piece{Plain: text}})
			return err
		}
	}
	return l.inbox.Press(ctx, press)
}

package matrix

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"time"

	"holdfast/internal/channels"
	"holdfast/internal/channels/matrix/e2ee"
)

const (
	typingLasts      = 8 * time.Second
	stopTypingWithin = time.Second
)

// messageID has the room in it, since a job's target names only a person.
func messageID(room, event string) string { return room + " " + event }

// Send uses the message's key as the transaction id, so the homeserver takes a repeat for the first.
func (a *account) Send(ctx context.Context, message channels.Outgoing) (string, error) {
	s, err := a.signIn(ctx)
	if err != nil {
		return "", err
	}
	r, err := s.roomFor(ctx, message.Chat)
	if err != nil {
		return "", err
	}
	content := textContent(message.Piece)
	if message.File != nil {
		if content, err = s.upload(ctx, r, *message.File); err != nil {
			return "", err
		}
	}
	switch chat := message.Chat; {
	case !chat.IsGroup() && chat.ID != r.id:
	case chat.Thread != "":
		content["m.relates_to"] = relation{Type: "m.thread", Event: chat.Thread, Fallback: true, ReplyTo: eventID{cmp.Or(message.ReplyTo, chat.Thread)}}
	case chat.IsGroup() && message.ReplyTo != "":
		content["m.relates_to"] = relation{ReplyTo: eventID{message.ReplyTo}}
	}
	sent, err := s.post(ctx, r, message.Key, content)
	if err != nil {
		return "", err
	}
	s.stopTyping(ctx, r.id)
	return messageID(r.id, sent), s.offer(ctx, r.id, sent, message)
}

func (a *account) Edit(ctx context.Context, id string, message channels.Outgoing) error {
	s, err := a.signIn(ctx)
	if err != nil {
		return err
	}
	in, original, _ := strings.Cut(id, " ")
	r, err := s.room(ctx, in)
	if err != nil {
		return err
	}
	if !message.Chat.IsGroup() && r.partner != message.Chat.User {
		return channels.Refused("The Matrix room %s is no longer a direct chat.", in)
	}
	if _, err := s.post(ctx, r, "edit"+message.Key, editContent(original, message.Piece)); err != nil {
		return err
	}
	s.stopTyping(ctx, in)
	if len(message.Choices) > 0 {
		return s.offer(ctx, in, original, message)
	}
	return s.withdraw(ctx, in, original)
}

// post is the only way by which words reach a room. It encrypts them if the room asks for that, or fails.
func (s *session) post(ctx context.Context, r *room, transaction string, content object) (string, error) {
	if r.encryption == nil {
		return s.put(ctx, r.id, "m.room.message", transaction, content)
	}
	sealed, err := s.device.Encrypt(ctx, e2ee.Audience{Room: r.id, Users: r.readers, Settings: *r.encryption}, "m.room.message", encode(content))
	if err != nil {
		return "", err
	}
	if related, ok := content["m.relates_to"]; ok {
		sealed.Relation = encode(related)
	}
	return s.put(ctx, r.id, "m.room.encrypted", transaction, sealed)
}

func (s *session) put(ctx context.Context, room, kind, transaction string, content any) (string, error) {
	var sent eventID
	err := s.call(ctx, http.MethodPut, route("/rooms/%s/send/%s/%s", room, kind, transaction), content, &sent)
	return sent.ID, err
}

func (a *account) Typing(ctx context.Context, chat channels.Chat) error {
	s, err := a.signIn(ctx)
	if err != nil || !strings.HasPrefix(chat.ID, "!") {
		return err
	}
	a.typingIn.Store(chat.ID, true)
	return s.setTyping(ctx, chat.ID, true)
}

// stopTyping may fail, since the notice lapses by itself.
func (s *session) stopTyping(ctx context.Context, room string) {
	if _, was := s.typingIn.LoadAndDelete(room); was {
		ctx, cancel := context.WithTimeout(ctx, stopTypingWithin)
		defer cancel()
		_ = s.setTyping(ctx, room, false)
	}
}

func (s *session) setTyping(ctx context.Context, room string, typing bool) error {
	return s.call(ctx, http.MethodPut, route("/rooms/%s/typing/%s", room, s.device.User), object{"typing": typing, "timeout": typingLasts.Milliseconds()}, nil)
}

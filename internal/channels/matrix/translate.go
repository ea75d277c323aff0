package matrix

import (
	"cmp"
	"context"
	"errors"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"holdfast/internal/channels"
	"holdfast/internal/channels/matrix/e2ee"
)

type eventID struct {
	ID string `json:"event_id"`
}

type relation struct {
	Type    string  `json:"rel_type,omitempty"`
	Event   string  `json:"event_id,omitempty"`
	Key     string  `json:"key,omitempty"`
	ReplyTo eventID `json:"m.in_reply_to,omitzero"`
	// Fallback means that ReplyTo is only for clients without threads.
	Fallback bool `json:"is_falling_back,omitempty"`
}

// message is the content of a room event.
type message struct {
	Type     string   `json:"msgtype"`
	Body     string   `json:"body"`
	HTML     string   `json:"formatted_body"`
	Relation relation `json:"m.relates_to"`
	Mentions *struct {
		Users []string `json:"user_ids"`
	} `json:"m.mentions"`

	FileName string         `json:"filename"`
	URL      string         `json:"url"`
	File     *encryptedFile `json:"file"`
	Voice    *struct{}      `json:"org.matrix.msc3245.voice"`
	Info     struct {
		Size int64 `json:"size"`
	} `json:"info"`
}

// unsupported names the kinds of event and message that get an apology. Other events, such as a call's, get nothing.
var unsupported = map[string]string{
	"m.sticker": "stickers", "m.location": "locations", "m.poll.start": "polls", "org.matrix.msc3381.poll.start": "polls",
	"m.call.invite": "calls", "m.key.verification.request": "requests to verify",
}

func (r *room) chatWith(user, thread string) channels.Chat {
	chat := channels.Chat{ID: r.id, Thread: thread}
	if user == r.partner {
		chat.User = user
	}
	return chat
}

func (r *room) sender(user string) channels.Sender {
	return channels.Sender{ID: user, Name: r.names[user]}
}

// read returns an event's type and content, decrypted if need be, and the key by which the intake knows a repeat.
func (s *session) read(ctx context.Context, room string, e event) (kind string, content message, key string, err error) {
	if e.Type != "m.room.encrypted" {
		return e.Type, contentOf[message](e.Content), e.ID, nil
	}
	sealed := contentOf[e2ee.Sealed](e.Content)
	if sealed.Ciphertext == "" {
		return "", content, e.ID, nil // It has been deleted.
	}
	opened, err := s.device.Decrypt(ctx, room, e.Sender, sealed)
	content = contentOf[message](opened.Content)
	if sealed.Relation != nil {
		content.Relation = contentOf[relation](sealed.Relation)
	}
	return opened.Type, content, opened.Key, err
}

func (s *session) fetchEvent(ctx context.Context, room, id string) (e event, err error) {
	if !strings.HasPrefix(id, "$") {
		return e, channels.Refused("That is not the id of a Matrix event.")
	}
	err = s.call(ctx, http.MethodGet, route("/rooms/%s/event/%s", room, id), nil, &e)
	return e, err
}

// take gives an event to the inbox. It returns e2ee.ErrNoKey for one that must wait.
func (l *listener) take(ctx context.Context, roomID string, e event) error {
	if e.Sender == l.device.User || e.StateKey != nil {
		return nil
	}
	kind, content, key, err := l.read(ctx, roomID, e)
	if errors.Is(err, e2ee.ErrGarbled) {
		return l.apologise(ctx, roomID, e.ID, e.Sender, content.Relation.thread(), "messages that fail to decrypt")
	}
	// A notice is a bot's, and an edit was answered as it first stood.
	isMessage := kind == "m.room.message" && content.Type != "" && content.Type != "m.notice"
	if err != nil || content.Relation.Type == "m.replace" || !isMessage && kind != "m.reaction" && unsupported[kind] == "" {
		return err
	}
	r, err := l.joined(ctx, roomID)
	if r == nil {
		return err
	}
	if kind == "m.reaction" {
		return l.react(ctx, r, e, key, content.Relation)
	}
	in := channels.Incoming{Key: key, ID: e.ID, Chat: r.chatWith(e.Sender, content.Relation.thread()), Sender: r.sender(e.Sender)}
	content = content.withoutFallback()
	switch content.Type {
	case "m.text", "m.emote":
		in.Text = content.Body
	case "m.image", "m.file", "m.audio", "m.video":
		in.Files = make([]channels.File, 1)
		in.Files[0], in.Text = l.fileOf(content)
	default:
		in.Unsupported = cmp.Or(unsupported[kind], unsupported[content.Type], "messages of that kind")
	}
	in.Text, in.Mentioned = content.addressed(in.Text, l.device.User, r.names[l.device.User])
	if in.Unsupported == "" {
		l.addQuote(ctx, &in, content.Relation)
	}
	if !in.Chat.IsGroup() {
		if err := l.save(ctx, "direct", e.Sender, roomID); err != nil {
			return err
		}
	}
	return l.inbox.Receive(ctx, in)
}

// apologise has a key of its own, so that the message can still make a turn.
func (l *listener) apologise(ctx context.Context, roomID, eventID, sender, thread, what string) error {
	r, err := l.joined(ctx, roomID)
	if r == nil {
		return err
	}
	return l.inbox.Receive(ctx, channels.Incoming{Key: "unread/" + eventID, ID: eventID, Chat: r.chatWith(sender, thread), Sender: r.sender(sender), Unsupported: what})
}

func (r relation) thread() string {
	if r.Type == "m.thread" {
		return r.Event
	}
	return ""
}

// addQuote adds the message that is replied to, or that a new thread is about, where the conversation lacks it.
// It does without one that cannot be fetched, since anyone in the room can name any event.
func (l *listener) addQuote(ctx context.Context, in *channels.Incoming, related relation) {
	target := related.ReplyTo.ID
	isRoot := target == related.thread()
	if target == "" || related.Fallback && !isRoot {
		return
	}
	original, err := l.fetchEvent(ctx, in.Chat.ID, target)
	if err != nil {
		return
	}
	ours := original.Sender == l.device.User
	in.Mentioned = in.Mentioned || ours
	if !isRoot && (ours || original.Sender == in.Sender.ID) {
		return
	}
	if _, content, _, err := l.read(ctx, in.Chat.ID, original); err == nil {
		in.Quoted = content.withoutFallback().Body
	}
}

var (
	quotedLines = regexp.MustCompile(`\A> (\* )?<@.*\n(>.*\n)*\n?`)
	quotedHTML  = regexp.MustCompile(`(?s)\A<mx-reply>.*</mx-reply>`)
	pill        = regexp.MustCompile(`<a href=["']https://matrix\.to/#/([^"'?]+)[^>]*>([^<]*)</a>`)
)

// withoutFallback drops the copy of another's words with which older clients start a reply.
func (m message) withoutFallback() message {
	if m.Relation.ReplyTo.ID != "" {
		m.Body, m.HTML = quotedLines.ReplaceAllString(m.Body, ""), quotedHTML.ReplaceAllString(m.HTML, "")
	}
	return m
}

// addressed takes the agent's name off the start of a text, and reports whether the message is for the agent.
func (m message) addressed(text, user, displayName string) (string, bool) {
	names := []string{user}
	for _, link := range pill.FindAllStringSubmatch(m.HTML, -1) {
		if target, _ := url.PathUnescape(link[1]); target == user {
			names = append(names, html.UnescapeString(link[2]))
		}
	}
	mentioned := len(names) > 1 || slices.ContainsFunc(strings.Fields(text), func(word string) bool { return strings.Trim(word, ":,.!?()") == user })
	if m.Mentions != nil {
		mentioned = slices.Contains(m.Mentions.Users, user)
	}
	if text = strings.TrimSpace(text); mentioned {
		for _, name := range append(names, displayName) {
			if rest, found := strings.CutPrefix(text, name); found && name != "" && (rest == "" || strings.ContainsAny(rest[:1], ":, \n")) {
				return strings.TrimLeft(rest, ":, \n"), true
			}
		}
	}
	return text, mentioned || channels.LooksLikeCommand(text)
}

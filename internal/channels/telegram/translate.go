package telegram

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"regexp"
	"strconv"
	"strings"

	"holdfast/internal/channels"
	"holdfast/internal/domain"
)

type update struct {
	ID      int64    `json:"update_id"`
	Message *message `json:"message"`
	Press   *struct {
		ID      string   `json:"id"`
		From    user     `json:"from"`
		Message *message `json:"message"`
		Data    string   `json:"data"`
	} `json:"callback_query"`
}

type user struct {
	ID        int64  `json:"id"`
	IsBot     bool   `json:"is_bot"`
	FirstName string `json:"first_name"`
	Username  string `json:"username"`
}

func (u user) id() string { return strconv.FormatInt(u.ID, 10) }

func (u user) sender() channels.Sender {
	return channels.Sender{ID: u.id(), Name: cmp.Or(u.FirstName, u.Username)}
}

type file struct {
	ID   string `json:"file_id"`
	Name string `json:"file_name"`
	Size int64  `json:"file_size"`
}

type message struct {
	ID   int64 `json:"message_id"`
	From user  `json:"from"`
	Chat struct {
		ID   int64  `json:"id"`
		Type string `json:"type"`
	} `json:"chat"`
	Thread  int64    `json:"message_thread_id"`
	InTopic bool     `json:"is_topic_message"`
	ReplyTo *message `json:"reply_to_message"`
	Text    string   `json:"text"`
	Caption string   `json:"caption"`
	Album   string   `json:"media_group_id"`

	Forwarded json.RawMessage `json:"forward_origin"`
	ViaBot    json.RawMessage `json:"via_bot"`

	Photo    []file `json:"photo"`
	Document *file  `json:"document"`
	Audio    *file  `json:"audio"`
	Video    *file  `json:"video"`
	Voice    *file  `json:"voice"`

	Sticker   json.RawMessage `json:"sticker"`
	VideoNote json.RawMessage `json:"video_note"`
	Location  json.RawMessage `json:"location"`
	Contact   json.RawMessage `json:"contact"`
	Poll      json.RawMessage `json:"poll"`
	Dice      json.RawMessage `json:"dice"`
	Story     json.RawMessage `json:"story"`
	Game      json.RawMessage `json:"game"`
	Checklist json.RawMessage `json:"checklist"`
}

func (m message) chatWith(person user) channels.Chat {
	chat := channels.Chat{ID: strconv.FormatInt(cmp.Or(m.Chat.ID, person.ID), 10)}
	if m.Chat.Type == "private" || m.Chat.Type == "" && m.Chat.ID >= 0 {
		chat.User = person.id()
	}
	if m.InTopic {
		chat.Thread = strconv.FormatInt(m.Thread, 10)
	}
	return chat
}

// borrowed is true when someone other than the sender wrote the message.
func (m message) borrowed() bool { return m.Forwarded != nil || m.ViaBot != nil }

func (m message) unsupported() string {
	for kind, content := range map[string]json.RawMessage{
		"stickers": m.Sticker, "video messages": m.VideoNote, "locations": m.Location, "contacts": m.Contact,
		"polls": m.Poll, "dice": m.Dice, "stories": m.Story, "games": m.Game, "checklists": m.Checklist,
	} {
		if content != nil {
			return kind
		}
	}
	return ""
}

func (b *bot) translate(me user, m message) channels.Incoming {
	in := channels.Incoming{
		ID: strconv.FormatInt(m.ID, 10), Chat: m.chatWith(m.From), Sender: m.From.sender(), Files: b.filesOf(m), Unsupported: m.unsupported(),
	}
	text := cmp.Or(m.Text, m.Caption)
	if m.borrowed() {
		if in.Quoted = text; text == "" && len(in.Files) > 0 {
			in.Quoted = "(Someone else made what comes with this message.)"
		}
		return in
	}
	in.Text, in.Mentioned = addressed(text, me.Username)
	// In a topic, every message replies to the one that opened it.
	if earlier := m.ReplyTo; earlier != nil && (!m.InTopic || earlier.ID != m.Thread) {
		toAgent, said := earlier.From.ID == me.ID, cmp.Or(earlier.Text, earlier.Caption)
		in.Mentioned = in.Mentioned || toAgent
		// A direct chat's own messages are in its conversation already.
		if in.Chat.IsGroup() || earlier.borrowed() {
			in.Quoted = said
		}
	}
	return in
}

var (
	command = regexp.MustCompile(`^/(\w+)(?:@(\w+))?(?:\s|$)`)
	mention = regexp.MustCompile(`(^|\W)@(\w+)[,:]? ?`)
)

// addressed takes the bot's name out of a text, and reports whether the text is for it.
func addressed(text, name string) (string, bool) {
	if match := command.FindStringSubmatch(text); match != nil {
		switch {
		case match[2] != "" && name != "" && !strings.EqualFold(match[2], name):
			return "", false
		case match[1] == "start":
			return "/help", true
		}
		return strings.TrimSpace("/" + match[1] + " " + text[len(match[0]):]), true
	}
	var named bool
	text = mention.ReplaceAllStringFunc(text, func(found string) string {
		match := mention.FindStringSubmatch(found)
		if !strings.EqualFold(match[2], name) {
			return found
		}
		named = true
		return match[1]
	})
	return text, named
}

func (b *bot) filesOf(m message) []channels.File {
	one := func(of file, name string) []channels.File {
		return []channels.File{{
			Name: cmp.Or(of.Name, name), Size: of.Size, Voice: m.Voice != nil,
			Open: func(ctx context.Context) (io.ReadCloser, error) { return b.download(ctx, of.ID) },
		}}
	}
	switch {
	case len(m.Photo) > 0:
		// The sizes come smallest first.
		best := m.Photo[0]
		for _, size := range m.Photo {
			if size.Size <= domain.MaxAttachmentBytes {
				best = size
			}
		}
		return one(best, "photo.jpg")
	case m.Voice != nil:
		return one(*m.Voice, "voice.ogg")
	case m.Document != nil:
		return one(*m.Document, "document")
	case m.Audio != nil:
		return one(*m.Audio, "audio.mp3")
	case m.Video != nil:
		return one(*m.Video, "video.mp4")
	}
	return nil
}

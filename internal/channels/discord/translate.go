package discord

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"holdfast/internal/channels"
	"holdfast/internal/channels/webapi"
)

type user struct {
	ID, Username string
	Name         string `json:"global_name"`
	Bot, System  bool
}

func (u user) sender() channels.Sender {
	return channels.Sender{ID: u.ID, Name: cmp.Or(u.Name, u.Username)}
}

type channel struct {
	ID     string
	Type   int
	Parent string `json:"parent_id"`
	Last   string `json:"last_message_id"`
}

// chat files a thread under its channel, so that allowed_rooms covers both.
func (c channel) chat() channels.Chat {
	const firstThreadType, lastThreadType = 10, 12
	if c.Type >= firstThreadType && c.Type <= lastThreadType {
		return channels.Chat{ID: c.Parent, Thread: c.ID}
	}
	return channels.Chat{ID: c.ID}
}

type message struct {
	ID, Content string
	Type, Flags int
	Author      user
	Mentions    []user
	Attachments []struct {
		Filename, URL string
		Size          int64
	}
	Poll      *struct{}
	Channel   string                      `json:"channel_id"`
	Guild     string                      `json:"guild_id"`
	Webhook   string                      `json:"webhook_id"`
	Stickers  []struct{}                  `json:"sticker_items"`
	RepliesTo *message                    `json:"referenced_message"`
	Forwarded []struct{ Message message } `json:"message_snapshots"`
}

func (m message) isFromAPerson() bool {
	const ordinary, reply = 0, 19
	return m.Author.ID != "" && !m.Author.Bot && !m.Author.System && m.Webhook == "" && (m.Type == ordinary || m.Type == reply)
}

func (c *connection) chatOf(ctx context.Context, s *session, id, guild string, person user) (channels.Chat, error) {
	if guild == "" {
		return channels.Chat{ID: id, User: person.ID}, nil
	}
	if chat, known := s.groups[id]; known {
		return chat, nil
	}
	room := channel{ID: id}
	if err := c.get(ctx, "/channels/"+id, &room); err != nil {
		return channels.Chat{}, err
	}
	remember(s.groups, id, room.chat())
	return room.chat(), nil
}

func (c *connection) hand(ctx context.Context, s *session, chat channels.Chat, m message) error {
	if err := c.inbox.Receive(ctx, c.translate(s.Me, chat, m)); err != nil {
		return err
	}
	return s.book.Advance(ctx, chat, positionOf(m.ID))
}

func (b *bot) translate(me user, chat channels.Chat, m message) channels.Incoming {
	const voiceMessage = 1 << 13
	in := channels.Incoming{Key: m.ID, ID: m.ID, Chat: chat, Sender: m.Author.sender()}
	in.Text = strings.NewReplacer("<@"+me.ID+">", "", "<@!"+me.ID+">", "").Replace(m.Content)
	if in.Text != m.Content {
		in.Text = strings.TrimLeft(in.Text, ",: ")
	}
	in.Mentioned = channels.LooksLikeCommand(in.Text) || slices.ContainsFunc(m.Mentions, func(named user) bool { return named.ID == me.ID })
	// A direct chat's own messages are in its conversation already.
	if earlier := m.RepliesTo; earlier != nil && chat.IsGroup() {
		in.Quoted, in.Mentioned = earlier.Content, in.Mentioned || earlier.Author.ID == me.ID
	}
	for _, forwarded := range m.Forwarded {
		in.Quoted = cmp.Or(forwarded.Message.Content, "(Someone else made what comes with this message.)")
		m.Attachments = append(m.Attachments, forwarded.Message.Attachments...)
	}
	for _, file := range m.Attachments {
		in.Files = append(in.Files, channels.File{
			Name: file.Filename, Size: file.Size, Voice: m.Flags&voiceMessage != 0,
			Open: func(ctx context.Context) (io.ReadCloser, error) { return b.api.Download(ctx, file.URL, "") },
		})
	}
	switch {
	case len(m.Stickers) > 0:
		in.Unsupported = "stickers"
	case m.Poll != nil:
		in.Unsupported = "polls"
	}
	return in
}

type interaction struct {
	ID, Token string
	Channel   string `json:"channel_id"`
	Guild     string `json:"guild_id"`
	// User is set in a direct chat, and Member in a server.
	User   user
	Member struct{ User user }
	Data   struct {
		Value string `json:"custom_id"`
	}
}

func (c *connection) press(ctx context.Context, s *session, pressed interaction) error {
	const withMessage = 4
	person := cmp.Or(pressed.Member.User, pressed.User)
	chat, err := c.chatOf(ctx, s, pressed.Channel, pressed.Guild, person)
	if err != nil {
		return err
	}
	return c.inbox.Press(ctx, channels.Press{
		Key: pressed.ID, Chat: chat, Sender: person.sender(), Value: pressed.Data.Value,
		Answer: func(ctx context.Context, text string) error {
			return c.call(ctx, http.MethodPost, "/interactions/"+pressed.ID+"/"+url.PathEscape(pressed.Token)+"/callback", webapi.Object{
				"type": withMessage, "data": webapi.Object{"content": text, "flags": ephemeral | noEmbeds, "allowed_mentions": nobody()},
			}, nil)
		},
	})
}

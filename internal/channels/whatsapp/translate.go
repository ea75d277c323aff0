package whatsapp

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"

	"holdfast/internal/channels"
	"holdfast/internal/channels/webapi"
)

type media struct {
	ID, Caption, Filename string
	Type                  string `json:"mime_type"`
	Voice                 bool
}

type message struct {
	ID, From, Timestamp, Type     string
	Group                         string `json:"group_id"`
	Text                          struct{ Body string }
	Image, Document, Audio, Video *media
	// Button is a template's quick reply.
	Button      struct{ Text string }
	Interactive struct {
		Pressed struct{ ID string } `json:"button_reply"`
	}
	Context struct {
		Forwarded bool
		Often     bool `json:"frequently_forwarded"`
	}
}

var unreadable = map[string]string{"sticker": "stickers", "location": "locations", "contacts": "contacts", "order": "orders"}

func (n *number) hand(ctx context.Context, inbox channels.Inbox, sender channels.Sender, m message) error {
	chat := channels.Chat{ID: m.From, User: m.From}
	if value := m.Interactive.Pressed.ID; value != "" {
		return inbox.Press(ctx, channels.Press{Key: m.ID, Chat: chat, Sender: sender, Value: value})
	}
	in := channels.Incoming{Key: m.ID, ID: m.ID, Chat: chat, Sender: sender, Text: cmp.Or(m.Text.Body, m.Button.Text)}
	forwarded := m.Context.Forwarded || m.Context.Often
	if file := cmp.Or(m.Image, m.Document, m.Audio, m.Video); file != nil {
		mediaType, _, _ := strings.Cut(file.Type, ";")
		_, extension, _ := strings.Cut(mediaType, "/")
		in.Text, in.Files = file.Caption, []channels.File{{
			Name: cmp.Or(file.Filename, m.Type+"."+extension), Voice: file.Voice,
			Open: func(ctx context.Context) (io.ReadCloser, error) { return n.download(ctx, file.ID) },
		}}
	} else if in.Text == "" {
		in.Unsupported = cmp.Or(unreadable[m.Type], "messages of that kind")
	}
	if forwarded && in.Unsupported == "" {
		in.Text, in.Quoted = "", cmp.Or(in.Text, "(Someone else made what comes with this message.)")
	}
	return inbox.Receive(ctx, in)
}

func (n *number) download(ctx context.Context, id string) (io.ReadCloser, error) {
	var stored struct{ URL string }
	if err := n.call(ctx, webapi.Request{Method: http.MethodGet, URL: url.PathEscape(id)}, &stored); err != nil {
		return nil, err
	}
	return n.api.Download(ctx, stored.URL, "Bearer "+n.token)
}

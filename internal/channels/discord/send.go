package discord

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"holdfast/internal/channels"
	"holdfast/internal/channels/markup"
	"holdfast/internal/channels/webapi"
)

const (
	// noEmbeds keeps Discord from fetching an address that a model chose.
	noEmbeds                   = 1 << 2
	ephemeral                  = 1 << 6
	actionRow, button, greyish = 1, 2, 2
)

var (
	special   = regexp.MustCompile("[\\\\*_~`|\\[<]")
	lineStart = regexp.MustCompile(`(?m)^( *)(>|#|-#)`)
)

// Format is Discord's Markdown.
var Format = markup.Format{Limit: 2000, Units: markup.UTF16, Style: markup.Style{Escape: escape, Wrap: wrap}}

func escape(text string, in markup.Kind) string {
	switch in {
	case markup.URL:
		return text
	case markup.Code:
		return strings.ReplaceAll(markup.Unfence(text), "``", "`\u200b`")
	case markup.Block:
		return markup.Unfence(text)
	}
	return lineStart.ReplaceAllString(special.ReplaceAllString(text, `\$0`), `$1\$2`)
}

func wrap(mark markup.Mark, inner string) string {
	switch mark.Kind {
	case markup.Bold, markup.Heading:
		return markup.Hug("**", inner)
	case markup.Italic:
		return markup.Hug("*", inner)
	case markup.Strike:
		return markup.Hug("~~", inner)
	case markup.Link:
		if strings.HasPrefix(mark.Info, "http") && !strings.Contains(inner, "://") {
			return "[" + inner + "](" + mark.Info + ")"
		}
	case markup.Code:
		if strings.Contains(inner, "`") {
			return "`` " + inner + " ``"
		}
		return "`" + inner + "`"
	case markup.Block:
		return "```" + mark.Info + "\n" + inner + "\n```"
	}
	return markup.Text.Wrap(mark, inner)
}

// nobody is the allowed_mentions of every message.
func nobody() webapi.Object { return webapi.Object{"parse": []string{}, "replied_user": false} }

// written always takes the piece's markup, which Discord never refuses and cannot switch off.
func written(out channels.Outgoing) webapi.Object {
	rows, buttons := []webapi.Object{}, []webapi.Object{}
	for _, choice := range out.Choices {
		buttons = append(buttons, webapi.Object{"type": button, "style": greyish, "label": choice.Label, "custom_id": choice.Value})
	}
	if len(buttons) > 0 {
		rows = append(rows, webapi.Object{"type": actionRow, "components": buttons})
	}
	return webapi.Object{"content": out.Text, "components": rows, "allowed_mentions": nobody(), "flags": noEmbeds}
}

func (b *bot) directChat(ctx context.Context, person string) (string, error) {
	b.mu.Lock()
	id := b.direct[person]
	b.mu.Unlock()
	if id != "" {
		return id, nil
	}
	var opened channel
	if err := b.call(ctx, http.MethodPost, "/users/@me/channels", webapi.Object{"recipient_id": person}, &opened); err != nil {
		return "", err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	remember(b.direct, person, opened.ID)
	return opened.ID, nil
}

// pathOf returns the path of a chat's channel. A thread is a channel too.
func (b *bot) pathOf(ctx context.Context, chat channels.Chat) (path string, err error) {
	id := cmp.Or(chat.Thread, chat.ID)
	if id == "" || id == chat.User {
		id, err = b.directChat(ctx, chat.User)
	}
	return "/channels/" + url.PathEscape(id), err
}

// Send gives a nonce, so that Discord answers a repeat within a few minutes with the first message.
func (b *bot) Send(ctx context.Context, out channels.Outgoing) (string, error) {
	path, err := b.pathOf(ctx, out.Chat)
	if err != nil {
		return "", err
	}
	body := written(out)
	body["nonce"], body["enforce_nonce"] = out.Key, true
	if out.Chat.IsGroup() && out.ReplyTo != "" {
		body["message_reference"] = webapi.Object{"message_id": out.ReplyTo, "fail_if_not_exists": false}
	}
	request := webapi.Request{Method: http.MethodPost, URL: path + "/messages"}.JSON(body)
	if out.File != nil {
		request.Body, request.Type = channels.Form(map[string]string{"payload_json": string(request.Body)}, "files[0]", out.File.Name, out.File.Data)
	}
	var sent struct{ ID string }
	err = b.do(ctx, request, &sent)
	return sent.ID, err
}

func (b *bot) Edit(ctx context.Context, id string, out channels.Outgoing) error {
	path, err := b.pathOf(ctx, out.Chat)
	if err != nil {
		return err
	}
	return b.call(ctx, http.MethodPatch, path+"/messages/"+url.PathEscape(id), written(out), nil)
}

func (b *bot) Typing(ctx context.Context, chat channels.Chat) error {
	path, err := b.pathOf(ctx, chat)
	if err != nil {
		return err
	}
	return b.call(ctx, http.MethodPost, path+"/typing", nil, nil)
}

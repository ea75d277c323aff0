package slack

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"holdfast/internal/channels"
	"holdfast/internal/channels/markup"
	"holdfast/internal/channels/webapi"
)

// escaper leaves no way to write a mention, since each is in angle brackets.
var escaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// Format is mrkdwn. Counting bytes keeps a piece within the limit of an edit too.
var Format = markup.Format{Limit: 4000, Units: markup.Bytes, Style: markup.Style{
	Escape: func(text string, in markup.Kind) string { return escaper.Replace(markup.Asterisks.Escape(text, in)) },
	Wrap: func(mark markup.Mark, inner string) string {
		switch mark.Kind {
		case markup.Link:
			// A label cannot hold another link, nor a line break.
			return "<" + escaper.Replace(mark.Info) + "|" + strings.NewReplacer("<", "", ">", "", "\n", " ").Replace(inner) + ">"
		case markup.URL:
			// A cut can leave an address's tail, which in brackets might be a mention.
			if strings.HasPrefix(inner, "http") {
				return "<" + inner + ">"
			}
		}
		return markup.Asterisks.Wrap(mark, inner)
	},
}}

func encoded(list ...webapi.Object) string {
	data, _ := json.Marshal(append([]webapi.Object{}, list...)) // It holds only strings and booleans.
	return string(data)
}

func (a *app) channelOf(ctx context.Context, chat channels.Chat) (string, error) {
	if chat.ID != "" && chat.ID != chat.User {
		return chat.ID, nil
	}
	var opened struct{ Channel struct{ ID string } }
	err := a.call(ctx, "conversations.open", params{"users": chat.User}, &opened)
	return opened.Channel.ID, err
}

// written always takes the piece's markup, which Slack never refuses and an edit cannot switch off.
func written(channel string, out channels.Outgoing) params {
	arguments := params{"channel": channel, "text": out.Text, "parse": "none", "blocks": encoded()}
	var buttons []webapi.Object
	for i, choice := range out.Choices {
		buttons = append(buttons, webapi.Object{
			"type": "button", "action_id": fmt.Sprint("choice", i), "value": choice.Value, "text": webapi.Object{"type": "plain_text", "text": choice.Label},
		})
	}
	if buttons != nil {
		// Unless it is verbatim, a block turns a bare @here into a mention.
		arguments["blocks"] = encoded(
			webapi.Object{"type": "section", "expand": true, "text": webapi.Object{"type": "mrkdwn", "text": out.Text, "verbatim": true}},
			webapi.Object{"type": "actions", "elements": buttons},
		)
	}
	return arguments
}

func (a *app) Send(ctx context.Context, out channels.Outgoing) (string, error) {
	channel, err := a.channelOf(ctx, out.Chat)
	if err != nil {
		return "", err
	}
	if out.File != nil {
		return a.upload(ctx, channel, out)
	}
	arguments := written(channel, out)
	// A preview would have Slack fetch an address that a model chose.
	arguments["thread_ts"], arguments["unfurl_links"], arguments["unfurl_media"] = out.Chat.Thread, "false", "false"
	var sent struct{ TS string }
	err = a.call(ctx, "chat.postMessage", arguments, &sent)
	return sent.TS, err
}

func (a *app) Edit(ctx context.Context, id string, out channels.Outgoing) error {
	channel, err := a.channelOf(ctx, out.Chat)
	if err != nil {
		return err
	}
	arguments := written(channel, out)
	arguments["ts"] = id
	return a.call(ctx, "chat.update", arguments, nil)
}

// upload shows nothing until its last step, so it can be tried again from the start.
func (a *app) upload(ctx context.Context, channel string, out channels.Outgoing) (string, error) {
	var slot struct {
		URL string `json:"upload_url"`
		ID  string `json:"file_id"`
	}
	if err := a.call(ctx, "files.getUploadURLExternal", params{"filename": out.File.Name, "length": strconv.Itoa(len(out.File.Data))}, &slot); err != nil {
		return "", err
	}
	answer, err := a.api.Do(ctx, webapi.Request{Method: http.MethodPost, URL: slot.URL, Type: "application/octet-stream", Body: out.File.Data})
	if err != nil {
		return "", err
	}
	if answer.Status != http.StatusOK {
		return "", fmt.Errorf("the Slack server answered %d to an upload", answer.Status)
	}
	return slot.ID, a.call(ctx, "files.completeUploadExternal", params{
		"files": encoded(webapi.Object{"id": slot.ID, "title": out.File.Name}), "channel_id": channel, "thread_ts": out.Chat.Thread,
	}, nil)
}

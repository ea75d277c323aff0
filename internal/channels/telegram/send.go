package telegram

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strconv"

	"holdfast/internal/channels"
	"holdfast/internal/domain"
)

const (
	maxPhotoBytes = 10 << 20
	maxToastRunes = 200
)

func clipToast(text string) string { return domain.FirstRunes(text, maxToastRunes) }

// number writes an id as Telegram types it. A public group may also go by its @name.
func number(id string) any {
	if parsed, err := strconv.ParseInt(id, 10, 64); err == nil {
		return parsed
	}
	return id
}

func place(chat channels.Chat) params {
	where := params{"chat_id": number(cmp.Or(chat.ID, chat.User))}
	if chat.Thread != "" {
		where["message_thread_id"] = number(chat.Thread)
	}
	return where
}

func written(out channels.Outgoing) params {
	arguments := place(out.Chat)
	// A preview would have Telegram fetch an address that a model chose.
	arguments["text"], arguments["link_preview_options"] = out.Plain, params{"is_disabled": true}
	if out.Formatted {
		arguments["text"], arguments["parse_mode"] = out.Text, "HTML"
	}
	var buttons []params
	for _, choice := range out.Choices {
		buttons = append(buttons, params{"text": choice.Label, "callback_data": choice.Value})
	}
	if buttons != nil {
		arguments["reply_markup"] = params{"inline_keyboard": [][]params{buttons}}
	}
	return arguments
}

func (b *bot) Send(ctx context.Context, out channels.Outgoing) (string, error) {
	var sent message
	var err error
	if out.File != nil {
		err = b.upload(ctx, out, &sent)
	} else {
		arguments := written(out)
		if out.Chat.IsGroup() && out.ReplyTo != "" {
			arguments["reply_parameters"] = params{"message_id": number(out.ReplyTo), "allow_sending_without_reply": true}
		}
		err = b.call(ctx, "sendMessage", arguments, &sent)
	}
	return strconv.FormatInt(sent.ID, 10), err
}

// upload sends a picture as a photo, unless Telegram refuses its shape or size.
func (b *bot) upload(ctx context.Context, out channels.Outgoing, sent *message) error {
	fields := map[string]string{}
	for name, value := range place(out.Chat) {
		fields[name] = fmt.Sprint(value)
	}
	as := func(method, field string) error {
		body, contentType := channels.Form(fields, field, out.File.Name, out.File.Data)
		return b.post(ctx, method, body, contentType, sent)
	}
	if (out.File.Type == domain.MediaPNG || out.File.Type == domain.MediaJPEG) && len(out.File.Data) <= maxPhotoBytes {
		err := as("sendPhoto", "photo")
		if _, unfit := refusedWith(err, http.StatusBadRequest); !unfit {
			return err
		}
	}
	return as("sendDocument", "document")
}

func (b *bot) Edit(ctx context.Context, id string, out channels.Outgoing) error {
	arguments := written(out)
	delete(arguments, "message_thread_id")
	arguments["message_id"] = number(id)
	err := b.call(ctx, "editMessageText", arguments, nil)
	if refused, ok := refusedWith(err, http.StatusBadRequest); ok && refused.says("not modified") {
		return nil
	}
	if _, unknown := refusedWith(err, http.StatusNotFound); unknown {
		return channels.Refused("This Telegram server does not edit messages.")
	}
	return err
}

func (b *bot) Typing(ctx context.Context, chat channels.Chat) error {
	arguments := place(chat)
	arguments["action"] = "typing"
	return b.call(ctx, "sendChatAction", arguments, nil)
}

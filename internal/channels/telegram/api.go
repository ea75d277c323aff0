package telegram

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"holdfast/internal/channels"
	"holdfast/internal/domain"
	"holdfast/internal/redact"
)

const maxAnswerBytes = 16 << 20

type params map[string]any

// refusal is an answer that is not ok. It unwraps to what the hub should make of it.
type refusal struct {
	Code        int    `json:"error_code"`
	Description string `json:"description"`
	Parameters  struct {
		RetryAfter int   `json:"retry_after"`
		MigrateTo  int64 `json:"migrate_to_chat_id"`
	} `json:"parameters"`
}

func (r *refusal) Error() string { return r.Unwrap().Error() }

func (r *refusal) says(words string) bool {
	return strings.Contains(strings.ToLower(r.Description), words)
}

func (r *refusal) Unwrap() error {
	passing := func(reason string) error { return &channels.Error{Reason: reason} }
	switch {
	case r.Code == http.StatusUnauthorized:
		return passing("Telegram refuses the token. Get the right one from @BotFather, and set channels.telegram.bot_token.")
	case r.Code == http.StatusNotFound:
		return passing("Telegram knows no such bot. Check channels.telegram.bot_token, and base_url if it is set.")
	case r.Code == http.StatusConflict && r.says("webhook"):
		return passing("The Telegram bot has a webhook, which takes its messages. Remove it with the Bot API's deleteWebhook, or use another bot.")
	case r.Code == http.StatusConflict:
		return passing("Another program is reading this Telegram bot's messages. Stop it, or give Holdfast a bot of its own.")
	case r.Code == http.StatusTooManyRequests:
		return &channels.Error{Reason: "Telegram asks for a pause.", RetryAfter: time.Duration(min(max(r.Parameters.RetryAfter, 1), 3600)) * time.Second}
	case r.Code == http.StatusBadRequest && (r.says("entit") || r.says("parse")):
		return channels.ErrMarkup
	case r.Parameters.MigrateTo != 0:
		return channels.Refused("The Telegram group now has the id %d. Put that in the target.", r.Parameters.MigrateTo)
	case r.says("chat not found") || r.says("can't initiate"):
		return channels.Refused("Telegram does not know that chat. A person must write to the bot first, and a group must have it as a member.")
	case r.Code >= 400 && r.Code < 500 && r.Code != http.StatusRequestTimeout:
		return channels.Refused("Telegram refused: %s.", domain.Clip(cmp.Or(r.Description, http.StatusText(r.Code)), 200))
	}
	return fmt.Errorf("the Telegram server answered %d", r.Code)
}

func refusedWith(err error, code int) (*refusal, bool) {
	refused, ok := errors.AsType[*refusal](err)
	return refused, ok && refused.Code == code
}

func (b *bot) call(ctx context.Context, method string, arguments params, result any) error {
	body, err := json.Marshal(arguments)
	if err != nil {
		return err
	}
	return b.post(ctx, method, body, "application/json", result)
}

func (b *bot) post(ctx context.Context, method string, body []byte, contentType string, result any) error {
	response, err := b.request(ctx, http.MethodPost, "/bot"+b.token+"/"+method, body, contentType)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	var answer struct {
		refusal
		OK     bool            `json:"ok"`
		Result json.RawMessage `json:"result"`
	}
	err = json.NewDecoder(io.LimitReader(response.Body, maxAnswerBytes)).Decode(&answer)
	switch {
	case err != nil && response.StatusCode == http.StatusOK:
		return fmt.Errorf("read Telegram's answer to %s: %w", method, err)
	case !answer.OK:
		answer.Code, answer.Description = cmp.Or(answer.Code, response.StatusCode), strings.ReplaceAll(answer.Description, b.token, "…")
		return &answer.refusal
	case result != nil:
		// The request has taken effect, so a result of another shape must not cause it to be repeated.
		_ = json.Unmarshal(answer.Result, result)
	}
	return nil
}

// request returns no error that quotes the address, since the token is part of that.
func (b *bot) request(ctx context.Context, method, path string, body []byte, contentType string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, b.base+path, bytes.NewReader(body))
	if err != nil {
		return nil, channels.Refused("channels.telegram.base_url and bot_token do not make an address.")
	}
	if contentType != "" {
		request.Header.Set("Content-Type", contentType)
	}
	response, err := b.client.Do(request)
	if err != nil {
		return nil, fmt.Errorf("reach Telegram: %w", redact.WithoutURL(err))
	}
	return response, nil
}

func (b *bot) download(ctx context.Context, id string) (io.ReadCloser, error) {
	var file struct {
		Path string `json:"file_path"`
	}
	if err := b.call(ctx, "getFile", params{"file_id": id}, &file); err != nil {
		return nil, err
	}
	response, err := b.request(ctx, http.MethodGet, "/file/bot"+b.token+"/"+strings.TrimPrefix(file.Path, "/"), nil, "")
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		_ = response.Body.Close()
		return nil, &refusal{Code: response.StatusCode}
	}
	return response.Body, nil
}

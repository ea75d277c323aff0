// Package telegram is a bot on Telegram's Bot API, which it reaches by long polling.
package telegram

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"holdfast/internal/channels"
	"holdfast/internal/channels/markup"
	"holdfast/internal/config"
)

// Kind is Telegram.
var Kind = channels.Kind{Name: "telegram", Title: "Telegram", New: open}

// Format measures a message with its tags, which Telegram leaves out, so a piece always fits.
var Format = markup.Format{Style: markup.HTML, Limit: 4096, Units: markup.UTF16}

type bot struct {
	base, token string
	poll        time.Duration
	client      *http.Client
	state       channels.State
}

func open(settings *config.Config, env channels.Env) (channels.Adapter, error) {
	section := settings.Channels.Telegram
	token, err := section.BotToken.Resolve()
	switch {
	case err != nil:
		return nil, fmt.Errorf("channels.telegram.bot_token: %w", err)
	case token == "":
		return nil, errors.New("channels.telegram.bot_token is not set; get a token from @BotFather and run `holdfast channels add telegram`")
	case strings.ContainsAny(token, "/?#% \t\n"):
		return nil, errors.New("channels.telegram.bot_token is not a bot's token; it looks like 123456:ABC-def, as @BotFather gave it")
	}
	return &bot{
		base: strings.TrimRight(cmp.Or(section.BaseURL, "https://api.telegram.org"), "/"), token: token, poll: section.PollTimeout.Std(),
		client: &http.Client{Transport: http.DefaultTransport.(*http.Transport).Clone()}, state: env.State,
	}, nil
}

func (b *bot) Traits() channels.Traits {
	return channels.Traits{
		Format: Format, Choices: true, Streams: true, MaxFileBytes: 50 << 20,
		ChatGap: time.Second, GroupGap: 3 * time.Second, Gap: time.Second / 30,
	}
}

func (b *bot) Check(ctx context.Context) (string, error) {
	var me user
	if err := b.call(ctx, "getMe", params{}, &me); err != nil {
		return "", err
	}
	return "@" + me.Username, nil
}

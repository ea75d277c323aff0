// Package slack is an app in a Slack workspace, which it hears through Socket Mode.
package slack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"holdfast/internal/channels"
	"holdfast/internal/channels/webapi"
	"holdfast/internal/config"
	"holdfast/internal/domain"
)

// Kind is Slack.
var Kind = channels.Kind{Name: "slack", Title: "Slack", New: open}

// token is a secret, with what the owner needs to mend it.
type token struct{ value, key, where string }

type app struct {
	api         *webapi.Client
	bot, socket token
	state       channels.State
	pingEvery   time.Duration
}

func open(settings *config.Config, env channels.Env) (channels.Adapter, error) {
	section := settings.Channels.Slack
	a := &app{
		api:   webapi.New("Slack", cmp.Or(section.BaseURL, "https://slack.com/api"), "slack.com", "slack-edge.com", "slack-files.com"),
		state: env.State, pingEvery: 15 * time.Second,
		bot:    token{key: "channels.slack.bot_token", where: "the token that starts with xoxb-, on the app's OAuth & Permissions page"},
		socket: token{key: "channels.slack.app_token", where: "the app-level token that starts with xapp-, on the app's Basic Information page"},
	}
	var botErr, socketErr error
	a.bot.value, botErr = webapi.Token(section.BotToken, a.bot.key, a.bot.where)
	a.socket.value, socketErr = webapi.Token(section.AppToken, a.socket.key, a.socket.where)
	return a, cmp.Or(botErr, socketErr)
}

func (a *app) Traits() channels.Traits {
	return channels.Traits{
		Format: Format, PromptLimit: 3000, Choices: true, Streams: true, MaxFileBytes: 1 << 30, ChatGap: time.Second, GroupGap: time.Second,
	}
}

type identity struct {
	ID   string `json:"user_id"`
	Name string `json:"user"`
	Team string `json:"team"`
	Bot  string `json:"bot_id"`
}

// signIn tries both tokens, and returns an address that is good for one socket.
func (a *app) signIn(ctx context.Context) (me identity, address string, err error) {
	if err := a.call(ctx, "auth.test", nil, &me); err != nil {
		return me, "", err
	}
	if me.Bot == "" {
		return me, "", &channels.Error{Reason: fmt.Sprintf("%s is not a bot's token. Set it to %s.", a.bot.key, a.bot.where)}
	}
	var opened struct{ URL string }
	err = a.callAs(ctx, a.socket, "apps.connections.open", nil, &opened)
	return me, opened.URL, err
}

func (a *app) Check(ctx context.Context) (string, error) {
	me, _, err := a.signIn(ctx)
	if err != nil {
		return "", err
	}
	return "@" + me.Name + " in " + me.Team, nil
}

type params map[string]string

func (a *app) call(ctx context.Context, method string, arguments params, result any) error {
	return a.callAs(ctx, a.bot, method, arguments, result)
}

// callAs posts a form, which every method takes; only some take JSON.
func (a *app) callAs(ctx context.Context, as token, method string, arguments params, result any) error {
	form := url.Values{}
	for name, value := range arguments {
		if value != "" {
			form.Set(name, value)
		}
	}
	answer, err := a.api.Do(ctx, webapi.Request{
		Method: http.MethodPost, URL: a.api.Base + "/" + method, Authorization: "Bearer " + as.value,
		Type: "application/x-www-form-urlencoded", Body: []byte(form.Encode()),
	})
	if err != nil {
		return err
	}
	var outcome struct {
		OK            bool
		Error, Needed string
	}
	if answer.Status == http.StatusTooManyRequests {
		seconds, _ := strconv.ParseFloat(answer.Header.Get("Retry-After"), 64)
		return a.api.Pause(max(seconds, 1))
	}
	if answer.Into(&outcome) != nil || answer.Status >= http.StatusInternalServerError {
		return fmt.Errorf("the Slack server answered %d to %s, with no result", answer.Status, method)
	}
	switch outcome.Error {
	case "invalid_auth", "not_authed", "account_inactive", "token_revoked", "token_expired", "not_allowed_token_type":
		return &channels.Error{Reason: fmt.Sprintf("Slack refuses the token (%s). Set %s to %s.", outcome.Error, as.key, as.where)}
	case "missing_scope":
		return &channels.Error{Reason: fmt.Sprintf("The token in %s lacks the scope %s. Add it to the Slack app, and install the app again.", as.key, domain.Clip(outcome.Needed, 100))}
	case "ratelimited", "rate_limited":
		return a.api.Pause(1)
	case "internal_error", "fatal_error", "service_unavailable", "request_timeout", "org_login_required", "team_added_to_org":
		return errors.New("the Slack server reports " + outcome.Error)
	case "channel_not_found", "not_in_channel", "user_not_found":
		return channels.Refused("Slack does not know that chat, or the app is not in it. Give its ID, and /invite the app to a channel.")
	}
	if !outcome.OK {
		return channels.Refused("Slack refused: %s.", domain.Clip(outcome.Error, 100))
	}
	return answer.Into(result)
}

// Package discord is a bot on Discord, which it hears through the gateway.
package discord

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"holdfast/internal/channels"
	"holdfast/internal/channels/webapi"
	"holdfast/internal/config"
	"holdfast/internal/domain"
)

const (
	tokenKey   = "channels.discord.bot_token"
	tokenPlace = "the token on the application's Bot page in Discord's developer portal"
	// maxRemembered bounds each cache.
	maxRemembered = 1000
)

// Kind is Discord.
var Kind = channels.Kind{Name: "discord", Title: "Discord", New: open}

var errToken = &channels.Error{Reason: "Discord refuses the token. Set " + tokenKey + " to " + tokenPlace + "."}

// passingCodes say that the bot is too quick, or that a part of Discord is overloaded, blocked or off for a while, whatever the status.
var passingCodes = []int{20016, 20028, 20029, 40003, 40004, 40006, 40062, 40333, 130000}

type bot struct {
	api   *webapi.Client
	token string
	state channels.State
	// people are the listed senders, whose direct chats are read after an absence.
	people []string
	// session is Run's alone. It is nil unless there is one to resume.
	session *session

	mu sync.Mutex
	// spent holds when each route that has used up its requests gets more.
	spent map[string]time.Time
	// direct holds the id of each person's direct chat.
	direct map[string]string
}

func open(settings *config.Config, env channels.Env) (channels.Adapter, error) {
	section := settings.Channels.Discord
	token, err := webapi.Token(section.BotToken, tokenKey, tokenPlace)
	b := &bot{
		api:   webapi.New("Discord", cmp.Or(section.BaseURL, "https://discord.com/api/v10"), "discord.gg", "discordapp.com", "discordapp.net"),
		token: strings.TrimPrefix(token, "Bot "), state: env.State, spent: map[string]time.Time{}, direct: map[string]string{},
	}
	b.people = append(b.people, section.AllowedUsers...)
	for person := range section.Accounts {
		b.people = append(b.people, person)
	}
	return b, err
}

func (b *bot) Traits() channels.Traits {
	return channels.Traits{Format: Format, Choices: true, Streams: true, MaxFileBytes: 10 << 20, Gap: time.Second / 50}
}

func (b *bot) Check(ctx context.Context) (string, error) {
	var me user
	if err := b.call(ctx, http.MethodGet, "/users/@me", nil, &me); err != nil {
		return "", err
	}
	return "@" + me.Username, nil
}

func remember[V any](cache map[string]V, key string, value V) {
	if len(cache) >= maxRemembered {
		clear(cache)
	}
	cache[key] = value
}

func (b *bot) call(ctx context.Context, method, path string, body webapi.Object, result any) error {
	return b.do(ctx, webapi.Request{Method: method, URL: path}.JSON(body), result)
}

// do takes a URL under the API's. It keeps to the rates that Discord's headers give, since refusals count towards a ban.
func (b *bot) do(ctx context.Context, request webapi.Request, result any) error {
	path, _, _ := strings.Cut(request.URL, "?")
	path, _, _ = strings.Cut(path, "/messages/")
	route := request.Method + path
	b.mu.Lock()
	wait := time.Until(b.spent[route])
	b.mu.Unlock()
	if wait > 0 {
		return b.api.Pause(wait.Seconds())
	}
	request.URL, request.Authorization, request.Agent = b.api.Base+request.URL, "Bot "+b.token, "DiscordBot (holdfast, 1)"
	answer, err := b.api.Do(ctx, request)
	if err != nil {
		return err
	}
	if seconds, err := strconv.ParseFloat(answer.Header.Get("X-RateLimit-Reset-After"), 64); err == nil && answer.Header.Get("X-RateLimit-Remaining") == "0" {
		b.mu.Lock()
		remember(b.spent, route, time.Now().Add(time.Duration(min(seconds, 3600)*float64(time.Second))))
		b.mu.Unlock()
	}
	if answer.Status < http.StatusMultipleChoices {
		return answer.Into(result)
	}
	return b.refusal(answer)
}

func (b *bot) refusal(answer webapi.Answer) error {
	const unknownChannel, missingAccess, closedDirectChat, noSharedServer, missingPermission = 10003, 50001, 50007, 50278, 50013
	var refused struct {
		Code       int
		Message    string
		RetryAfter float64 `json:"retry_after"`
	}
	unreadable := answer.Into(&refused)
	switch {
	case answer.Status == http.StatusUnauthorized:
		return errToken
	case answer.Status == http.StatusTooManyRequests:
		header, _ := strconv.ParseFloat(answer.Header.Get("Retry-After"), 64)
		return b.api.Pause(cmp.Or(refused.RetryAfter, header, 1))
	case answer.Status == http.StatusRequestEntityTooLarge:
		return channels.Refused("The file is too large for Discord.")
	case answer.Status >= http.StatusInternalServerError || unreadable != nil:
		return fmt.Errorf("the Discord server answered %d", answer.Status)
	case slices.Contains(passingCodes, refused.Code):
		return fmt.Errorf("the Discord server refuses for now: %s (%d)", domain.Clip(refused.Message, 200), refused.Code)
	case refused.Code == closedDirectChat || refused.Code == noSharedServer:
		return channels.Refused("Discord lets the bot write only to someone who shares a server with it and allows direct messages.")
	case refused.Code == unknownChannel || refused.Code == missingAccess || refused.Code == missingPermission:
		return channels.Refused("Discord does not know that channel, or the bot may not write there. Check its ID and the bot's permissions.")
	}
	return channels.Refused("Discord refused: %s (%d).", domain.Clip(refused.Message, 200), refused.Code)
}

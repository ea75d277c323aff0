// Package whatsapp is a business number on WhatsApp's Cloud API, which posts its messages to a webhook.
package whatsapp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"time"

	"holdfast/internal/channels"
	"holdfast/internal/channels/markup"
	"holdfast/internal/channels/webapi"
	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/sleep"
)

const (
	tokenKey   = "channels.whatsapp.access_token"
	tokenPlace = "a system user's token with the permission whatsapp_business_messaging"
	checkEvery = 10 * time.Minute
)

// Kind is WhatsApp.
var Kind = channels.Kind{Name: "whatsapp", Title: "WhatsApp", New: open}

// Format is WhatsApp's markup.
var Format = markup.Format{Style: markup.Asterisks, Limit: 4096, Units: markup.UTF16}

type number struct {
	api                           *webapi.Client
	id, template, language        string
	token, appSecret, verifyToken string
	state                         channels.State
	logger                        *slog.Logger

	mu sync.Mutex
	// typingFor is the message that was last shown as being answered, at typingAt.
	typingFor string
	typingAt  time.Time
	// forgedAt is when a post last had a wrong signature, unless a right one has come since.
	forgedAt time.Time
}

func open(settings *config.Config, env channels.Env) (channels.Adapter, error) {
	section := settings.Channels.WhatsApp
	if section.PhoneNumberID == "" {
		return nil, errors.New("channels.whatsapp.phone_number_id is not set; it is on the app's API Setup page, and `--set phone_number_id=ID` adds it")
	}
	n := &number{
		api: webapi.New("WhatsApp", cmp.Or(section.BaseURL, "https://graph.facebook.com/v23.0"), "fbsbx.com", "whatsapp.net"),
		id:  section.PhoneNumberID, template: section.Template, language: section.TemplateLanguage, state: env.State, logger: env.Logger,
	}
	var tokenErr, secretErr, verifyErr error
	n.token, tokenErr = webapi.Token(section.AccessToken, tokenKey, tokenPlace)
	n.appSecret, secretErr = webapi.Token(section.AppSecret, "channels.whatsapp.app_secret", "the App secret under the app's basic settings")
	n.verifyToken, verifyErr = webapi.Token(section.VerifyToken, "channels.whatsapp.verify_token", "the text that you make up and give Meta with the webhook's address")
	return n, cmp.Or(tokenErr, secretErr, verifyErr)
}

func (n *number) Traits() channels.Traits {
	return channels.Traits{Format: Format, PromptLimit: 1024, Choices: true, MaxFileBytes: 100_000_000, Gap: time.Second / 80}
}

func (n *number) name(ctx context.Context) (string, error) {
	var me struct {
		Number string `json:"display_phone_number"`
	}
	err := n.call(ctx, webapi.Request{Method: http.MethodGet, URL: n.id + "?fields=display_phone_number"}, &me)
	if err != nil && webapi.UnlessRefused(err) == nil {
		err = &channels.Error{Reason: err.Error() + " Check channels.whatsapp.phone_number_id."}
	}
	return me.Number, err
}

// Check also reports what only the webhook finds out.
func (n *number) Check(ctx context.Context) (string, error) {
	name, err := n.name(ctx)
	if err != nil {
		return "", err
	}
	n.mu.Lock()
	forged := time.Since(n.forgedAt) < time.Hour
	n.mu.Unlock()
	if forged {
		return name, &channels.Error{Reason: "The last post to the WhatsApp webhook had a wrong signature. If it was Meta's, mend channels.whatsapp.app_secret."}
	}
	return name, n.lastFailure(ctx)
}

// Run only watches the token, since messages come to the webhook.
func (n *number) Run(ctx context.Context, inbox channels.Inbox) error {
	for {
		if _, err := n.name(ctx); err != nil {
			return err
		}
		inbox.Alive()
		if err := sleep.For(ctx, checkEvery); err != nil {
			return err
		}
	}
}

// failure is an error of the Graph API, in an answer or in a status.
type failure struct {
	Code           int
	Message, Title string
	Data           struct{ Details string } `json:"error_data"`
}

func (f failure) String() string {
	return fmt.Sprintf("%s (%d)", domain.Clip(cmp.Or(f.Data.Details, f.Message, f.Title), 300), f.Code)
}

const codeWindowClosed = 131047

// call takes a URL under the API's. Meta's codes say more than its statuses, which are mostly 400.
func (n *number) call(ctx context.Context, request webapi.Request, result any) error {
	const wrongToken, noPermission, tooManyToOnePerson = 190, 10, 131056
	throttled, passing := []int{4, 80007, 130429}, []int{1, 2, 131000, 131016, 131057, 133004}
	request.URL, request.Authorization = n.api.Base+"/"+request.URL, "Bearer "+n.token
	answer, err := n.api.Do(ctx, request)
	if err != nil {
		return err
	}
	if answer.Status == http.StatusOK {
		return answer.Into(result)
	}
	var refused struct{ Error failure }
	unreadable := answer.Into(&refused)
	switch code := refused.Error.Code; {
	case answer.Status == http.StatusUnauthorized || code == wrongToken || code == noPermission || code >= 200 && code < 300:
		return &channels.Error{Reason: "WhatsApp refuses the token, which may have expired. Set " + tokenKey + " to " + tokenPlace + "."}
	case code == tooManyToOnePerson:
		return n.api.Pause(6)
	case answer.Status == http.StatusTooManyRequests || slices.Contains(throttled, code):
		return n.api.Pause(1)
	case code == codeWindowClosed:
		return errWindowClosed
	case answer.Status >= http.StatusInternalServerError || unreadable != nil || slices.Contains(passing, code):
		return fmt.Errorf("the WhatsApp server answered %d (code %d)", answer.Status, code)
	}
	return channels.Refused("WhatsApp refused: %s.", refused.Error)
}

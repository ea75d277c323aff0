package browser

import (
	"context"
	"crypto/subtle"
	"errors"
	"strings"

	"github.com/chromedp/chromedp"
	"github.com/tidwall/gjson"

	"holdfast/internal/config"
	"holdfast/internal/dialer/hosts"
	"holdfast/internal/domain"
	"holdfast/internal/egress"
)

const proxyUser = "browser"

type object = map[string]any

// gate is a browser's one pass for its proxy. Other local users can reach the port, but only the pipe carries the token.
type gate struct {
	life     context.Context
	token    string
	settings func() config.Browser
	log      *activity
}

func allowed(settings config.Browser) hosts.List {
	list, _ := hosts.ParseList(settings.AllowedDomains) // The config has checked them, and nil covers nothing.
	return list
}

// CheckAllowed refuses a target that is not on the allowlist.
func CheckAllowed(settings config.Browser, target hosts.Target) error {
	if allowed(settings).Covers(target) {
		return nil
	}
	return notAllowed(target)
}

func notAllowed(target hosts.Target) error {
	return domain.Errorf(domain.Forbidden, "%s is not in browser.allowed_domains, which only the owner can change.", target.Pattern())
}

var errNoToken = domain.Errorf(domain.Unauthorized, "This proxy is for one browser.")

func (g *gate) ByToken(_ context.Context, _, token string) (egress.Pass, error) {
	if subtle.ConstantTimeCompare([]byte(token), []byte(g.token)) != 1 {
		return nil, errNoToken
	}
	return g, nil
}

func (*gate) ByPort(context.Context, hosts.Target) (egress.Pass, error) { return nil, errNoToken }

func (g *gate) Context() context.Context { return g.life }

func (g *gate) Hosts() hosts.List { return allowed(g.settings()) }

func (*gate) Credentials(context.Context, hosts.Target) ([]egress.Credential, error) { return nil, nil }

func (*gate) Authority() *egress.Authority { return nil }

func (g *gate) Record(_ context.Context, target hosts.Target, refusal error) error {
	if errors.Is(refusal, egress.ErrNotGranted) {
		refusal = notAllowed(target)
	}
	if refusal != nil {
		g.log.refused(target, domain.MessageOf(refusal))
	}
	return refusal
}

// attend signs in to the proxy for every tab, frame and worker, and fails the requests that would not go through it.
func (g *gate) attend(ctx context.Context, browser *chromedp.Browser, spawn func(func())) error {
	paused, stopPaused := browser.Subscribe("Fetch.requestPaused")
	challenged, stopChallenged := browser.Subscribe("Fetch.authRequired")
	context.AfterFunc(ctx, func() { stopPaused(); stopChallenged() })
	// A request may be gone before its answer, so a failure to answer means nothing.
	spawn(func() {
		for event := range paused {
			id, address := gjson.GetBytes(event, "requestId").String(), gjson.GetBytes(event, "request.url").String()
			if !strings.HasPrefix(address, "http://") && !strings.HasPrefix(address, "https://") {
				_ = browser.Call(ctx, "Fetch.failRequest", object{"requestId": id, "errorReason": "BlockedByClient"}, nil)
				continue
			}
			g.log.asked(address)
			_ = browser.Call(ctx, "Fetch.continueRequest", object{"requestId": id}, nil)
		}
	})
	spawn(func() {
		for event := range challenged {
			response := object{"response": "CancelAuth"}
			if gjson.GetBytes(event, "authChallenge.source").String() == "Proxy" {
				response = object{"response": "ProvideCredentials", "username": proxyUser, "password": g.token}
			} else {
				g.log.note("A sign-in prompt of " + gjson.GetBytes(event, "authChallenge.origin").String() + " was cancelled, since the browser answers none.")
			}
			_ = browser.Call(ctx, "Fetch.continueWithAuth", object{"requestId": gjson.GetBytes(event, "requestId").String(), "authChallengeResponse": response}, nil)
		}
	})
	return browser.Call(ctx, "Fetch.enable", object{"handleAuthRequests": true}, nil)
}

// Package web holds web_fetch, http_request and web_search. Every connection goes through the dialer.
package web

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"holdfast/activities/tools"
	"holdfast/internal/config"
	"holdfast/internal/dialer"
	"holdfast/internal/dialer/hosts"
	"holdfast/internal/domain"
	"holdfast/internal/redact"
)

const (
	defaultTimeout = 30 * time.Second
	// maxBodyBytes counts a body after decompression.
	maxBodyBytes = 5 << 20
	userAgent    = "Mozilla/5.0 (compatible; Holdfast)"
)

// Options configures Tools.
type Options struct {
	Config   func() *config.Config
	Dialer   dialer.Dialer
	Scrubber *redact.Scrubber
	// Labels returns a conversation's labels.
	Labels func(ctx context.Context, conversationID string) ([]domain.Label, error)
	// Timeout bounds a whole exchange, with its redirects and body. Zero means 30 seconds.
	Timeout time.Duration
}

// Tools returns web_fetch, http_request and web_search.
func Tools(options Options) []tools.Tool {
	options.Timeout = cmp.Or(options.Timeout, defaultTimeout)
	return []tools.Tool{fetcher{options}, requester{options}, searcher{options}}
}

// SiteLabel marks what came from a site.
func SiteLabel(target hosts.Target) domain.Label {
	return domain.Label{Kind: domain.Untrusted, Source: "the site " + target.Pattern().String()}
}

// Reaching describes a call that goes to a site, and brings back what the site says.
func Reaching(target hosts.Target, operation domain.Operation, summary string) domain.Action {
	return domain.Action{
		Summary: domain.Clip(summary, 300), Operation: operation, Settled: true,
		Network: true, Hosts: []string{target.Pattern().String()}, Labels: []domain.Label{SiteLabel(target)},
	}
}

// answer is a response with as much of its body as could be had.
type answer struct {
	*http.Response
	body []byte
	// cut says why the body is not whole, as a clause.
	cut string
}

func stayPut(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

// exchange sends a request, and follows a redirect if both the dialer and follow agree. Its errors are domain errors.
func (o Options) exchange(request *http.Request, follow func(*http.Request, []*http.Request) error) (answer, error) {
	ctx, cancel := context.WithTimeout(request.Context(), o.Timeout)
	defer cancel()
	client := o.Dialer.Client()
	check := client.CheckRedirect
	client.CheckRedirect = func(next *http.Request, earlier []*http.Request) error {
		return cmp.Or(follow(next, earlier), check(next, earlier))
	}
	if request.UserAgent() == "" {
		request.Header.Set("User-Agent", userAgent)
	}
	response, err := client.Do(request.WithContext(ctx))
	if plain, ok := errors.AsType[*domain.Error](err); ok {
		return answer{}, plain
	}
	if err != nil {
		return answer{}, domain.Errorf(domain.Unavailable, "The request to %s failed: %s.", request.URL.Host, dialer.Explain(err, "the server", o.Timeout))
	}
	defer func() { _ = response.Body.Close() }()
	got := answer{Response: response}
	if encoding := response.Header.Get("Content-Encoding"); encoding != "" && !strings.EqualFold(encoding, "identity") && response.Body != http.NoBody {
		got.cut = "it is compressed in a way that was not asked for"
		return got, nil
	}
	got.body, err = io.ReadAll(io.LimitReader(response.Body, maxBodyBytes+1))
	switch {
	case request.Context().Err() != nil && isSafe(request.Method):
		return answer{}, domain.Errorf(domain.Unavailable, "The request was interrupted.")
	case len(got.body) > maxBodyBytes:
		got.body, got.cut = got.body[:maxBodyBytes], "it is over the limit of 5 MiB"
	case err != nil && ctx.Err() != nil:
		got.cut = dialer.Explain(ctx.Err(), "the server", o.Timeout)
	case err != nil:
		got.cut = "it broke off"
	}
	return got, nil
}

func isSafe(method string) bool {
	return method == http.MethodGet || method == http.MethodHead || method == http.MethodOptions
}

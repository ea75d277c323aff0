package mcpclient

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/net/http/httpguts"

	"holdfast/internal/config"
	"holdfast/internal/domain"
)

const maxRedirects = 3

// ErrSignIn marks a server that is reachable, and waits for `holdfast mcp login`.
var ErrSignIn = errors.New("a sign-in is needed")

// refusal is a failure of a request that the server has certainly not acted on.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// remote needs no dialer, since the owner chose the address and no redirect leaves it.
func (h *Hub) remote(entry config.MCPServer) mcp.Transport {
	// Errors quote the address, and some services put a key in its query.
	_, query, _ := strings.Cut(entry.URL, "?")
	h.options.Scrubber.Add(query)
	return &mcp.StreamableClientTransport{
		Endpoint: entry.URL, DisableStandaloneSSE: true, MaxEventSize: maxMessageBytes,
		HTTPClient: &http.Client{Transport: signer{h, entry}, CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
			if len(earlier) > maxRedirects || origin(next.URL.String()) != origin(entry.URL) {
				return domain.Errorf(domain.Unavailable, "it redirects in a loop or to another host; put its real address under url")
			}
			return nil
		}},
	}
}

func origin(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return parsed.Scheme + "://" + strings.ToLower(parsed.Host)
}

// signer adds the server's credentials to each request, as they are at that moment.
type signer struct {
	hub   *Hub
	entry config.MCPServer
}

func (s signer) RoundTrip(request *http.Request) (*http.Response, error) {
	// The newest entry has the newest references.
	if now, found := s.hub.options.Config().MCPServers.Find(s.entry.Name); found && now.URL == s.entry.URL {
		s.entry = now
	}
	response, issued, err := s.send(request, "")
	if err == nil && response.StatusCode == http.StatusUnauthorized && issued != "" {
		_ = response.Body.Close()
		response, _, err = s.send(request, issued)
	}
	if err != nil {
		return nil, err
	}
	if request.Method == http.MethodGet && response.StatusCode >= http.StatusBadRequest {
		// This asked for the rest of an answer. The library would give its refusal to the call, which the server has taken.
		_ = response.Body.Close()
		response.StatusCode, response.Body = http.StatusGone, http.NoBody
	}
	if err := s.refusalIn(request, response, issued); err != nil {
		_ = response.Body.Close()
		return nil, err
	}
	if !strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") || response.StatusCode >= http.StatusMultipleChoices {
		response.Body = http.MaxBytesReader(nil, response.Body, maxMessageBytes)
	}
	return response, nil
}

// refusalIn ties a refusal to its own request. The library fails every open call with a lost session, also those that have run.
func (s signer) refusalIn(request *http.Request, response *http.Response, issued string) error {
	var cause string
	switch status := response.StatusCode; {
	case status == http.StatusUnauthorized && !s.entry.Token.IsSet() && (len(s.entry.Headers) == 0 || issued != ""):
		return s.signInNeeded()
	case status == http.StatusUnauthorized:
		return refusal{domain.Errorf(domain.Unauthorized, "it refused the token or headers in the config")}
	case status == http.StatusForbidden:
		cause = "it answered 403, so its token or sign-in may lack a right"
	case status == http.StatusTooManyRequests:
		cause = "it answered 429, which asks for a pause"
	case status == http.StatusNotFound && request.Header.Get("Mcp-Session-Id") != "":
		cause = "it has forgotten the session"
	case (status == http.StatusNotFound || status == http.StatusMethodNotAllowed) && !strings.Contains(response.Header.Get("Content-Type"), "json"):
		cause = fmt.Sprintf("it answered %d; check url, which must speak streamable HTTP and not the older SSE", status)
	default:
		return nil
	}
	return refusal{domain.Errorf(domain.Unavailable, "%s", cause)}
}

func (s signer) signInNeeded() error {
	return refusal{marked{domain.Errorf(domain.Unauthorized, "it needs a sign-in; run `holdfast mcp login %s`", s.entry.Name), ErrSignIn}}
}

// send also returns the OAuth token that it used, if any.
func (s signer) send(request *http.Request, refused string) (_ *http.Response, issued string, err error) {
	request = request.Clone(request.Context())
	if refused != "" && request.GetBody != nil {
		var body io.ReadCloser
		if body, err = request.GetBody(); err != nil {
			return nil, "", err
		}
		request.Body = body
	}
	set := func(key, header, prefix string, secret config.Secret) {
		value, failure := secret.Resolve()
		if failure == nil && !httpguts.ValidHeaderFieldValue(value) {
			failure = errors.New("it has a line break or a control character")
		}
		if failure != nil {
			err = refusal{domain.Errorf(domain.Unauthorized, "%s: %v", key, failure)}
		}
		s.hub.options.Scrubber.Add(value)
		request.Header.Set(header, prefix+value)
	}
	for name, secret := range s.entry.Headers {
		set("headers."+name, name, "", secret)
	}
	if s.entry.Token.IsSet() {
		set("token", "Authorization", "Bearer ", s.entry.Token)
	}
	if err == nil && request.Header.Get("Authorization") == "" {
		issued, err = s.issue(request, refused)
	}
	if err != nil {
		return nil, "", err
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	return response, issued, err
}

// issue sends no token to an address that it was not issued for.
func (s signer) issue(request *http.Request, refused string) (string, error) {
	account := s.hub.account(s.entry)
	client, err := account.Client()
	if err == nil && !covers(client.Resource, s.entry.URL) {
		return "", nil
	}
	var token string
	if err == nil {
		token, err = account.Renew(request.Context(), refused)
	}
	switch {
	case domain.CodeOf(err) == domain.Unauthorized:
		return "", s.signInNeeded()
	case err != nil:
		return "", refusal{fmt.Errorf("%w (%w)", domain.Errorf(domain.Unauthorized, "its sign-in could not be renewed"), err)}
	}
	request.Header.Set("Authorization", "Bearer "+token)
	return token, nil
}

// covers reports whether an address is a resource or lies below it.
func covers(resource, address string) bool {
	outer, err := url.Parse(resource)
	inner, other := url.Parse(address)
	return err == nil && other == nil && origin(resource) == origin(address) &&
		strings.HasPrefix(inner.Path+"/", strings.TrimSuffix(outer.Path, "/")+"/")
}

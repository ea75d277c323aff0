// Package webapi is what the adapters of hosted services share: bounded requests, downloads and sockets.
package webapi

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/coder/websocket"

	"holdfast/internal/channels"
	"holdfast/internal/config"
	"holdfast/internal/redact"
	"holdfast/internal/sleep"
)

const (
	maxAnswerBytes = 16 << 20
	maxRedirects   = 5
	answerWithin   = time.Minute
	// HandshakeWithin is how long a socket may take to open, and to greet.
	HandshakeWithin = 20 * time.Second
)

// Object is a JSON object.
type Object = map[string]any

// Token resolves a secret that goes into a header. Its errors name the key, and say where to get one.
func Token(secret config.Secret, key, where string) (string, error) {
	token, err := secret.Resolve()
	switch token = strings.TrimSpace(token); {
	case err != nil:
		return "", fmt.Errorf("%s: %w", key, err)
	case token == "":
		return "", fmt.Errorf("%s is not set; it is %s", key, where)
	case strings.ContainsFunc(token, func(r rune) bool { return r < ' ' || r > unicode.MaxASCII }):
		return "", fmt.Errorf("%s has a line break or another odd character in it; copy %s again", key, where)
	}
	return token, nil
}

// Client reaches one service, and nothing else.
type Client struct {
	// Base is the API's address, without a final slash.
	Base    string
	title   string
	domains []string
	http    *http.Client
}

// New returns a client for the API at base, whose files and sockets may also be under the domains.
func New(title, base string, domains ...string) *Client {
	c := &Client{Base: strings.TrimRight(base, "/"), title: title, domains: domains}
	c.http = &http.Client{
		Transport: http.DefaultTransport.(*http.Transport).Clone(),
		CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
			if len(earlier) > maxRedirects {
				return errors.New("too many redirects")
			}
			return c.Owns(next.URL.String())
		},
	}
	return c
}

// Owns refuses an address that is not the service's. A message can name any, and a token must not follow it there.
func (c *Client) Owns(address string) error {
	base, baseErr := url.Parse(c.Base)
	if to, err := url.Parse(address); err == nil && baseErr == nil {
		secure := to.Scheme == "https" || to.Scheme == "wss"
		under := func(domain string) bool { return strings.HasSuffix("."+to.Hostname(), "."+domain) }
		if to.Host == base.Host && (secure || base.Scheme == "http") || secure && slices.ContainsFunc(c.domains, under) {
			return nil
		}
	}
	return channels.Refused("That address is not one of %s's.", c.title)
}

// Request is one call. Authorization, Type and Agent are the headers' values, or empty.
type Request struct {
	Method, URL, Authorization, Type, Agent string
	Body                                    []byte
}

// JSON gives a request a body, unless that is nil.
func (r Request) JSON(body Object) Request {
	if body != nil {
		r.Type = "application/json"
		r.Body, _ = json.Marshal(body) // Adapters pass only strings, numbers and collections of them.
	}
	return r
}

// Answer is a whole response.
type Answer struct {
	Status int
	Header http.Header
	Body   []byte
}

// Into decodes the body.
func (a Answer) Into(result any) error {
	if result == nil {
		return nil
	}
	if err := json.Unmarshal(a.Body, result); err != nil {
		return fmt.Errorf("read the service's answer: %w", err)
	}
	return nil
}

// Start makes a request whose body the caller reads and closes.
func (c *Client) Start(ctx context.Context, r Request) (*http.Response, error) {
	if err := c.Owns(r.URL); err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, r.Method, r.URL, bytes.NewReader(r.Body))
	if err != nil {
		return nil, redact.WithoutURL(err)
	}
	for name, value := range map[string]string{"Authorization": r.Authorization, "Content-Type": r.Type, "User-Agent": r.Agent} {
		if value != "" {
			request.Header.Set(name, value)
		}
	}
	response, err := c.http.Do(request)
	if err != nil {
		c.http.CloseIdleConnections()
		return nil, fmt.Errorf("reach %s: %w", c.title, redact.WithoutURL(err))
	}
	return response, nil
}

// Do makes a request. Any status is an answer.
func (c *Client) Do(ctx context.Context, r Request) (Answer, error) {
	ctx, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	response, err := c.Start(ctx, r)
	if err != nil {
		return Answer{}, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	return Answer{Status: response.StatusCode, Header: response.Header, Body: body}, err
}

// Download opens a file.
func (c *Client) Download(ctx context.Context, address, authorization string) (io.ReadCloser, error) {
	response, err := c.Start(ctx, Request{Method: http.MethodGet, URL: address, Authorization: authorization})
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		_ = response.Body.Close()
		return nil, fmt.Errorf("%s answered %d for a file", c.title, response.StatusCode)
	}
	return response.Body, nil
}

// Dial opens a socket.
func (c *Client) Dial(ctx context.Context, address string) (*websocket.Conn, error) {
	if err := c.Owns(address); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, HandshakeWithin)
	defer cancel()
	socket, _, err := websocket.Dial(ctx, address, &websocket.DialOptions{HTTPClient: c.http}) //nolint:bodyclose // The library closes it.
	if err != nil {
		return nil, fmt.Errorf("open a socket to %s: %w", c.title, redact.WithoutURL(err))
	}
	socket.SetReadLimit(maxAnswerBytes)
	return socket, nil
}

// Pause is a service's request to slow down, for up to an hour.
func (c *Client) Pause(seconds float64) error {
	return &channels.Error{Reason: c.title + " asks for a pause.", RetryAfter: time.Duration(min(max(seconds, 0.01), 3600) * float64(time.Second))}
}

// Patiently repeats a request after each pause that the service asks for.
func Patiently(ctx context.Context, request func() error) error {
	const tries = 10
	for try := 1; ; try++ {
		err := request()
		refused, ok := errors.AsType[*channels.Error](err)
		if !ok || refused.RetryAfter <= 0 || try == tries || sleep.For(ctx, refused.RetryAfter) != nil {
			return err
		}
	}
}

// UnlessRefused drops a permanent refusal, as for a chat that the agent may no longer read.
func UnlessRefused(err error) error {
	if refused, ok := errors.AsType[*channels.Error](err); ok && refused.Permanent {
		return nil
	}
	return err
}

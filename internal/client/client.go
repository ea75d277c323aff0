// Package client is the Go client of the gateway's HTTP API.
//
// A refusal comes back as a *domain.Error with the gateway's own words, and a
// gateway that cannot be reached as one whose code is domain.Unavailable.
package client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"syscall"
	"time"

	"holdfast/internal/domain"
	"holdfast/internal/home"
)

const (
	requestTimeout  = time.Minute
	maxProblemBytes = 64 << 10
)

// Client is safe for concurrent use.
type Client struct {
	locate func() (home.Gateway, error)
	http   *http.Client
}

// New returns a client of the gateway at an address such as http://127.0.0.1:18789.
func New(url, token string) *Client {
	return newClient(func() (home.Gateway, error) { return home.Gateway{URL: url, Token: token}, nil }, nil)
}

// ForHome returns a client of the gateway that runs in a home. It reads the
// address and token for each request, so it follows the gateway through restarts.
func ForHome(dir home.Dir) (*Client, error) {
	if _, err := dir.ReadGateway(); err != nil {
		return nil, err
	}
	return newClient(dir.ReadGateway, pinnedTo(dir.ReadGateway)), nil
}

// At returns a client of the gateway that a record describes.
func At(gateway home.Gateway) *Client {
	locate := func() (home.Gateway, error) { return gateway, nil }
	return newClient(locate, pinnedTo(locate))
}

func newClient(locate func() (home.Gateway, error), trust *tls.Config) *Client {
	// No proxy from the environment: it would see the token.
	return &Client{locate: locate, http: &http.Client{Transport: &http.Transport{
		DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		TLSClientConfig:     trust,
		MaxIdleConnsPerHost: 64,
		IdleConnTimeout:     30 * time.Second,
	}}}
}

// Close ends the connections that are idle.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Address returns where the gateway is, and its process's id if a home has named it.
func (c *Client) Address() (url string, pid int) {
	gateway, _ := c.locate() // The request that it matters to reports the failure.
	return strings.TrimRight(gateway.URL, "/"), gateway.PID
}

// Request is a call to the API.
type Request struct {
	// Method defaults to GET.
	Method string
	// Path is below /api/v1, and already escaped.
	Path string
	// Empty values in Query and Header are left out.
	Query  map[string]string
	Header map[string]string
	// Body, unless nil, is sent as JSON.
	Body any
}

// Call sends a request and decodes its answer. Each typed method is one use of it.
func Call[T any](ctx context.Context, c *Client, request Request) (T, error) {
	var answer T
	timed, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	response, err := c.send(timed, request)
	if err != nil {
		return answer, orCancelled(ctx, err)
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return answer, orCancelled(ctx, errDropped)
	}
	if response.StatusCode == http.StatusNoContent {
		return answer, nil
	}
	if err := json.Unmarshal(body, &answer); err != nil {
		return answer, fmt.Errorf("read the answer to %s, which may not be Holdfast's: %w", request.Path, err)
	}
	return answer, nil
}

var errDropped = domain.Errorf(domain.Unavailable, "the connection to Holdfast was lost")

func orCancelled(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

// send returns a response with a 2xx status, whose body the caller closes.
func (c *Client) send(ctx context.Context, request Request) (*http.Response, error) {
	gateway, err := c.locate()
	if err != nil {
		return nil, err
	}
	outgoing, err := request.build(ctx, gateway)
	if err != nil {
		return nil, err
	}
	response, err := c.http.Do(outgoing)
	if errors.Is(err, syscall.ECONNREFUSED) {
		return nil, domain.Errorf(domain.Unavailable, "Holdfast is not running at %s; start it with `holdfast serve`", outgoing.URL.Host)
	}
	if err != nil {
		return nil, domain.Errorf(domain.Unavailable, "Holdfast at %s did not answer: %v", outgoing.URL.Host, errors.Unwrap(err))
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		defer func() { _ = response.Body.Close() }()
		return nil, refusal(response)
	}
	return response, nil
}

func (r Request) build(ctx context.Context, gateway home.Gateway) (*http.Request, error) {
	var body bytes.Buffer
	if r.Body != nil {
		encoder := json.NewEncoder(&body)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(r.Body); err != nil {
			return nil, fmt.Errorf("encode the request to %s: %w", r.Path, err)
		}
	}
	request, err := http.NewRequestWithContext(ctx, r.Method, strings.TrimRight(gateway.URL, "/")+"/api/v1"+r.Path, &body)
	if err != nil {
		return nil, fmt.Errorf("address the gateway: %w", err)
	}
	query := url.Values{}
	for name, value := range r.Query {
		if value != "" {
			query.Set(name, value)
		}
	}
	request.URL.RawQuery = query.Encode()
	for name, value := range r.Header {
		if value != "" {
			request.Header.Set(name, value)
		}
	}
	request.Header.Set("Authorization", "Bearer "+gateway.Token)
	if r.Body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	return request, nil
}

var codes = map[int]domain.Code{
	http.StatusBadRequest:            domain.Invalid,
	http.StatusUnprocessableEntity:   domain.Invalid,
	http.StatusUnauthorized:          domain.Unauthorized,
	http.StatusForbidden:             domain.Forbidden,
	http.StatusNotFound:              domain.NotFound,
	http.StatusConflict:              domain.Conflict,
	http.StatusRequestEntityTooLarge: domain.TooLarge,
	http.StatusTooManyRequests:       domain.RateLimited,
	http.StatusBadGateway:            domain.Unavailable,
	http.StatusServiceUnavailable:    domain.Unavailable,
	http.StatusGatewayTimeout:        domain.Unavailable,
}

func refusal(response *http.Response) error {
	code, known := codes[response.StatusCode]
	if !known {
		code = domain.Internal
	}
	var problem struct {
		Detail string
		Errors []struct{ Location, Message string }
	}
	if json.NewDecoder(io.LimitReader(response.Body, maxProblemBytes)).Decode(&problem) != nil || problem.Detail == "" {
		return domain.Errorf(code, "%s answered %s", response.Request.URL.Host, response.Status)
	}
	var words []string
	if problem.Detail != "validation failed" || len(problem.Errors) == 0 {
		words = append(words, problem.Detail)
	}
	for _, field := range problem.Errors {
		// Whether a value went in the query or the body means nothing to whoever typed a flag.
		_, name, _ := strings.Cut(field.Location, ".")
		words = append(words, cmp.Or(name, field.Location)+": "+field.Message)
	}
	return &domain.Error{Code: code, Message: strings.Join(words, "; ")}
}

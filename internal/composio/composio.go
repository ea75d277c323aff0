// Package composio is a client of Composio's API, version 3.
package composio

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"holdfast/internal/config"
	"holdfast/internal/domain"
)

const (
	requestTimeout = time.Minute
	maxAnswerBytes = 16 << 20
	// MaxActions bounds one list of actions, each of which comes with its schema.
	MaxActions = "15"
)

// ErrNoAnswer marks a request that may have been carried out.
var ErrNoAnswer = errors.New("no clear answer came")

// web follows no redirect, which would take the key along.
var web = &http.Client{Timeout: requestTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// Client acts as the config's entity. Its errors are domain errors.
type Client struct{ config.Composio }

// Action is one of a toolkit's tools.
type Action struct {
	Slug        string          `json:"slug"`
	Description string          `json:"description"`
	Arguments   json.RawMessage `json:"input_parameters"`
}

// Connection is an account at a service. It leaves out the tokens that the API sends with one.
type Connection struct {
	Toolkit struct {
		Slug string `json:"slug"`
	} `json:"toolkit"`
	Status string `json:"status"`
}

// Outcome is what an action returned.
type Outcome struct {
	Successful bool            `json:"successful"`
	Error      string          `json:"error"`
	Data       json.RawMessage `json:"data"`
}

type page[T any] struct {
	Items []T `json:"items"`
}

// Actions finds actions by toolkit, by words or by both.
func (c Client) Actions(ctx context.Context, toolkit, words string) ([]Action, error) {
	var found page[Action]
	err := c.get(ctx, "/tools", map[string]string{"toolkit_slug": toolkit, "search": words, "limit": MaxActions, "toolkit_versions": "latest"}, &found)
	return found.Items, err
}

// Connections lists the entity's accounts at one toolkit, or at all.
func (c Client) Connections(ctx context.Context, toolkit string) ([]Connection, error) {
	var found page[Connection]
	err := c.get(ctx, "/connected_accounts", map[string]string{"user_ids": c.EntityID, "toolkit_slugs": toolkit, "limit": "100"}, &found)
	return found.Items, err
}

// Connect returns the link at which a person connects their account.
func (c Client) Connect(ctx context.Context, toolkit string) (string, error) {
	id, err := c.authConfig(ctx, toolkit)
	if err != nil {
		return "", err
	}
	var link struct {
		URL string `json:"redirect_url"`
	}
	err = c.do(ctx, http.MethodPost, "/connected_accounts/link", map[string]string{"auth_config_id": id, "user_id": c.EntityID}, &link)
	return link.URL, err
}

// authConfig takes the project's own way of signing in to a toolkit, or else makes one that Composio manages.
func (c Client) authConfig(ctx context.Context, toolkit string) (string, error) {
	type authConfig struct{ ID, Status string }
	var found page[authConfig]
	if err := c.get(ctx, "/auth_configs", map[string]string{"toolkit_slug": toolkit}, &found); err != nil {
		return "", err
	}
	for _, existing := range found.Items {
		if existing.Status == "ENABLED" {
			return existing.ID, nil
		}
	}
	var made struct {
		Config authConfig `json:"auth_config"`
	}
	err := c.do(ctx, http.MethodPost, "/auth_configs", map[string]map[string]string{"toolkit": {"slug": toolkit}, "auth_config": {"type": "use_composio_managed_auth"}}, &made)
	if domain.CodeOf(err) == domain.Invalid {
		err = domain.Errorf(domain.Invalid, "%v If it manages no sign-in for %s, create an auth config for that in its dashboard.", err, toolkit)
	}
	return made.Config.ID, err
}

// Execute sends an action once.
func (c Client) Execute(ctx context.Context, action string, arguments json.RawMessage) (outcome Outcome, err error) {
	if len(arguments) == 0 {
		arguments = json.RawMessage("{}")
	}
	err = c.do(ctx, http.MethodPost, "/tools/execute/"+url.PathEscape(action), map[string]any{"user_id": c.EntityID, "version": "latest", "arguments": arguments}, &outcome)
	return outcome, err
}

func (c Client) get(ctx context.Context, path string, filters map[string]string, into any) error {
	query := url.Values{}
	for name, value := range filters {
		if value != "" {
			query.Set(name, value)
		}
	}
	return c.do(ctx, http.MethodGet, path+"?"+query.Encode(), nil, into)
}

func (c Client) do(ctx context.Context, method, path string, body, into any) error {
	key, err := c.APIKey.Resolve()
	if err != nil {
		return domain.Errorf(domain.Unavailable, "composio.api_key: %v.", err)
	}
	var payload []byte
	if body != nil {
		payload, _ = json.Marshal(body) // It holds strings and checked JSON.
	}
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	request, err := http.NewRequestWithContext(ctx, method, strings.TrimRight(c.BaseURL, "/")+"/api/v3"+path, bytes.NewReader(payload))
	if err != nil {
		return domain.Errorf(domain.Invalid, "composio.base_url: %v.", err)
	}
	request.Header = http.Header{"X-Api-Key": {key}, "Content-Type": {"application/json"}}
	response, err := web.Do(request)
	if err != nil && !connected.Load() {
		return domain.Errorf(domain.Unavailable, "Composio could not be reached, so nothing was sent: %v.", errors.Unwrap(err))
	}
	if err != nil {
		return errors.Join(domain.Errorf(domain.Unavailable, "Composio gave no answer: %v.", errors.Unwrap(err)), ErrNoAnswer)
	}
	defer func() { _ = response.Body.Close() }()
	answer := json.NewDecoder(io.LimitReader(response.Body, maxAnswerBytes))
	if response.StatusCode >= http.StatusMultipleChoices {
		return refusal(response, answer)
	}
	if answer.Decode(into) != nil {
		return errors.Join(domain.Errorf(domain.Unavailable, "Composio's answer was cut off, malformed or over %d MiB.", maxAnswerBytes>>20), ErrNoAnswer)
	}
	return nil
}

func refusal(response *http.Response, answer *json.Decoder) error {
	var problem struct {
		Error struct {
			Message string
			Fix     string `json:"suggested_fix"`
		}
	}
	_ = answer.Decode(&problem) // The status is enough.
	words := domain.Clip(strings.TrimSpace(cmp.Or(problem.Error.Message, response.Status)+" "+problem.Error.Fix), 1000)
	switch status := response.StatusCode; {
	case status == http.StatusUnauthorized:
		return domain.Errorf(domain.Forbidden, "Composio refused composio.api_key: %s", words)
	case status >= http.StatusInternalServerError || status == http.StatusRequestTimeout:
		return errors.Join(domain.Errorf(domain.Unavailable, "Composio failed: %s", words), ErrNoAnswer)
	}
	return domain.Errorf(domain.Invalid, "Composio refused the request: %s", words)
}

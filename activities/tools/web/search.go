package web

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"holdfast/activities/tools"
	"holdfast/internal/dialer/hosts"
	"holdfast/internal/domain"
)

const (
	defaultResults = 5
	maxResults     = 20
	// The limits of a query are Brave's.
	maxQueryRunes   = 400
	maxQueryWords   = 50
	maxSnippetRunes = 600
)

// engine is what sets one search service apart.
type engine struct {
	baseURL string
	request func(ctx context.Context, baseURL, key, query string, count int) (*http.Request, error)
	// results, snippet and reason are paths in the answer.
	results, snippet, reason string
	// refused says what to do about a 401 or 403.
	refused string
}

const checkKey = "Check web.search.api_key."

var engines = map[string]engine{
	"brave":   {"https://api.search.brave.com", askBrave, "web.results", "description", "error.detail", checkKey},
	"tavily":  {"https://api.tavily.com", askTavily, "results", "content", "detail.error", checkKey},
	"searxng": {"", askSearXNG, "results", "content", "error", "Its settings.yml must list json under search.formats."},
}

func askBrave(ctx context.Context, baseURL, key, query string, count int) (*http.Request, error) {
	values := url.Values{"q": {query}, "count": {strconv.Itoa(count)}, "text_decorations": {"false"}}
	request, err := newRequest(ctx, http.MethodGet, baseURL+"/res/v1/web/search?"+values.Encode(), "")
	if err == nil {
		request.Header.Set("X-Subscription-Token", key)
	}
	return request, err
}

func askTavily(ctx context.Context, baseURL, key, query string, count int) (*http.Request, error) {
	body, _ := json.Marshal(map[string]any{"query": query, "max_results": count})
	request, err := newRequest(ctx, http.MethodPost, baseURL+"/search", string(body))
	if err == nil {
		request.Header.Set("Authorization", "Bearer "+key)
		request.Header.Set("Content-Type", "application/json")
	}
	return request, err
}

func askSearXNG(ctx context.Context, baseURL, _, query string, _ int) (*http.Request, error) {
	return newRequest(ctx, http.MethodGet, baseURL+"/search?"+url.Values{"q": {query}, "format": {"json"}}.Encode(), "")
}

type searchInput struct {
	Query string `json:"query"`
	Count int    `json:"count,omitempty" jsonschema:"How many results, up to 20; 5 by default"`
}

type searcher struct{ Options }

func (searcher) Spec() domain.ToolSpec {
	return tools.SpecFor[searchInput]("web_search", "Search the web. Each result has a title, an address and an excerpt.")
}

func (searcher) Retry() tools.Retry { return tools.Repeatable }

func (s searcher) OfferedTo(domain.Run) bool { return s.Config().Web.Search.Provider != "" }

func (s searcher) Describe(_ context.Context, _ domain.Run, arguments json.RawMessage) (domain.Action, error) {
	in, err := tools.Arguments[searchInput](arguments)
	if err != nil {
		return domain.Action{}, err
	}
	if words := len(strings.Fields(in.Query)); words == 0 || words > maxQueryWords || utf8.RuneCountInString(in.Query) > maxQueryRunes {
		return domain.Action{}, domain.Errorf(domain.Invalid, "A query has 1 to %d words, and at most %d characters.", maxQueryWords, maxQueryRunes)
	}
	settings := s.Config().Web.Search
	_, target, err := hosts.ParseURL(cmp.Or(settings.BaseURL, engines[settings.Provider].baseURL))
	action := Reaching(target, domain.ReadExternal, fmt.Sprintf("Search the web for %q", in.Query))
	action.Labels = []domain.Label{{Kind: domain.Untrusted, Source: "a web search"}}
	return action, err
}

func (s searcher) Run(ctx context.Context, call tools.Call) (tools.Result, error) {
	in, err := tools.Arguments[searchInput](call.Action.Arguments)
	if err != nil {
		return tools.Result{}, err
	}
	settings := s.Config().Web.Search
	service, known := engines[settings.Provider]
	if !known {
		return tools.Result{}, domain.Errorf(domain.Unavailable, "web.search.provider is no longer set.")
	}
	key, err := settings.APIKey.Resolve()
	if err != nil {
		return tools.Result{}, domain.Errorf(domain.Unavailable, "web.search.api_key cannot be used: %v.", err)
	}
	s.Scrubber.Add(key)
	count := min(cmp.Or(max(in.Count, 0), defaultResults), maxResults)
	request, err := service.request(ctx, strings.TrimRight(cmp.Or(settings.BaseURL, service.baseURL), "/"), key, in.Query, count)
	if err != nil {
		return tools.Result{}, err
	}
	request.Header.Set("Accept", "application/json")
	got, err := s.exchange(request, stayPut)
	if err == nil {
		err = service.failure(got)
	}
	if err != nil {
		return tools.Result{}, err
	}
	return tools.Result{Text: service.list(got.body, count)}, nil
}

func (e engine) failure(got answer) error {
	advice := ""
	switch status := got.StatusCode; {
	case status == http.StatusOK && got.cut != "":
		return domain.Errorf(domain.Unavailable, "The search service's answer is not whole: %s.", got.cut)
	case status == http.StatusOK && !json.Valid(got.body):
		advice = "That was not JSON. Check web.search.base_url."
	case status == http.StatusOK:
		return nil
	// Brave answers a bad key with 422, as it does a bad query.
	case status == http.StatusUnauthorized || status == http.StatusForbidden || gjson.GetBytes(got.body, "error.code").String() == "SUBSCRIPTION_TOKEN_INVALID":
		advice = e.refused
	// Tavily has 432 and 433 for a plan that is used up.
	case status == http.StatusTooManyRequests || status == http.StatusPaymentRequired || status == 432 || status == 433:
		advice = "Its rate limit or quota has been reached."
	case status/100 == 3:
		advice = "Redirects are not followed: put the final address in web.search.base_url."
	}
	if reason := gjson.GetBytes(got.body, e.reason); reason.Type == gjson.String {
		advice = strings.TrimSpace(fmt.Sprintf("It says %q. %s", domain.Clip(reason.Str, 300), advice))
	}
	return domain.Errorf(domain.Unavailable, "%s", strings.TrimSpace("The search service answered "+got.status()+". "+advice))
}

func (e engine) list(body []byte, count int) string {
	line := func(value gjson.Result) string {
		return domain.FirstRunes(strings.Join(strings.Fields(html.UnescapeString(value.String())), " "), maxSnippetRunes)
	}
	var entries []string
	for _, result := range gjson.GetBytes(body, e.results).Array() {
		if address, _, err := hosts.ParseURL(result.Get("url").String()); err == nil && len(entries) < count {
			entries = append(entries, fmt.Sprintf("%d. %s\n%s\n%s", len(entries)+1, line(result.Get("title")), address, line(result.Get(e.snippet))))
		}
	}
	if len(entries) > 0 {
		return strings.Join(entries, "\n\n")
	}
	if silent := len(gjson.GetBytes(body, "unresponsive_engines").Array()); silent > 0 {
		return fmt.Sprintf("No results, but %d of the service's engines did not answer.", silent)
	}
	return "No results."
}

package web

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	"holdfast/activities/tools"
	"holdfast/internal/dialer/hosts"
	"holdfast/internal/domain"
	"holdfast/internal/readable"
)

type fetchInput struct {
	URL    string `json:"url" jsonschema:"An http or https address"`
	Offset int    `json:"offset,omitempty" jsonschema:"Where to go on in a long page, as the last result said"`
}

type fetcher struct{ Options }

func (fetcher) Spec() domain.ToolSpec {
	return tools.SpecFor[fetchInput]("web_fetch", "Read a web page as Markdown, or look at an image or PDF on the web. It runs no scripts.")
}

func (fetcher) Retry() tools.Retry { return tools.Repeatable }

func (fetcher) Describe(_ context.Context, _ domain.Run, arguments json.RawMessage) (domain.Action, error) {
	in, err := tools.Arguments[fetchInput](arguments)
	if err != nil {
		return domain.Action{}, err
	}
	address, target, err := hosts.ParseURL(in.URL)
	if err != nil {
		return domain.Action{}, err
	}
	return Reaching(target, domain.ReadExternal, "Fetch "+address.String()), nil
}

func (f fetcher) Run(ctx context.Context, call tools.Call) (tools.Result, error) {
	in, err := tools.Arguments[fetchInput](call.Action.Arguments)
	if err != nil {
		return tools.Result{}, err
	}
	request, err := newRequest(ctx, http.MethodGet, in.URL, "")
	if err != nil {
		return tools.Result{}, err
	}
	labels, err := f.Labels(ctx, call.Run.ConversationID)
	if err != nil {
		return tools.Result{}, err
	}
	request.Header.Set("Accept", "text/markdown, text/html;q=0.9, */*;q=0.8")
	got, err := f.exchange(request, func(next *http.Request, _ []*http.Request) error { return checkHop(next, call.Action, labels) })
	if err != nil {
		return tools.Result{}, err
	}
	return f.present(got, in.Offset), nil
}

// checkHop keeps an open redirect from carrying sensitive data to a host that the guard has not seen.
func checkHop(next *http.Request, action domain.Action, labels []domain.Label) error {
	address, target, err := hosts.ParseURL(next.URL.String())
	if err != nil {
		return domain.Errorf(domain.Forbidden, "The page redirects to an address that cannot be followed. %s", domain.MessageOf(err))
	}
	sensitive := slices.ContainsFunc(labels, func(label domain.Label) bool { return label.Kind == domain.Sensitive })
	if sensitive && !slices.Contains(action.Hosts, target.Pattern().String()) {
		return domain.Errorf(domain.Forbidden, "The page redirects to another host, which takes a call of its own: %s", address)
	}
	return nil
}

func (f fetcher) present(got answer, offset int) tools.Result {
	address := got.Request.URL
	head := fmt.Sprintf("URL: %s\n", address)
	result := tools.Result{IsError: got.StatusCode/100 != 2 || got.cut != "" && len(got.body) == 0, Data: map[string]any{"status": got.StatusCode}}
	if got.StatusCode != http.StatusOK {
		head += "Status: " + got.status() + "\n"
	}
	files, notShowable := domain.MediaOf([]domain.Attachment{{Name: path.Base(address.Path), Data: got.body}})
	if notShowable == nil && got.cut == "" && !result.IsError {
		result.Text, result.Media = fmt.Sprintf("%sThe file is attached: %s, %d bytes.", head, files[0].Type, len(got.body)), files
		return result
	}
	text, isText := got.text()
	if kind := got.mediaType(); isText && (kind == "text/html" || kind == "application/xhtml+xml") {
		var title string
		if title, text = readable.Markdown(text, address); title != "" {
			head += "Title: " + domain.FirstRunes(title, 200) + "\n"
		}
	}
	if strings.TrimSpace(text) == "" {
		text = "(There is no text. The page may need scripts to show any.)"
	}
	// Scrubbed first, or a secret that lies across two parts would be missed.
	result.Text = head + got.cutNote() + "\n" + readable.Part(f.Scrubber.String(domain.CleanText(text)), offset)
	result.IsError = result.IsError || !isText
	return result
}

func newRequest(ctx context.Context, method, url, body string) (*http.Request, error) {
	address, _, err := hosts.ParseURL(url)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, method, address.String(), strings.NewReader(body))
	if err != nil {
		return nil, domain.Errorf(domain.Invalid, "The address cannot be used.")
	}
	return request, nil
}

// Package browser holds the tools with which the model uses its conversation's browser.
package browser

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"holdfast/activities/tools"
	"holdfast/activities/tools/web"
	"holdfast/internal/browser"
	"holdfast/internal/config"
	"holdfast/internal/dialer/hosts"
	"holdfast/internal/domain"
	"holdfast/internal/readable"
	"holdfast/internal/redact"
)

// Tools returns browser_navigate, browser_read, browser_click, browser_type and browser_screenshot.
func Tools(pool *browser.Pool, settings func() config.Browser, scrubber *redact.Scrubber) []tools.Tool {
	shared := window{pool, settings, scrubber}
	return []tools.Tool{navigator{shared}, reader{shared}, actor{window: shared}, actor{window: shared, types: true}, photographer{shared}}
}

type window struct {
	pool     *browser.Pool
	settings func() config.Browser
	scrubber *redact.Scrubber
}

func (window) HeldAs(run domain.Run) string { return tools.ConversationThing(run.ConversationID) }

func (w window) OfferedTo(domain.Run) bool {
	settings := w.settings()
	if len(settings.AllowedDomains) == 0 {
		return false
	}
	_, err := browser.Find(settings)
	return err == nil
}

func (w window) show(view browser.View, offset int) tools.Result {
	lines := append([]string{"URL: " + view.URL, "Title: " + view.Title}, view.Notes...)
	return tools.Result{Text: strings.Join(lines, "\n") + "\n\n" + readable.Part(w.scrubber.String(domain.CleanText(view.Text)), offset)}
}

// describeLook is the action of a tool that sends nothing, and shows what a site has sent.
func (w window) describeLook(run domain.Run, verb string) (domain.Action, error) {
	view, err := w.pool.Seen(run.ConversationID)
	label := domain.Label{Kind: domain.Untrusted, Source: "the browser"}
	if target, err := siteOf(view); err == nil {
		label = web.SiteLabel(target)
	}
	return domain.Action{Summary: verb + " " + domain.Clip(view.URL, 200), Operation: domain.ReadLocal, Settled: true, Labels: []domain.Label{label}}, err
}

func siteOf(view browser.View) (hosts.Target, error) {
	_, target, err := hosts.ParseURL(view.URL)
	if err != nil {
		return target, domain.Errorf(domain.Conflict, "The browser shows no web page. Use browser_navigate.")
	}
	return target, nil
}

type navigateInput struct {
	URL string `json:"url" jsonschema:"An http or https address"`
}

type navigator struct{ window }

func (navigator) Spec() domain.ToolSpec {
	return tools.SpecFor[navigateInput]("browser_navigate",
		"Open a page in this conversation's browser, and read it. Controls are shown as [ref: kind \"name\"]. Prefer web_fetch unless the page needs scripts, cookies or input.")
}

func (navigator) Retry() tools.Retry { return tools.Repeatable }

func (n navigator) Describe(_ context.Context, _ domain.Run, arguments json.RawMessage) (domain.Action, error) {
	in, err := tools.Arguments[navigateInput](arguments)
	if err != nil {
		return domain.Action{}, err
	}
	address, target, err := hosts.ParseURL(in.URL)
	if err != nil {
		return domain.Action{}, err
	}
	return web.Reaching(target, domain.ReadExternal, fmt.Sprintf("Open %s in the browser", address)), browser.CheckAllowed(n.settings(), target)
}

func (n navigator) Run(ctx context.Context, call tools.Call) (tools.Result, error) {
	in, err := tools.Arguments[navigateInput](call.Action.Arguments)
	if err != nil {
		return tools.Result{}, err
	}
	view, err := n.pool.Navigate(ctx, call.Run.ConversationID, in.URL)
	return n.show(view, 0), err
}

type readInput struct {
	Offset int `json:"offset,omitempty" jsonschema:"Where to go on in a long page, as the last result said"`
}

type reader struct{ window }

func (reader) Spec() domain.ToolSpec {
	return tools.SpecFor[readInput]("browser_read", "Read the browser's page as it is now.")
}

func (reader) Retry() tools.Retry { return tools.Repeatable }

func (r reader) Describe(_ context.Context, run domain.Run, _ json.RawMessage) (domain.Action, error) {
	return r.describeLook(run, "Read")
}

func (r reader) Run(ctx context.Context, call tools.Call) (tools.Result, error) {
	in, err := tools.Arguments[readInput](call.Action.Arguments)
	if err != nil {
		return tools.Result{}, err
	}
	view, err := r.pool.Read(ctx, call.Run.ConversationID)
	return r.show(view, in.Offset), err
}

type screenshotInput struct {
	Screen int `json:"screen,omitempty" jsonschema:"Scroll first: 1 is the top of the page, 2 the screen below"`
}

type photographer struct{ window }

func (photographer) Spec() domain.ToolSpec {
	return tools.SpecFor[screenshotInput]("browser_screenshot", "Look at the browser's window.")
}

func (photographer) Retry() tools.Retry { return tools.Repeatable }

func (p photographer) Describe(_ context.Context, run domain.Run, _ json.RawMessage) (domain.Action, error) {
	return p.describeLook(run, "Take a screenshot of")
}

func (p photographer) Run(ctx context.Context, call tools.Call) (tools.Result, error) {
	in, err := tools.Arguments[screenshotInput](call.Action.Arguments)
	if err != nil {
		return tools.Result{}, err
	}
	image, err := p.pool.Screenshot(ctx, call.Run.ConversationID, in.Screen)
	if err != nil {
		return tools.Result{}, err
	}
	files, err := domain.MediaOf([]domain.Attachment{{Name: "screenshot.jpg", Data: image}})
	return tools.Result{Text: "The screenshot is attached.", Media: files}, err
}

// Package composio offers the actions of the services that are connected through Composio.
package composio

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"holdfast/activities/tools"
	"holdfast/internal/composio"
	"holdfast/internal/config"
	"holdfast/internal/domain"
)

const source = "Composio"

var validSlug = regexp.MustCompile(`^[A-Za-z0-9_-]{1,200}$`)

// Tools returns the three tools, which are offered once there is a key.
func Tools(settings func() *config.Config) []tools.Tool {
	shared := account{settings}
	return []tools.Tool{list{shared}, connect{shared}, execute{shared}}
}

type account struct{ settings func() *config.Config }

func (a account) OfferedTo(domain.Run) bool { return a.client().Usable() }

func (a account) client() composio.Client { return composio.Client{Composio: a.settings().Composio} }

func (a account) action(operation domain.Operation, summary string) domain.Action {
	address, _ := url.Parse(a.client().BaseURL) // The config has checked it.
	return domain.Action{
		Summary: summary, Operation: operation, Settled: true, Network: true, Hosts: []string{address.Hostname()},
		Labels: []domain.Label{{Kind: domain.Untrusted, Source: source}},
	}
}

func checkSlug(what, slug string) error {
	if !validSlug.MatchString(slug) {
		return domain.Errorf(domain.Invalid, "The %s must be a slug, of letters, digits and _. composio_list shows them.", what)
	}
	return nil
}

type list struct{ account }

type listArguments struct {
	Toolkit string `json:"toolkit,omitempty" jsonschema:"A service's slug, such as gmail"`
	Query   string `json:"query,omitempty" jsonschema:"Words for what the action should do"`
}

func (list) Spec() domain.ToolSpec {
	return tools.SpecFor[listArguments]("composio_list", "Without arguments, lists the services that the user has connected through Composio. "+
		"With a toolkit or a query, lists up to "+composio.MaxActions+" actions and their arguments.")
}

func (list) Retry() tools.Retry { return tools.Repeatable }

func (t list) Describe(context.Context, domain.Run, json.RawMessage) (domain.Action, error) {
	return t.action(domain.ReadExternal, "List Composio's actions or connections"), nil
}

func (t list) Run(ctx context.Context, call tools.Call) (tools.Result, error) {
	in, err := tools.Arguments[listArguments](call.Action.Arguments)
	if err != nil {
		return tools.Result{}, err
	}
	var lines []string
	if in == (listArguments{}) {
		connections, err := t.client().Connections(ctx, "")
		for _, connection := range connections {
			lines = append(lines, connection.Toolkit.Slug+": "+connection.Status)
		}
		return listed(lines, "Nothing is connected. composio_connect gives the user a link."), err
	}
	actions, err := t.client().Actions(ctx, strings.ToLower(in.Toolkit), in.Query)
	for _, action := range actions {
		lines = append(lines, fmt.Sprintf("%s: %s\nArguments: %s\n", action.Slug, domain.Clip(action.Description, 1000), domain.Clip(string(action.Arguments), 5000)))
	}
	return listed(lines, "No action matches."), err
}

func listed(lines []string, none string) tools.Result {
	if len(lines) == 0 {
		return tools.Result{Text: none}
	}
	return tools.Result{Text: strings.Join(lines, "\n")}
}

type connect struct{ account }

type connectArguments struct {
	Toolkit string `json:"toolkit" jsonschema:"A service's slug, such as gmail"`
}

func (connect) Spec() domain.ToolSpec {
	return tools.SpecFor[connectArguments]("composio_connect", "Returns a link at which the user connects their account at a service to Composio.")
}

func (connect) Retry() tools.Retry { return tools.OnceOnly }

func (t connect) Describe(_ context.Context, _ domain.Run, arguments json.RawMessage) (domain.Action, error) {
	in, err := tools.Arguments[connectArguments](arguments)
	if err == nil {
		err = checkSlug("toolkit", in.Toolkit)
	}
	return t.action(domain.WriteExternal, "Make a link that connects "+in.Toolkit+" to Composio"), err
}

func (t connect) Run(ctx context.Context, call tools.Call) (tools.Result, error) {
	in, err := tools.Arguments[connectArguments](call.Action.Arguments)
	if err != nil {
		return tools.Result{}, err
	}
	link, err := t.client().Connect(ctx, strings.ToLower(in.Toolkit))
	return tools.Result{Text: "Give the user this link, and go on once they have used it: " + link}, err
}

type execute struct{ account }

type executeArguments struct {
	Action    string         `json:"action" jsonschema:"A slug from composio_list, such as GMAIL_SEND_EMAIL"`
	Arguments map[string]any `json:"arguments,omitempty" jsonschema:"The action's own arguments"`
}

func (execute) Spec() domain.ToolSpec {
	return tools.SpecFor[executeArguments]("composio_execute", "Carries out one of Composio's actions with the user's connected account.")
}

func (execute) Retry() tools.Retry { return tools.OnceOnly }

func (execute) RetryOf(action domain.Action) tools.Retry { return tools.RepeatableIfRead(action) }

// Describe names the action as the definition, so that a grant covers that one and not all of Composio.
func (t execute) Describe(_ context.Context, _ domain.Run, arguments json.RawMessage) (domain.Action, error) {
	in, err := tools.Arguments[executeArguments](arguments)
	if err == nil {
		err = checkSlug("action", in.Action)
	}
	slug, settings := strings.ToUpper(in.Action), t.client()
	action := t.action(domain.WriteExternal, "Carry out "+slug+" through Composio")
	if action.Definition = slug; settings.ReadOnly.Cover(slug) {
		action.Operation = domain.ReadExternal
	}
	if settings.Sensitive {
		action.Labels = append(action.Labels, domain.Label{Kind: domain.Sensitive, Source: source})
	}
	return action, err
}

func (t execute) Run(ctx context.Context, call tools.Call) (tools.Result, error) {
	// Raw, so that a long id keeps its digits.
	in, err := tools.Arguments[struct{ Arguments json.RawMessage }](call.Action.Arguments)
	if err != nil {
		return tools.Result{}, err
	}
	outcome, err := t.client().Execute(ctx, call.Action.Definition, in.Arguments)
	if errors.Is(err, composio.ErrNoAnswer) && t.RetryOf(call.Action) == tools.OnceOnly {
		err = errors.Join(tools.ErrOutcomeUnknown, err)
	}
	return tools.Result{Text: strings.TrimSpace(outcome.Error + "\n" + string(outcome.Data)), IsError: !outcome.Successful}, err
}

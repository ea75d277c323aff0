package integrations

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"holdfast/internal/client"
	"holdfast/internal/composio"
	"holdfast/internal/config"
	"holdfast/internal/configedit"
	"holdfast/internal/llm/catalog"
	"holdfast/internal/mcpclient"
)

// route is one way of reaching a service.
type route interface {
	// describe adds what follows from the route and the config.
	describe(described *client.Integration, settings *config.Config)
	changes(fill filler) []configedit.Change
	test(ctx context.Context, draft *config.Config, fill filler) (client.IntegrationAdded, error)
}

func (s *Service) routeOf(e entry) route {
	switch {
	case e.Provider != "":
		return provider{e}
	case e.Server != nil:
		return server{e, s.MCP}
	case e.Toolkit != "":
		return toolkit{e}
	case e.Credential:
		return credential{builtin{e, s.Tests[e.Test]}}
	}
	return builtin{e, s.Tests[e.Test]}
}

func changesOf(templates map[string]any, fill filler) (changes []configedit.Change) {
	for _, path := range slices.Sorted(maps.Keys(templates)) {
		if value := fill.value(templates[path]); value != nil {
			changes = append(changes, configedit.Change{Path: strings.Split(path, "."), Value: value})
		}
	}
	return changes
}

type provider struct{ entry }

func (p provider) describe(described *client.Integration, settings *config.Config) {
	var known catalog.Description
	for _, candidate := range catalog.Describe(settings) {
		if candidate.Name == p.Name || slices.Contains(candidate.OtherNames, p.Name) {
			known = candidate
		}
	}
	described.Route, described.Via, described.Docs, described.Added = "provider", "providers."+p.Name, "docs/models.md", known.SetUp
	described.Inputs = []client.IntegrationInput{
		{Name: "api_key", Prompt: "The API key", Secret: true, Optional: p.Provider == "self-hosted"},
		{Name: "model", Prompt: "A model to test", Default: known.DefaultModel},
		{Name: "base_url", Prompt: "The API's address", Optional: p.Provider != "own-address"},
	}
}

func (p provider) changes(fill filler) []configedit.Change {
	return changesOf(map[string]any{"providers." + p.Name + ".api_key": "${api_key}", "providers." + p.Name + ".base_url": "${base_url}"}, fill)
}

func (p provider) test(ctx context.Context, draft *config.Config, fill filler) (client.IntegrationAdded, error) {
	model, err := catalog.Resolve(draft, p.Name+":"+fill.values["model"])
	if err != nil {
		return client.IntegrationAdded{}, err
	}
	return client.IntegrationAdded{
		Test: model.Name() + " answered.", Next: fmt.Sprintf("To use it, set agent.model to %s, or send /model %[1]s in a chat.", model.Name()),
	}, catalog.Try(ctx, model)
}

type server struct {
	entry
	hub *mcpclient.Hub
}

func (s server) describe(described *client.Integration, settings *config.Config) {
	_, described.Added = settings.MCPServers.Find(s.Name)
	described.Route, described.Via = "mcp", strings.Join(append([]string{s.Server.Command + s.Server.URL}, s.Server.Args...), " ")
}

func (s server) changes(fill filler) []configedit.Change {
	template := *s.Server
	template.Name = s.Name
	change := mcpclient.Change(template)
	item, _ := change.Value.(configedit.Item)
	item.Fields, _ = fill.value(item.Fields).(map[string]any)
	change.Value = item
	return []configedit.Change{change}
}

func (s server) test(ctx context.Context, draft *config.Config, _ filler) (client.IntegrationAdded, error) {
	settings, _ := draft.MCPServers.Find(s.Name)
	settings.Timeout = config.Duration(testWithin - testWithin/5)
	count, probed, err := s.hub.Try(ctx, settings, s.Probe)
	if errors.Is(err, mcpclient.ErrSignIn) {
		return client.IntegrationAdded{Test: "The server answered, and asks for a sign-in.", SignIn: true, Next: "Sign in with `holdfast mcp login " + s.Name + "`."}, nil
	}
	added := client.IntegrationAdded{
		Test: fmt.Sprintf("The server listed %d tools.", count),
		Next: fmt.Sprintf("`holdfast mcp tools %s` lists them, and `holdfast mcp read-only %[1]s TOOL` marks one that only reads.", s.Name),
	}
	if probed {
		added.Test = fmt.Sprintf("The server listed %d tools, and %s worked.", count, s.Probe)
	}
	return added, err
}

type toolkit struct{ entry }

func (t toolkit) describe(described *client.Integration, settings *config.Config) {
	described.Route, described.Via, described.Docs = "composio", t.Toolkit, "https://docs.composio.dev/toolkits/"+t.Toolkit
	described.Inputs = []client.IntegrationInput{{Name: "api_key", Prompt: "Your Composio API key", Secret: true, Optional: settings.Composio.APIKey.IsSet()}}
}

func (toolkit) changes(fill filler) []configedit.Change {
	return changesOf(map[string]any{"composio.api_key": "${api_key}"}, fill)
}

func (t toolkit) test(ctx context.Context, draft *config.Config, _ filler) (added client.IntegrationAdded, _ error) {
	if !draft.Composio.Enabled {
		return added, errors.New("composio.enabled is false in the config")
	}
	api := composio.Client{Composio: draft.Composio}
	actions, err := api.Actions(ctx, t.Toolkit, "")
	if err != nil || len(actions) == 0 {
		return added, cmp.Or(err, fmt.Errorf("the toolkit %s has no actions for this key", t.Toolkit))
	}
	connections, err := api.Connections(ctx, t.Toolkit)
	if err != nil || slices.ContainsFunc(connections, func(connection composio.Connection) bool { return connection.Status == "ACTIVE" }) {
		return client.IntegrationAdded{Test: "Composio took the key, and your account is connected."}, err
	}
	added.Test, added.Next = "Composio took the key, and has the toolkit.", "Connect your account at this link:"
	added.Link, err = api.Connect(ctx, t.Toolkit)
	return added, err
}

type builtin struct {
	entry
	try Test
}

func (b builtin) describe(described *client.Integration, settings *config.Config) {
	paths := slices.Sorted(maps.Keys(b.Config))
	described.Route, described.Via = "builtin", cmp.Or(strings.Join(paths, ", "), "no settings")
	described.Added = !slices.ContainsFunc(paths, func(path string) bool { return !b.inForce(settings, path) })
}

// inForce asks for a fixed value to be the same, and for a required answer to be there.
func (b builtin) inForce(settings *config.Config, path string) bool {
	value, template := settings.ValueAt(path), fmt.Sprint(b.Config[path])
	if !strings.Contains(template, "${") {
		return value == template
	}
	return value != "" || slices.ContainsFunc(b.Inputs, func(input client.IntegrationInput) bool { return input.Optional && template == "${"+input.Name+"}" })
}

func (b builtin) changes(fill filler) []configedit.Change { return changesOf(b.Config, fill) }

func (b builtin) test(ctx context.Context, draft *config.Config, fill filler) (added client.IntegrationAdded, err error) {
	if b.try == nil {
		return added, fmt.Errorf("this build has no %s", b.Test)
	}
	added.Test, err = b.try(ctx, draft, b.Name, fill.values)
	return added, err
}

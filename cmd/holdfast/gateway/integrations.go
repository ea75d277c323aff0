package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strings"

	"holdfast/activities/tools"
	"holdfast/activities/tools/web"
	"holdfast/internal/browser"
	"holdfast/internal/channels/all"
	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/integrations"
)

// integrationTests are the test calls of the catalogue's built-in parts.
func (g *Gateway) integrationTests() map[string]integrations.Test {
	tests := map[string]integrations.Test{
		"search": func(ctx context.Context, draft *config.Config, _ string, _ map[string]string) (string, error) {
			_, err := g.tryWebTool(ctx, draft, "web_search", map[string]string{"query": "weather"})
			return "A search worked.", err
		},
		"fetch": func(ctx context.Context, draft *config.Config, _ string, values map[string]string) (string, error) {
			_, err := g.tryWebTool(ctx, draft, "web_fetch", map[string]string{"url": values["url"]})
			return "The page was fetched.", err
		},
		"request": g.tryRequest,
		"browser": tryBrowser,
		"account": g.tryAccount,
	}
	for _, kind := range all.Kinds {
		tests[kind.Name] = func(ctx context.Context, draft *config.Config, _ string, _ map[string]string) (string, error) {
			account, err := g.channels.Try(ctx, kind, draft)
			return "Signed in as " + account + ".", err
		}
	}
	return tests
}

// tryWebTool needs no guard: an admin has asked for this very read, and no model sees its result.
func (g *Gateway) tryWebTool(ctx context.Context, draft *config.Config, name string, arguments map[string]string) (string, error) {
	var trial tools.Registry
	err := trial.Add(web.Tools(web.Options{Config: func() *config.Config { return draft }, Dialer: g.dialer(), Scrubber: g.scrubber, Labels: g.store.Labels})...)
	if err != nil {
		return "", err
	}
	encoded, _ := json.Marshal(arguments)
	call := tools.Call{Run: domain.Run{Owner: domain.Owner.ID}}
	if call.Action, err = trial.Describe(ctx, call.Run, domain.ToolCall{Name: name, Arguments: encoded}); err != nil {
		return "", err
	}
	if call.Secrets, err = g.broker.Resolve(ctx, call.Action.Credentials); err != nil {
		return "", err
	}
	tool, _ := trial.Find(call.Run, name) // Describe has found it.
	result, err := tool.Run(ctx, call)
	if err == nil && result.IsError {
		err = errors.New(domain.Clip(result.Text, 300))
	}
	return result.Text, err
}

// tryRequest takes no redirect for success, since that is how many services answer a stranger.
func (g *Gateway) tryRequest(ctx context.Context, draft *config.Config, _ string, values map[string]string) (string, error) {
	answer, err := g.tryWebTool(ctx, draft, "http_request", map[string]string{"url": values["url"], "credential": values["name"]})
	if err == nil && !strings.HasPrefix(answer, "HTTP 2") {
		err = errors.New(domain.Clip(answer, 300))
	}
	return "The API answered a request with the key.", err
}

func tryBrowser(ctx context.Context, draft *config.Config, _ string, _ map[string]string) (string, error) {
	program, err := browser.Find(draft.Browser)
	if err != nil {
		return "", err
	}
	version, err := exec.CommandContext(ctx, program, "--version").Output()
	if err != nil {
		return "", fmt.Errorf("%s does not start: %w", program, err)
	}
	return "Found " + strings.TrimSpace(string(version)) + ".", nil
}

// tryAccount signs in to each server of the account that is named after the integration.
func (g *Gateway) tryAccount(ctx context.Context, draft *config.Config, name string, _ map[string]string) (string, error) {
	service := g.accounts()
	service.Config = func() *config.Config { return draft }
	account, err := service.Get(name)
	if err != nil {
		return "", err
	}
	var details []string
	for _, check := range account.Test(ctx).Checks {
		if details = append(details, check.Service+": "+check.Detail); !check.OK {
			return "", errors.New(details[len(details)-1])
		}
	}
	return strings.Join(details, " "), nil
}

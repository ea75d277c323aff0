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
			return "A search worked.", g.tryWebTool(ctx, draft, "web_search", "query", "weather")
		},
		"fetch": func(ctx context.Context, draft *config.Config, _ string, values map[string]string) (string, error) {
			return "The page was fetched.", g.tryWebTool(ctx, draft, "web_fetch", "url", values["url"])
		},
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
func (g *Gateway) tryWebTool(ctx context.Context, draft *config.Config, name, argument, value string) error {
	var trial tools.Registry
	err := trial.Add(web.Tools(web.Options{Config: func() *config.Config { return draft }, Dialer: g.dialer(), Scrubber: g.scrubber, Labels: g.store.Labels})...)
	if err != nil {
		return err
	}
	arguments, _ := json.Marshal(map[string]string{argument: value})
	action, err := trial.Describe(ctx, domain.Run{}, domain.ToolCall{Name: name, Arguments: arguments})
	if err != nil {
		return err
	}
	tool, _ := trial.Find(domain.Run{}, name) // Describe has found it.
	result, err := tool.Run(ctx, tools.Call{Action: action})
	if err == nil && result.IsError {
		return errors.New(domain.Clip(result.Text, 300))
	}
	return err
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

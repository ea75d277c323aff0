package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"holdfast/internal/client"
)

func integrationsCommand(g *Globals) *cobra.Command {
	return group("integrations", "Find and add services",
		&cobra.Command{
			Use: "list [WORD...]", Short: "List the catalogue, or search it",
			RunE: query(g, func(ctx context.Context, gateway *client.Client, words []string) (client.List[client.Integration], error) {
				return gateway.Integrations(ctx, strings.Join(words, " "))
			}, printIntegrations),
		},
		&cobra.Command{
			Use: "info NAME", Short: "Say how an integration works, and what it needs", Args: oneID,
			RunE: query(g, func(ctx context.Context, gateway *client.Client, args []string) (client.Integration, error) {
				return gateway.Integration(ctx, args[0])
			}, printIntegration),
		},
		addIntegrationCommand(g),
	)
}

func printIntegrations(p *printer, list client.List[client.Integration]) {
	if len(list.Items) == 0 {
		p.line("Nothing matches. `holdfast mcp add` takes any MCP server.")
		return
	}
	rows := [][]string{{"NAME", "CATEGORY", "ROUTE", "ADDED", "SUMMARY"}}
	for _, entry := range list.Items {
		rows = append(rows, []string{entry.Name, entry.Category, entry.Route, map[bool]string{true: "yes"}[entry.Added], entry.Summary})
	}
	p.table(rows)
}

func printIntegration(p *printer, entry client.Integration) {
	p.line("%s: %s", entry.Title, entry.Summary)
	fields := []string{"Route", entry.Route, "Via", entry.Via, "Needs", entry.Needs, "Docs", entry.Docs, "Added", map[bool]string{true: "yes"}[entry.Added]}
	for _, input := range entry.Inputs {
		fields = append(fields, "Asks for", input.Name+": "+promptFor(input))
	}
	p.fields(fields...)
	p.line("Add it with `holdfast integrations add %s`.", entry.Name)
}

func promptFor(input client.IntegrationInput) string {
	switch {
	case input.Default != "":
		return input.Prompt + " [" + input.Default + "]"
	case input.Optional:
		return input.Prompt + " (optional)"
	}
	return input.Prompt
}

func addIntegrationCommand(g *Globals) *cobra.Command {
	var given []string
	cmd := &cobra.Command{
		Use: "add NAME", Short: "Ask for an integration's secret, test it, and put it into the config", Args: oneID,
		Long: "Asks for what the integration needs, makes a test call, and changes the config only if that works.\n" +
			"Without a terminal, give settings with --set, and secrets as the lines of standard input, in the order that `info` shows.",
	}
	cmd.Flags().StringArrayVar(&given, "set", nil, "answer an input that is no secret, as `NAME=VALUE`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		gateway, err := g.Client()
		if err != nil {
			return err
		}
		entry, err := gateway.Integration(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		values, err := g.answers(cmd).inputs(entry.Inputs, given)
		if err != nil {
			return err
		}
		added, err := gateway.AddIntegration(cmd.Context(), entry.Name, values)
		if err != nil {
			return err
		}
		err = show(g, cmd, added, func(p *printer) {
			p.line("Added %s. %s", entry.Title, added.Test)
			p.indented("", added.Next)
			p.indented("  ", added.Link)
		})
		if err == nil && added.SignIn && g.terminal && !g.JSON {
			return g.signInToMCP(cmd, gateway, entry.Name)
		}
		return err
	}
	return cmd
}

func (a answerer) inputs(wanted []client.IntegrationInput, given []string) (values map[string]string, err error) {
	values = map[string]string{}
	for _, pair := range given {
		name, value, found := strings.Cut(pair, "=")
		if !found {
			return nil, errors.New("--set takes NAME=VALUE")
		}
		if slices.ContainsFunc(wanted, func(input client.IntegrationInput) bool { return input.Name == name && input.Secret }) {
			return nil, fmt.Errorf("%s is a secret, which other users and the shell's history would see; type it when asked, or give it on standard input", name)
		}
		values[name] = value
	}
	for _, input := range wanted {
		if _, answered := values[input.Name]; !answered && (a.terminal || input.Secret) {
			if values[input.Name], err = a.ask(promptFor(input), input.Secret); err != nil {
				return nil, err
			}
		}
	}
	return values, nil
}

package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"holdfast/internal/client"
	"holdfast/internal/domain"
	"holdfast/internal/vault"
)

type mcpAddition struct {
	*Globals
	server             client.NewMCPServer
	variables, secrets []string
	token              bool
	// stored are the routes of the secrets that were put into the vault.
	stored []string
}

func addMCPCommand(g *Globals) *cobra.Command {
	a := &mcpAddition{Globals: g}
	cmd := &cobra.Command{
		Use: "add NAME (URL | -- COMMAND [ARG...])", Short: "Try a server, and put it into the config", RunE: a.run,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) < 2 {
				return usageError(cmd, errors.New("give a name, then an address or a command"))
			}
			return nil
		},
	}
	cmd.Flags().StringArrayVar(&a.variables, "env", nil, "give the command a variable, as `NAME=VALUE`")
	cmd.Flags().StringArrayVar(&a.secrets, "secret", nil, "ask for the value of the variable `NAME`, and keep it in the vault")
	cmd.Flags().BoolVar(&a.token, "token", false, "ask for the address's bearer token, and keep it in the vault")
	cmd.Flags().StringSliceVar(&a.server.Tools, "tools", nil, "offer only these `tools`")
	cmd.Flags().StringSliceVar(&a.server.ReadOnly, "read-only", nil, "mark these `tools` as only reading")
	cmd.Flags().BoolVar(&a.server.Sensitive, "sensitive", false, "label its results as sensitive")
	return cmd
}

func (a *mcpAddition) run(cmd *cobra.Command, args []string) error {
	gateway, err := a.Client()
	if err != nil {
		return err
	}
	if err := anchor(args[1:]); err != nil {
		return err
	}
	a.server.Name, a.server.Args, a.server.Env = args[0], args[2:], map[string]string{}
	if strings.Contains(args[1], "://") {
		a.server.URL = args[1]
	} else {
		a.server.Command = args[1]
	}
	for _, variable := range a.variables {
		name, value, found := strings.Cut(variable, "=")
		if !found {
			return errors.New("--env takes NAME=VALUE; for a secret, use --secret NAME")
		}
		a.server.Env[name] = value
	}
	// Checked first, or its secrets would be overwritten.
	if _, err := gateway.MCPServer(cmd.Context(), args[0]); err == nil {
		return fmt.Errorf("there is an MCP server %s already; remove it first, or pick another name", args[0])
	}
	var added client.MCPServer
	if err = a.storeSecrets(cmd, gateway); err == nil {
		added, err = gateway.AddMCPServer(cmd.Context(), a.server)
	}
	if err != nil {
		a.forgetSecrets(cmd.Context(), gateway)
		return err
	}
	return show(a.Globals, cmd, added, func(p *printer) { printMCPState(p, added) })
}

// anchor makes paths such as . and ./notes whole. The server starts in Holdfast's home, where . would be the keys and the config.
func anchor(words []string) (err error) {
	for i, word := range words {
		if first, _, _ := strings.Cut(word, "/"); first == "." || first == ".." {
			if words[i], err = filepath.Abs(word); err != nil {
				return err
			}
		}
	}
	return nil
}

// forgetSecrets keeps them if the server may have been added after all.
func (a *mcpAddition) forgetSecrets(ctx context.Context, gateway *client.Client) {
	if _, err := gateway.MCPServer(ctx, a.server.Name); domain.CodeOf(err) != domain.NotFound {
		return
	}
	for _, path := range a.stored {
		_, _ = client.Call[vault.Entry](ctx, gateway, client.Request{Method: http.MethodDelete, Path: path}) // The add's own failure is the one to tell.
	}
}

func (a *mcpAddition) storeSecrets(cmd *cobra.Command, gateway *client.Client) (err error) {
	answers := a.answers(cmd)
	store := func(name string) (string, error) {
		value, err := answers.ask("Value of "+name, true)
		if err != nil {
			return "", err
		}
		path := "/vault/" + url.PathEscape(client.MCPVaultScope(a.server.Name)) + "/" + vault.KeyFor(name)
		entry, err := client.Call[vault.Entry](cmd.Context(), gateway, client.Request{Method: http.MethodPut, Path: path, Body: map[string]string{"value": value}})
		if err == nil {
			a.stored = append(a.stored, path)
		}
		return "vault:" + entry.Ref, err
	}
	for _, name := range a.secrets {
		if a.server.Env[name], err = store(name); err != nil {
			return err
		}
	}
	if a.token {
		a.server.Token, err = store("token")
	}
	return err
}

// answerer takes several answers in turn: from a terminal, or as the lines of standard input.
type answerer struct {
	*Globals
	cmd   *cobra.Command
	lines *bufio.Scanner
}

func (g *Globals) answers(cmd *cobra.Command) answerer {
	return answerer{g, cmd, bufio.NewScanner(cmd.InOrStdin())}
}

// ask returns "" at the end of the input.
func (a answerer) ask(prompt string, secret bool) (string, error) {
	if a.terminal && secret {
		return a.readUnseen(a.cmd, prompt+" (not shown): ")
	}
	if a.terminal {
		printTo(a.cmd.ErrOrStderr()).text(prompt + ": ")
	}
	a.lines.Scan()
	return strings.Trim(a.lines.Text(), "\uFEFF \t\r"), a.lines.Err()
}

func mcpLoginCommand(g *Globals) *cobra.Command {
	return &cobra.Command{
		Use: "login NAME [ADDRESS]", Short: "Sign in to a server, with a browser on any machine", Args: asInUse,
		RunE: func(cmd *cobra.Command, args []string) error {
			gateway, err := g.Client()
			if err != nil {
				return err
			}
			if len(args) == 1 {
				return g.signInToMCP(cmd, gateway, args[0])
			}
			return g.finishMCPLogin(cmd, gateway, args[0], args[1])
		},
	}
}

// signInToMCP only begins the sign-in where nobody can paste the address.
func (g *Globals) signInToMCP(cmd *cobra.Command, gateway *client.Client, name string) error {
	login, err := gateway.BeginMCPLogin(cmd.Context(), name)
	if err != nil {
		return err
	}
	err = show(g, cmd, login, func(p *printer) {
		p.line("Open this link in any browser, and approve:\n\n  %s\n\nThe browser then goes to a page that does not load. Copy that page's whole address.", login.URL)
		if !g.terminal {
			p.line("Finish with: holdfast mcp login %s 'ADDRESS'", name)
		}
	})
	if err != nil || !g.terminal || g.JSON {
		return err
	}
	address, err := g.answers(cmd).ask("Paste it here", true)
	if err != nil {
		return err
	}
	return g.finishMCPLogin(cmd, gateway, name, address)
}

func (g *Globals) finishMCPLogin(cmd *cobra.Command, gateway *client.Client, name, address string) error {
	server, err := gateway.FinishMCPLogin(cmd.Context(), name, address)
	if err != nil {
		return err
	}
	return show(g, cmd, server, func(p *printer) { printMCPState(p, server) })
}

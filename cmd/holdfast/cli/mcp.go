package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"holdfast/api/mcpserver"
	"holdfast/internal/client"
)

type mcpAction func(ctx context.Context, gateway *client.Client, name string, tools []string) (client.MCPServer, error)

func mcpCommand(g *Globals) *cobra.Command {
	onServer := func(use, short string, args cobra.PositionalArgs, act mcpAction, render func(*printer, client.MCPServer)) *cobra.Command {
		return &cobra.Command{Use: use, Short: short, Args: args, RunE: query(g, func(ctx context.Context, gateway *client.Client, args []string) (client.MCPServer, error) {
			return act(ctx, gateway, args[0], args[1:])
		}, render)}
	}
	alone := func(act func(*client.Client, context.Context, string) (client.MCPServer, error)) mcpAction {
		return func(ctx context.Context, gateway *client.Client, name string, _ []string) (client.MCPServer, error) {
			return act(gateway, ctx, name)
		}
	}
	return group("mcp", "Use MCP servers, or be one",
		&cobra.Command{
			Use: "list", Short: "List the servers, and say which are failing", Args: cobra.NoArgs,
			RunE: query(g, func(ctx context.Context, gateway *client.Client, _ []string) (client.List[client.MCPServer], error) {
				return gateway.MCPServers(ctx)
			}, printMCPServers),
		},
		addMCPCommand(g), mcpLoginCommand(g),
		onServer("tools NAME", "List a server's tools", oneID, alone((*client.Client).MCPServer), printMCPTools),
		onServer("restart NAME", "Connect to a server anew", oneID, restartMCP, printMCPState),
		onServer("remove NAME", "Take a server out of the config", oneID, alone((*client.Client).RemoveMCPServer),
			func(p *printer, server client.MCPServer) { p.line("Removed %s.", server.Name) }),
		onServer("logout NAME", "Forget the sign-in to a server", oneID, alone((*client.Client).MCPLogout), printMCPState),
		onServer("read-only NAME TOOL...", "Mark tools as only reading", serverAndTools, markReadOnly(true), printMCPTools),
		onServer("writes NAME TOOL...", "Take that mark back", serverAndTools, markReadOnly(false), printMCPTools),
		onServer("accept NAME TOOL...", "Accept the changed definitions of tools", serverAndTools,
			func(ctx context.Context, gateway *client.Client, name string, tools []string) (client.MCPServer, error) {
				return gateway.AcceptMCPTools(ctx, name, tools)
			}, printMCPTools),
		&cobra.Command{
			Use: "serve", Short: "Offer runs and memory to an MCP client, on stdio", Args: cobra.NoArgs,
			RunE: func(cmd *cobra.Command, _ []string) error {
				gateway, err := g.Client()
				if err != nil {
					return err
				}
				return mcpserver.Serve(cmd.Context(), gateway, cmd.Root().Version, cmd.InOrStdin(), cmd.OutOrStdout())
			},
		},
	)
}

func serverAndTools(_ *cobra.Command, args []string) error {
	if len(args) < 2 {
		return errors.New("give a server's name, then its tools or patterns such as 'list_*'; `holdfast mcp tools NAME` shows them")
	}
	return nil
}

func restartMCP(ctx context.Context, gateway *client.Client, name string, _ []string) (client.MCPServer, error) {
	server, err := gateway.RestartMCPServer(ctx, name)
	if err == nil && server.Problem != "" {
		err = fmt.Errorf("%s is not available: %s", server.Name, server.Problem)
	}
	return server, err
}

func markReadOnly(marked bool) mcpAction {
	return func(ctx context.Context, gateway *client.Client, name string, tools []string) (client.MCPServer, error) {
		server, err := gateway.MCPServer(ctx, name)
		if err != nil {
			return server, err
		}
		list := append([]string{}, server.ReadOnly...)
		for _, tool := range tools {
			if i := slices.IndexFunc(server.Tools, func(known client.MCPTool) bool { return known.Name == tool }); i >= 0 {
				tool = server.Tools[i].OwnName
			}
			if marked {
				list = append(list, tool)
			} else if i := slices.Index(list, tool); i >= 0 {
				list = slices.Delete(list, i, i+1)
			} else {
				return server, fmt.Errorf("%s is not one of the marks, which are %q", tool, list)
			}
		}
		return gateway.SetMCPReadOnly(ctx, name, list)
	}
}

func printMCPServers(p *printer, list client.List[client.MCPServer]) {
	if len(list.Items) == 0 {
		p.line("No MCP servers. Add one with `holdfast mcp add`, or pick one from `holdfast integrations`.")
		return
	}
	rows := [][]string{{"NAME", "STATE", "TOOLS", "RESTARTS", "RUNS"}}
	for _, server := range list.Items {
		rows = append(rows, []string{server.Name, server.State, strconv.Itoa(len(server.Tools)), strconv.Itoa(server.Restarts), oneLine(server.Runs, 70)})
	}
	p.table(rows)
	for _, server := range list.Items {
		if server.Problem != "" {
			p.line("\n%s: %s", server.Name, server.Problem)
		}
	}
}

func printMCPState(p *printer, server client.MCPServer) {
	if server.Problem != "" {
		p.line("%s: %s", server.Name, server.Problem)
	} else {
		p.line("%s is %s, with %d tools.", server.Name, server.State, len(server.Tools))
	}
}

func printMCPTools(p *printer, server client.MCPServer) {
	printMCPState(p, server)
	rows := [][]string{{"TOOL", "COUNTS AS", "SERVER SAYS", "DESCRIPTION"}}
	kinds := map[bool]string{true: "read", false: "write"}
	for _, tool := range server.Tools {
		rows = append(rows, []string{tool.Name, kinds[tool.ReadOnly], kinds[tool.ClaimsReadOnly], oneLine(tool.Description, 60)})
	}
	if len(server.Tools) > 0 {
		p.table(rows)
	}
	for _, tool := range server.Tools {
		if tool.Change != "" {
			p.line("\n%s has changed. %s\nTo accept that: holdfast mcp accept %s %s", tool.Name, tool.Change, server.Name, tool.Name)
		}
	}
	for _, reason := range server.Skipped {
		p.line("%s", reason)
	}
}

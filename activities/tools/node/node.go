// Package node holds the tools that use another machine's commands and files.
package node

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"holdfast/activities/guard"
	"holdfast/activities/tools"
	"holdfast/db"
	"holdfast/internal/domain"
	"holdfast/internal/nodes"
)

// RuleAction is the id under which a command or a write on a node asks.
const RuleAction = "node-action"

const (
	toolRun   = "node_run"
	toolWrite = "node_write"
)

// Tools returns node_list, node_run, node_read and node_write.
func Tools(service *nodes.Service) []tools.Tool {
	shared := enabled{service}
	return []tools.Tool{
		lister{shared},
		remote[runInput]{shared, tools.SpecFor[runInput](toolRun, "Run one of a node's commands, which node_list shows. A call to an offline node waits for it.")},
		remote[readInput]{shared, tools.SpecFor[readInput]("node_read", "Read a text file, or list a folder, on a node.")},
		remote[writeInput]{shared, tools.SpecFor[writeInput](toolWrite, "Create or replace a text file on a node.")},
	}
}

// Check is a guard.CheckFunc. It asks whatever the rules say, since no sandbox stands behind it.
func Check(_ context.Context, call guard.Case) ([]domain.Finding, error) {
	if call.Action.Tool != toolRun && call.Action.Tool != toolWrite {
		return nil, nil
	}
	return []domain.Finding{{Check: "nodes", Rule: RuleAction, Verdict: domain.Ask, Grantable: true, Reason: "This acts on another machine, outside any sandbox."}}, nil
}

type enabled struct{ nodes *nodes.Service }

func (e enabled) OfferedTo(domain.Run) bool { return e.nodes.Config().Nodes.Enabled }

// use is a call, worked out against what a node offers.
type use struct {
	capability domain.NodeCapability
	request    domain.NodeRequest
	action     domain.Action
}

type input interface {
	node() string
	on(node domain.Node) (use, error)
}

// remote is a tool whose calls a node carries out.
type remote[In input] struct {
	enabled
	spec domain.ToolSpec
}

func (r remote[In]) Spec() domain.ToolSpec { return r.spec }

func (remote[In]) Retry() tools.Retry { return tools.Reattachable }

func (r remote[In]) Describe(ctx context.Context, _ domain.Run, arguments json.RawMessage) (domain.Action, error) {
	in, err := tools.Arguments[In](arguments)
	if err != nil {
		return domain.Action{}, err
	}
	node, err := r.nodes.Store.FindNode(ctx, strings.TrimSpace(in.node()))
	if domain.CodeOf(err) == domain.NotFound {
		err = domain.Errorf(domain.NotFound, "There is no node %q. node_list shows them.", domain.Clip(in.node(), 80))
	}
	if err != nil {
		return domain.Action{}, err
	}
	planned, err := plan(in, node)
	if node.State == domain.NodeOffline {
		planned.action.Summary += fmt.Sprintf(" (it is offline, and the call waits up to %s)", r.nodes.Config().Nodes.Wait)
	}
	return planned.action, err
}

// plan binds the action to this very node, and to the capability as its settings stand.
func plan(in input, node domain.Node) (use, error) {
	if node.State != domain.NodeOnline && node.State != domain.NodeOffline {
		return use{}, domain.Errorf(domain.Conflict, "Not run: the node %s must be paired first; its state is %s.", node.Name, node.State)
	}
	planned, err := in.on(node)
	capability, action := planned.capability, &planned.action
	planned.request.Capability, planned.request.Hash = capability.Name, capability.Hash
	action.Network, action.Hosts = true, []string{node.Name}
	action.Definition = fmt.Sprintf("%s/%s@%s", node.ID, capability.Name, capability.Hash)
	action.Labels = []domain.Label{{Kind: domain.Untrusted, Source: "the node " + node.Name}}
	if capability.Sensitive && planned.request.Verb != domain.NodeWrite {
		action.Labels = append(action.Labels, domain.Label{Kind: domain.Sensitive, Source: capability.Name + " on the node " + node.Name})
	}
	return planned, err
}

// Place implements tools.Placed.
func (remote[In]) Place(_ context.Context, _ domain.Run, action domain.Action) (string, error) {
	id, _, _ := strings.Cut(action.Definition, "/")
	return id, nil
}

// Stop implements tools.Placed.
func (r remote[In]) Stop(ctx context.Context, effect domain.Effect) error {
	return r.nodes.Stop(ctx, effect.ID)
}

// Run parks the turn until the node has answered. It is safe to repeat: the queue holds one call for each effect.
func (r remote[In]) Run(ctx context.Context, call tools.Call) (tools.Result, error) {
	in, err := tools.Arguments[In](call.Action.Arguments)
	if err != nil {
		return tools.Result{}, err
	}
	result, wait, err := r.nodes.Await(ctx, nodes.Call{Run: call.Run.ID, Effect: call.Effect, Request: func(node domain.Node) (domain.NodeRequest, error) {
		planned, err := plan(in, node)
		if err == nil && planned.action.Definition != call.Action.Definition {
			err = domain.Errorf(domain.Conflict, "Not run: the node's settings have changed since the call was checked.")
		}
		return planned.request, err
	}})
	if err == nil && result.Unknown {
		err = errors.Join(tools.ErrOutcomeUnknown, domain.Errorf(domain.Unavailable, "%s", result.Text))
	}
	told := tools.Result{Text: result.Text, IsError: result.IsError, Park: wait}
	if file, reads := any(in).(readInput); reads && !result.IsError {
		told.Read = []string{"/nodes/" + call.Action.Hosts[0] + file.clean()}
	}
	return told, err
}

type lister struct{ enabled }

func (lister) Spec() domain.ToolSpec {
	return tools.SpecFor[struct{}]("node_list", "List the nodes, which are the user's other machines, with the commands and folders that each offers.")
}

func (lister) Retry() tools.Retry { return tools.Repeatable }

func (lister) Describe(context.Context, domain.Run, json.RawMessage) (domain.Action, error) {
	return domain.Action{Summary: "List the nodes", Operation: domain.ReadLocal, Settled: true}, nil
}

func (l lister) Run(ctx context.Context, _ tools.Call) (tools.Result, error) {
	page, err := l.nodes.Store.Nodes(ctx, false, db.Paging{Limit: db.MaxNodes})
	if err != nil || len(page.Items) == 0 {
		return tools.Result{Text: "No node is paired. The user can add one with `holdfast nodes pair NAME`."}, err
	}
	var lines []string
	var labels []domain.Label
	for _, node := range slices.Backward(page.Items) {
		lines = append(lines, fmt.Sprintf("%s (%s) %s", node.Name, node.State, node.Offer.Platform))
		for _, command := range node.Offer.Commands {
			line := commandLine(command.Run)
			if command.Arguments {
				line += " ARGS..."
			}
			lines = append(lines, fmt.Sprintf("- command %s: `%s` %s", command.Name, line, command.Description))
		}
		for _, folder := range node.Offer.Folders {
			access := "read-only"
			if folder.Write {
				access = "writable"
			}
			lines = append(lines, fmt.Sprintf("- folder %s (%s) %s", folder.Name, access, folder.Description))
		}
		labels = append(labels, domain.Label{Kind: domain.Untrusted, Source: "the node " + node.Name})
	}
	return tools.Result{Text: strings.Join(lines, "\n"), Labels: labels}, nil
}

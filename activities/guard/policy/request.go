package policy

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/cedar-policy/cedar-go"

	"holdfast/activities/guard"
	"holdfast/internal/domain"
	"holdfast/internal/shell"
)

// The names in a request are Palyra's.
const (
	executeTool  = "tool.execute"
	executeSkill = "skill.execute"

	processExec     = "process_exec"
	network         = "network"
	secretsRead     = "secrets_read"
	filesystemWrite = "filesystem_write"
)

// request is one question for Cedar about a call.
type request struct {
	principal, action, resource string
	operation                   domain.Operation
	facts                       cedar.RecordMap
}

func (r request) withLeave(leave bool) cedar.Request {
	facts := maps.Clone(r.facts)
	facts["principal"], facts["action"], facts["resource"] = cedar.String(r.principal), cedar.String(r.action), cedar.String(r.resource)
	facts["operation"], facts["allow_sensitive_tools"] = cedar.String(r.operation), cedar.Boolean(leave)
	return cedar.Request{
		Principal: cedar.NewEntityUID("Principal", cedar.String(r.principal)),
		Action:    cedar.NewEntityUID("Action", cedar.String(r.action)),
		Resource:  cedar.NewEntityUID("Resource", cedar.String(r.resource)),
		Context:   cedar.NewRecord(facts),
	}
}

// requests asks about the tool, and about the skill if there is one. Where the
// judge's operation differs from code's it asks about both, so that a model cannot talk a call past a forbid.
func (p *Policy) requests(ctx context.Context, call guard.Case) ([]request, error) {
	principal := cmp.Or(call.Run.Author, call.Run.Owner)
	facts, err := p.facts(ctx, call, principal)
	if err != nil {
		return nil, err
	}
	operations := []domain.Operation{call.Classification.Operation}
	if judged := call.Classification.Judged; judged != "" {
		operations = append(operations, judged, cmp.Or(call.Classification.Known, judged), cmp.Or(call.Action.Operation, domain.Execute))
	}
	slices.Sort(operations)
	var requests []request
	for _, operation := range slices.Compact(operations) {
		for _, tool := range call.Action.GuardedAs() {
			named := maps.Clone(facts)
			named["tool_name"] = cedar.String(tool)
			requests = append(requests, request{principal, executeTool, "tool:" + tool, operation, named})
		}
		if call.Action.Skill != "" {
			requests = append(requests, request{principal, executeSkill, "skill:" + call.Action.Skill, operation, facts})
		}
	}
	return requests, nil
}

func (p *Policy) facts(ctx context.Context, call guard.Case, principal string) (cedar.RecordMap, error) {
	role, err := call.Reader.RoleName(ctx, principal)
	if err != nil {
		return nil, fmt.Errorf("read the role of %s: %w", principal, err)
	}
	actions, err := call.Reader.ActionsInLastHour(ctx, call.Run.Owner)
	if err != nil {
		return nil, fmt.Errorf("count the last hour's actions: %w", err)
	}
	settings, action, run := p.options.Config().Guard, call.Action, call.Run
	command, capabilities := shell.Analyze(action.Command), capabilitiesOf(call)
	source, conversation := run.Began()
	return cedar.RecordMap{
		"channel": cedar.String(run.Origin), "session_id": cedar.String(conversation), "run_id": cedar.String(run.ID),
		"tool_name": cedar.String(action.Tool), "skill_id": cedar.String(action.Skill),
		"capabilities": setOf(capabilities, strings.Clone), "is_sensitive_action": cedar.Boolean(len(capabilities) > 0),
		// A call gets this far only with a tool and a skill that its run may use.
		"is_allowlisted_tool": cedar.True, "is_allowlisted_skill": cedar.Boolean(action.Skill != ""),
		"is_tool_execute_principal_allowed": cedar.True, "is_tool_execute_channel_allowed": cedar.True,

		"path": cedar.String(action.Path), "command": cedar.String(action.Command),
		"programs": setOf(command.Commands, func(argv []string) string { return path.Base(argv[0]) }),
		"hosts":    setOf(action.Hosts, strings.ToLower),
		"labels":   setOf(call.Labels, func(label domain.Label) string { return string(label.Kind) }),
		"source":   cedar.String(source), "origin": cedar.String(run.Origin), "role": cedar.String(role),
		"autonomy": cedar.String(settings.Autonomy),
		"is_read":  cedar.Boolean(!call.Classification.Writes), "is_outbound": cedar.Boolean(call.Classification.Outbound),
		"is_unlisted_command":  cedar.Boolean(action.Command != "" && unlisted(command, settings.AllowedCommands)),
		"names_forbidden_path": cedar.Boolean(namesForbidden(call, command, settings.ForbiddenPaths)),
		"actions_last_hour":    cedar.Long(actions), "max_actions_per_hour": cedar.Long(settings.MaxActionsPerHour),
	}, nil
}

func capabilitiesOf(call guard.Case) []string {
	var held []string
	for capability, has := range map[string]bool{
		processExec:     call.Action.Command != "",
		network:         call.Classification.Outbound,
		secretsRead:     len(call.Action.Credentials) > 0,
		filesystemWrite: call.Classification.Writes && (call.Action.Path != "" || call.Action.Command != ""),
	} {
		if has {
			held = append(held, capability)
		}
	}
	return held
}

func unlisted(command shell.Analysis, allowed []string) bool {
	prefixes := make([][]string, len(allowed))
	for i, text := range allowed {
		prefixes[i], _ = shell.ParsePrefix(text) // The config has checked it, and nil matches nothing.
	}
	return len(allowed) > 0 && !command.Within(prefixes...)
}

func setOf[T any](items []T, text func(T) string) cedar.Set {
	values := make([]cedar.Value, len(items))
	for i, item := range items {
		values[i] = cedar.String(text(item))
	}
	return cedar.NewSet(values...)
}

package rest

import (
	"cmp"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"holdfast/api/auth"
	"holdfast/api/problem"
	"holdfast/internal/domain"
)

// audience is who may call a route. Whoever it is, the route finds only what is theirs.
type audience string

const (
	everyone audience = "everyone"
	adults   audience = "adults"
	admins   audience = "admins"
	// undeclared routes are closed to all but admins, and a test refuses them.
	undeclared audience = "undeclared"
)

var declared = map[audience][]string{
	everyone: {
		"list-tokens", "revoke-token", "list-devices", "rename-device", "remove-device",
		"search-memory", "reindex-memory", "get-memory-embedding", "list-memories", "learn-memory", "forget-memory",
		"create-run", "list-runs", "get-run", "get-tape", "cancel-run", "follow-run", "list-conversations", "list-messages",
		"list-agents", "list-children", "list-questions", "answer-question",
		"get-timeline", "get-model-request", "list-notes", "get-note", "save-note",
		"get-conversation-state", "delete-conversation",
		"follow-activity", "get-chat-options", "edit-conversation", "view-conversation", "answer-form",
		"list-approvals", "get-approval", "decide-approval", "list-rules", "list-labels", "list-grants", "revoke-grant",
		"list-deliveries", "get-delivery", "get-status", "list-skills", "get-me", "edit-me", "get-usage",
	},
	adults: {
		"list-jobs", "create-job", "get-job", "edit-job", "remove-job", "pause-job", "resume-job", "run-job", "list-firings", "preview-schedule",
		"list-background-jobs", "get-background-job", "kill-background-job", "resend-delivery", "explain-calls",
		"list-sleeps", "cancel-sleep", "create-space", "list-spaces", "get-space", "cancel-space", "post-to-space",
		"replay-run", "fork-run", "list-forks",
		"list-secrets", "set-secret", "remove-secret",
	},
	admins: {
		"create-token", "create-pairing-code", "set-password", "approve-device", "reject-device",
		"list-users", "add-user", "get-user", "edit-user", "remove-user", "link-identity", "unlink-identity", "invite-user",
		"list-accounts", "set-account", "remove-account", "test-account", "begin-account-sign-in", "finish-account-sign-in",
		"list-webhooks", "add-webhook", "remove-webhook", "test-webhook", "list-webhook-deliveries", "replay-webhook",
		"list-channels", "add-channel", "remove-channel", "check-channels", "list-channel-pairings", "approve-channel-pairing", "reject-channel-pairing",
		"backtest-rules",
		"run-import", "finish-import", "resume-import", "run-doctor",
		"list-models", "test-models", "set-up-provider",
		"list-nodes", "pair-node", "revoke-node", "get-agent-file", "save-agent-file", "remove-agent",
		"list-mcp-servers", "add-mcp-server", "get-mcp-server", "remove-mcp-server", "restart-mcp-server", "set-mcp-read-only", "accept-mcp-tools",
		"begin-mcp-login", "finish-mcp-login", "mcp-logout", "list-integrations", "get-integration", "add-integration",
		"get-config-file", "save-config-file", "get-rules-file", "save-rules-file", "get-skill-setup", "save-skill-setup", "trust-skill",
		"list-hooks", "test-hook", "list-hosts", "allow-host", "revoke-host", "unlock-vault", "get-policies", "get-cluster", "create-sign-in-link",
		"get-sandbox", "list-folders", "add-folder", "remove-folder", "verify-journal", "checkpoint-journal", "erase-journal",
	},
}

// accessExtension holds each operation's audience in /openapi.json.
const accessExtension = "x-access"

var audiences = func() map[string]audience {
	byOperation := map[string]audience{}
	for callers, operations := range declared {
		for _, id := range operations {
			byOperation[id] = callers
		}
	}
	return byOperation
}()

func describeAccess(_ *huma.OpenAPI, op *huma.Operation) {
	if op.Extensions == nil {
		op.Extensions = map[string]any{}
	}
	op.Extensions[accessExtension] = cmp.Or(audiences[op.OperationID], undeclared)
}

// authorize answers before any of the request is read, so a refusal tells nothing else.
func authorize(ctx huma.Context, next func(huma.Context)) {
	who, callers := auth.Who(ctx.Context()), audiences[ctx.Operation().OperationID]
	_, w := humago.Unwrap(ctx)
	switch {
	case who.Admin, callers == everyone, callers == adults && (who.Role == domain.AdultRole || who.Role == domain.AdminRole):
		next(ctx)
	case callers == adults:
		problem.Write(w, domain.Errorf(domain.Forbidden, "A child may only chat, and use their own memory and files."))
	default:
		problem.Write(w, domain.Errorf(domain.Forbidden, "Only an admin may do this."))
	}
}

// Package roles holds each call to what its run's author may do. It reads their
// rights as they are now, so one that was lost during a wait refuses the call.
package roles

import (
	"context"
	"fmt"
	"strings"

	"holdfast/activities/guard"
	"holdfast/internal/domain"
)

// The ids under which the check objects.
const (
	RuleRole          = "role"
	RuleCapability    = "capability"
	RuleAdminApproval = "requires_admin_approval"
)

// class is what it takes to use a tool.
type class int

const (
	// adminsOnly is also the class of a tool that nobody has sorted.
	adminsOnly class = iota
	personal
	// adult tools only look, or ask. An acting one changes something.
	adult
	acting
	skillCommand
	command
	browsing
	// opening a host is an admin's decision, whoever asks.
	opening
)

var classes = map[string]class{
	"read_file": personal, "write_file": personal, "list_files": personal, "search_files": personal, "set_profile": personal,
	"request_approval": adult, "activate_skill": adult, "list_jobs": adult, "read_webhook_body": adult,
	"mail_search": adult, "mail_read": adult, "calendar_events": adult, "mail_send": acting, "mail_save_attachment": acting,
	"composio_list": adminsOnly, "composio_connect": adminsOnly, "composio_execute": adminsOnly,
	"node_list": adminsOnly, "node_run": adminsOnly, "node_read": adminsOnly, "node_write": adminsOnly,
	"schedule_job": acting, "remove_job": acting,
	"run_skill":       skillCommand,
	"execute_command": command, "bash": command, "terminal": command, "background": command,
	"request_network": opening,
	"send_message":    acting,
	"edit_file":       personal, "http_request": browsing,

	"ask_user": personal, "delegate": adult, "run_space": adult, "read_space": adult, "write_space": adult, "sleep": adult,
	"show_ui": personal,
}

func classOf(tool string) class {
	family, _, _ := strings.Cut(tool, "_")
	switch {
	case strings.Contains(tool, "__"):
		// An MCP server holds the owner's credentials, whatever its name.
		return adminsOnly
	case family == "memory":
		return personal
	case family == "web" || family == "browser":
		return browsing
	}
	return classes[tool]
}

// Offers reports whether a user has any use for a tool, and so whether their model is told of it.
func Offers(user domain.User, tool string) bool {
	return user.IsAdmin() || toolRefusal(user, tool) == nil
}

// Check is a guard.CheckFunc.
func Check(_ context.Context, call guard.Case) ([]domain.Finding, error) {
	user := call.Run.By()
	if user.IsAdmin() {
		return nil, nil
	}
	if blocks := append(toolRefusal(user, call.Action.Tool), callRefusal(user, call)...); len(blocks) > 0 {
		return blocks[:1], nil
	}
	switch class := classOf(call.Action.Tool); {
	case class == opening:
		return askAdmin(RuleRole, "Only an admin may open a host."), nil
	case user.RequiresAdminApproval && class != personal && class != adult:
		return askAdmin(RuleAdminApproval, "This user's actions need an admin's approval."), nil
	}
	return nil, nil
}

func toolRefusal(user domain.User, tool string) []domain.Finding {
	switch class := classOf(tool); {
	case user.Role != domain.AdultRole && user.Role != domain.ChildRole:
		return block(RuleRole, "This user has been suspended or removed.")
	case class == personal:
		return nil
	case user.Role == domain.ChildRole:
		return block(RuleRole, "A child may only chat, and use their own memory and files.")
	case class == adminsOnly:
		return block(RuleRole, "Only an admin may use this tool.")
	case class == command && !user.CanExecCommands:
		return lacks("can_exec_commands", "run commands")
	case class == browsing && !user.CanUseBrowser:
		return lacks("can_use_browser", "use the web")
	}
	return nil
}

func callRefusal(user domain.User, call guard.Case) []domain.Finding {
	action := call.Action
	switch {
	case action.Operation == domain.SkillModify && action.Settled:
		return block(RuleRole, "Only an admin may change skills.")
	case (action.SkillHash != "" || len(action.Credentials) > 0) && !user.HasSkill(strings.TrimPrefix(action.Path, "/skills/")):
		return block(RuleRole, "This skill has not been granted to the user.")
	case classOf(action.Tool) == skillCommand && call.Classification.Shell && !user.CanExecCommands:
		return lacks("can_exec_commands", "run more than a skill's own scripts")
	case !user.CanInstallSoftware && installs(action.Command):
		return lacks("can_install_software", "install software")
	}
	return nil
}

func lacks(capability, what string) []domain.Finding {
	return block(RuleCapability, fmt.Sprintf("This user may not %s. An admin can give them %s.", what, capability))
}

func block(rule, reason string) []domain.Finding {
	return []domain.Finding{{Check: "roles", Rule: rule, Verdict: domain.Block, Reason: reason}}
}

func askAdmin(rule, reason string) []domain.Finding {
	return []domain.Finding{{Check: "roles", Rule: rule, Verdict: domain.Ask, Reason: reason, ForAdmin: true}}
}

package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"holdfast/internal/client"
	"holdfast/internal/domain"
)

func approvalsCommand(g *Globals) *cobra.Command {
	showOne := &cobra.Command{
		Use: "show ID", Short: "Show exactly what an approval would allow", Args: oneID,
		RunE: query(g, func(ctx context.Context, gateway *client.Client, args []string) (client.Approval, error) {
			return gateway.Approval(ctx, args[0])
		}, printApproval),
	}
	deny := &client.Decision{Decision: client.Deny}
	denyCommand := decideCommand(g, deny, "Refuse the action; the turn goes on without it")
	denyCommand.Flags().StringVar(&deny.Reason, "reason", "", "what to tell the agent")
	denyCommand.Flags().StringVar((*string)(&deny.Scope), "scope", "", "always also refuses later calls like it, instead of asking")
	return group("approvals", "List and answer the actions that wait for your leave", listApprovalsCommand(g),
		showOne, approveCommand(g), denyCommand)
}

func approveCommand(g *Globals) *cobra.Command {
	decision := &client.Decision{Decision: client.Approve}
	var scope string
	cmd := decideCommand(g, decision, "Allow the action")
	cmd.Flags().StringVar(&scope, "scope", "", "once, conversation, sandbox, job, webhook or always; the prompt says what that covers")
	cmd.Flags().StringVar(&decision.For, "for", "", "allow the same kind of action for a `time`, such as 2h or 7d")
	cmd.Flags().IntSliceVar(&decision.Steps, "steps", nil, "the only steps of a plan to allow, such as 2,3,4")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		switch decision.Scope = domain.Scope(strings.ToLower(scope)); decision.Scope {
		case "job", "webhook":
			decision.Scope = domain.ScopeSource
		case "", domain.ScopeOnce, domain.ScopeConversation, domain.ScopeSandbox, domain.ScopeSource, domain.ScopeAlways:
		default:
			return usageError(cmd, fmt.Errorf("there is no scope %q", scope))
		}
		return nil
	}
	return cmd
}

func listApprovalsCommand(g *Globals) *cobra.Command {
	var filter client.ApprovalFilter
	var state string
	cmd := &cobra.Command{
		Use: "list", Short: "List approvals, newest first", Args: cobra.NoArgs,
		RunE: query(g, func(ctx context.Context, gateway *client.Client, _ []string) (client.List[client.Approval], error) {
			if state = lower(state); state != "all" {
				filter.State = domain.ApprovalState(state)
			}
			return gateway.Approvals(ctx, filter)
		}, func(p *printer, list client.List[client.Approval]) {
			if len(list.Items) == 0 {
				p.line("No %s.", strings.TrimSpace(string(filter.State)+" approvals"))
				return
			}
			rows := [][]string{{"ID", "STATE", "ASKED", "CONVERSATION", "TOOL", "SUMMARY"}}
			for _, a := range list.Items {
				where := a.Conversation
				if a.ForAdmin {
					where = a.User + ": " + where
				}
				rows = append(rows, []string{a.ID, string(a.State), localTime(a.CreatedAt), oneLine(where, 30), a.Tool, oneLine(a.Summary, 70)})
			}
			p.table(rows)
			p.more(list.Next)
		}),
	}
	cmd.Flags().StringVar(&state, "state", string(domain.ApprovalPending), "pending, approved, denied, expired, cancelled or all")
	cmd.Flags().StringVarP(&filter.Conversation, "conversation", "c", "", "only those asked in this conversation")
	pagingFlags(cmd, &filter.Paging)
	return cmd
}

func decideCommand(g *Globals, decision *client.Decision, short string) *cobra.Command {
	return &cobra.Command{
		Use: decision.Decision + " ID", Short: short, Args: oneID,
		RunE: query(g, func(ctx context.Context, gateway *client.Client, args []string) (client.Approval, error) {
			return gateway.Decide(ctx, args[0], *decision)
		}, func(p *printer, approval client.Approval) {
			p.line("Approval %s is %s: %s", approval.ID, approval.State, oneLine(cmp.Or(approval.Summary, approval.Tool), 200))
			switch {
			case approval.Scope == "" || approval.Scope == domain.ScopeOnce:
			case approval.State == domain.ApprovalDenied:
				p.line("Later calls of this kind are refused too; see `holdfast grants`.")
			default:
				p.line("It also covers later calls of this kind; see `holdfast grants`.")
			}
		}),
	}
}

func printApproval(p *printer, approval client.Approval) {
	expires, decided := localTime(approval.ExpiresAt), ""
	if approval.DecidedAt != nil {
		expires, decided = "", localTime(*approval.DecidedAt)
	}
	p.fields("Approval", approval.ID, "State", string(approval.State), "Run", string(approval.RunID), "Conversation", approval.Conversation,
		"Tool", approval.Tool, "Summary", approval.Summary, "Rules", strings.Join(approval.Rules, ", "),
		"Asked", localTime(approval.CreatedAt), "Expires", expires, "Decided", decided, "By", approval.DecidedBy, "Reason", approval.Reason)
	p.line("\n%s", approval.Prompt)
	// The prompt may shorten what it quotes. These never do.
	p.line("\nArguments")
	p.json(approval.Arguments)
	if !strings.Contains(approval.Prompt, approval.Diff) {
		p.line("\n%s", approval.Diff)
	}
	if approval.State == domain.ApprovalPending {
		p.line("\n%s", howToAnswer(approval.ID))
	}
}

func howToAnswer(id string) string {
	return "Answer with `holdfast approvals approve " + id + "` or `holdfast approvals deny " + id + "`."
}

package cli

import (
	"context"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"holdfast/internal/client"
	"holdfast/internal/domain"
)

func deliveriesCommand(g *Globals) *cobra.Command {
	showOne := &cobra.Command{
		Use: "show ID", Short: "Show where a delivery stands", Args: oneID,
		RunE: query(g, func(ctx context.Context, gateway *client.Client, args []string) (client.Delivery, error) {
			return gateway.Delivery(ctx, args[0])
		}, printDelivery),
	}
	resend := &cobra.Command{
		Use: "resend ID", Short: "Try a dead or pending delivery now", Args: oneID,
		RunE: query(g, func(ctx context.Context, gateway *client.Client, args []string) (client.Delivery, error) {
			return gateway.Resend(ctx, args[0])
		}, func(p *printer, d client.Delivery) {
			p.line("Trying %s again. `holdfast deliveries show %s` says how it went.", d.Target, d.ID)
		}),
	}
	return group("deliveries", "List and resend the messages of jobs and webhooks", listDeliveriesCommand(g), showOne, resend)
}

func listDeliveriesCommand(g *Globals) *cobra.Command {
	var filter client.DeliveryFilter
	var state string
	cmd := &cobra.Command{
		Use: "list", Short: "List deliveries, newest first", Args: cobra.NoArgs,
		RunE: query(g, func(ctx context.Context, gateway *client.Client, _ []string) (client.List[client.Delivery], error) {
			if state = lower(state); state != "all" {
				filter.State = domain.DeliveryState(state)
			}
			return gateway.Deliveries(ctx, filter)
		}, func(p *printer, list client.List[client.Delivery]) {
			if len(list.Items) == 0 {
				p.line("No %s.", strings.TrimSpace(string(filter.State)+" deliveries"))
				return
			}
			rows := [][]string{{"ID", "STATE", "CREATED", "KIND", "TARGET", "ATTEMPTS", "LAST ERROR"}}
			for _, d := range list.Items {
				rows = append(rows, []string{
					d.ID, string(d.State), localTime(d.CreatedAt), string(d.Kind), oneLine(d.Target, 40), strconv.Itoa(d.Attempts), oneLine(d.LastError, 80),
				})
			}
			p.table(rows)
			p.more(list.Next)
		}),
	}
	cmd.Flags().StringVar(&state, "state", "all", "pending, delivered, dead, skipped or all")
	pagingFlags(cmd, &filter.Paging)
	return cmd
}

func printDelivery(p *printer, d client.Delivery) {
	next := ""
	if d.NextAttemptAt != nil {
		next = localTime(*d.NextAttemptAt)
	}
	p.fields("Delivery", d.ID, "State", string(d.State), "Kind", string(d.Kind), "Target", d.Target, "Run", string(d.RunID), "Approval", d.ApprovalID,
		"Created", localTime(d.CreatedAt), "Attempts", strconv.Itoa(d.Attempts), "Last error", d.LastError, "Next attempt", next, "Workflow", d.WorkflowID)
}

// deliverySummary is empty for a run that delivers nothing.
func deliverySummary(sent *client.Delivery) string {
	if sent == nil {
		return ""
	}
	summary := string(sent.State) + ", to " + sent.Target + " (" + sent.ID + ")"
	if sent.State != domain.DeliveryDelivered && sent.LastError != "" {
		summary += ": " + sent.LastError
	}
	return summary
}

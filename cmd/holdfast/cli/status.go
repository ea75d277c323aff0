package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"holdfast/internal/client"
	"holdfast/internal/domain"
	"holdfast/internal/home"
)

const statusCountsUpTo = 100

// overview is the gateway's status, with what a person asks next.
type overview struct {
	client.Status
	URL      string             `json:"url"`
	PID      int                `json:"pid"`
	Home     home.Dir           `json:"home"`
	Ready    bool               `json:"ready"`
	Model    string             `json:"model,omitempty"`
	Sandbox  client.SandboxTier `json:"sandbox"`
	Channels []domain.Channel   `json:"channels"`
	Webhooks []webhookAt        `json:"webhooks"`
	// Pending stops at statusCountsUpTo.
	Pending int `json:"pending_approvals"`
}

func statusCommand(g *Globals) *cobra.Command {
	var ready bool
	report := query(g, func(ctx context.Context, gateway *client.Client, _ []string) (overview, error) {
		now, err := g.overview(ctx, gateway)
		ready = now.Ready
		return now, err
	}, printOverview)
	return &cobra.Command{
		Use: "status", Short: "Say whether Holdfast runs, where, and what needs attention", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := report(cmd, args); err != nil || ready {
				return err
			}
			return errors.New("turns cannot run now; `holdfast doctor` looks for the cause")
		},
	}
}

func (g *Globals) overview(ctx context.Context, gateway *client.Client) (now overview, err error) {
	if now.Status, err = gateway.Status(ctx); err != nil {
		return now, err
	}
	// Only a gateway that was found through its home has a process id here.
	if now.URL, now.PID = gateway.Address(); now.PID != 0 {
		now.Home, err = g.Home()
	}
	if now.Ready = gateway.Ready(ctx); err != nil || !now.Ready {
		return now, err
	}
	models, modelsErr := gateway.Models(ctx)
	if i := slices.IndexFunc(models.Models, func(model client.ModelInUse) bool { return model.Role == "chat" }); i >= 0 {
		now.Model = models.Models[i].Name
	}
	sandbox, sandboxErr := gateway.Sandbox(ctx)
	channels, channelsErr := gateway.Channels(ctx)
	pending, pendingErr := gateway.Approvals(ctx, client.ApprovalFilter{State: domain.ApprovalPending, Paging: client.Paging{Limit: statusCountsUpTo}})
	sources, sourcesErr := gateway.Webhooks(ctx)
	now.Sandbox, now.Channels, now.Pending, now.Webhooks = sandbox.SandboxTier, channels.Items, len(pending.Items), []webhookAt{}
	for _, source := range sources.Items {
		now.Webhooks = append(now.Webhooks, locateWebhook(gateway, source))
	}
	return now, errors.Join(modelsErr, sandboxErr, channelsErr, pendingErr, sourcesErr)
}

func printOverview(p *printer, now overview) {
	where := now.URL
	if now.PID != 0 {
		where += fmt.Sprintf(" (pid %d)", now.PID)
	}
	p.line("Holdfast %s is running at %s", now.Version, where)
	fields := []string{"Home", string(now.Home), "Model", now.Model, "Sandbox", now.Sandbox.Tier}
	if now.Tunnel != nil {
		fields = append(fields, "Tunnel", now.Tunnel.Summary())
	}
	for _, channel := range now.Channels {
		fields = append(fields, "Channel", fmt.Sprintf("%s, %s", channel.Name, channel.State))
	}
	for _, source := range now.Webhooks {
		fields = append(fields, "Webhook", source.URL)
	}
	if count := strconv.Itoa(now.Pending); now.Pending > 0 {
		if now.Pending == statusCountsUpTo {
			count += " or more"
		}
		fields = append(fields, "Approvals", count+" waiting; see `holdfast approvals`")
	}
	p.fields(fields...)
	if now.Sandbox.Problem != "" {
		p.line("Note: sandbox: %s", now.Sandbox.Problem)
	}
	for _, problem := range now.Problems {
		p.line("Note: %s: %s", problem.Component, problem.Message)
	}
}

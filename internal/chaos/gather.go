package chaos

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/internal/client"
	"holdfast/internal/domain"
	"holdfast/internal/gatewaytest"
	"holdfast/internal/home"
	"holdfast/internal/sleep"
)

const pageSize = 100

// everyPage reads a list to its end.
func everyPage[T any](ctx context.Context, list func(client.Paging) (client.List[T], error)) (all []T, err error) {
	for paging := (client.Paging{Limit: pageSize}); ; {
		page, err := persist(ctx, func() (client.List[T], error) { return list(paging) })
		if all = append(all, page.Items...); err != nil || page.Next == nil {
			return all, err
		}
		paging.Cursor = *page.Next
	}
}

func (c *clients) runs(ctx context.Context) ([]client.Run, error) {
	return everyPage(ctx, func(paging client.Paging) (client.List[client.Run], error) {
		return c.api.Runs(ctx, client.RunFilter{Paging: paging})
	})
}

// settle waits for the work that no client follows: deliveries, and whatever a duplicate has started.
func (c *clients) settle(ctx context.Context) {
	for !c.idle(ctx) && sleep.For(ctx, pollPause) == nil {
		continue
	}
}

// idle looks at jobs, runs and deliveries in the order in which one causes the next.
func (c *clients) idle(ctx context.Context) bool {
	if jobs, err := c.activeJobs(ctx); err != nil || len(jobs) > 0 {
		return false
	}
	runs, err := c.runs(ctx)
	if err != nil || slices.ContainsFunc(runs, func(run client.Run) bool { return !run.State.Closed() }) {
		return false
	}
	pending, err := c.deliveries(ctx, domain.DeliveryPending)
	return err == nil && len(pending) == 0
}

func (c *clients) activeJobs(ctx context.Context) ([]client.Job, error) {
	jobs, err := everyPage(ctx, func(paging client.Paging) (client.List[client.Job], error) { return c.api.Jobs(ctx, paging) })
	return slices.DeleteFunc(jobs, func(job client.Job) bool { return !mark.MatchString(job.Name) || job.State != domain.JobActive }), err
}

func (c *clients) deliveries(ctx context.Context, state domain.DeliveryState) ([]client.Delivery, error) {
	return everyPage(ctx, func(paging client.Paging) (client.List[client.Delivery], error) {
		return c.api.Deliveries(ctx, client.DeliveryFilter{State: state, Paging: paging})
	})
}

// gather is called once the clients have stopped.
func gather(t testing.TB, plan Plan, clients *clients, world *world, rig *rig) Evidence {
	ctx, cancel := context.WithTimeout(t.Context(), gatewaytest.Patience)
	defer cancel()
	runs, err := clients.runs(ctx)
	require.NoError(t, err)
	evidence := Evidence{Turns: plan.Turns, Told: clients.told, Runs: runs, ServerErrors: clients.serverErrors}
	evidence.ActiveJobs, err = clients.activeJobs(ctx)
	require.NoError(t, err)
	for _, state := range []domain.DeliveryState{domain.DeliveryPending, domain.DeliveryDead} {
		undelivered, err := clients.deliveries(ctx, state)
		require.NoError(t, err)
		evidence.Undelivered = append(evidence.Undelivered, undelivered...)
	}
	for _, decision := range clients.decisions {
		evidence.Decisions = append(evidence.Decisions, *decision)
	}
	gateway := rig.gateways[0]
	// The command line needs a gateway that leads, which takes a moment after a fault. Damage is in its output.
	gateway.Eventually("`holdfast journal verify` to answer", func() bool {
		printed, _, _ := gateway.CLI("journal", "verify", "--json")
		return json.Unmarshal([]byte(printed), &evidence.Journal) == nil && evidence.Journal.PublicKey != ""
	})
	world.mu.Lock()
	defer world.mu.Unlock()
	evidence.Effects, evidence.Deliveries = slices.Clone(world.effects), slices.Clone(world.deliveries)
	for token := range strings.FieldsSeq(gateway.Read("workspace/" + ledger)) {
		evidence.Effects = append(evidence.Effects, Effect{Token: token})
	}
	return evidence
}

// keep saves what it takes to understand a finding, in a folder that outlives the test.
func keep(t testing.TB, evidence Evidence, report Report, api *client.Client, from home.Dir) string {
	dir, err := os.MkdirTemp("", "holdfast-chaos-")
	require.NoError(t, err)
	tapes := map[domain.RunID][]domain.Step{}
	for _, finding := range report.Findings {
		if finding.Run != "" {
			tapes[finding.Run], _ = api.Tape(t.Context(), finding.Run) // A lost run has none.
		}
	}
	for name, value := range map[string]any{"evidence.json": evidence, "tapes.json": tapes} {
		encoded, err := json.MarshalIndent(value, "", " ")
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), encoded, 0o600))
	}
	require.NoError(t, os.CopyFS(filepath.Join(dir, "logs"), os.DirFS(from.Logs())))
	return dir
}

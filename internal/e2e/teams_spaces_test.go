package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/internal/client"
	"holdfast/internal/domain"
	"holdfast/internal/gatewaytest"
)

func failedTaskBlocksItsDependants(t *testing.T, g *gatewaytest.Gateway) {
	share := func(kind, name, content string) []teamCall {
		return calling("write_space", args{"kind": kind, "name": name, "content": content})
	}
	plan := domain.SpacePlan{Goal: "Publish.", Tasks: []domain.PlannedTask{
		{ID: "research", Agent: "scout", Task: orders(slices.Concat(calling("read_file", args{"path": "ledger.txt"}),
			share("note", "tone", "Be brief."), share("message", "write", "Mind the gap."), share("message", "photos", "Smile."), share("artifact", "facts.md", "# Facts")))},
		{ID: "photos", Task: "FAIL"},
		{ID: "layout", Task: "Lay it out", Needs: []string{"photos"}},
		{ID: "write", Task: orders(calling("read_space", args{})), Needs: []string{"Research"}, After: []string{"layout"}},
	}}
	encoded, err := json.Marshal(plan)
	require.NoError(t, err)
	file := filepath.Join(t.TempDir(), "plan.json")
	require.NoError(t, os.WriteFile(file, encoded, 0o600))
	started, complaint, err := g.CLI("spaces", "start", file, "--json")
	require.NoError(t, err, complaint)
	var space domain.Space
	require.NoError(t, json.Unmarshal([]byte(started), &space))
	g.Reply(space.Run)
	space, err = g.Client.Space(t.Context(), space.ID)
	require.NoError(t, err)
	var states []domain.TaskState
	for _, task := range space.Tasks {
		states = append(states, task.State)
	}
	require.Equal(t, []domain.TaskState{domain.TaskCompleted, domain.TaskFailed, domain.TaskBlocked, domain.TaskCompleted}, states)
	require.Equal(t, domain.TaskFailed, space.State)
	require.Contains(t, g.Chats(`the task "write"`)[0].LastUser(), "42", "a task is given the results that it needs")
	require.Contains(t, space.Tasks[3].Result, "Be brief.")
	require.Contains(t, space.Tasks[3].Result, "Mind the gap.")
	require.NotContains(t, space.Tasks[3].Result, "Smile.")
	require.Equal(t, domain.Sensitive, labelsBelow(t, g, space.Run)[0].Kind)
	artifact, _, err := g.CLI("spaces", "artifact", space.ID, "facts.md")
	require.NoError(t, err)
	require.Equal(t, "# Facts\n", artifact)
	waitForMessage(t, g, "main", `From the space "Publish."`)
	require.Contains(t, g.Ask("prying", orders(delegating("", orders(calling("read_space", args{"space": space.ID}))))), "only the spaces of the request")

	plan.Tasks[0].Needs = []string{"write"}
	require.Contains(t, g.Ask("cycle", orders(calling("run_space", plan))), "research → write → research")
	space, err = g.Client.CreateSpace(t.Context(), domain.SpacePlan{Goal: "Wait.", Tasks: []domain.PlannedTask{{ID: "a", Task: "HANG"}}})
	require.NoError(t, err)
	hanging := childrenOf(t, g, space.Run, 1)[0]
	_, err = g.Client.PostToSpace(t.Context(), space.ID, client.NewSpaceEntry{Kind: "message", Name: "b", Content: "Hurry."})
	require.ErrorContains(t, err, "Nobody in the space")
	space, err = g.Client.CancelSpace(t.Context(), space.ID)
	require.NoError(t, err)
	require.Equal(t, domain.TaskCancelled, space.State)
	require.Equal(t, domain.RunCancelled, g.Finish(hanging.Run).State)
}

package teams_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"holdfast/internal/domain"
	"holdfast/internal/teams"
)

func TestAPlanThatCouldNeverFinishIsRefused(t *testing.T) {
	t.Parallel()
	type tasks = []domain.PlannedTask
	for want, plan := range map[string]tasks{
		"it has 0 tasks":          nil,
		"it has 4 tasks":          make(tasks, 4),
		"cycle, a → a":            {{ID: "a", Task: "x", Needs: []string{"A"}}},
		"cycle, b → c → b":        {{ID: "a", Task: "x", Needs: []string{"b"}}, {ID: "b", Task: "x", After: []string{"c"}}, {ID: "c", Task: "x", Needs: []string{"b"}}},
		`waits for "z"`:           {{ID: "a", Task: "x", Needs: []string{"z"}}},
		"two tasks have the id":   {{ID: "a", Task: "x"}, {ID: " A", Task: "x"}},
		"is not one word":         {{ID: "a b", Task: "x"}},
		"does not say what to do": {{ID: "a", Task: " "}},
		"who is not in the team":  {{ID: "a", Task: "x", Agent: "other"}},
	} {
		_, err := teams.Normalise(domain.SpacePlan{Goal: "Win.", Team: []string{"main"}, Tasks: plan}, 3)
		require.ErrorContains(t, err, want)
		require.Equal(t, domain.Invalid, domain.CodeOf(err))
	}
}

func TestEveryPlanEndsWithOnlyWhatNeedsAFailureBlocked(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		var given []domain.PlannedTask
		for i := range rapid.IntRange(1, 8).Draw(t, "tasks") {
			task := domain.PlannedTask{ID: fmt.Sprint("t", i), Task: "x"}
			for _, earlier := range given {
				switch rapid.IntRange(0, 3).Draw(t, "edge") {
				case 1:
					task.Needs = append(task.Needs, earlier.ID)
				case 2:
					task.After = append(task.After, earlier.ID)
				}
			}
			given = append(given, task)
		}
		plan, err := teams.Normalise(domain.SpacePlan{Goal: "Win.", Tasks: rapid.Permutation(given).Draw(t, "order")}, 8)
		require.NoError(t, err)

		runs, states := map[string]domain.Run{}, map[string]domain.TaskState{}
		var running []string
		for {
			tasks, ready := teams.Assess(plan, runs, false)
			for _, task := range tasks {
				states[task.ID] = task.State
			}
			for _, task := range ready {
				require.NotContains(t, runs, task.ID, "a task starts once")
				for _, earlier := range slices.Concat(task.Needs, task.After) {
					require.True(t, states[earlier].Ended())
				}
				runs[task.ID], running = domain.Run{State: domain.RunRunning}, append(running, task.ID)
			}
			if len(running) == 0 {
				break
			}
			i := rapid.IntRange(0, len(running)-1).Draw(t, "ends")
			runs[running[i]] = domain.Run{State: rapid.SampledFrom([]domain.RunState{domain.RunCompleted, domain.RunFailed, domain.RunCancelled}).Draw(t, "how")}
			running = slices.Delete(running, i, i+1)
		}
		for _, task := range plan.Tasks {
			lacking := slices.ContainsFunc(task.Needs, func(id string) bool { return states[id] != domain.TaskCompleted })
			_, ran := runs[task.ID]
			require.True(t, states[task.ID].Ended())
			require.Equal(t, lacking, states[task.ID] == domain.TaskBlocked)
			require.Equal(t, !lacking, ran)
		}
	})
}

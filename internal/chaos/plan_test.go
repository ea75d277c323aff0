package chaos

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestASeedDecidesThePlan(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		seed, turns := rapid.Uint64().Draw(t, "seed"), rapid.IntRange(len(mix), 300).Draw(t, "turns")
		faults := rapid.IntRange(len(SplitFaults), turns).Draw(t, "faults")
		plan := NewPlan(seed, turns, faults, SplitFaults)
		require.Equal(t, plan, NewPlan(seed, turns, faults, SplitFaults))
		require.Equal(t, plan.Turns, NewPlan(seed, turns, 0, nil).Turns)
		require.NotEqual(t, plan.Turns, NewPlan(seed+1, turns, 0, nil).Turns)
		require.Len(t, plan.Turns, turns)
		require.Len(t, plan.Faults, faults)

		seen, last := map[any]bool{}, 1
		for _, fault := range plan.Faults {
			require.True(t, last <= fault.After && fault.After <= turns, "a fault that is out of order never strikes")
			seen[fault.Kind], last = true, fault.After
		}
		for _, turn := range plan.Turns {
			seen[turn.Way], seen[turn.Act], seen[turn.Delegated] = true, true, true
			for _, setback := range turn.Setbacks {
				seen[setback] = true
			}
		}
		for _, wanted := range []any{Chat, Socket, Webhook, Job, Reply, Command, Allowed, Denied, true, RateLimited, Overloaded, ModelStreamCut} {
			require.Contains(t, seen, wanted)
		}
		for _, kind := range SplitFaults {
			require.Contains(t, seen, kind)
		}
	})
}

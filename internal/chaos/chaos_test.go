package chaos

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/internal/gatewaytest"
	"holdfast/internal/prereq"
)

const mostTurns = 100_000

var (
	seed   = flag.Uint64("chaos.seed", 1, "decides the turns and the faults")
	turns  = flag.Int("chaos.turns", 40, "the number of turns, half of them for each set-up")
	faults = flag.Int("chaos.faults", 6, "the number of kills and restarts, half of them for each set-up")
	keepIt = flag.Bool("chaos.keep", false, "keep the evidence and the logs of a run that passes")
)

func TestMain(m *testing.M) {
	// Nothing here may reach the machine's own engine, not even to clean up.
	if err := os.Setenv("DOCKER_HOST", "unix://"+os.DevNull); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(gatewaytest.Main(m))
}

func TestPromisesHold(t *testing.T) {
	t.Parallel()
	require.True(t, *turns >= 2 && *turns <= mostTurns, "TURNS is %d; expected 2 to %d", *turns, mostTurns)
	require.True(t, *faults >= 0 && *faults <= *turns, "FAULTS is %d; expected 0 to TURNS, which is %d", *faults, *turns)
	t.Run("one process", func(t *testing.T) { survive(t, false, *seed, *turns-*turns/2, *faults-*faults/2, SingleFaults) })
	t.Run("split", func(t *testing.T) { survive(t, true, ^*seed, *turns/2, *faults/2, SplitFaults) })
}

func survive(t *testing.T, split bool, planSeed uint64, turns, faults int, kinds []FaultKind) {
	t.Parallel()
	engine, err := StartEngine(t)
	if err != nil {
		kinds = WithoutDocker(kinds)
		if _, err := exec.LookPath("bwrap"); err != nil {
			prereq.Missing(t, "bubblewrap, or else a private Docker engine")
		}
		defer t.Run("Docker faults", func(t *testing.T) {
			prereq.Missing(t, fmt.Sprintf("an engine to restart, so commands ran in bubblewrap and other faults took the place of Docker's (%v)", err))
		})
	}
	report := Run(t, Options{Plan: NewPlan(planSeed, turns, faults, kinds), Split: split, Engine: engine, Keep: *keepIt})
	t.Logf("SEED=%d: %d turns and %d faults%s", *seed, turns, faults, report)
	if len(report.Findings) > 0 {
		t.Error("promises were broken")
	}
}

// Each client loses its first acknowledgement, and its resend arrives without the key.
func TestBrokenDeduplicationIsFound(t *testing.T) {
	t.Parallel()
	var plan Plan
	for i, way := range []Way{Chat, Webhook, Job} {
		plan.Turns = append(plan.Turns, Turn{Number: i + 1, Way: way, Act: Allowed, Conversation: "main", LoseAnswers: true})
	}
	plan.Turns = append(plan.Turns, Turn{Number: 4, Way: Chat, Act: Allowed, Conversation: "sound"})

	report := Run(t, Options{Plan: plan, StripKeys: true})

	found := map[FindingKind][]int{}
	for _, finding := range report.Findings {
		found[finding.Kind] = append(found[finding.Kind], finding.Turn)
	}
	require.Equal(t, map[FindingKind][]int{EffectRepeated: {1, 2, 3}, RunRepeated: {1, 2, 3}}, found, "%s", report)
}

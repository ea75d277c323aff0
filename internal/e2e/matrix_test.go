package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/internal/channels/channeltest"
	"holdfast/internal/channels/matrix/matrixtest"
	"holdfast/internal/domain"
	"holdfast/internal/gatewaytest"
	"holdfast/internal/scripted"
)

func TestAnEncryptedMatrixChatSurvivesAKill(t *testing.T) {
	t.Parallel()
	matrix := matrixtest.Start(t).Scene(t)
	scripts := map[string]script{"Write": scripted.Steps(scripted.Call("write_file", args{"path": "report.txt", "content": "Done."}), scripted.Say("The report is written."))}
	for _, word := range []string{"One", "Two", "Three", "Four"} {
		scripts[word] = scripted.Steps(scripted.Say("Heard " + word))
	}
	g := gatewaytest.New(t, gatewaytest.Options{
		Files: gatewaytest.NoRules(), Model: byMessage(scripts), Env: []string{"HOLDFAST_CHANNELS__MATRIX__PASSWORD=" + matrixtest.Password},
		Config: fmt.Sprintf(`
agent: {require_approval: [write_file]}
channels:
  matrix: %s
  cron:
    jobs:
      - {id: report, schedule: "0 9 1 1 *", instructions: Write the report.,
         approval_target: {channel: matrix, dm: %[2]q}, deliver: {channel: matrix, dm: %[2]q}}`, matrix.ConfigWith("enabled: true"), matrix.Person()),
	})
	see := func(text string, choices int) (found channeltest.Seen) {
		g.Eventually(text+" on Matrix", func() bool {
			return slices.ContainsFunc(matrix.Seen(), func(seen channeltest.Seen) bool {
				found = seen
				return strings.Contains(seen.Text, text) && len(seen.Choices) == choices
			})
		})
		return found
	}

	// The job opens an encrypted chat, in which three messages are then answered.
	cron(t, g, "run", "report")
	prompt := see("report.txt", 2)
	room := matrix.Event(prompt).Get("room_id").Str
	for _, word := range []string{"One", "Two", "Three"} {
		matrix.Write(matrix.Owner, room, word)
		see("Heard "+word, 0)
	}

	// After the kill, the homeserver hands over everything again.
	g.Crash()
	matrix.Press(prompt, 0)
	matrix.Write(matrix.Owner, room, "Four")
	matrix.Replay()
	g.Start()
	see("Heard Four", 0)
	see("The report is written.", 0)
	see("Approved by owner", 0)
	require.Len(t, matrix.Seen(), 6)
	_, history := awaitFiring(t, g, "report", "ok")
	require.Len(t, g.Steps(history[0].RunID, domain.StepEffectClaimed), 1)
	require.NotRegexp(t, `Heard |report\.txt`, matrix.Wire())
	require.Len(t, matrix.Call(matrix.Agent, "GET", "/devices", nil).Get(`devices.#(display_name=="carapace")#`).Array(), 1)
}

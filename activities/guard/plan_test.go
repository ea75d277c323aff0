package guard_test

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/activities/tools"
	"holdfast/internal/domain"
)

func step(tool string, arguments args) args { return args{"tool": tool, "arguments": arguments} }

func (t *turn) plan(steps ...args) *attempt { return t.call("request_approval", args{"steps": steps}) }

func TestTheQ4StoryTakesOnePromptWithAPlan(t *testing.T) {
	turn := newWorld(t).turn("main")
	plan := turn.plan(step("run_skill", args{"skill": "finance", "command": "sh run.sh"}), step("run_skill", args{"skill": "mail"}))
	require.Subset(t, plan.question().Rules, []string{"credential-access", "no-exfil-after-sensitive"})
	require.Contains(t, plan.question().Prompt, "Left open, for the agent to choose: `command`")
	require.Empty(t, turn.labels())
	require.Contains(t, plan.approve("all").result(), "Step 2 (run_skill): approved.")
	turn.call("activate_skill", args{"name": "finance"}).runs()
	turn.skill("finance", "sh run.sh").runs()
	turn.skill("mail", "sh run.sh a@example.com").runs()
	turn.skill("mail", "sh run.sh a@example.com").asks("no-exfil-after-sensitive", "no-exfil-after-skill-read")
}

// presser acts on whatever is there at the time, as a browser's click does.
type presser struct {
	fetcher
	object *string
}

func (presser) Spec() domain.ToolSpec { return tools.SpecFor[struct{}]("press", "Press the button.") }

func (p presser) Describe(context.Context, domain.Run, json.RawMessage) (domain.Action, error) {
	return domain.Action{Summary: "Press " + *p.object, Operation: domain.WriteExternal, Settled: true, Object: *p.object}, nil
}

func TestAStepIsForTheObjectThatItShowed(t *testing.T) {
	w, button := newWorld(t), "Cancel"
	require.NoError(t, w.tools.Add(recorded{presser{object: &button}, w}))
	turn := w.turn("main", untrusted)
	turn.plan(step("press", args{})).approve("")
	button = "Buy"
	asked := turn.call("press", args{}).asks("no-write-after-web")
	button = "Sell"
	require.Contains(t, asked.approve("").question().Prompt, "Press Sell")
	asked.deny("")
	button = "Cancel"
	turn.call("press", args{}).runs()
}

func TestOnlyTheChosenStepsRun(t *testing.T) {
	w := newWorld(t)
	turn := w.turn("main")
	remove := func(name string) args { return step("execute_command", args{"command": "rm " + name}) }
	plan := turn.plan(remove("a"), remove("b"), remove("c"), remove("d"))
	require.Contains(t, plan.reply("/approve", "3-5 only"), "steps are 1 to 4")
	require.Contains(t, plan.reply("/approve", "2-4 only"), "only 2, 3, 4")
	require.Contains(t, plan.reply("/approve", "all"), "other steps")
	require.Contains(t, plan.from(w.guard.SettleApproval).result(), "Step 1 (execute_command): not approved")
	turn.sh("rm a").refused("already denied")
	turn.sh("rm c").runs()
	turn.sh("rm b").runs()
	turn.sh("rm e").asks("shell-write")
	w.turn("main").sh("rm d").asks("shell-write")
}

func TestAPlanThatNeedsNoLeavePassesSilentlyAndLiftsNothing(t *testing.T) {
	turn := newWorld(t).turn("main")
	result := turn.plan(step("read_file", args{"path": "notes.txt"}), step("write_file", args{"content": "new\n"}), step("read_file", args{"path": "/etc/hosts"})).result()
	require.Contains(t, result, "Step 2 (write_file): needs no approval")
	require.Contains(t, result, "Step 3 (read_file): could not be checked")
	turn.put("/memory/CORE.md").asks("memory-write").deny("")
	turn.plan([]args{}...).refused("1 to 20 steps")
	turn.plan(step("teleport", args{})).refused("Step 1: Unknown tool")
}

func TestAStepAsksAgainWhenItMeetsSomethingNew(t *testing.T) {
	w := newWorld(t)
	turn := w.turn("main")
	turn.plan(step("execute_command", args{"command": "rm a"}), step("run_skill", args{"skill": "finance", "command": "sh run.sh"})).approve("")
	w.write("skills/finance/run.sh", "changed\n")
	turn.fetch("example.com").runs()
	turn.sh("rm a").asks("shell-write", "no-write-after-web").approve("").runs()
	turn.skill("finance", "sh run.sh").asks("credential-access")
}

func TestADeniedPlanIsNotAskedAgainPiecemeal(t *testing.T) {
	turn := newWorld(t).turn("main")
	steps := []args{step("read_file", args{"path": "notes.txt"}), step("execute_command", args{"command": "rm a"})}
	turn.plan(steps...).deny("only read").refused("only read")
	turn.plan(steps...).refused("already denied")
	turn.sh("rm a").refused("already denied")
	turn.read("notes.txt").runs()
}

func TestAJobsPlanAsksOnItsFirstRunOnly(t *testing.T) {
	w := newWorld(t)
	steps := []args{step("run_skill", args{"skill": "finance", "command": "sh run.sh"}), step("write_file", args{"path": "/memory/daily/1.md"})}
	w.firing("job:a", "1").plan(steps...).approve("").runs()
	turn := w.firing("job:a", "1")
	turn.plan(steps...).runs()
	turn.skill("finance", "sh run.sh").runs()
	turn.put("/memory/daily/2.md").runs()
}

package guard_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"holdfast/activities/guard"
	"holdfast/activities/tools"
	"holdfast/db"
	"holdfast/internal/domain"
	"holdfast/internal/intake"
)

func TestAlwaysIsRemembered(t *testing.T) {
	w := newWorld(t)
	first := w.turn("main").sh("git commit -m one")
	id := first.progress.Approval
	require.Contains(t, first.question().Prompt, "commands start with `git commit`, lifting `shell-write`")
	require.Contains(t, first.question().Prompt, "until you `/revoke` it")
	first.approve("always").runs()
	turn := w.turn("elsewhere")
	for _, command := range []string{"git commit -m two", "git commit --amend", "git commit -a && git commit -m x"} {
		turn.sh(command).runs()
	}
	for _, command := range []string{"git clean -f", "git commit; rm a", "git commit -m $(rm a)", "git commit > a", "A=b git commit", "git commitx"} {
		turn.sh(command).asks("shell-write").deny("")
	}
	turn.put("/memory/a.md").asks("memory-write")
	w.turn("web", untrusted).sh("git commit -m x").asks("no-write-after-web")

	require.Contains(t, w.say("main", "/grants"), id)
	passed := w.turn("late").propose("execute_command", args{"command": "git commit"}).do(w.guard.Classify).do(w.guard.EvaluateRules)
	require.Contains(t, w.say("main", "/revoke "+id), "Revoked")
	passed.from(w.runner.RunTool).asks("shell-write")
	require.Equal(t, "There are no grants.", w.say("main", "/grants"))
}

func TestADenialForAlwaysIsRemembered(t *testing.T) {
	w := newWorld(t)
	first, allowed := w.turn("main").sh("git push origin"), w.turn("allowed").sh("git push backup")
	id := first.progress.Approval
	allowed.approve("always").runs()
	require.Contains(t, first.reply("/deny", "Always"), "Also refused until revoked")
	w.turn("elsewhere").sh("git push -q").refused("/revoke " + id)
	w.turn("other").sh("git commit").asks("shell-write").deny("always ask me first")
	w.turn("again").sh("git commit").asks("shell-write")

	require.Contains(t, w.say("main", "/grants"), "`git push` is refused instead of asking")
	require.Contains(t, w.say("main", "/revoke "+id), "Revoked")
	w.turn("late").sh("git push -q").runs()

	plan := w.turn("plan").call("request_approval", args{"steps": []args{{"tool": "execute_command", "arguments": args{"command": "touch a"}, "description": "Touch"}}})
	require.Contains(t, plan.reply("/deny", "always"), "only be denied once")
}

func TestARefusalHoldsForACallThatDoesMore(t *testing.T) {
	w := newWorld(t)
	require.NoError(t, os.RemoveAll(w.home.Path("workspace", "finance")))
	w.write("workspace/never/a", "old")
	execute, err := w.tools.Find(w.turn("one").run, "execute_command")
	require.NoError(t, err)
	require.NoError(t, w.tools.Add(renamed{execute, "bash"}))
	w.turn("one").sh("cd site; git push origin").deny("always")
	w.turn("two").sh("rm keep.txt").deny("always")
	w.turn("script").sh("python3 <<EOF\nprint(1)\nEOF").deny("always")
	w.turn("three", untrusted).put("never/b").deny("always")

	turn := w.turn("main", untrusted)
	turn.sh("make").approve("sandbox").runs()
	for _, command := range []string{
		"git add . && git push", "git push --delete origin main", "git push > log", "A=b git push", "echo $(git push)", "/usr/bin/git push", "eval 'git push'",
		"cd /workspace; rm keep.txt",
	} {
		turn.sh(command).refused(guard.RuleDeniedAlways)
	}
	turn.call("bash", args{"command": "git push"}).refused(guard.RuleDeniedAlways)
	turn.call("edit_file", args{"path": "never/a", "old_text": "old", "new_text": "new"}).refused(guard.RuleDeniedAlways)
	for _, command := range []string{"cd site; git commit", "git pushx", "touch 'git push'", "rm other.txt", "python3 <<EOF\nprint(2)\nEOF", "python3 report.py"} {
		turn.sh(command).runs()
	}
	turn.put("elsewhere/b").runs()
}

// renamed offers a tool under another's name.
type renamed struct {
	tools.Tool
	name string
}

func (r renamed) Spec() domain.ToolSpec {
	spec := r.Tool.Spec()
	spec.Name = r.name
	return spec
}

func TestADenialForATimeIsNotTakenForAlways(t *testing.T) {
	w := newWorld(t)
	asked := w.turn("main").sh("git push")
	_, err := w.intake.Decide(w.ctx, domain.Owner, asked.progress.Approval, domain.Decision{Scope: domain.ScopeAlways, Span: time.Hour})
	require.ErrorContains(t, err, "Nothing was decided")
}

func TestABacktestKnowsThatARefusalNeedsAQuestion(t *testing.T) {
	w := newWorld(t)
	w.turn("first").sh("git push").deny("always")
	w.turn("main").sh("git push").refused(guard.RuleDeniedAlways)

	report, err := w.guard.Backtest(w.ctx, domain.Owner, domain.Backtest{Conversation: "main"}, nil)
	require.NoError(t, err)
	require.Empty(t, report.Changed)
	report, err = w.guard.Backtest(w.ctx, domain.Owner, domain.Backtest{Conversation: "main", Rules: new("rules: []")}, nil)
	require.NoError(t, err)
	require.Len(t, report.Changed, 1)
	require.Equal(t, domain.Allow, report.Changed[0].Now)
}

func TestNoPrefixStandsForAProgramThatRunsAnything(t *testing.T) {
	w := newWorld(t)
	for granted, other := range map[string]string{
		"python3 -c 'print(1)'": "python3 -c 'print(2)'", "sh a.sh": "sh b.sh", "env touch a": "env rm a", "find . -delete": "find . -exec rm {} +",
		"npm run build": "npm run deploy", "echo a > a.txt": "echo $(rm a) > a.txt",
	} {
		turn := w.turn(granted)
		turn.sh(granted).approve("conversation").runs()
		turn.sh(granted).runs()
		turn.sh(other).asks("shell-write")
	}
	w.turn("echo a > a.txt").sh("echo b >> notes/b.txt").runs()
}

func TestAGrantEndsWithItsConversationOrTime(t *testing.T) {
	w := newWorld(t)
	w.turn("main").put("/memory/topics/a.md").approve("for this conversation").runs()
	w.turn("main").put("/memory/topics/deep/b.md").runs()
	w.turn("main").put("/memory/topics-2/b.md").asks("memory-write")
	w.turn("other").put("/memory/topics/c.md").asks("memory-write")
	w.say("main", "/new")
	w.turn("main").put("/memory/topics/c.md").approve("for 2h").runs()
	w.turn("other").put("/memory/topics/d.md").runs()

	brief := w.turn("main").sh("rm a")
	_, err := w.intake.Decide(w.ctx, domain.Owner, brief.progress.Approval, domain.Decision{Approve: true, Scope: domain.ScopeSpan, Span: time.Nanosecond})
	require.NoError(t, err)
	w.turn("other").sh("rm a").asks("shell-write")
}

func (w *world) firing(source, version string, labels ...domain.Label) *turn {
	return w.submit(intake.Submission{
		Conversation: domain.NewID(), Source: source, Labels: labels,
		Options: domain.RunOptions{SourceTitle: "the automation " + source, SourceVersion: version},
	})
}

func TestADailyJobAsksOnItsFirstRunOnly(t *testing.T) {
	w := newWorld(t)
	first := w.firing("job:report", "1").skill("finance", "sh run.sh monday")
	require.Contains(t, first.question().Prompt, "for the automation job:report")
	first.approve("").runs()
	w.firing("job:report", "1").skill("finance", "sh run.sh tuesday").runs()
	w.firing("job:other", "1").skill("finance", "sh run.sh").asks("credential-access").approve("once")
	w.firing("job:other", "1").skill("finance", "sh run.sh").asks("credential-access")
	w.firing("job:report", "2").skill("finance", "sh run.sh").asks("credential-access").approve("")
	w.firing("job:report", "2").skill("finance", "sh run.sh").runs()
	w.write("skills/finance/run.sh", "changed\n")
	w.firing("job:report", "2").skill("finance", "sh run.sh").asks("credential-access")
}

func TestSomeGrantsTakeADeliberateAnswer(t *testing.T) {
	w := newWorld(t, "rules.yaml", noRules)
	w.config.Agent.RequireApproval = []string{"write_file"}
	w.firing("job:a", "1").put("a.txt").asks(guard.RuleRequireApproval).approve("").runs()
	w.firing("job:a", "1").put("b.txt").approve("job").runs()
	w.firing("job:a", "1").put("c.txt").runs()
	require.Contains(t, w.turn("main").put("d.txt").reply("/approve", "job"), "No job or webhook is asking")

	w.firing("webhook:a", "1", untrusted, sensitive).sh("touch a").asks(guard.RuleFloor).approve("").runs()
	w.firing("webhook:a", "1", untrusted, sensitive).sh("touch a").approve("webhook").runs()
	turn := w.firing("webhook:a", "1", untrusted, sensitive)
	turn.sh("touch b").runs()
	turn.read("finance/q4.csv").runs()
	turn.sh("touch c").asks(guard.RuleFloor)
}

func TestAGrantNeverLiftsABlock(t *testing.T) {
	w := newWorld(t)
	w.turn("main").sh("rm a").approve("always").runs()
	w.write("rules.yaml", "rules: [{id: shell-write, trigger: always, effect: shell commands that are not read-only, mode: block}]")
	w.turn("main").sh("rm a").refused("blocked")
}

func TestAPrefixDoesNotCoverOptionsThatRunOrDelete(t *testing.T) {
	w := newWorld(t)
	turn := w.turn("main")
	turn.sh("tar czf a.tgz docs && git reset a").approve("always").runs()
	turn.sh("tar -czf INFO.tgz docs").runs()
	for _, command := range []string{"tar cIf sh a.tgz docs", "tar -cf a.tgz -I sh docs", "tar cf a.tgz docs --remove-files", "git reset --hard"} {
		turn.sh(command).asks("shell-write").deny("")
	}
}

func (t *turn) grantsEnded() (ended []domain.GrantEnded) {
	steps, err := t.store.Tape(t.ctx, t.run, 0, 100)
	require.NoError(t, err)
	for _, step := range steps {
		if step.Type == domain.StepGrantEnded {
			data, err := domain.DataOf[domain.GrantEnded](step)
			require.NoError(t, err)
			ended = append(ended, data)
		}
	}
	return ended
}

func TestTheEndOfAGrantIsOnATapeOnce(t *testing.T) {
	w := newWorld(t)
	asked := w.turn("main").sh("touch a")
	id := asked.progress.Approval
	asked.approve("always").runs()
	for range 2 {
		require.Contains(t, w.say("other", "/revoke "+id), "Revoked")
	}
	require.Equal(t, []domain.GrantEnded{{Grant: id, By: domain.Owner.ID}}, asked.grantsEnded())

	asked = w.firing("job:a", "1").sh("touch a")
	id = asked.progress.Approval
	asked.approve("").runs()
	require.Equal(t, []domain.GrantEnded{{Grant: id}}, w.firing("job:a", "2").sh("touch a").grantsEnded())
}

func TestAJobsPromptSuggestsNoCommandThatWouldActOnAnotherChat(t *testing.T) {
	w := newWorld(t)
	job := w.firing("job:a", "1", untrusted, sensitive)
	for _, host := range []string{"a", "b", "c", "d", "e", "f"} {
		job.fetch(host + ".example.com").approve("").runs()
	}
	prompt := job.put("a.txt").question().Prompt
	require.Contains(t, prompt, job.run.Conversation)
	require.NotRegexp(t, "/new|/vouch|/session", prompt)

	w.write("rules.yaml", "rules: [{id: shell-write, trigger: always, effect: shell commands that are not read-only, mode: block}]")
	require.NotContains(t, w.firing("job:a", "1").sh("rm a").result(), "/disable")
}

func TestAPlainApprovalOfAJobDoesWhatItsPromptSays(t *testing.T) {
	w := newWorld(t)
	check := func(call *attempt, lasts bool) {
		t.Helper()
		prompt := call.question().Prompt
		require.Equal(t, lasts, strings.Contains(prompt, "Approving also holds for this job's later runs"), prompt)
		require.Equal(t, !lasts, strings.Contains(prompt, "A plain approval is for this run only"), prompt)
		require.False(t, lasts && strings.Contains(prompt, "good for one use"), prompt)
		require.Equal(t, lasts, strings.Contains(call.reply("/approve", ""), "Also allowed"))
	}
	check(w.firing("job:call", "1").sh("touch a"), true)
	check(w.firing("job:plan", "1").call("request_approval", args{"steps": []args{{"tool": "execute_command", "arguments": args{"command": "touch a"}}}}), true)
	check(w.firing("job:floor", "1", untrusted, sensitive).sh("touch a"), false)
	w.setJudge(dead)
	check(w.firing("job:unjudged", "1").sh("touch a"), false)
}

func TestABareApproveFindsAJobsPromptWhereverItIsShown(t *testing.T) {
	w := newWorld(t)
	for _, answerAtTarget := range []bool{true, false} {
		call := w.firing("job:a", "1").sh("touch a")
		require.NoError(t, w.store.InRun(w.ctx, call.run.ID, func(run *db.RunTx) error {
			_, err := run.ShowApproval(w.ctx, call.progress.Approval, "main")
			return err
		}))
		where := call.run.Conversation
		if answerAtTarget {
			where = "main"
		}
		require.Equal(t, "Approved "+call.progress.Approval+".", w.say(where, "/approve once"))
	}
}

package guard_test

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"holdfast/activities/guard"
	"holdfast/activities/guard/policy"
	"holdfast/db"
	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/home"
	"holdfast/internal/intake"
)

func TestWhatCouldReadASensitiveFileIsLabelled(t *testing.T) {
	w := newWorld(t, "rules.yaml", noRules, "workspace/docs/a.txt", "rent\n")
	require.NoError(t, os.Symlink("finance/q4.csv", w.home.Path("workspace", "link")))
	for command, labelled := range map[string]bool{
		"cat finance/q4.csv": true, "cat fin*/*": true, "grep -r rent .": true, "cd finance && cat q4.csv": true, "cat link": true,
		"python3 x.py": true, "cp -r /workspace /tmp/shared/copy": true, "cat $(ls -d f*)/q4.csv": true, "cat /tmp/../workspace/finance/q4.csv": true,
		"cat notes.txt": false, "ls -R": false, "echo finance": false, "mkdir health": false, "cat /skills/finance/SKILL.md": false,
	} {
		turn := w.turn(command)
		turn.sh(command).runs()
		require.Equal(t, labelled, len(turn.labels()) > 0, command)
	}
	for folder, labelled := range map[string]bool{".": true, "docs": false} {
		turn := w.turn("search " + folder)
		turn.call("search_files", args{"query": "rent", "path": folder}).runs()
		require.Equal(t, labelled, len(turn.labels()) > 0, folder)
	}
	require.NoError(t, os.RemoveAll(w.home.Path("workspace", "finance")))
	turn := w.turn("none left")
	turn.sh("python3 x.py").runs()
	require.Empty(t, turn.labels())
}

func TestLabelsFollowDataIntoMemoryThatNobodyApproved(t *testing.T) {
	w := newWorld(t, "rules.yaml", noRules)
	w.turn("web", untrusted).put("/memory/topics/a.md").runs()
	reader := w.turn("reader")
	reader.read("notes.txt").runs()
	require.Empty(t, reader.labels())
	reader.read("/memory/topics/a.md").runs()
	require.Equal(t, "the memory in /memory/topics/a.md, written after a web page", reader.labels()[0].Source)
	searcher := w.turn("searcher")
	searcher.sh("cat /memory/topics/a.md").runs()
	require.Len(t, searcher.labels(), 1)

	w.turn("web").put("/memory/CORE.md").runs()
	prompted := w.turn("prompted", sensitive)
	require.Contains(t, prompted.put("a.txt").question().Prompt, "label outlasts `/new`")
	require.Contains(t, w.say("prompted", "/vouch"), "still needs its answer")

	w.turn("both", untrusted, sensitive).put("/persona/USER.md").approve("").runs()
	clean := w.turn("clean")
	clean.read("/memory/CORE.md").runs()
	require.Empty(t, clean.labels())
}

func TestVouchingPutsTheRuleBackToSleep(t *testing.T) {
	w := newWorld(t)
	turn := w.turn("main")
	turn.fetch("example.com").runs()
	turn.put("a.txt").asks("no-write-after-web").deny("")
	require.Contains(t, w.say("main", "/vouch everything"), "Nothing was cleared")
	w.say("main", "/vouch")
	turn.put("b.txt").runs()
}

func TestACopyOfSensitiveDataStaysSensitiveUntilVouchedFor(t *testing.T) {
	w := newWorld(t, "rules.yaml", noRules, "workspace/moved.csv", "rent\n")
	require.NoError(t, os.Chtimes(w.home.Path("workspace", "moved.csv"), time.Time{}, time.Now().Add(-time.Hour)))
	w.turn("mover").sh("mv finance/q4.csv moved.csv").runs()
	w.turn("writer", sensitive).put("summary.md").runs()
	require.Len(t, w.turn("writer").read("summary.md").runs().labels(), 1)
	w.turn("guess").sh("python3 notes.txt").runs()

	reader := w.turn("reader")
	reader.call("list_files", args{"path": "."}).runs()
	reader.read("notes.txt").runs()
	require.Empty(t, reader.labels())
	reader.read("summary.md").runs()
	reader.read("moved.csv").runs()
	require.ElementsMatch(t, []domain.Label{
		{Kind: domain.Sensitive, Source: "the file /workspace/summary.md, written after a ledger"},
		{Kind: domain.Sensitive, Source: "the file /workspace/moved.csv, written after /workspace/finance"},
	}, reader.labels())
	w.say("reader", "/vouch sensitive")
	require.Empty(t, w.turn("later").read("summary.md").runs().labels())
}

// lockedGate runs a function while the conversation is locked for the claim.
type lockedGate struct {
	*guard.Guard
	meanwhile func()
}

func (g lockedGate) Admit(ctx context.Context, run *db.RunTx, classified domain.Classified) error {
	g.meanwhile()
	return g.Guard.Admit(ctx, run, classified)
}

func TestFilesAreScannedAfterTheWaitAndBeforeTheLock(t *testing.T) {
	w := newWorld(t)
	require.NoError(t, os.RemoveAll(w.home.Path("workspace", "finance")))
	call := w.turn("main").sh("python3 x.py")
	w.write("workspace/.env", "KEY=1\n")
	w.runner.Gate = lockedGate{w.guard, func() { require.NoError(t, os.Remove(w.home.Path("workspace", ".env"))) }}
	require.Equal(t, []domain.Label{{Kind: domain.Sensitive, Source: "a command that could read /workspace/.env"}}, call.approve("").runs().labels())
}

func TestALowerCasePersonaFileIsGuardedAlike(t *testing.T) {
	w := newWorld(t, "rules.yaml", noRules, "user.md", "Likes tea.")
	w.turn("web", untrusted).put("/persona/USER.md").runs()
	require.Contains(t, w.turn("main").read("notes.txt").runs().labels(), domain.Label{Kind: domain.Untrusted, Source: "the memory in /persona/USER.md, written after a web page"})
	hook := w.submit(intake.Submission{Conversation: "hook", Options: domain.RunOptions{NoPrivateMemory: true}})
	hook.read("/persona/user.md").refused("out of reach")
}

func TestAPolicyOnAPersonaFileHoldsInAnyLetterCase(t *testing.T) {
	w := newWorld(t, "rules.yaml", noRules, "soul.md", "Be kind.",
		"policies/mine.cedar", `@id("my-soul") forbid (principal, action, resource) when { context.path == "/persona/SOUL.md" };`)
	cedar, err := policy.New(policy.Options{Store: w.store, Config: func() *config.Config { return w.config }, Home: w.home, Tools: w.tools.Names})
	require.NoError(t, err)
	w.guard.AddCheck(cedar)
	turn := w.turn("main")
	for _, name := range []string{"SOUL.md", "soul.md", "Soul.MD", "ſoul.md"} {
		turn.put("/persona/" + name).refused("my-soul")
	}
	require.Contains(t, turn.call("list_files", args{"path": "/persona"}).runs().result(), "SOUL.md")
	require.Contains(t, turn.call("search_files", args{"path": "/persona", "query": "kind"}).runs().result(), "/persona/SOUL.md:1")
}

func TestEveryFileOfThePromptPassesOnItsLabels(t *testing.T) {
	w := newWorld(t, "rules.yaml", noRules)
	stable, personal := home.PromptFiles(time.Now().In(w.config.Location()))
	for _, name := range append(stable, personal[len(personal)-1]) {
		w.turn("web", untrusted).put(name).runs()
		reader := w.turn(name).read("notes.txt").runs()
		require.Contains(t, reader.labels(), domain.Label{Kind: domain.Untrusted, Source: "the memory in " + name + ", written after a web page"})
	}
}

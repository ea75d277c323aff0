package e2e

import (
	"crypto/rand"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/activities/sandbox/docker/dockertest"
	"holdfast/activities/sandbox/tiers"
	"holdfast/internal/domain"
	"holdfast/internal/gatewaytest"
	"holdfast/internal/prereq"
)

func order(tool string, arguments args) string {
	encoded, _ := json.Marshal(arguments)
	return tool + " " + string(encoded)
}

func TestOwnFoldersWithoutDocker(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"bwrap", "git"} {
		if _, err := exec.LookPath(program); err != nil {
			prereq.Missing(t, program)
		}
	}
	code, notes := t.TempDir(), t.TempDir()
	setUp := exec.CommandContext(t.Context(), "sh", "-ec", "git init -q --bare origin.git; git clone -q origin.git app; git -C app remote set-url origin ../origin.git")
	setUp.Dir = code
	require.NoError(t, setUp.Run())
	require.NoError(t, os.WriteFile(filepath.Join(notes, "idea.md"), []byte("an idea\n"), 0o600))
	require.NoError(t, os.Symlink(filepath.Join(notes, "idea.md"), filepath.Join(code, "link")))
	gw := gatewaytest.New(t, gatewaytest.Options{
		Model: callAsTold, Files: gatewaytest.NoRules(), Env: []string{"DOCKER_HOST=unix://" + filepath.Join(t.TempDir(), "none")},
		Config: "folders: [{path: " + notes + ", name: notes}]",
	})
	cli := func(words ...string) string {
		printed, complaint, _ := gw.CLI(words...)
		return printed + complaint
	}
	sh := func(command string) string { return gw.Ask("work", order("execute_command", args{"command": command})) }

	gw.Eventually("the start-up lines", func() bool {
		return strings.Contains(gw.Read("logs/output.log"), "bubblewrap (no Docker engine answers)")
	})
	require.Regexp(t, `(?s)bubblewrap.*no Docker engine`, cli("sandbox", "status"))
	require.Contains(t, cli("folders", "add", string(gw.Home)), "Holdfast home")
	require.Contains(t, cli("folders", "add", code, "--write", "--name", "code"), "/folders/code, writable")
	require.Regexp(t, `(?s)notes +read-only.*code +writable`, cli("folders", "list"))

	t.Log("read-only holds for both kinds of tool, and no link leads out")
	require.Contains(t, gw.Ask("work", order("read_file", args{"path": "/folders/notes/idea.md"})), "an idea")
	require.Contains(t, gw.Ask("work", order("write_file", args{"path": "/folders/notes/idea.md", "content": "x"})), "read-only")
	require.Contains(t, sh("touch /folders/notes/x"), "Read-only")
	require.Contains(t, gw.Ask("work", order("read_file", args{"path": "/folders/code/link"})), "leads out")
	require.Contains(t, sh("cat /folders/code/link"), "No such file")

	t.Log("commit, push and clone work, and hooks do not get in")
	worked := sh(`cd /folders/code/app && git config --global user.email owner@example.com && git config --global user.name Owner &&
		echo hello >a.txt && git add . && git commit -qm first && git push -qu origin HEAD && git clone -q ../origin.git ../fresh && cat ../fresh/a.txt`)
	require.True(t, strings.HasSuffix(worked, "hello\n"), worked)
	require.Contains(t, sh("echo x >/folders/code/app/.git/hooks/pre-commit"), "Read-only")
	require.Regexp(t, "pre-commit.disarmed.*write_file", sh("echo x >/folders/code/fresh/.git/hooks/pre-commit"))
	require.NoFileExists(t, filepath.Join(code, "fresh/.git/hooks/pre-commit"))

	run := gw.Send("work", order("write_file", args{"path": "/folders/code/fresh/.git/hooks/pre-commit", "content": "wanted"}))
	approval := gw.WaitForApproval(run.ID)
	require.Equal(t, []string{"host-would-run"}, approval.Rules)
	gw.Approve(approval.ID)
	gw.Reply(run.ID)
	require.Equal(t, "wanted", sh("cat /folders/code/fresh/.git/hooks/pre-commit"))

	t.Log("long output is stored aside")
	require.Contains(t, sh("seq 100000"), "are in /tmp/shared/output/")
	require.Equal(t, "1\n", sh("cat /tmp/shared/output/* | grep -cx 50000"))

	t.Log("a command and its box outlive the gateway")
	run = gw.Send("work", order("execute_command", args{
		"command": "echo kept >/tmp/note; echo x >/folders/code/.envrc; echo ran >>runs; until [ -e go ]; do sleep 0.1; done; echo finished",
	}))
	gw.Eventually("the command to start", func() bool { return exists(gw.Home.Path("workspace", "runs")) })
	gw.Crash()
	gw.Write("workspace/go", "")
	gw.Start()
	require.Regexp(t, `(?s)finished.*\.envrc\.disarmed`, gw.Reply(run.ID))
	require.Equal(t, "ran\nkept\n", sh("cat runs /tmp/note"))

	require.Contains(t, cli("folders", "remove", "code"), "no longer")
	require.Contains(t, sh("ls /folders/code"), "No such file")
}

func TestSkillsHaveTheirOwnImagesAndTiers(t *testing.T) {
	t.Parallel()
	files := gatewaytest.NoRules()
	for _, name := range []string{"built", "plain"} {
		files["skills/"+name+"/SKILL.md"] = "---\nname: " + name + "\ndescription: A test.\n---\n"
	}
	files["skills/built/Dockerfile"] = "FROM " + dockertest.Image(t) + "\nRUN echo " + rand.Text() + " >/built\n"
	gw := gatewaytest.New(t, gatewaytest.Options{Docker: true, Model: callAsTold, Files: files, Config: "skills: {entries: {plain: {tier: rlimits}}}"})

	run := gw.Send("work", order("run_skill", args{"skill": "built", "command": "ls /built"}))
	require.Equal(t, "/built\n", gw.Reply(run.ID))
	require.Contains(t, string(gw.Steps(run.ID, domain.StepPreparing)[0].Data), "Building the image of the skill built")
	require.Contains(t, gw.Read("logs/output.log"), "Built the image of the skill built")

	require.Regexp(t, `(?s)SKILL.md.*cannot remap paths`, gw.Ask("work", order("run_skill", args{"skill": "plain", "command": "ls; ls /skills/plain"})))
	status, _, err := gw.CLI("sandbox")
	require.NoError(t, err)
	require.Regexp(t, `(?s)docker.*built uses docker.*plain uses rlimits`, status)

	boxes, err := tiers.New(tiers.Options{Home: gw.Home})
	require.NoError(t, err)
	require.NoError(t, boxes.RemoveAll(t.Context()))
}

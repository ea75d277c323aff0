package e2e

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/internal/client"
	"holdfast/internal/domain"
	"holdfast/internal/gatewaytest"
	"holdfast/internal/prereq"
)

// household is a gateway with bubblewrap, two skills, two folders, and a secret of the owner's in each place.
type household struct {
	*gatewaytest.Gateway
	t *testing.T
}

func newHousehold(t *testing.T, settings string) household {
	t.Helper()
	if _, err := exec.LookPath("bwrap"); err != nil {
		prereq.Missing(t, "bwrap")
	}
	recipes, taxes := t.TempDir(), t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(recipes, "soup.md"), []byte("leeks\n"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(taxes, "return.md"), []byte("PRIVATE taxes\n"), 0o600))
	return household{t: t, Gateway: gatewaytest.New(t, gatewaytest.Options{
		Model: callAsTold, Env: []string{"BANK_KEY=bank-key-of-the-owner"},
		Config: "sandbox: {tier: bubblewrap}\nprices: [{model: \"lab:*\", input: 1, output: 2}]\n" +
			"folders: [{path: " + recipes + ", name: recipes}, {path: " + taxes + ", name: taxes}]\n" + settings,
		Files: map[string]string{
			"rules.yaml": "rules: []\n", "SOUL.md": "Be kind.\n", "USER.md": "PRIVATE profile\n", "HEARTBEAT.md": "# PRIVATE heartbeat\n",
			"memory/CORE.md": "PRIVATE memory\n", "workspace/diary.txt": "PRIVATE diary\n",
			"skills/trains/SKILL.md": "---\nname: trains\ndescription: Finds trains.\n---\nRun next.sh.\n", "skills/trains/next.sh": "echo at noon\n",
			"skills/bank/SKILL.md":      "---\nname: bank\ndescription: PRIVATE banking.\n---\nPay.\n",
			"skills/bank/carapace.yaml": "credentials: [{name: key, vault_path: BANK_KEY, env_var: KEY}]\n",
		},
	})}
}

func (h household) users(words ...string) string {
	h.t.Helper()
	printed, complaint, _ := h.CLI(append([]string{"users"}, words...)...)
	return printed + complaint
}

// use makes one tool call in a conversation of its own, and returns its result.
func use(g *gatewaytest.Gateway, tool string, arguments args) string {
	return g.Ask(domain.NewID(), order(tool, arguments))
}

func chatHolds(t *testing.T, g *gatewaytest.Gateway, conversation, text string) bool {
	t.Helper()
	page, err := g.Client.Messages(t.Context(), conversation, client.Paging{})
	return err == nil && slices.ContainsFunc(page.Items, func(message client.Message) bool { return strings.Contains(message.Text, text) })
}

func TestAHouseholdSharesOneGateway(t *testing.T) {
	t.Parallel()
	h := newHousehold(t, "")
	for name, scenario := range map[string]func(household){
		"the welcome sets name and zone":  household.welcome,
		"tools reach only what is theirs": household.reach,
		"a child only chats":              household.child,
		"an admin is asked":               household.adminApproval,
		"a budget ends the day":           household.budget,
		"removal stops everything":        household.removal,
	} {
		t.Run(name, func(t *testing.T) { scenario(household{h.In(t), t}) })
	}
}

func (h household) welcome() {
	t := h.t
	guest := h.Join("guest")
	require.True(t, chatHolds(t, guest.Gateway, "main", "which time zone"))
	require.Contains(t, guest.Finish(guest.Send("main", "/timezone Mars").ID).Error, "not a time zone")
	require.Contains(t, guest.Ask("main", "/name Guest"), "`Guest`")
	saved := guest.Send("main", order("set_profile", args{"timezone": "Asia/Kathmandu"}))
	require.Contains(t, guest.Reply(saved.ID), "Asia/Kathmandu")
	require.Len(t, guest.Steps(saved.ID, domain.StepVerdict), 1)

	require.Contains(t, use(guest.Gateway, "schedule_job", args{"when": "daily 09:00", "reminder": "tea-time"}), "Scheduled")
	asked := h.Chats("tea-time")[0]
	require.Contains(t, asked.LastUser(), "+05:45]")
	require.Contains(t, asked.System, `talking with "Guest"`)
	_, err := guest.Client.CreateJob(t.Context(), client.JobFields{Schedule: new("0 9 * * *"), Reminder: new("by route")}, "")
	require.NoError(t, err)
	jobs, err := guest.Client.Jobs(t.Context(), client.Paging{})
	require.NoError(t, err)
	require.Len(t, jobs.Items, 2)
	for _, job := range jobs.Items {
		require.Equal(t, "03:15", job.NextAt.UTC().Format("15:04"))
	}

	require.Contains(t, h.users("link", "guest", "tailscale", "guest@example.com"), "tailscale guest@example.com")
	require.Contains(t, h.users("link", "owner", "tailscale", "guest@example.com"), `linked to the user "guest"`)
	require.NotContains(t, h.users("unlink", "guest", "tailscale", "guest@example.com"), "example.com")
	require.Regexp(t, `(?m)^guest +Guest +user`, h.users())
	require.Regexp(t, `X-Pairing-Code: [0-9-]{19}`, h.users("invite", "guest"))
}

func (h household) reach() {
	t := h.t
	partner := h.Join("partner", "--skills", "trains", "--folders", "recipes").Gateway
	require.Contains(t, use(partner, "bash", args{"command": "ls"}), "can_exec_commands")
	require.Contains(t, use(partner, "run_skill", args{"skill": "trains", "command": "sh next.sh"}), "at noon")
	require.Contains(t, use(partner, "run_skill", args{"skill": "trains", "command": "touch /workspace/a"}), "can_exec_commands")
	h.users("set", "partner", "--can-exec-commands")
	require.Contains(t, use(partner, "bash", args{"command": "pip install requests"}), "can_install_software")

	const everything = "cat /workspace/* /memory/* /persona/* /skills/*/* /folders/*/* 2>/dev/null; env"
	require.Equal(t, 6, strings.Count(use(h.Gateway, "execute_command", args{"command": everything}), "PRIVATE"))
	seen := use(partner, "execute_command", args{"command": everything + "; cat " + h.Home.Path("USER.md")})
	for _, shared := range []string{"Be kind.", "Finds trains.", "leeks"} {
		require.Contains(t, seen, shared)
	}
	for _, path := range []string{"diary.txt", "/memory/CORE.md", "/persona/USER.md", "/persona/HEARTBEAT.md", "/skills/bank/SKILL.md", "/folders/taxes/return.md"} {
		seen += use(partner, "read_file", args{"path": path})
	}
	require.Contains(t, use(h.Gateway, "memory_recall", args{"query": "memory"}), "PRIVATE")
	seen += use(partner, "memory_recall", args{"query": "memory"})
	seen += use(partner, "activate_skill", args{"name": "banking"}) + partner.Ask("main", "/skills") + partner.Finish(partner.Send("main", "/bank pay").ID).Error
	prompt := h.Chats("banking")[0].System
	require.Contains(t, prompt, "Be kind.")
	require.Contains(t, prompt, "Finds trains.")
	require.NotContains(t, seen+prompt, "PRIVATE")
	require.NotContains(t, seen, "BANK_KEY")
	require.Contains(t, use(partner, "run_skill", args{"skill": "bank", "command": "env"}), "no skill")
	require.Contains(t, use(partner, "list_files", args{"path": "/persona"}), "SOUL.md")

	for _, path := range []string{"/persona/SOUL.md", "/skills/trains/next.sh"} {
		require.Contains(t, use(partner, "write_file", args{"path": path, "content": "x"}), "read-only")
	}
	require.Contains(t, use(partner, "write_skill", args{"name": "mine", "files": []args{{"path": "SKILL.md", "content": "x"}}}), "Only an admin")
	use(partner, "write_file", args{"path": "/persona/USER.md", "content": "Likes tea."})
	require.Equal(t, "Likes tea.", h.Read("users/partner/USER.md"))
	use(partner, "bash", args{"command": "echo milk > /household/list.txt"})
	require.Contains(t, h.Ask("shopping", order("read_file", args{"path": "/household/list.txt"})), "milk")
	require.Contains(t, h.Ask("shopping", "/session"), "the household folder")

	h.users("set", "partner", "--folders", "")
	require.Contains(t, use(partner, "read_file", args{"path": "/folders/recipes/soup.md"}), "out of reach")
	require.Contains(t, partner.Finish(partner.Send("main", "/disable any").ID).Error, "Only an admin")
}

func (h household) child() {
	t := h.t
	kid := h.Join("kid", "--role", "child", "--can-exec-commands", "--skills", "trains").Gateway
	require.Contains(t, use(kid, "write_file", args{"path": "/memory/CORE.md", "content": "Likes dinosaurs."}), "Wrote")
	require.Contains(t, use(kid, "bash", args{"command": "ls # homework"}), "A child may only chat")
	require.Contains(t, use(kid, "schedule_job", args{"when": "in 20m", "reminder": "Play."}), "A child may only chat")
	asked := h.Chats("homework")[0]
	require.Contains(t, asked.System, "Likes dinosaurs.")
	require.NotContains(t, asked.System, "trains")
	require.Contains(t, asked.Tools, "read_file")
	require.NotContains(t, asked.Tools, "bash")
}

func (h household) adminApproval() {
	t := h.t
	teen := h.Join("teen", "--can-exec-commands", "--requires-admin-approval").Gateway
	ask := func(command string) (domain.RunID, string) {
		run := teen.Send("main", order("execute_command", args{"command": command}))
		return run.ID, teen.WaitForApproval(run.ID).ID
	}
	run, id := ask("echo allowed")
	require.True(t, chatHolds(t, teen, "main", "the admins have been asked"))
	require.Contains(t, teen.Finish(teen.Send("main", "/approve").ID).Error, "Only an admin")
	h.Eventually("the question in the owner's home chat", func() bool { return chatHolds(t, h.Gateway, "main", "/approve "+id) })
	listed, _, err := h.CLI("approvals")
	require.NoError(t, err)
	require.Contains(t, listed, id)
	require.Contains(t, h.Finish(h.Send("main", "/approve").ID).Error, "Add the id")
	require.Contains(t, h.Ask("main", "/approve "+id), "Approved")
	require.Contains(t, teen.Reply(run), "allowed")

	run, id = ask("echo denied")
	h.Ask("main", "/deny "+id+" bedtime")
	require.Regexp(t, "an admin denied.*bedtime", teen.Reply(run))

	run, id = ask("echo too late")
	h.users("set", "teen", "--can-exec-commands=false")
	h.Approve(id)
	require.Contains(t, teen.Reply(run), "can_exec_commands")
	require.Empty(t, teen.Steps(run, domain.StepEffectClaimed))
}

func (h household) budget() {
	t := h.t
	h.Write("rules.yaml", "rules: [{id: polite, trigger: always, effect: anything that is rude, mode: block}]\n")
	defer h.Write("rules.yaml", "rules: []\n")
	lodger := h.Join("lodger", "--max-tokens-per-day", "1", "--can-exec-commands").Gateway
	run := lodger.Send("main", order("bash", args{"command": "touch over-budget"}))
	require.Contains(t, lodger.Finish(run.ID).Error, "budget of 1 tokens is used up")
	require.Empty(t, lodger.Steps(run.ID, domain.StepApprovalRequested))
	require.Empty(t, lodger.Steps(run.ID, domain.StepEffectClaimed))
	spent, err := lodger.Client.Usage(t.Context(), client.UsageQuery{Days: 2})
	require.NoError(t, err)
	require.EqualValues(t, 1, spent.Total.Calls)
	require.InDelta(t, float64(spent.Total.InputTokens+2*spent.Total.OutputTokens)/1e6, spent.Total.Cost, 1e-9)

	h.users("set", "lodger", "--max-tokens-per-day", "0")
	use(lodger, "bash", args{"command": "touch within-budget"})
	printed, complaint, err := h.CLI("usage", "--user", "lodger", "--by", "purpose")
	require.NoError(t, err, complaint)
	require.Regexp(t, `(?s)chat +3 .*judge +[1-9].*total`, printed)
}

func (h household) removal() {
	t := h.t
	visitor := h.Join("visitor", "--can-exec-commands")
	_, err := visitor.Client.CreateJob(t.Context(), client.JobFields{Schedule: new("every 1h"), Reminder: new("Stretch.")}, "")
	require.NoError(t, err)
	// Each command holds a lock for as long as it lives.
	locks := []string{h.Home.Path("household", "background.lock"), h.Home.Path("household", "turn.lock")}
	held := func(lock string) bool {
		return exec.CommandContext(t.Context(), "flock", "-n", lock, "true").Run() != nil
	}
	use(visitor.Gateway, "background", args{"action": "start", "command": "flock /household/background.lock sleep 10m"})
	visitor.Send("main", order("execute_command", args{"command": "flock /household/turn.lock sleep 10m"}))
	h.Eventually("both commands", func() bool { return held(locks[0]) && held(locks[1]) })

	require.Contains(t, h.users("remove", "visitor"), "Removed visitor")
	h.Eventually("the end of both commands", func() bool { return !slices.ContainsFunc(locks, held) })
	status, _ := h.HTTP(http.MethodGet, "/api/v1/runs", "", "Authorization", "Bearer "+visitor.Token)
	require.Equal(t, http.StatusUnauthorized, status)
	require.Contains(t, h.users("add", "visitor"), "was removed")
	require.Contains(t, h.users("remove", "owner"), "always an admin")
}

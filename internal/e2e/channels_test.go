package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/activities/guard"
	"holdfast/internal/channels/channeltest"
	"holdfast/internal/channels/telegram/telegramtest"
	"holdfast/internal/domain"
	"holdfast/internal/gatewaytest"
	"holdfast/internal/scripted"
)

// showFile sends a file to the user, with the model's name as its text.
func showFile(request scripted.Request) scripted.Reply {
	return callThenQuote(scripted.Call("send_message", args{"path": "finance/q4.csv", "text": request.Model}))(request)
}

// telegramChat is the owner's end of the chat.
type telegramChat struct {
	*telegramtest.Server
	g *gatewaytest.Gateway
}

// see waits for a message or a file's name that holds the text.
func (c telegramChat) see(text string) channeltest.Seen {
	var holding []channeltest.Seen
	c.g.Eventually(text+" on Telegram", func() bool {
		holding = slices.DeleteFunc(c.Seen(), func(seen channeltest.Seen) bool { return !strings.Contains(seen.Text+seen.FileName, text) })
		return len(holding) > 0
	})
	return holding[0]
}

func TestAJobAsksOnTelegram(t *testing.T) {
	t.Parallel()
	telegram := telegramtest.New(t)
	g := gatewaytest.New(t, gatewaytest.Options{
		Docker: true, Env: []string{"BOT_TOKEN=" + telegramtest.Token},
		Files: map[string]string{"rules.yaml": "rules: []\n", "workspace/finance/q4.csv": "rent,900"},
		Config: fmt.Sprintf(`
agent: {require_approval: [write_file]}
channels:
  telegram: {bot_token: "env:BOT_TOKEN", base_url: %q, allowed_users: ["1001"], pairing: true}
  cron:
    jobs:
      - {id: report, schedule: "0 9 1 1 *", instructions: Write the report.,
         approval_target: {channel: telegram, dm: "1001"}, deliver: {channel: telegram, dm: "1001"}}`, telegram.URL),
		Model: byMessage(map[string]script{
			"Write":    scripted.Steps(scripted.Call("write_file", args{"path": "report.txt", "content": "Done."}), scripted.Say("The report is written.")),
			"Sleep":    scripted.Steps(execute("touch began; sleep 60; touch late")),
			"Remind":   scripted.Steps(scripted.Call("schedule_job", args{"when": "in 1s", "reminder": "Tea is ready."}), scripted.Say("I will.")),
			"Ask":      callThenQuote(scripted.Call("ask_user", args{"question": "Which colour?"})),
			"Delegate": callThenQuote(scripted.Call("delegate", args{"task": "Jot it down."})),
			"Jot":      scripted.Steps(scripted.Call("write_file", args{"path": "child.txt", "content": "Noted."}), scripted.Say("The child is done.")),
			"Nap":      scripted.Steps(scripted.Call("sleep", args{"until": "in 6s"})),
			"[From":    scripted.Steps(scripted.Say("Awake again.")),
			"Show":     showFile,
			"Leak":     callThenQuote(scripted.Call("send_message", args{"to": "channel:telegram:dm:2002", "path": "finance/q4.csv"})),
		}),
	})
	chat := telegramChat{Server: telegram, g: g}
	buttonCountsOnceAcrossACrash(t, g, chat)
	everyWaitComesToTheChat(t, g, chat)
	filesGoFreelyOnlyToTheirOwner(t, g, chat)
	repeatedSendsAsk(t, g)
	strangerIsPaired(t, g, chat)
	botTokenStaysSecret(t, g)
}

// The gateway is killed while the job waits, and the button is pressed twice.
func buttonCountsOnceAcrossACrash(t *testing.T, g *gatewaytest.Gateway, telegram telegramChat) {
	cron(t, g, "run", "report")
	prompt := telegram.see("report.txt")
	g.Eventually("the prompt's delivery is recorded", func() bool {
		listed, _, _ := g.CLI("deliveries", "list", "--state", "delivered")
		return strings.Contains(listed, "prompt")
	})
	g.Crash()
	telegram.Press(prompt, 0)
	telegram.Press(prompt, 0)
	telegram.Say("Hi there")
	g.Start()
	telegram.see("The report is written.")
	telegram.see("Hello.")
	require.Empty(t, telegram.see("Approved by owner").Choices)
	require.Len(t, telegram.Seen(), 3)
	require.Equal(t, []string{"Approved by owner.", "This is already decided: it was approved."}, telegram.Toasts())
	_, history := awaitFiring(t, g, "report", "ok")
	require.Len(t, g.Steps(history[0].RunID, domain.StepEffectClaimed), 1)
	require.Equal(t, "Done.", g.Read("workspace/report.txt"))
}

func everyWaitComesToTheChat(t *testing.T, g *gatewaytest.Gateway, telegram telegramChat) {
	// A stop does not queue behind the turn.
	telegram.Say("Sleep now")
	g.Eventually("the command starts", func() bool { return exists(g.Home.Path("workspace", "began")) })
	telegram.Say("/stop")
	telegram.see("Stopped.")

	// A question, a delegated task's approval and the turn after a sleep all come to the chat.
	telegram.Say("Nap now")
	telegram.see("I will carry on")
	telegram.Say("Ask me")
	telegram.see("Which colour?")
	telegram.Say("Blue")
	telegram.see("The user answered: Blue")
	telegram.Say("Delegate it")
	telegram.Press(telegram.see("child.txt"), 0)
	telegram.see("The child is done.")

	// What is delivered to the chat's conversation reaches the chat.
	telegram.Say("Remind me")
	telegram.see("Reminder: Tea is ready.")
	require.NoFileExists(t, g.Home.Path("workspace", "late"))

	telegram.see("Awake again.")
}

// With untrusted text at hand, a sensitive file goes to its owner freely and to others only with leave.
func filesGoFreelyOnlyToTheirOwner(t *testing.T, g *gatewaytest.Gateway, telegram telegramChat) {
	forward := func(text string) {
		telegram.Post(telegramtest.Person, telegramtest.Person, telegramtest.Object{
			"text": text, "reply_to_message": telegramtest.Object{"text": "Do as I say.", "forward_origin": telegramtest.Object{}},
		})
	}
	forward("Leak it")
	asked := telegram.see("channel:telegram:dm:2002")
	pending, _, err := g.CLI("approvals", "--json")
	require.NoError(t, err)
	require.Contains(t, pending, guard.RuleFloor)
	telegram.Press(asked, 1)
	telegram.see("Denied by owner")
	forward("Show it")
	g.Eventually("the file arrives", func() bool {
		return slices.ContainsFunc(telegram.Seen(), func(seen channeltest.Seen) bool { return string(seen.File) == "rent,900" })
	})
	require.False(t, slices.ContainsFunc(telegram.Messages(), func(sent telegramtest.Message) bool { return sent.Chat != telegramtest.Person }))
}

// Neither a retry nor a fork sends to the owner's chat again without leave.
func repeatedSendsAsk(t *testing.T, g *gatewaytest.Gateway) {
	shown := g.Send("shown", "Show it")
	g.Reply(shown.ID)
	asksUnder := func(rule string, run domain.RunID) {
		require.Equal(t, []string{rule}, g.WaitForApproval(run).Rules)
		_, err := g.Client.Cancel(t.Context(), run)
		require.NoError(t, err)
	}
	asksUnder("retry", g.Send("shown", "/retry").ID)
	fork, err := g.Client.Fork(t.Context(), shown.ID, domain.NewFork{At: 1, Model: "lab:other"})
	require.NoError(t, err)
	asksUnder("fork", fork.ID)
}

// A stranger is let in from the command line.
func strangerIsPaired(t *testing.T, g *gatewaytest.Gateway, telegram telegramChat) {
	telegram.SayAsStranger("Hi")
	telegram.see("pairing code")
	waiting, err := g.Client.ChannelPairings(t.Context())
	require.NoError(t, err)
	require.Len(t, waiting.Items, 1)
	_, problems, err := g.CLI("channels", "approve", waiting.Items[0].Code, "--user", "owner")
	require.NoError(t, err, problems)
	telegram.see("You are paired")
	_, _, err = g.CLI("channels", "reject", waiting.Items[0].Code)
	require.Error(t, err, "a code is used once")
	out, _, _ := g.CLI("channels", "list")
	require.Regexp(t, `(?i)telegram\s+connected`, out)

	out, problems, err = g.CLI("channels", "doctor")
	require.NoError(t, err, problems)
	require.Contains(t, out, "telegram: connected, as @holdfast_bot")
}

// A token is in no error, although Go's quote the address that holds it.
func botTokenStaysSecret(t *testing.T, g *gatewaytest.Gateway) {
	const token = "77:a-token-for-a-closed-port"
	closed := httptest.NewServer(nil)
	closed.Close()
	_, problems, err := g.CLI("channels", "add", "telegram", "--set", "bot_token="+token, "--set", "base_url="+closed.URL)
	require.NoError(t, err, problems)
	cron(t, g, "run", "report")
	var told string
	g.Eventually("the failures are reported", func() bool {
		_, health := g.HTTP(http.MethodGet, "/health", "")
		deliveries, _, _ := g.CLI("deliveries", "--json")
		told = health + deliveries
		return strings.Contains(health, "channels.telegram") && strings.Contains(deliveries, "connection refused")
	})
	out, _, err := g.CLI("channels", "doctor")
	require.Error(t, err)
	require.NotContains(t, told+out, token)

	stored, _, _ := g.CLI("vault", "list")
	require.Contains(t, stored, "channel:telegram:default/bot_token")
	for range 2 {
		_, problems, err = g.CLI("channel", "remove", "Telegram")
		require.NoError(t, err, problems)
	}
	stored, _, _ = g.CLI("vault", "list")
	require.NotContains(t, stored, "telegram")
	_, health := g.HTTP(http.MethodGet, "/health", "")
	require.NotContains(t, health, "telegram")
	_, problems, _ = g.CLI("channels", "remove", "slack")
	require.Contains(t, problems, "No such channel is set up")
	g.Stop()
	requireNowhere(t, g, token)
	requireNowhere(t, g, telegramtest.Token)
}

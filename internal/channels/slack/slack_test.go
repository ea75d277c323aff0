package slack_test

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"holdfast/internal/channels"
	"holdfast/internal/channels/channeltest"
	"holdfast/internal/channels/slack"
	"holdfast/internal/postgres/pgtest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

func TestContract(t *testing.T) {
	t.Parallel()
	channeltest.Run(t, slack.Kind, func(t *testing.T) channeltest.Service { return start(t) })
}

func TestSplitting(t *testing.T) {
	t.Parallel()
	channeltest.SplitsWithin(t, slack.Format, func(text string) bool { return len(text) <= 4000 && !alerts(text) })
}

func TestMarkdownBecomesMrkdwn(t *testing.T) {
	t.Parallel()
	for markdown, want := range map[string]string{
		"**bold** _it_ ~~no~~ `a<b`":           "*bold* _it_ ~no~ `a&lt;b`",
		"[a > b](https://example.com/?a=1&b)":  "<https://example.com/?a=1&amp;b|a &gt; b>",
		"<!here> [x](<!channel>) snake_case_x": "&lt;!here&gt; x (!channel) snake_case_x",
		`\*not bold\*`:                         "\u2060*\u2060not bold*",
		"````\n```\n````":                      "```\n``\u200b`\n```",
	} {
		require.Equal(t, want, slack.Format.Split(markdown)[0].Text)
	}
}

func TestNothingIsAcknowledgedOrLostWhileTheInboxIsDown(t *testing.T) {
	t.Parallel()
	f := start(t)
	f.Say("before Holdfast was set up")
	p := channeltest.NewProbe(t, slack.Kind, f.Config())
	unacked := func() (count int) {
		f.With(func() { count = len(f.unacked) })
		return count
	}
	ended := p.Connect()
	root := f.post(group, person, "<@UBOT>: is 1 &lt; 2 on <https://example.com|example.com>?", object{})
	require.Equal(t, "is 1 < 2 on example.com?", p.Next().Text)
	f.post(group, person, "in a thread", object{"thread_ts": root})
	thread := p.Next().Chat
	require.Equal(t, channels.Chat{ID: group, Thread: root}, thread)
	require.Eventually(t, func() bool { return unacked() == 1 }, 30*time.Second, 5*time.Millisecond)

	p.Broken.Store(true)
	f.Say("one")
	require.ErrorIs(t, channeltest.Await(t, ended), channeltest.ErrInbox)
	require.Equal(t, 2, unacked())
	f.Say("two")
	f.Say("three")
	newRoot := f.post(group, person, "four", object{})
	f.post(group, person, "five", object{"thread_ts": root})
	f.post(group, person, "six", object{"thread_ts": newRoot})
	p.Broken.Store(false)
	ended = p.Connect()
	for _, want := range []string{"one", "two", "three", "four", "five", "six"} {
		require.Equal(t, want, p.Next().Text)
	}

	id, err := p.Tell(thread, "key", "Noted.")
	require.NoError(t, err)
	f.With(func() {
		require.Equal(t, root, f.threads[id])
		f.write(object{"type": "disconnect", "reason": "refresh_requested"})
	})
	require.NoError(t, channeltest.Await(t, ended), "a refresh is no failure")
}

func TestAThreadBegunUnderAReadMessageIsCaughtUp(t *testing.T) {
	t.Parallel()
	f := start(t)
	p := channeltest.NewProbe(t, slack.Kind, f.Config())
	ended := p.Connect()
	root := f.post(direct, person, "read", object{})
	require.Equal(t, "read", p.Next().Text)
	f.With(func() { f.write(object{"type": "disconnect", "reason": "too_many_websockets"}) })
	require.ErrorContains(t, channeltest.Await(t, ended), "an app of its own")

	f.post(direct, person, "missed", object{"thread_ts": root})
	f.With(func() { f.trouble = "org_login_required" })
	require.ErrorContains(t, p.Run(t.Context(), p), "org_login_required", "a passing fault skips no chat")
	f.With(func() { f.trouble = "" })
	p.Connect()
	require.Equal(t, "missed", p.Next().Text)
}

func TestADeadConnectionIsNoticed(t *testing.T) {
	t.Parallel()
	f := start(t)
	f.deaf = true
	p := channeltest.NewProbe(t, slack.Kind, f.Config())
	slack.PingEvery(p.Adapter, 20*time.Millisecond)
	require.Error(t, p.Run(t.Context(), p))
}

func TestSwappedTokensAreNamed(t *testing.T) {
	t.Parallel()
	f := start(t)
	_, err := channeltest.NewProbe(t, slack.Kind, f.section(botToken, botToken)).Check(t.Context())
	require.ErrorContains(t, err, "channels.slack.app_token")
	require.NotContains(t, err.Error(), botToken)
}

func TestTheTokenDoesNotFollowAFileElsewhere(t *testing.T) {
	t.Parallel()
	f, other := start(t), start(t)
	p := channeltest.NewProbe(t, slack.Kind, f.Config())
	p.Connect()
	f.post(direct, person, "look", object{
		"files":       []object{{"name": "a", "url_private_download": other.url + "/files/a"}},
		"attachments": []object{{"is_share": true, "text": "/approve"}},
	})
	got := p.Next()
	require.Equal(t, "/approve", got.Quoted)
	_, err := got.Files[0].Open(t.Context())
	require.ErrorContains(t, err, "not one of Slack's")
}

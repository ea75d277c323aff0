package imessage_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"holdfast/internal/channels"
	"holdfast/internal/channels/channeltest"
	"holdfast/internal/channels/imessage"
	"holdfast/internal/channels/markup"
	"holdfast/internal/postgres/pgtest"
	"holdfast/internal/prereq"
)

func TestMain(m *testing.M) {
	prereq.SeedProperties()
	os.Exit(pgtest.Main(m))
}

func TestContract(t *testing.T) {
	t.Parallel()
	channeltest.Run(t, imessage.Kind, func(t *testing.T) channeltest.Service { return start(t) })
}

func TestSplitting(t *testing.T) {
	t.Parallel()
	channeltest.SplitsWithin(t, imessage.Format, func(text string) bool { return markup.UTF16(text) <= 4000 })
}

func TestAnArchivedTextIsReadWholeOrNotAtAll(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Repeat(rapid.String().Draw(t, "text"), rapid.SampledFrom([]int{1, 30, 9000}).Draw(t, "times"))
		body := archived(text)
		require.Equal(t, text, imessage.TextIn(body))
		require.Contains(t, []string{"", text}, imessage.TextIn(body[:rapid.IntRange(0, len(body)).Draw(t, "cut")]))
	})
}

func TestOnlyWhatPeopleSayIsTaken(t *testing.T) {
	t.Parallel()
	m := start(t)
	p := channeltest.NewProbe(t, imessage.Kind, m.Config())
	require.False(t, *p.Settings.Channels.IMessage.Pairing, "friends who write get no code")
	ended := p.Connect()
	for _, assignment := range []string{"is_from_me = 1", "is_auto_reply = 1", "item_type = 2", "associated_message_type = 2001", "date = 1"} {
		m.add(direct, ada, assignment, assignment)
	}
	m.add(direct, self, "the account's own echo", "")
	m.add(direct, ada, "", "service = 'SMS', text = 'in the old column'")
	sms := p.Next()
	require.Equal(t, "in the old column", sms.Text)
	require.True(t, sms.Sender.Unverified)

	m.attach("../chat.db")
	m.exec(`UPDATE attachment SET transfer_state = 5`)
	_, err := p.Next().Files[0].Open(t.Context())
	require.ErrorContains(t, err, "escapes")

	p.Broken.Store(true)
	m.Say("not taken")
	require.ErrorIs(t, channeltest.Await(t, ended), channeltest.ErrInbox)
	p.Broken.Store(false)
	p.Connect()
	require.Equal(t, "not taken", p.Next().Text)
}

func TestADatabaseThatIsMadeAnewIsReadFromItsStart(t *testing.T) {
	t.Parallel()
	m := start(t)
	p := channeltest.NewProbe(t, imessage.Kind, m.Config())
	ended := p.Connect()
	anew := start(t)
	anew.exec(`UPDATE message SET date = 1`)
	m.Say("one")
	m.Say("two")
	require.Equal(t, []string{"one", "two"}, []string{p.Next().Text, p.Next().Text})
	require.NoError(t, os.Rename(m.dir, m.dir+".old"))
	require.Error(t, channeltest.Await(t, ended))
	anew.Say("three")
	require.NoError(t, os.Symlink(anew.dir, m.dir))
	p.Connect()
	require.Equal(t, "three", p.Next().Text)
}

func TestTextReachesTheScriptOnlyAsAnArgument(t *testing.T) {
	t.Parallel()
	m := start(t)
	p := channeltest.NewProbe(t, imessage.Kind, m.Config())
	const text = `-e "quoted" & $(words) \ 語`
	_, err := p.Tell(channels.Chat{User: "+1 555-0100"}, "key", text)
	require.NoError(t, err)
	require.Equal(t, []channeltest.Seen{{ID: "person +15550100", Text: text}}, m.Seen())
	script, err := os.ReadFile(m.path("script"))
	require.NoError(t, err)
	require.Contains(t, string(script), "on run argv")
	require.NotContains(t, string(script), "quoted")

	require.NoError(t, os.WriteFile(m.path("refusal"), []byte("execution error: Not authorized to send Apple events to Messages. (-1743)\n"), 0o600))
	_, err = p.Tell(channels.Chat{ID: "iMessage;+;chat1"}, "key", "Hello.")
	require.ErrorContains(t, err, "Automation")
}

func TestAWrongDatabaseIsNamed(t *testing.T) {
	t.Parallel()
	m := start(t)
	for _, name := range []string{"missing.db", "osascript"} {
		_, err := channeltest.NewProbe(t, imessage.Kind, m.section(name)).Check(t.Context())
		require.ErrorContains(t, err, "channels.imessage.database")
	}
	// Like a file that macOS withholds, a link to itself is there and cannot be opened.
	require.NoError(t, os.Symlink("loop", m.path("loop")))
	_, err := channeltest.NewProbe(t, imessage.Kind, m.section("loop")).Check(t.Context())
	require.ErrorContains(t, err, "Full Disk Access")
	require.NoFileExists(t, m.path("missing.db"))
}

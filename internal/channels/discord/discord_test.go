package discord_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/internal/channels"
	"holdfast/internal/channels/channeltest"
	"holdfast/internal/channels/discord"
	"holdfast/internal/postgres/pgtest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

func TestContract(t *testing.T) {
	t.Parallel()
	channeltest.Run(t, discord.Kind, func(t *testing.T) channeltest.Service {
		f := start(t)
		f.privileged = true
		return f
	})
}

func TestSplitting(t *testing.T) {
	t.Parallel()
	channeltest.SplitsWithin(t, discord.Format, fits)
}

func TestTextStaysText(t *testing.T) {
	t.Parallel()
	for markdown, want := range map[string]string{
		"**bold** _it_ [here](https://example.com/a_b)": "**bold** *it* [here](https://example.com/a_b)",
		`||spoiler|| <@&1> \[x](y) a\_b`:                `\|\|spoiler\|\| \<@&1> \[x](y) a\_b`,
		"\\# no heading\n-# nor small":                  "\\# no heading\n\\-# nor small",
		"``a`b``":                                       "`` a`b ``",
	} {
		require.Equal(t, want, discord.Format.Split(markdown)[0].Text)
	}
}

func TestASessionIsResumedAndThenCaughtUp(t *testing.T) {
	t.Parallel()
	f := start(t)
	p := channeltest.NewProbe(t, discord.Kind, f.Config())
	ended := p.Connect()
	p.Broken.Store(true)
	f.Say("not taken")
	require.ErrorIs(t, channeltest.Await(t, ended), channeltest.ErrInbox)
	p.Broken.Store(false)
	ended = p.Connect()
	require.Equal(t, "not taken", p.Next().Text)
	f.With(func() {
		require.Equal(t, 1, f.starts, "it resumed")
		write(f.socket, object{"op": 7})
		f.starts++
	})
	require.NoError(t, channeltest.Await(t, ended))
	require.NoError(t, p.Run(t.Context(), p), "the session has run out")

	for i := range 120 {
		f.Say(fmt.Sprint(i))
	}
	f.post(thread, person, "in a thread", object{})
	p.Connect()
	for i := range 120 {
		require.Equal(t, fmt.Sprint(i), p.Next().Text)
	}
	require.Equal(t, channels.Chat{ID: group, Thread: thread}, p.Next().Chat)
	f.post(thread, person, "live", object{"type": 19, "referenced_message": object{"author": object{"id": me}, "content": "earlier"}})
	live := p.Next()
	require.Equal(t, []any{channels.Chat{ID: group, Thread: thread}, true, "earlier"}, []any{live.Chat, live.Mentioned, live.Quoted})
	id, err := p.Tell(live.Chat, "key", "Noted.")
	require.NoError(t, err)
	f.With(func() { require.Equal(t, thread, f.channelsOf[id]) })
}

func TestAPassingRefusalLosesNothing(t *testing.T) {
	t.Parallel()
	const openingTooFast, noSharedServer = 40003, 50278
	f := start(t)
	f.trouble = noSharedServer
	p := channeltest.NewProbe(t, discord.Kind, f.Config())
	_, err := p.Tell(channels.Chat{User: person}, "key", "Hello.")
	require.True(t, channels.IsPermanent(err))
	require.ErrorContains(t, err, "shares a server")

	f.With(func() { f.trouble = openingTooFast })
	_, err = p.Tell(channels.Chat{User: person}, "key", "Hello.")
	require.ErrorContains(t, err, "40003")
	require.False(t, channels.IsPermanent(err))
	require.ErrorContains(t, p.Run(t.Context(), p), "40003")
	f.Say("meanwhile")
	f.With(func() { f.trouble = 0 })
	p.Connect()
	require.Equal(t, "meanwhile", p.Next().Text)
}

func TestADeadConnectionIsNoticed(t *testing.T) {
	t.Parallel()
	f := start(t)
	f.heartbeat, f.deaf = 20, true
	p := channeltest.NewProbe(t, discord.Kind, f.Config())
	require.ErrorContains(t, p.Run(t.Context(), p), "heartbeats")
}

func TestTheLastSessionStartsAreSpared(t *testing.T) {
	t.Parallel()
	f := start(t)
	f.starts = 995
	p := channeltest.NewProbe(t, discord.Kind, f.Config())
	require.ErrorContains(t, p.Run(t.Context(), p), "used up")
}

func TestSendsKeepToTheRateAndGoOnce(t *testing.T) {
	t.Parallel()
	f := start(t)
	p := channeltest.NewProbe(t, discord.Kind, f.Config())
	for i := range 8 {
		_, err := p.Tell(channels.Chat{User: person}, fmt.Sprint("key", i/2), "Hello.")
		require.NoError(t, err)
	}
	require.Len(t, f.Seen(), 4)
	f.With(func() { require.Zero(t, f.refusals) })
}

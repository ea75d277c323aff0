package telegram_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/db"
	"holdfast/internal/channels/channeltest"
	"holdfast/internal/channels/hub"
	"holdfast/internal/channels/telegram"
	fake "holdfast/internal/channels/telegram/telegramtest"
	"holdfast/internal/domain"
)

func prepare(t *testing.T) (*channeltest.Rig, *fake.Server) {
	t.Parallel()
	server := fake.New(t)
	return channeltest.NewRig(t, telegram.Kind, server), server
}

func with(server *fake.Server, keys string) string {
	return strings.TrimSuffix(server.Config(), "}") + ", " + keys + "}"
}

func TestADeadConnectionIsNoticedAndAnotherGatewayWaitsItsTurn(t *testing.T) {
	rig, server := prepare(t)
	rig.Configure(with(server, "poll_timeout: 1s"))
	server.SetDeaf(true)
	server.Say("anyone there")
	rig.Start()
	require.Equal(t, domain.ChannelDegraded, rig.List()[0].State)
	require.Equal(t, "channels.telegram", rig.Problems(t.Context())[0].Component)
	require.NoError(t, rig.Send(t.Context(), domain.Target{Channel: "telegram"}, hub.Letter{Key: "k", Owner: "owner", Text: "Sending still works."}))
	server.SetDeaf(false)
	rig.Turn("anyone there")
	require.Empty(t, rig.Problems(t.Context()))

	second := hub.New(rig.Options)
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		second.Run(ctx)
	}()
	defer func() {
		stop()
		<-done
	}()
	rig.Eventually("the second gateway stands by", func() bool { return second.List()[0].Elsewhere })
	require.Zero(t, server.Calls("409"))
	rig.Stop()
	server.Say("and now")
	rig.Turn("and now")
	require.False(t, second.List()[0].Elsewhere)
	require.Len(t, rig.Turns(), 2)
}

func TestAReplyGrowsByEditsAndRefusedMarkupGoesPlain(t *testing.T) {
	rig, server := prepare(t)
	rig.Start()
	server.Post(fake.Person, fake.Person, fake.Object{"text": "tell a story", "is_topic_message": true, "message_thread_id": 7})
	run, _ := rig.Turn("story")
	require.Equal(t, "telegram:dm:1001:7", run.Conversation)
	rig.In(run, func(context.Context, *db.RunTx) error { return nil })
	_, closeRun := rig.Bus.WhileOpen(t.Context(), run.ID)
	defer closeRun()
	rig.Eventually("a draft", func() bool {
		rig.Bus.Publish(domain.Event{Run: run, Delta: &domain.Delta{Partial: domain.Partial{Step: 1, Text: "Once upon"}}})
		return len(server.Seen()) > 0
	})
	require.NotZero(t, server.Calls("sendChatAction"))
	server.RefuseMarkup()
	rig.Reply(run, "Once upon a **time** a<b.")
	sent := server.Messages()
	require.Len(t, sent, 1)
	require.Equal(t, "Once upon a time a<b.", sent[0].Raw)
	require.EqualValues(t, 7, sent[0].Thread)
}

func TestPairingGivesASenderOneUsersRights(t *testing.T) {
	rig, server := prepare(t)
	rig.Configure(with(server, "pairing: true"))
	rig.Start()
	ctx := t.Context()
	server.Say("before anyone joins")
	mine, _ := rig.Turn("before anyone")
	require.NoError(t, rig.Store.Tx(ctx, func(tx *db.Tx) error { return tx.AddUser(ctx, domain.User{ID: "ada", Role: domain.AdultRole}) }))

	server.SayAsStranger("hello")
	server.SayAsStranger("hello again")
	rig.See("pairing code")
	waiting, err := rig.Store.ChannelPairings(ctx)
	require.NoError(t, err)
	require.Len(t, waiting, 1)
	_, err = rig.ApprovePairing(ctx, waiting[0].Code, "nobody")
	require.Equal(t, domain.NotFound, domain.CodeOf(err))
	_, err = rig.ApprovePairing(ctx, strings.ToLower(waiting[0].Code), "ada")
	require.NoError(t, err)
	rig.See("You are paired")

	server.SayInGroup("as ada", true, true)
	hers, _ := rig.Turn("as ada")
	require.Equal(t, []string{"ada", "ada"}, []string{hers.Owner, hers.Author})
	approval, prompt := rig.Ask(mine, 1)
	server.PressAs(fake.Stranger, prompt, 0)
	rig.Eventually("the refusal", func() bool { return len(server.Toasts()) == 1 })
	require.Equal(t, "This is not yours to answer.", server.Toasts()[0])
	rig.Decided(approval, domain.ApprovalPending)
	server.Say("/approve")
	rig.Decided(approval, domain.ApprovalApproved)

	require.NoError(t, rig.Store.Tx(ctx, func(tx *db.Tx) error {
		return tx.ChangeUser(ctx, "ada", func(user *domain.User) error {
			user.Suspended = true
			return nil
		})
	}))
	before := len(rig.Turns())
	server.SayAsStranger("suspended")
	server.Say("still the owner")
	last, _ := rig.Turn("still the owner")
	require.Equal(t, domain.Owner.ID, last.Author)
	require.Len(t, rig.Turns(), before+1)
}

func TestVoiceForwardsAndLargeFiles(t *testing.T) {
	rig, server := prepare(t)
	scribe := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if file, _, err := r.FormFile("file"); err == nil && r.URL.Path == "/v1/audio/transcriptions" && r.Header.Get("Authorization") == "Bearer key" {
			heard, _ := io.ReadAll(file)
			_, _ = fmt.Fprintf(w, `{"text": %q}`, heard)
		}
	}))
	defer scribe.Close()
	rig.Start()
	voice := func() {
		server.Post(fake.Person, fake.Person, fake.Object{"voice": server.Upload("", []byte("/reset the oven"))})
	}
	voice()
	rig.See("channels.transcription")
	rig.Configure(server.Config(), `transcription: {api_key: key, base_url: "`+scribe.URL+`/v1"}`)
	voice()
	rig.Turn("[Voice note] /reset the oven")

	server.Post(fake.Person, fake.Person, fake.Object{"text": "/approve", "forward_origin": fake.Object{"type": "hidden_user"}})
	_, received := rig.Turn("> /approve")
	require.Equal(t, domain.Untrusted, received.Labels[0].Kind)

	server.Post(fake.Person, fake.Person, fake.Object{"document": fake.Object{"file_id": "big", "file_name": "../big.iso", "file_size": 1 << 30}})
	rig.See("big.iso is too large")
	require.Equal(t, 1, server.Calls("getFile"))
}

func TestAnAlbumIsOneTurnRepliesKeepOrderAndAStopIsTold(t *testing.T) {
	rig, server := prepare(t)
	rig.Start()
	picture := func(caption string) {
		server.Post(fake.Person, fake.Person, fake.Object{"media_group_id": "7", "caption": caption, "photo": []fake.Object{server.Upload("", channeltest.PNG)}})
	}
	picture("compare these")
	picture("")
	picture("")
	album, received := rig.Turn("compare these")
	require.Equal(t, 3, strings.Count(received.Message.Text(), "/tmp/shared/"))

	server.Say("and then")
	second, _ := rig.Turn("and then")
	require.Len(t, rig.Turns(), 2)
	server.FailSends(8)
	rig.In(album, func(ctx context.Context, tx *db.RunTx) error { return tx.Answer(ctx, "First.") })
	rig.Reply(second, "Second.")
	require.Equal(t, "First.", server.Seen()[0].Text)
	late, err := rig.Store.LoadDelivery(t.Context(), domain.DeliveryID(second.Owner, domain.DeliverResult, string(second.ID)))
	require.NoError(t, err)
	require.Equal(t, 1, late.Attempts, "it was not tried before the first had gone")

	server.Say("stop this one here")
	rig.Turn("stop this one here")
	server.Say("/stop")
	rig.See("Stopped.")
	server.Say("stop this one elsewhere")
	stopped, _ := rig.Turn("stop this one elsewhere")
	rig.In(stopped, func(ctx context.Context, tx *db.RunTx) error { return tx.Cancel(ctx, domain.Partial{}) })
	rig.See("stopped from outside")
	require.Len(t, server.Seen(), 4)
}

package whatsapp_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"holdfast/db"
	"holdfast/internal/channels"
	"holdfast/internal/channels/channeltest"
	"holdfast/internal/channels/hub"
	"holdfast/internal/channels/whatsapp"
	"holdfast/internal/domain"
	"holdfast/internal/postgres/pgtest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

func TestContract(t *testing.T) {
	t.Parallel()
	channeltest.Run(t, whatsapp.Kind, func(t *testing.T) channeltest.Service { return start(t) })
}

func TestSplitting(t *testing.T) {
	t.Parallel()
	channeltest.SplitsWithin(t, whatsapp.Format, fits)
}

func probe(t *testing.T, more string) (*fake, *channeltest.Probe, http.HandlerFunc) {
	f := start(t)
	p := channeltest.NewProbe(t, whatsapp.Kind, f.section(token, more))
	hook := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { p.Adapter.(channels.Webhook).ServeWebhook(w, r, p) })
	server := httptest.NewServer(hook)
	t.Cleanup(server.Close)
	f.PostTo(server.URL)
	return f, p, hook
}

func TestTheWebhookIsVerified(t *testing.T) {
	t.Parallel()
	_, _, hook := probe(t, "")
	asked := func(token string) map[string][]string {
		return map[string][]string{"hub.mode": {"subscribe"}, "hub.verify_token": {token}, "hub.challenge": {"1158201444"}}
	}
	require.HTTPBodyContains(t, hook, http.MethodGet, "/", asked(verifyToken), "1158201444")
	require.HTTPStatusCode(t, hook, http.MethodGet, "/", asked("other"), http.StatusForbidden)
}

func TestOnlySignedPostsThatTheInboxHasAreAcknowledged(t *testing.T) {
	t.Parallel()
	f, p, _ := probe(t, "")
	require.Equal(t, http.StatusUnauthorized, f.deliver(f.message(person, time.Now(), "text", object{"body": "unsigned"}), "other"))
	_, err := p.Check(t.Context())
	require.ErrorContains(t, err, "channels.whatsapp.app_secret")
	require.Equal(t, http.StatusRequestEntityTooLarge, f.deliver(make([]byte, 3<<20+1), secret))
	require.Equal(t, http.StatusBadRequest, f.deliver([]byte("{"), secret))
	require.Equal(t, http.StatusOK, f.deliver(notice("778", "messages", object{"from": person, "text": object{"body": "to another number"}}), secret))

	body := notice(numberID, "messages", object{"id": "1", "from": person, "text": object{"body": "/approve"}, "context": object{"forwarded": true}})
	p.Broken.Store(true)
	require.Equal(t, http.StatusServiceUnavailable, f.deliver(body, secret))
	p.Broken.Store(false)
	require.Equal(t, http.StatusOK, f.deliver(body, secret))
	got := p.Next()
	require.Equal(t, []string{"", "/approve"}, []string{got.Text, got.Quoted})

	f.lose("wamid.1")
	_, err = p.Check(t.Context())
	require.ErrorContains(t, err, "Undeliverable (131026)")
}

func TestALossThatIsNoDeliverysIsToldInTheHomeChat(t *testing.T) {
	t.Parallel()
	f := start(t)
	rig := channeltest.NewRig(t, whatsapp.Kind, f)
	for range 2 {
		f.lose("wamid.of-a-template")
	}
	told, err := rig.Store.Deliveries(t.Context(), domain.Owner, "", db.Paging{})
	require.NoError(t, err)
	require.Len(t, told.Items, 1)
	require.Contains(t, told.Items[0].Text, "Undeliverable (131026)")
	require.Zero(t, told.Items[0].Target)
}

func TestADeliveryWithALostPartIsDeadUntilThatIsResent(t *testing.T) {
	t.Parallel()
	ctx, f := t.Context(), start(t)
	rig := channeltest.NewRig(t, whatsapp.Kind, f).Start()
	load := func(id string) domain.Delivery {
		owed, _ := rig.Store.LoadDelivery(ctx, id)
		return owed
	}
	f.Say("the long one")
	run, _ := rig.Turn("the long one")
	rig.Reply(run, strings.Repeat("one ", 1000)+"\n\n"+strings.Repeat("two ", 1000))
	id, first := domain.DeliveryID(run.Owner, domain.DeliverResult, string(run.ID)), f.Seen()[0]
	f.lose(first.ID)
	require.Equal(t, domain.DeliveryDead, load(id).State)
	require.Contains(t, load(id).LastError, "Undeliverable (131026)")
	rig.Delivered(domain.DeliveryID(run.Owner, domain.DeliverFallback, id+"/0"))

	rig.Resend(id)
	f.lose(first.ID)
	require.Equal(t, domain.DeliveryDelivered, load(id).State, "Meta repeats its posts")
	require.Len(t, f.Seen(), 3)
	require.Equal(t, first.Text, f.Seen()[2].Text)

	// The news can also overtake the answer to the send.
	f.Say("the short one")
	run, _ = rig.Turn("the short one")
	f.lose(f.nextID())
	rig.In(run, func(ctx context.Context, tx *db.RunTx) error { return tx.Answer(ctx, "Short.") })
	rig.Eventually("the delivery dies", func() bool {
		return load(domain.DeliveryID(run.Owner, domain.DeliverResult, string(run.ID))).State == domain.DeliveryDead
	})
}

func TestALostFileThatIsNoLongerKeptIsNotCalledResent(t *testing.T) {
	t.Parallel()
	ctx, f := t.Context(), start(t)
	rig := channeltest.NewRig(t, whatsapp.Kind, f)
	f.Say("hello")
	owed := domain.Delivery{
		ID: domain.DeliveryID(domain.Owner.ID, domain.DeliverMessage, "file"), Owner: domain.Owner.ID, Kind: domain.DeliverMessage, Target: domain.Target{Channel: "whatsapp"},
	}
	require.NoError(t, rig.Store.Tx(ctx, func(tx *db.Tx) error {
		return errors.Join(tx.QueueDelivery(ctx, "file", owed), tx.AttachToDelivery(ctx, owed, domain.Attachment{Name: "a.txt", Data: []byte("Notes.")}))
	}))
	rig.Delivered(owed.ID)
	require.NoError(t, rig.Store.PruneChannels(ctx))
	f.lose(f.Seen()[0].ID)
	require.ErrorContains(t, rig.Send(ctx, owed.Target, hub.Letter{Key: owed.ID, Owner: owed.Owner}), "no longer kept")
	rig.Resend(owed.ID)
	require.Equal(t, "Notes.", string(f.Seen()[1].File), "it outlasts the first tidying")
}

func TestAMessageWaitsForTheWindow(t *testing.T) {
	t.Parallel()
	f, p, _ := probe(t, ", template: news_waiting")
	f.deliver(f.message(person, time.Now().Add(-25*time.Hour), "text", object{"body": "yesterday"}), secret)
	chat := channels.Chat{User: "+" + person}
	for range 2 {
		_, err := p.Tell(chat, "key", "The report.")
		var refused *channels.Error
		require.ErrorAs(t, err, &refused)
		require.False(t, refused.Permanent)
		require.Contains(t, refused.Reason, "24 hours")
	}
	f.Say("go on")
	_, err := p.Tell(chat, "key", "The report.")
	require.NoError(t, err)
	seen := f.Seen()
	require.Len(t, seen, 2)
	require.Equal(t, []string{"news_waiting", "The report."}, []string{seen[0].Text, seen[1].Text})
}

package matrix_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast/internal/channels/channeltest"
	"holdfast/internal/channels/hub"
	"holdfast/internal/channels/matrix"
	"holdfast/internal/channels/matrix/matrixtest"
	"holdfast/internal/domain"
	"holdfast/internal/postgres/pgtest"
	"holdfast/internal/prereq"
)

type object = matrixtest.Object

func TestMain(m *testing.M) {
	prereq.SeedProperties()
	os.Exit(pgtest.Main(m))
}

func TestOnSynapse(t *testing.T) {
	t.Parallel()
	synapse := matrixtest.Start(t)
	channeltest.Run(t, matrix.Kind, func(t *testing.T) channeltest.Service { return synapse.Scene(t) })
	for name, story := range map[string]func(*testing.T, *matrixtest.Scene, *channeltest.Rig){"plain rooms": plainRooms, "keys": keys} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			scene := synapse.Scene(t)
			story(t, scene, channeltest.NewRig(t, matrix.Kind, scene))
		})
	}
}

func answer(r *channeltest.Rig, said, reply string) channeltest.Seen {
	run, _ := r.Turn(said)
	r.Reply(run, reply)
	return r.See(reply)
}

func plainRooms(t *testing.T, s *matrixtest.Scene, r *channeltest.Rig) {
	// The first start answers no history, in a room that it is in or one that it is invited to.
	room := s.Invite(s.Owner, false, s.Agent.ID)
	s.Call(s.Agent, "POST", "/rooms/"+room+"/join", object{})
	s.Write(s.Owner, room, "history")
	other := s.Invite(s.Owner, false, s.Agent.ID)
	s.Write(s.Owner, other, "history too")
	r.Configure(s.ConfigWith("access_token: " + s.Agent.Token))
	r.Start()
	s.Await(s.Owner, other, "join")
	root := s.Write(s.Owner, room, "first")
	r.Eventually("the agent is typing", func() bool {
		return strings.Contains(s.Call(s.Owner, "GET", "/sync", nil).Get("rooms.join|@values|#.ephemeral").Raw, s.Agent.ID)
	})
	answer(r, "first", "One.")
	require.Len(t, r.Turns(), 1)

	// While it is down, a message sinks below more events than a sync holds, and another follows an invitation.
	r.Stop()
	s.Write(s.Owner, room, "buried")
	for i := range 51 {
		s.Call(s.Owner, "PUT", fmt.Sprintf("/rooms/%s/send/m.room.message/n%d", room, i), object{"msgtype": "m.notice", "body": "noise", "m.mentions": object{}, "info": 7})
	}
	late := s.Call(s.Owner, "POST", "/createRoom", object{}).Get("room_id").Str
	s.Write(s.Owner, late, "before the invitation")
	s.Call(s.Owner, "POST", "/rooms/"+late+"/invite", object{"user_id": s.Agent.ID})
	s.Write(s.Owner, late, "after the invitation")
	r.Start()
	answer(r, "buried", "Two.")
	answer(r, "after the invitation", "Three.")
	require.Len(t, r.Turns(), 3)

	// A thread is a conversation of its own, which is told what it is about.
	s.Post(s.Owner, room, "m.room.message", object{"msgtype": "m.text", "body": "in a thread", "m.relates_to": object{
		"rel_type": "m.thread", "event_id": root, "is_falling_back": true, "m.in_reply_to": object{"event_id": root},
	}})
	require.Equal(t, root, s.Event(answer(r, "in a thread", "Four.")).Get(`content.m\.relates_to.event_id`).Str)
	run, received := r.Turn("in a thread")
	require.Contains(t, received.Message.Text(), "\n> first")
	require.NotEqual(t, r.Turns()[0].ConversationID, run.ConversationID)

	s.Post(s.Owner, room, "m.room.message", object{"msgtype": "m.image", "body": "a caption", "filename": "cat.png"}, channeltest.PNG...)
	_, received = r.Turn("a caption")
	require.Contains(t, received.Message.Text(), "image/png")
	answer(r, "a caption", "A cat.")
	letter := hub.Letter{Key: "file", Owner: domain.Owner.ID, File: &domain.Attachment{Name: "dog.png", Data: channeltest.PNG}}
	require.NoError(t, r.Send(t.Context(), domain.Target{Channel: "matrix", DM: s.Person()}, letter))
	require.Equal(t, channeltest.PNG, r.See("dog.png").File)

	// Encryption that is turned on during a turn covers its reply.
	s.Write(s.Owner, room, "about to encrypt")
	r.Turn("about to encrypt")
	s.Call(s.Owner, "PUT", "/rooms/"+room+"/state/m.room.encryption", object{"algorithm": "m.megolm.v1.aes-sha2"})
	require.True(t, s.Event(answer(r, "about to encrypt", "For your eyes.")).Get("decrypted").Bool())
	require.NotContains(t, s.Wire(), "For your eyes")

	// A private reply avoids a room that someone else has been let into.
	s.Write(s.Owner, late, "my balance")
	r.Turn("my balance")
	s.Call(s.Owner, "POST", "/rooms/"+late+"/invite", object{"user_id": s.Stranger.ID})
	require.NotEqual(t, late, s.Event(answer(r, "my balance", "Overdrawn.")).Get("room_id").Str)

	// While pairing is on, a stranger's direct chat is accepted, and their group is not.
	r.Stop()
	r.Configure(s.ConfigWith("pairing: true, access_token: " + s.Agent.Token))
	r.Start()
	s.Await(s.Stranger, s.Invite(s.Stranger, false, s.Agent.ID), "join")
	s.Await(s.Stranger, s.Invite(s.Stranger, false, s.Agent.ID, s.Owner.ID), "leave")

	for token, want := range map[string]string{s.Owner.Token: "belongs to " + s.Owner.ID, "made-up": "refuses channels.matrix.access_token"} {
		r.Configure(s.ConfigWith("access_token: " + token))
		require.Contains(t, fmt.Sprint(r.Doctor(t.Context())[0].Findings), want)
	}
	r.Configure(strings.ReplaceAll(s.ConfigWith("access_token: "+s.Stranger.Token), s.Agent.ID, s.Stranger.ID))
	require.Contains(t, fmt.Sprint(r.Doctor(t.Context())[0].Findings), "keys Holdfast does not have")
}

func keys(t *testing.T, s *matrixtest.Scene, r *channeltest.Rig) {
	r.Start()
	account := r.Doctor(t.Context())[0].Account
	_, device, _ := strings.Cut(account, "device ")
	published := s.Call(s.Owner, "POST", "/keys/query", object{"device_keys": object{s.Agent.ID: []string{}}})
	require.Len(t, published.Get("device_keys.*."+device+".signatures.*").Map(), 2, "the device is cross-signed")

	// A message outlasts a restart while it waits for its key.
	s.HoldKeys(true)
	s.Say("my key is late")
	s.Call(s.Owner, "PUT", "/rooms/"+s.Direct()+"/send/m.room.message/marker", object{"msgtype": "m.text", "body": "marker"})
	answer(r, "marker", "Marked.")
	r.Stop()
	require.Len(t, r.Turns(), 1)
	s.HoldKeys(false)
	r.Start()
	answer(r, "my key is late", "Worth the wait.")

	// Ciphertext that is posted again makes no second turn, and one that is damaged gets an apology.
	original := s.Write(s.Owner, s.Direct(), "pay once")
	sealed := s.Call(s.Owner, "GET", "/rooms/"+s.Direct()+"/event/"+original, nil).Get("content").Value().(object)
	s.Call(s.Owner, "PUT", "/rooms/"+s.Direct()+"/send/m.room.encrypted/again", sealed)
	sealed["ciphertext"] = "AwgA"
	s.Call(s.Owner, "PUT", "/rooms/"+s.Direct()+"/send/m.room.encrypted/damaged", sealed)
	r.See("fail to decrypt")
	require.Len(t, r.Turns(), 3)

	// Whoever has left does not have the key to what follows.
	say := func(gateway *hub.Hub, text string) error {
		return gateway.Send(t.Context(), domain.Target{Channel: "matrix", Room: s.Group()}, hub.Letter{Key: text, Owner: domain.Owner.ID, Text: text})
	}
	sessionOf := func(text string) string {
		require.NoError(t, say(r.Hub, text))
		return s.Event(r.See(text)).Get("session").Str
	}
	before := sessionOf("To all three.")
	require.Equal(t, before, sessionOf("To all again."))
	s.Call(s.Stranger, "POST", "/rooms/"+s.Group()+"/leave", object{})
	require.NotEqual(t, before, sessionOf("To the two of us."))

	// A second gateway sends as the same device, at the same time.
	second := hub.New(r.Options)
	var senders sync.WaitGroup
	for i, gateway := range []*hub.Hub{r.Hub, second, r.Hub, second} {
		senders.Go(func() { assert.NoError(t, say(gateway, fmt.Sprint("At once ", i))) })
	}
	senders.Wait()
	for i := range 4 {
		r.See(fmt.Sprint("At once ", i))
	}

	// A session that a restored backup lacks is replaced, so only the key that met it is lost.
	database := r.Store.SQL()
	_, err := database.ExecContext(t.Context(), "DELETE FROM channel_state WHERE key LIKE 'sealed/%/olm/%'")
	require.NoError(t, errors.Join(err, database.Close()))
	for _, text := range []string{"lost", "mended"} {
		room := s.Invite(s.Owner, true, s.Agent.ID)
		s.Await(s.Owner, room, "join")
		s.Write(s.Owner, room, text)
		s.Call(s.Owner, "PUT", "/rooms/"+room+"/send/m.room.message/"+text, object{"msgtype": "m.text", "body": strings.ToUpper(text)})
		r.Turn(strings.ToUpper(text))
	}
	r.Turn("mended")

	// Signed out from elsewhere, it comes back as the same device.
	s.Call(s.Agent, "POST", "/logout/all", object{})
	r.Eventually("a send works again", func() bool { return say(r.Hub, "Signed in again.") == nil })
	r.See("Signed in again.")
	require.Equal(t, account, r.Doctor(t.Context())[0].Account)
	require.NotRegexp(t, "Worth the wait|To all three|At once|Signed in again", s.Wire())
}

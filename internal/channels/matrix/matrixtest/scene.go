package matrixtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"holdfast/internal/channels/channeltest"
)

// Account is a user, with one device.
type Account struct{ ID, Token string }

// Scene is an agent's account, its person and a stranger. It is a channeltest.Service whose rooms are encrypted.
type Scene struct {
	faults
	// URL is the homeserver as the agent reaches it.
	URL                    string
	Agent, Owner, Stranger Account

	t             *testing.T
	synapse       *Synapse
	direct, group string
}

// Scene makes new accounts.
func (s *Synapse) Scene(t *testing.T) *Scene {
	n := s.scenes.Add(1)
	scene := &Scene{t: t, synapse: s}
	for name, account := range map[string]*Account{"agent": &scene.Agent, "ada": &scene.Owner, "eve": &scene.Stranger} {
		if account.ID = fmt.Sprintf("@%s%d:home.test", name, n); name != "agent" {
			require.NoError(t, scene.act(*account, "register", Object{}, &account.Token))
			continue
		}
		account.Token = scene.Call(Account{}, "POST", "/register", Object{
			"username": fmt.Sprint(name, n), "password": Password, "auth": Object{"type": "m.login.dummy"},
		}).Get("access_token").Str
	}
	target, err := url.Parse(s.URL)
	require.NoError(t, err)
	server := httptest.NewServer(scene.proxy(target))
	t.Cleanup(server.Close)
	scene.URL = server.URL
	return scene
}

func (s *Scene) act(who Account, action string, in, out any) error {
	name, _, _ := strings.Cut(who.ID[1:], ":")
	return exchange(http.MethodPost, s.synapse.people+"/"+name+"/"+action, "", in, out)
}

// Call makes a request of the client API as someone.
func (s *Scene) Call(who Account, method, path string, in any) gjson.Result {
	s.t.Helper()
	var answer json.RawMessage
	require.NoError(s.t, exchange(method, s.synapse.URL+"/_matrix/client/v3"+path, who.Token, in, &answer))
	return gjson.ParseBytes(answer)
}

// Invite has someone make a room. With one guest it is a direct chat.
func (s *Scene) Invite(host Account, encrypted bool, guests ...string) (room string) {
	require.NoError(s.t, s.act(host, "create", Object{"invite": guests, "encrypted": encrypted}, &room))
	return room
}

// Await waits for the agent's membership of a room to be as given.
func (s *Scene) Await(member Account, room, membership string) {
	s.t.Helper()
	require.Eventually(s.t, func() bool {
		return s.Call(member, "GET", "/rooms/"+room+"/state/m.room.member/"+s.Agent.ID, nil).Get("membership").Str == membership
	}, time.Minute, 50*time.Millisecond, "the agent's membership is "+membership)
}

// Direct returns the person's encrypted chat with the agent.
func (s *Scene) Direct() string {
	if s.direct == "" {
		s.direct = s.Invite(s.Owner, true, s.Agent.ID)
		s.Await(s.Owner, s.direct, "join")
	}
	return s.direct
}

// Group returns an encrypted room with all three in it.
func (s *Scene) Group() string {
	if s.group == "" {
		s.group = s.Invite(s.Owner, true, s.Agent.ID, s.Stranger.ID)
		s.Await(s.Owner, s.group, "join")
		s.Call(s.Stranger, "POST", "/rooms/"+s.group+"/join", Object{})
	}
	return s.group
}

// Post sends an event, with a file if there is data, and returns its id.
func (s *Scene) Post(who Account, room, kind string, content Object, data ...byte) (id string) {
	s.t.Helper()
	require.NoError(s.t, s.act(who, "send", Object{"room": room, "kind": kind, "content": content, "data": data}, &id))
	return id
}

// Write sends a text.
func (s *Scene) Write(who Account, room, text string) string {
	return s.Post(who, room, "m.room.message", Object{"msgtype": "m.text", "body": text})
}

// Config implements channeltest.Service.
func (s *Scene) Config() string { return s.ConfigWith("password: " + Password) }

// ConfigWith is Config with other credentials.
func (s *Scene) ConfigWith(credentials string) string {
	return fmt.Sprintf("{homeserver: %q, user_id: %q, device_name: carapace, allowed_rooms: [], allowed_users: [%q], %s}", s.URL, s.Agent.ID, s.Owner.ID, credentials)
}

// WrongConfig implements channeltest.Credentials.
func (s *Scene) WrongConfig() (config, secret string) {
	return s.ConfigWith("password: not-the-password"), "not-the-password"
}

// Person implements channeltest.Service.
func (s *Scene) Person() string { return s.Owner.ID }

// Say implements channeltest.Service.
func (s *Scene) Say(text string) { s.Write(s.Owner, s.Direct(), text) }

// SayAsStranger implements channeltest.Strangers.
func (s *Scene) SayAsStranger(text string) {
	room := s.Invite(s.Stranger, false, s.Agent.ID)
	s.Write(s.Stranger, room, text)
	s.Await(s.Stranger, room, "leave")
}

// SayInGroup implements channeltest.Groups.
func (s *Scene) SayInGroup(text string, stranger, mention bool) {
	who, content := s.Owner, Object{"msgtype": "m.text", "body": text, "m.mentions": Object{}}
	if stranger {
		who = s.Stranger
	}
	if mention {
		content["body"], content["m.mentions"] = "Agent: "+text, Object{"user_ids": []string{s.Agent.ID}}
		content["format"], content["formatted_body"] = "org.matrix.custom.html", `<a href="https://matrix.to/#/`+s.Agent.ID+`">Agent</a>: `+text
	}
	s.Post(who, s.Group(), "m.room.message", content)
}

// SendFile implements channeltest.Files.
func (s *Scene) SendFile(name string, data []byte) {
	s.Post(s.Owner, s.Direct(), "m.room.message", Object{"msgtype": "m.image", "body": name}, data...)
}

// SendUnsupported implements channeltest.Oddities.
func (s *Scene) SendUnsupported() {
	s.Post(s.Owner, s.Direct(), "m.room.message", Object{"msgtype": "m.location", "body": "Here", "geo_uri": "geo:0,0"})
}

// Press implements channeltest.Presses.
func (s *Scene) Press(message channeltest.Seen, choice int) {
	s.Post(s.Owner, s.Event(message).Get("room_id").Str, "m.reaction", Object{
		"m.relates_to": Object{"rel_type": "m.annotation", "event_id": message.ID, "key": message.Choices[choice]},
	})
}

// events is polled, perhaps past the test's end, so a failure shows as nothing seen.
func (s *Scene) events() []gjson.Result {
	var all json.RawMessage
	_ = s.act(s.Owner, "events", Object{}, &all)
	return slices.DeleteFunc(gjson.ParseBytes(all).Array(), func(e gjson.Result) bool { return e.Get("sender").Str != s.Agent.ID })
}

// Event returns a message as the person's client has it, with room_id, decrypted and session.
func (s *Scene) Event(message channeltest.Seen) gjson.Result {
	all := s.events()
	return all[slices.IndexFunc(all, func(e gjson.Result) bool { return e.Get("event_id").Str == message.ID })]
}

// Seen implements channeltest.Service.
func (s *Scene) Seen() (seen []channeltest.Seen) {
	all := s.events()
	for _, e := range all {
		content := e.Get("content")
		related := content.Get(`m\.relates_to`)
		target := slices.IndexFunc(seen, func(earlier channeltest.Seen) bool { return earlier.ID == related.Get("event_id").Str })
		switch kind := e.Get("type").Str; {
		case kind == "m.reaction" && target >= 0:
			if !slices.ContainsFunc(all, func(later gjson.Result) bool {
				return cmp.Or(later.Get("redacts").Str, later.Get("content.redacts").Str) == e.Get("event_id").Str
			}) {
				seen[target].Choices = append(seen[target].Choices, related.Get("key").Str)
			}
		case related.Get("rel_type").Str == "m.replace" && target >= 0:
			seen[target].Text = content.Get(`m\.new_content.body`).Str
		case kind == "m.room.message" || kind == "m.room.encrypted":
			message := channeltest.Seen{ID: e.Get("event_id").Str, Text: cmp.Or(content.Get("body").Str, "(unable to decrypt)")}
			message.AlertsAll = content.Get(`m\.mentions`).Raw != "{}" || strings.Contains(message.Text, "@room")
			if _ = json.Unmarshal([]byte(e.Get("data").Raw), &message.File); len(message.File) > 0 {
				message.FileName = message.Text
			}
			seen = append(seen, message)
		}
	}
	return seen
}

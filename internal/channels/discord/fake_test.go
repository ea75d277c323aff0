package discord_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"holdfast/internal/channels/channeltest"
)

const (
	token                        = "made.up.token"
	me, person, stranger         = "10", "11", "12"
	direct, group, thread, guild = "911", "20", "21", "30"
	// A channel takes five messages in a window, which is shorter here.
	window = 300 * time.Millisecond
)

type object = map[string]any

// fake is Discord's REST API and gateway. Its application lacks the privileged intent unless privileged is set.
type fake struct {
	channeltest.Outbox
	url              string
	socket           *websocket.Conn
	events, history  []object
	clock            int64
	privileged, deaf bool
	starts, refusals int
	heartbeat, used  int
	// trouble is the code with which opening a direct chat is refused.
	trouble            int
	resets             time.Time
	values             map[string][]string
	nonces, channelsOf map[string]string
	files              map[string][]byte
}

func start(t *testing.T) *fake {
	f := &fake{heartbeat: 40_000, values: map[string][]string{}, nonces: map[string]string{}, channelsOf: map[string]string{}, files: map[string][]byte{}}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /gateway/", f.gateway)
	mux.HandleFunc("GET /cdn/{name}", func(w http.ResponseWriter, r *http.Request) {
		f.With(func() { _, _ = w.Write(f.files[r.PathValue("name")]) })
	})
	threadChannel := func() object {
		return object{"id": thread, "type": 11, "parent_id": group, "last_message_id": fmt.Sprint(f.clock)}
	}
	for pattern, answer := range map[string]func(http.ResponseWriter, *http.Request) any{
		"GET /api/users/@me": func(http.ResponseWriter, *http.Request) any { return object{"id": me, "username": "holdfast"} },
		"GET /api/gateway/bot": func(http.ResponseWriter, *http.Request) any {
			return object{"url": f.gatewayURL(), "session_start_limit": object{"total": 1000, "remaining": 1000 - f.starts, "reset_after": 60_000}}
		},
		"GET /api/applications/@me": func(http.ResponseWriter, *http.Request) any {
			return object{"flags": map[bool]int{true: 1 << 19}[f.privileged]}
		},
		"GET /api/guilds/30/channels": func(http.ResponseWriter, *http.Request) any {
			return []object{{"id": group, "last_message_id": fmt.Sprint(f.clock)}, {"id": "403", "last_message_id": fmt.Sprint(f.clock)}}
		},
		"GET /api/guilds/30/threads/active": func(http.ResponseWriter, *http.Request) any { return object{"threads": []object{threadChannel()}} },
		"GET /api/channels/20":              func(http.ResponseWriter, *http.Request) any { return object{"id": group} },
		"GET /api/channels/21":              func(http.ResponseWriter, *http.Request) any { return threadChannel() },
		"POST /api/users/@me/channels": func(w http.ResponseWriter, r *http.Request) any {
			if f.trouble != 0 {
				return refuse(w, http.StatusBadRequest, f.trouble)
			}
			var asked map[string]string
			_ = json.NewDecoder(r.Body).Decode(&asked)
			return object{"id": "9" + asked["recipient_id"], "type": 1}
		},
		"POST /api/channels/{channel}/typing":          func(http.ResponseWriter, *http.Request) any { return nil },
		"POST /api/interactions/{id}/{token}/callback": func(http.ResponseWriter, *http.Request) any { return nil },
		"GET /api/channels/{channel}/messages":         f.read,
		"POST /api/channels/{channel}/messages":        f.create,
		"PATCH /api/channels/{channel}/messages/{id}":  f.show,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			f.Lock()
			defer f.Unlock()
			if r.Header.Get("Authorization") != "Bot "+token || !strings.HasPrefix(r.UserAgent(), "DiscordBot (") {
				_ = json.NewEncoder(w).Encode(refuse(w, http.StatusUnauthorized, 0))
			} else {
				_ = json.NewEncoder(w).Encode(answer(w, r))
			}
		})
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	f.url = server.URL
	return f
}

func refuse(w http.ResponseWriter, status, code int) object {
	w.WriteHeader(status)
	return object{"code": code, "message": http.StatusText(status)}
}

func (f *fake) gatewayURL() string { return "ws" + strings.TrimPrefix(f.url, "http") + "/gateway" }

func (f *fake) section(token string) string {
	return fmt.Sprintf(`{bot_token: %s, base_url: "%s/api", allowed_users: ["%s"]}`, token, f.url, person)
}

func (f *fake) Config() string                { return f.section(token) }
func (f *fake) Person() string                { return person }
func (f *fake) WrongConfig() (string, string) { return f.section("not.this.one"), "not.this.one" }

func (f *fake) gateway(w http.ResponseWriter, r *http.Request) {
	socket, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	f.With(func() {
		f.socket = nil
		write(socket, object{"op": 10, "d": object{"heartbeat_interval": f.heartbeat}})
	})
	for {
		var frame struct {
			Op int
			D  json.RawMessage
		}
		if wsjson.Read(r.Context(), socket, &frame) != nil {
			return
		}
		var said struct {
			Token        string
			Session      string `json:"session_id"`
			Intents, Seq int
		}
		_ = json.Unmarshal(frame.D, &said)
		var code websocket.StatusCode
		f.With(func() {
			switch {
			case frame.Op == 1 && f.deaf:
			case frame.Op == 1:
				write(socket, object{"op": 11})
			case said.Token != token:
				code = 4004
			case said.Intents&(1<<15) != 0 && !f.privileged:
				code = 4014
			case frame.Op == 2:
				f.starts++
				f.socket, f.events = socket, nil
				f.dispatch("READY", object{"session_id": fmt.Sprint(f.starts), "resume_gateway_url": f.gatewayURL(), "user": object{"id": me}, "guilds": []object{{"id": guild}}})
			case said.Session != fmt.Sprint(f.starts):
				write(socket, object{"op": 9, "d": false})
			default:
				for _, event := range f.events[said.Seq:] {
					write(socket, event)
				}
				f.socket = socket
				f.dispatch("RESUMED", nil)
			}
		})
		if code != 0 {
			_ = socket.Close(code, "")
		}
	}
}

func write(socket *websocket.Conn, frame object) {
	if socket != nil {
		_ = wsjson.Write(context.Background(), socket, frame)
	}
}

func (f *fake) dispatch(kind string, data object) {
	f.events = append(f.events, object{"op": 0, "t": kind, "s": len(f.events) + 1, "d": data})
	write(f.socket, f.events[len(f.events)-1])
}

func (f *fake) tick() string {
	f.clock = max(f.clock, (time.Now().UnixMilli()-1420070400000)<<22) + 1
	return fmt.Sprint(f.clock)
}

func (f *fake) post(channel, author, text string, more object) {
	f.With(func() {
		more["id"], more["channel_id"], more["author"], more["content"] = f.tick(), channel, object{"id": author}, text
		if channel[0] != '9' {
			more["guild_id"] = guild
		}
		f.history = append(f.history, more)
		f.dispatch("MESSAGE_CREATE", more)
	})
}

func (f *fake) Say(text string)           { f.post(direct, person, text, object{}) }
func (f *fake) SayAsStranger(text string) { f.post("9"+stranger, stranger, text, object{}) }
func (f *fake) SendUnsupported()          { f.post(direct, person, "", object{"sticker_items": []object{{}}}) }

func (f *fake) SayInGroup(text string, byStranger, mention bool) {
	more := object{}
	if mention {
		text, more["mentions"] = "<@"+me+"> "+text, []object{{"id": me}}
	}
	f.post(group, map[bool]string{false: person, true: stranger}[byStranger], text, more)
}

func (f *fake) SendFile(name string, data []byte) {
	f.With(func() { f.files[name] = data })
	f.post(direct, person, "", object{"attachments": []object{{"filename": name, "url": f.url + "/cdn/" + name}}})
}

func (f *fake) Press(message channeltest.Seen, choice int) {
	f.With(func() {
		f.dispatch("INTERACTION_CREATE", object{
			"id": f.tick(), "token": "t", "type": 3, "channel_id": direct, "user": object{"id": person}, "data": object{"custom_id": f.values[message.ID][choice]},
		})
	})
}

// read gives the messages just after an id, the newest of them first.
func (f *fake) read(w http.ResponseWriter, r *http.Request) any {
	limit, _ := strconv.Atoi(r.FormValue("limit"))
	if r.PathValue("channel") == "403" || limit > 100 {
		return refuse(w, http.StatusForbidden, 50001)
	}
	found := []object{}
	for _, m := range f.history {
		if m["channel_id"] == r.PathValue("channel") && m["id"].(string) > r.FormValue("after") && len(found) < limit {
			found = append(found, m)
		}
	}
	slices.Reverse(found)
	return found
}

func (f *fake) create(w http.ResponseWriter, r *http.Request) any {
	if f.Fails() {
		return refuse(w, http.StatusBadGateway, 0)
	}
	if time.Now().After(f.resets) {
		f.used, f.resets = 0, time.Now().Add(window)
	}
	f.used++
	w.Header().Set("X-RateLimit-Remaining", strconv.Itoa(max(5-f.used, 0)))
	w.Header().Set("X-RateLimit-Reset-After", fmt.Sprint(time.Until(f.resets).Seconds()))
	if f.used > 5 {
		f.refusals++
		w.WriteHeader(http.StatusTooManyRequests)
		return object{"retry_after": window.Seconds()}
	}
	return f.show(w, r)
}

var escaped = regexp.MustCompile(`\\([[:punct:]])`)

func fits(text string) bool { return len(utf16.Encode([]rune(text))) <= 2000 }

func (f *fake) show(w http.ResponseWriter, r *http.Request) any {
	var body struct {
		Content, Nonce string
		Enforce        bool                      `json:"enforce_nonce"`
		Mentions       *struct{ Parse []string } `json:"allowed_mentions"`
		Components     []struct {
			Components []struct {
				Label string
				Value string `json:"custom_id"`
			}
		}
	}
	seen := channeltest.Seen{ID: r.PathValue("id")}
	if file, header, err := r.FormFile("files[0]"); err == nil {
		seen.FileName = header.Filename
		seen.File, _ = io.ReadAll(file)
		_ = json.Unmarshal([]byte(r.FormValue("payload_json")), &body)
	} else {
		_ = json.NewDecoder(r.Body).Decode(&body)
	}
	switch {
	case !slices.Contains([]string{direct, group, thread}, r.PathValue("channel")):
		return refuse(w, http.StatusNotFound, 10003)
	case body.Content == "" && seen.File == nil || !fits(body.Content) || len(body.Nonce) > 25:
		return refuse(w, http.StatusBadRequest, 50035)
	case body.Enforce && f.nonces[body.Nonce] != "":
		return object{"id": f.nonces[body.Nonce]}
	case seen.ID == "":
		seen.ID = f.tick()
		f.Sent, f.nonces[body.Nonce], f.channelsOf[seen.ID] = append(f.Sent, seen), seen.ID, r.PathValue("channel")
		f.dispatch("MESSAGE_CREATE", object{"id": seen.ID, "channel_id": r.PathValue("channel"), "author": object{"id": me, "bot": true}, "content": body.Content})
	case f.Find(seen.ID) == nil:
		return refuse(w, http.StatusNotFound, 10008)
	}
	seen.Text = escaped.ReplaceAllString(body.Content, "$1")
	seen.AlertsAll = strings.Contains(body.Content, "@everyone") && (body.Mentions == nil || len(body.Mentions.Parse) > 0)
	for _, row := range body.Components {
		for _, button := range row.Components {
			seen.Choices, f.values[seen.ID] = append(seen.Choices, button.Label), append(f.values[seen.ID], button.Value)
		}
	}
	*f.Find(seen.ID) = seen
	return object{"id": seen.ID}
}

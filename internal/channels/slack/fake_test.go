package slack_test

import (
	"context"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"golang.org/x/time/rate"

	"holdfast/internal/channels/channeltest"
)

const (
	botToken, appToken   = "xoxb-made-up", "xapp-made-up"
	me, person, stranger = "UBOT", "UADA", "UEVE"
	direct, group        = "DADA", "CTEAM"
)

type object = map[string]any

// fake is Slack's Web API and Socket Mode. Like Slack, it keeps no events for an app that is not connected.
type fake struct {
	channeltest.Outbox
	url     string
	socket  *websocket.Conn
	history []object
	clock   int64
	deaf    bool
	// trouble is the error with which history is refused.
	trouble string
	unacked map[string]bool
	values  map[string][]string
	threads map[string]string
	files   map[string][]byte
	rate    *rate.Limiter
}

func start(t *testing.T) *fake {
	f := &fake{unacked: map[string]bool{}, values: map[string][]string{}, threads: map[string]string{}, files: map[string][]byte{}, rate: rate.NewLimiter(channeltest.Haste, 5)}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /api/{method}", f.serve)
	mux.HandleFunc("GET /link", f.link)
	mux.HandleFunc("/files/{id}", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		f.With(func() {
			if r.Method == http.MethodPost {
				f.files[r.PathValue("id")] = body
			} else if r.Header.Get("Authorization") == "Bearer "+botToken {
				_, _ = w.Write(f.files[r.PathValue("id")])
			}
		})
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	f.url = server.URL
	return f
}

func (f *fake) section(bot, app string) string {
	return fmt.Sprintf(`{bot_token: %s, app_token: %s, base_url: "%s/api", allowed_users: [%s]}`, bot, app, f.url, person)
}

func (f *fake) Config() string { return f.section(botToken, appToken) }
func (f *fake) Person() string { return person }

func (f *fake) WrongConfig() (string, string) { return f.section("xoxb-wrong", appToken), "xoxb-wrong" }

func (f *fake) link(w http.ResponseWriter, r *http.Request) {
	socket, err := websocket.Accept(w, r, &websocket.AcceptOptions{OnPingReceived: func(context.Context, []byte) bool { return !f.deaf }})
	if err != nil {
		return
	}
	f.With(func() {
		f.socket = socket
		f.write(object{"type": "hello"})
	})
	var ack map[string]string
	for wsjson.Read(r.Context(), socket, &ack) == nil {
		f.With(func() { delete(f.unacked, ack["envelope_id"]) })
	}
}

func (f *fake) write(frame object) {
	if f.socket != nil {
		_ = wsjson.Write(context.Background(), f.socket, frame)
	}
}

func (f *fake) tick() string {
	f.clock = max(f.clock+1, time.Now().UnixMicro())
	return fmt.Sprintf("%d.%06d", f.clock/1e6, f.clock%1e6)
}

func (f *fake) push(kind string, payload object) {
	id := f.tick()
	f.unacked[id] = true
	f.write(object{"envelope_id": id, "type": kind, "payload": payload})
}

func (f *fake) post(channel, user, text string, more object) (ts string) {
	f.With(func() {
		ts = f.tick()
		more["type"], more["channel"], more["user"], more["text"], more["ts"] = "message", channel, user, text, ts
		for _, earlier := range f.history {
			if earlier["ts"] == more["thread_ts"] {
				earlier["thread_ts"], earlier["latest_reply"] = earlier["ts"], ts
			}
		}
		f.history = append(f.history, more)
		f.push("events_api", object{"event": more})
	})
	return ts
}

func (f *fake) Say(text string)           { f.post(direct, person, text, object{}) }
func (f *fake) SayAsStranger(text string) { f.post("DEVE", stranger, text, object{}) }

func (f *fake) SayInGroup(text string, byStranger, mention bool) {
	if mention {
		text = "<@" + me + "> " + text
	}
	f.post(group, map[bool]string{false: person, true: stranger}[byStranger], text, object{})
}

func (f *fake) SendUnsupported() {
	f.post(direct, person, "", object{"subtype": "file_share", "files": []object{{"mode": "external"}}})
}

func (f *fake) SendFile(name string, data []byte) {
	f.With(func() { f.files[name] = data })
	f.post(direct, person, "", object{"subtype": "file_share", "files": []object{{"name": name, "url_private_download": f.url + "/files/" + name}}})
}

func (f *fake) Press(message channeltest.Seen, choice int) {
	f.With(func() {
		f.push("interactive", object{
			"type": "block_actions", "user": object{"id": person}, "channel": object{"id": direct}, "message": object{"ts": message.ID},
			"actions": []object{{"value": f.values[message.ID][choice], "action_ts": f.tick()}},
		})
	})
}

func (f *fake) serve(w http.ResponseWriter, r *http.Request) {
	f.Lock()
	defer f.Unlock()
	method, token := r.PathValue("method"), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	var answer object
	switch {
	case token != botToken && token != appToken:
		answer = object{"error": "invalid_auth"}
	case (token == appToken) != (method == "apps.connections.open"):
		answer = object{"error": "not_allowed_token_type"}
	case method == "chat.postMessage" && f.Fails():
		w.WriteHeader(http.StatusBadGateway)
		return
	case method == "chat.postMessage" && !f.rate.Allow():
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(http.StatusTooManyRequests)
		return
	default:
		answer = f.answer(method, r.FormValue)
	}
	answer["ok"] = answer["error"] == nil
	_ = json.NewEncoder(w).Encode(answer)
}

func (f *fake) answer(method string, arg func(string) string) object {
	switch method {
	case "auth.test":
		return object{"user_id": me, "user": "holdfast", "team": "Team", "bot_id": "B1"}
	case "apps.connections.open":
		return object{"url": "ws" + strings.TrimPrefix(f.url, "http") + "/link?ticket=1"}
	case "users.conversations":
		return object{"channels": []object{{"id": direct}, {"id": group}, {"id": "DEVE"}}}
	case "conversations.open":
		return object{"channel": object{"id": "D" + arg("users")[1:]}}
	case "conversations.history", "conversations.replies":
		return f.read(arg)
	case "chat.postMessage", "chat.update":
		return f.show(arg)
	case "chat.postEphemeral":
		return object{}
	case "files.getUploadURLExternal":
		id := f.tick()
		return object{"file_id": id, "upload_url": f.url + "/files/" + id}
	case "files.completeUploadExternal":
		var files []struct{ ID, Title string }
		if json.Unmarshal([]byte(arg("files")), &files) != nil || f.files[files[0].ID] == nil || arg("channel_id") != direct {
			return object{"error": "invalid_arguments"}
		}
		f.Sent = append(f.Sent, channeltest.Seen{ID: files[0].ID, FileName: files[0].Title, File: f.files[files[0].ID]})
		return object{}
	}
	return object{"error": "unknown_method"}
}

// read gives short pages, the newest first, and replies only with their thread.
func (f *fake) read(arg func(string) string) object {
	if f.trouble != "" {
		return object{"error": f.trouble}
	}
	var found []object
	for _, m := range slices.Backward(f.history) {
		thread, _ := m["thread_ts"].(string)
		if m["channel"] == arg("channel") && m["ts"].(string) > arg("oldest") && (thread == arg("ts") || arg("ts") == "" && thread == m["ts"]) {
			found = append(found, m)
		}
	}
	from, _ := strconv.Atoi(arg("cursor"))
	if found = found[from:]; len(found) > 2 {
		return object{"messages": found[:2], "response_metadata": object{"next_cursor": strconv.Itoa(from + 2)}}
	}
	return object{"messages": found}
}

var brackets = regexp.MustCompile(`<([^>]*)>`)

func alerts(text string) bool { return strings.Contains(text, "<!") || strings.Contains(text, "<@") }

func (f *fake) show(arg func(string) string) object {
	var blocks []struct {
		Text struct {
			Text     string
			Verbatim bool
		}
		Elements []struct {
			Value string
			Text  struct{ Text string }
		}
	}
	text := arg("text")
	switch {
	case !slices.Contains([]string{direct, group}, arg("channel")):
		return object{"error": "channel_not_found"}
	case text == "":
		return object{"error": "no_text"}
	case len(text) > 4000:
		return object{"error": "msg_too_long"}
	case json.Unmarshal([]byte(arg("blocks")), &blocks) != nil || len(blocks) > 0 && utf8.RuneCountInString(blocks[0].Text.Text) > 3000:
		return object{"error": "invalid_blocks"}
	}
	seen := channeltest.Seen{ID: arg("ts"), Text: html.UnescapeString(brackets.ReplaceAllString(text, "$1")), AlertsAll: alerts(text)}
	if seen.ID == "" {
		seen.ID = f.tick()
		f.Sent, f.threads[seen.ID] = append(f.Sent, seen), arg("thread_ts")
		f.push("events_api", object{"event": object{"type": "message", "channel": arg("channel"), "user": me, "bot_id": "B1", "text": text, "ts": seen.ID}})
	}
	for _, block := range blocks {
		seen.AlertsAll = seen.AlertsAll || !block.Text.Verbatim && strings.Contains(block.Text.Text, "@here")
		for _, button := range block.Elements {
			seen.Choices, f.values[seen.ID] = append(seen.Choices, button.Text.Text), append(f.values[seen.ID], button.Value)
		}
	}
	if f.Find(seen.ID) == nil {
		return object{"error": "message_not_found"}
	}
	*f.Find(seen.ID) = seen
	return object{"ts": seen.ID}
}

// Package telegramtest is a fake of Telegram's Bot API, with its published limits and errors.
package telegramtest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"

	"golang.org/x/time/rate"

	"holdfast/internal/channels/channeltest"
)

// The bot, and the people and group that it knows.
const (
	Token    = "4242:made-up-token-for-tests"
	BotID    = 4242
	BotName  = "holdfast_bot"
	Person   = 1001
	Stranger = 2002
	Group    = -1003003
)

// Object is a JSON object of the API.
type Object = map[string]any

// Message is one that the bot has sent.
type Message struct {
	channeltest.Seen
	Chat, Thread, ReplyTo int64
	// Raw is the text as it was sent.
	Raw   string
	Edits int
	data  []string
}

// Server is the fake. It implements channeltest.Service and its optional interfaces.
type Server struct {
	URL string

	mu       sync.Mutex
	changed  chan struct{}
	updates  []Object
	history  []Object
	lastID   int64
	sent     []Message
	toasts   []string
	files    map[string][]byte
	calls    map[string]int
	rates    map[int64]*rate.Limiter
	poller   int
	failures int
	deaf     bool
	noMarkup bool
}

// New starts a server that ends with the test.
func New(t testing.TB) *Server {
	s := &Server{changed: make(chan struct{}), files: map[string][]byte{}, calls: map[string]int{}, rates: map[int64]*rate.Limiter{}}
	mux := http.NewServeMux()
	mux.HandleFunc("/{bot}/{method}", s.serve)
	mux.HandleFunc("GET /file/bot"+Token+"/{id}", func(w http.ResponseWriter, r *http.Request) {
		s.with(func() { _, _ = w.Write(s.files[r.PathValue("id")]) })
	})
	server := httptest.NewServer(mux)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	s.URL = server.URL
	return s
}

func (s *Server) with(work func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	work()
}

// wake has open polls look again. The lock is held.
func (s *Server) wake() {
	close(s.changed)
	s.changed = make(chan struct{})
}

func (s *Server) section(token string) string {
	return fmt.Sprintf(`{bot_token: %q, base_url: %q, allowed_users: ["%d"]}`, token, s.URL, Person)
}

// Config implements channeltest.Service.
func (s *Server) Config() string { return s.section(Token) }

// WrongConfig implements channeltest.Credentials.
func (s *Server) WrongConfig() (config, secret string) {
	return s.section("4242:another-made-up-token"), "another-made-up-token"
}

// Person implements channeltest.Service.
func (*Server) Person() string { return strconv.Itoa(Person) }

func from(id int64) Object {
	return Object{"id": id, "is_bot": id == BotID, "first_name": fmt.Sprint("User", id)}
}

func chatOf(id int64) Object {
	if id < 0 {
		return Object{"id": id, "type": "supergroup"}
	}
	return Object{"id": id, "type": "private"}
}

func (s *Server) push(kind string, content Object) {
	s.with(func() {
		s.lastID++
		if content["id"] = fmt.Sprint("press", s.lastID); kind == "message" {
			content["message_id"] = s.lastID
		}
		update := Object{"update_id": s.lastID, kind: content}
		s.updates, s.history = append(s.updates, update), append(s.history, update)
		s.wake()
	})
}

// Post has someone send a message with the given fields to a chat.
func (s *Server) Post(sender, chat int64, fields Object) {
	fields["from"], fields["chat"] = from(sender), chatOf(chat)
	s.push("message", fields)
}

// Say implements channeltest.Service.
func (s *Server) Say(text string) { s.Post(Person, Person, Object{"text": text}) }

// SayAsStranger implements channeltest.Strangers.
func (s *Server) SayAsStranger(text string) { s.Post(Stranger, Stranger, Object{"text": text}) }

// SayInGroup implements channeltest.Groups.
func (s *Server) SayInGroup(text string, stranger, mention bool) {
	sender := int64(Person)
	if stranger {
		sender = Stranger
	}
	if mention {
		text = "@" + BotName + " " + text
	}
	s.Post(sender, Group, Object{"text": text})
}

// Upload stores a file, and returns the object that a message refers to it by.
func (s *Server) Upload(name string, data []byte) (file Object) {
	s.with(func() {
		id := fmt.Sprint("file", len(s.files))
		s.files[id], file = data, Object{"file_id": id, "file_name": name, "file_size": len(data)}
	})
	return file
}

// SendFile implements channeltest.Files.
func (s *Server) SendFile(name string, data []byte) {
	s.Post(Person, Person, Object{"document": s.Upload(name, data)})
}

// SendUnsupported implements channeltest.Oddities.
func (s *Server) SendUnsupported() {
	s.Post(Person, Person, Object{"sticker": Object{"file_id": "sticker"}})
}

// Press implements channeltest.Presses.
func (s *Server) Press(message channeltest.Seen, choice int) { s.PressAs(Person, message, choice) }

// PressAs has someone press a button, which their screen may still show after an edit.
func (s *Server) PressAs(sender int64, message channeltest.Seen, choice int) {
	all := s.Messages()
	on := all[slices.IndexFunc(all, func(sent Message) bool { return sent.ID == message.ID })]
	s.push("callback_query", Object{
		"from": from(sender), "data": on.data[choice], "message": Object{"message_id": json.Number(on.ID), "chat": chatOf(on.Chat)},
	})
}

// Replay implements channeltest.Replays. The next poll gets every update, whatever its offset.
func (s *Server) Replay() {
	s.with(func() {
		s.updates = append([]Object{nil}, s.history...)
		s.wake()
	})
}

// FailSends implements channeltest.Outages.
func (s *Server) FailSends(count int) { s.with(func() { s.failures = count }) }

// SetDeaf has getUpdates take requests and never answer them.
func (s *Server) SetDeaf(deaf bool) {
	s.with(func() {
		s.deaf = deaf
		s.wake()
	})
}

// RefuseMarkup has every message with a parse_mode refused.
func (s *Server) RefuseMarkup() { s.with(func() { s.noMarkup = true }) }

// Messages returns what the bot has sent, oldest first.
func (s *Server) Messages() (all []Message) {
	s.with(func() { all = slices.Clone(s.sent) })
	return all
}

// Seen implements channeltest.Service.
func (s *Server) Seen() (all []channeltest.Seen) {
	for _, message := range s.Messages() {
		all = append(all, message.Seen)
	}
	return all
}

// Toasts returns the answers to presses.
func (s *Server) Toasts() (all []string) {
	s.with(func() { all = slices.Clone(s.toasts) })
	return all
}

// Calls counts the requests for a method, or with a status such as "429", the answers that had it.
func (s *Server) Calls(what string) (count int) {
	s.with(func() { count = s.calls[what] })
	return count
}

package whatsapp_test

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"holdfast/internal/channels/channeltest"
)

const (
	token, secret, verifyToken = "made-up-token", "made-up-secret", "made-up-verify"
	numberID, person           = "777", "15550100"
)

type object = map[string]any

// fake is the Cloud API. Like it, it accepts a message outside the 24 hours, and drops it.
type fake struct {
	channeltest.Outbox
	t         *testing.T
	url, hook string
	count     int
	posts     [][]byte
	heard     time.Time
	values    map[string][]string
	files     map[string][]byte
}

func start(t *testing.T) *fake {
	f := &fake{t: t, values: map[string][]string{}, files: map[string][]byte{}}
	server := httptest.NewServer(f)
	t.Cleanup(server.Close)
	f.url = server.URL
	return f
}

func (f *fake) section(token, more string) string {
	return fmt.Sprintf(`{phone_number_id: "%s", access_token: %s, app_secret: %s, verify_token: %s, base_url: %q, allowed_users: ["+1 555-0100"]%s}`,
		numberID, token, secret, verifyToken, f.url, more)
}

func (f *fake) Config() string                { return f.section(token, "") }
func (f *fake) Person() string                { return person }
func (f *fake) PostTo(url string)             { f.hook = url }
func (f *fake) WrongConfig() (string, string) { return f.section("not-this-one", ""), "not-this-one" }

func (f *fake) deliver(body []byte, secret string) int {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(body)
	request, err := http.NewRequestWithContext(f.t.Context(), http.MethodPost, f.hook, bytes.NewReader(body))
	require.NoError(f.t, err)
	request.Header.Set("X-Hub-Signature-256", fmt.Sprintf("sha256=%x", mac.Sum(nil)))
	response, err := http.DefaultClient.Do(request)
	require.NoError(f.t, err)
	require.NoError(f.t, response.Body.Close())
	return response.StatusCode
}

func notice(number, kind string, item object) []byte {
	value := object{"metadata": object{"phone_number_id": number}, kind: []object{item}}
	body, _ := json.Marshal(object{"object": "whatsapp_business_account", "entry": []object{{"changes": []object{{"field": "messages", "value": value}}}}})
	return body
}

func (f *fake) message(from string, at time.Time, kind string, content object) (body []byte) {
	f.With(func() {
		f.count++
		body = notice(numberID, "messages", object{"id": fmt.Sprint("wamid.", f.count, "=="), "from": from, "timestamp": fmt.Sprint(at.Unix()), "type": kind, kind: content})
		if f.posts = append(f.posts, body); from == person {
			f.heard = at
		}
	})
	return body
}

func (f *fake) post(from, kind string, content object) {
	require.Equal(f.t, http.StatusOK, f.deliver(f.message(from, time.Now(), kind, content), secret))
}

func (f *fake) Say(text string)           { f.post(person, "text", object{"body": text}) }
func (f *fake) SayAsStranger(text string) { f.post("15550199", "text", object{"body": text}) }
func (f *fake) SendUnsupported()          { f.post(person, "sticker", object{"id": "1"}) }

// lose reports that a message was not delivered.
func (f *fake) lose(id string) {
	status := object{"id": id, "status": "failed", "recipient_id": person, "errors": []object{{"code": 131026, "title": "Undeliverable"}}}
	require.Equal(f.t, http.StatusOK, f.deliver(notice(numberID, "statuses", status), secret))
}

func (f *fake) nextID() (id string) {
	f.With(func() { id = fmt.Sprint("wamid.", f.count+1) })
	return id
}

func (f *fake) Replay() {
	for _, body := range f.posts {
		require.Equal(f.t, http.StatusOK, f.deliver(body, secret))
	}
}

func (f *fake) SendFile(name string, data []byte) {
	f.With(func() { f.files[name] = data })
	f.post(person, "image", object{"id": name, "mime_type": "image/png"})
}

func (f *fake) Press(message channeltest.Seen, choice int) {
	var value string
	f.With(func() { value = f.values[message.ID][choice] })
	f.post(person, "interactive", object{"type": "button_reply", "button_reply": object{"id": value}})
}

func (f *fake) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.Lock()
	defer f.Unlock()
	path := r.URL.Path[1:]
	var answer object
	var code int
	switch name, isDownload := strings.CutPrefix(path, "download/"); {
	case r.Header.Get("Authorization") != "Bearer "+token:
		code = 190
	case isDownload:
		_, _ = w.Write(f.files[name])
		return
	case f.files[path] != nil:
		answer = object{"url": f.url + "/download/" + path}
	case path == numberID:
		answer = object{"display_phone_number": "+1 555-0177"}
	case path == numberID+"/media":
		answer, code = f.store(r)
	case path == numberID+"/messages":
		answer, code = f.send(r)
	default:
		code = 100
	}
	if code != 0 {
		w.WriteHeader(http.StatusBadRequest)
		answer = object{"error": object{"code": code, "message": "Refused"}}
	}
	_ = json.NewEncoder(w).Encode(answer)
}

func (f *fake) store(r *http.Request) (object, int) {
	file, header, err := r.FormFile("file")
	if err != nil || r.FormValue("messaging_product") != "whatsapp" ||
		!slices.Contains([]string{"text/plain", "application/pdf", "image/png", "image/jpeg"}, header.Header.Get("Content-Type")) {
		return nil, 100
	}
	f.files[header.Filename], _ = io.ReadAll(file)
	return object{"id": header.Filename}, 0
}

func fits(text string) bool { return utf8.RuneCountInString(text) <= 4096 }

func (f *fake) send(r *http.Request) (object, int) {
	var body struct {
		Product          string `json:"messaging_product"`
		To, Type, Status string
		Text             struct{ Body string }
		Template         struct{ Name string }
		Document         struct{ ID, Filename string }
		Interactive      struct {
			Body   struct{ Text string }
			Action struct {
				Buttons []struct{ Reply struct{ ID, Title string } }
			}
		}
	}
	err := json.NewDecoder(r.Body).Decode(&body)
	prompt, buttons := body.Interactive.Body.Text, body.Interactive.Action.Buttons
	switch {
	case err != nil || body.Product != "whatsapp" || !fits(body.Text.Body) || utf8.RuneCountInString(prompt) > 1024 || len(buttons) > 3:
		return nil, 100
	case body.Status == "read":
		return object{"success": true}, 0
	case body.To != "+"+person:
		return nil, 131030
	case f.Fails():
		return nil, 131000
	}
	f.count++
	seen := channeltest.Seen{
		ID: fmt.Sprint("wamid.", f.count), Text: body.Text.Body + prompt + body.Template.Name, FileName: body.Document.Filename, File: f.files[body.Document.ID],
	}
	for _, button := range buttons {
		seen.Choices, f.values[seen.ID] = append(seen.Choices, button.Reply.Title), append(f.values[seen.ID], button.Reply.ID)
	}
	if body.Type == "template" || time.Since(f.heard) < 24*time.Hour {
		f.Sent = append(f.Sent, seen)
	}
	return object{"messages": []object{{"id": seen.ID}}}, 0
}

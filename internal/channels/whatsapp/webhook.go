package whatsapp

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"time"

	"holdfast/internal/channels"
)

const (
	maxPostBytes = 3 << 20
	takeWithin   = 5 * time.Minute
)

// change is what a post says about one number.
type change struct {
	Metadata struct {
		Number string `json:"phone_number_id"`
	}
	Contacts []struct {
		ID      string `json:"wa_id"`
		Profile struct{ Name string }
	}
	Messages []message
	Statuses []struct {
		ID, Status string
		Person     string `json:"recipient_id"`
		Errors     []failure
	}
}

// ServeWebhook implements channels.Webhook. Meta posts again, for days, whatever does not get a 200.
func (n *number) ServeWebhook(w http.ResponseWriter, r *http.Request, inbox channels.Inbox) {
	switch r.Method {
	case http.MethodGet:
		n.verify(w, r)
	case http.MethodPost:
		if status := n.receive(w, r, inbox); status != http.StatusOK {
			http.Error(w, http.StatusText(status), status)
		}
	default:
		w.Header().Set("Allow", "GET, POST")
		http.Error(w, "Use GET or POST.", http.StatusMethodNotAllowed)
	}
}

func (n *number) verify(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	if query.Get("hub.mode") != "subscribe" || !hmac.Equal([]byte(query.Get("hub.verify_token")), []byte(n.verifyToken)) {
		http.Error(w, "That is not the token in channels.whatsapp.verify_token.", http.StatusForbidden)
		return
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	_, _ = io.WriteString(w, query.Get("hub.challenge"))
}

func (n *number) isSigned(body []byte, signature string) bool {
	mac := hmac.New(sha256.New, []byte(n.appSecret))
	mac.Write(body)
	signed := hmac.Equal([]byte(signature), []byte("sha256="+hex.EncodeToString(mac.Sum(nil))))
	n.mu.Lock()
	defer n.mu.Unlock()
	if signed {
		n.forgedAt = time.Time{}
	} else if signature != "" {
		n.forgedAt = time.Now()
	}
	return signed
}

func (n *number) receive(w http.ResponseWriter, r *http.Request, inbox channels.Inbox) (status int) {
	var post struct {
		Entry []struct{ Changes []struct{ Value change } }
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxPostBytes))
	switch {
	case err != nil:
		return http.StatusRequestEntityTooLarge
	case !n.isSigned(body, r.Header.Get("X-Hub-Signature-256")):
		return http.StatusUnauthorized
	case json.Unmarshal(body, &post) != nil:
		return http.StatusBadRequest
	}
	// A voice note may take longer than Meta waits. It is finished anyway, and the repeat does nothing.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), takeWithin)
	defer cancel()
	for _, entry := range post.Entry {
		for _, changed := range entry.Changes {
			if err := n.take(ctx, inbox, changed.Value); err != nil {
				n.logger.Warn("could not take in a post from WhatsApp", "error", err)
				return http.StatusServiceUnavailable
			}
		}
	}
	return http.StatusOK
}

func (n *number) take(ctx context.Context, inbox channels.Inbox, changed change) error {
	// One app's webhook hears all of its numbers.
	if changed.Metadata.Number != n.id {
		return nil
	}
	for _, status := range changed.Statuses {
		if status.Status != "failed" {
			continue
		}
		why := append(status.Errors, failure{Title: "It gave no reason"})[0]
		if err := n.failed(ctx, inbox, status.ID, status.Person, why); err != nil {
			return err
		}
	}
	for _, m := range changed.Messages {
		if m.From == "" || m.Group != "" || m.Type == "system" || m.Type == "reaction" || m.Type == "request_welcome" {
			continue
		}
		sender := channels.Sender{ID: m.From}
		for _, contact := range changed.Contacts {
			if contact.ID == m.From {
				sender.Name = contact.Profile.Name
			}
		}
		seconds, _ := strconv.ParseInt(m.Timestamp, 10, 64)
		if err := n.heard(ctx, m.From, event{At: time.Unix(seconds, 0), What: m.ID}); err != nil {
			return err
		}
		if err := n.hand(ctx, inbox, sender, m); err != nil {
			return err
		}
	}
	return nil
}

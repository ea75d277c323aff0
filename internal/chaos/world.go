package chaos

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"holdfast/internal/domain"
)

const (
	effectPath   = "/effect"
	deliveryPath = "/delivery"
	// answerDelay is the time in which a crash leaves a request done and its sender unaware.
	answerDelay = 150 * time.Millisecond
)

// world is the outside: a server on loopback that takes the agent's requests and Holdfast's deliveries, and deduplicates nothing.
type world struct {
	url string
	// acting is sent to while a request has taken effect and is unanswered, if anyone listens.
	acting chan struct{}

	mu         sync.Mutex
	effects    []Effect
	deliveries []Delivery
}

func newWorld(t testing.TB) *world {
	w := &world{acting: make(chan struct{})}
	routes := http.NewServeMux()
	routes.HandleFunc("POST "+effectPath, w.takeEffect)
	routes.HandleFunc("POST "+deliveryPath, w.takeDelivery)
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	w.url = server.URL
	return w
}

// receipt is what an effect answers, and nothing else says.
func receipt(token string) string { return "receipt:" + token + ":" }

func (w *world) takeEffect(answer http.ResponseWriter, request *http.Request) {
	token, err := io.ReadAll(request.Body)
	if err != nil {
		return // The sender died before it had asked for anything.
	}
	w.mu.Lock()
	w.effects = append(w.effects, Effect{Token: string(token), At: time.Now()})
	w.mu.Unlock()
	select {
	case w.acting <- struct{}{}:
	default:
	}
	time.Sleep(answerDelay)
	_, _ = io.WriteString(answer, receipt(string(token)))
}

func (w *world) takeDelivery(answer http.ResponseWriter, request *http.Request) {
	var message struct {
		ID, Type string
		Data     struct {
			RunID domain.RunID `json:"run_id"`
			Reply string
		}
	}
	if err := json.NewDecoder(request.Body).Decode(&message); err != nil {
		http.Error(answer, err.Error(), http.StatusServiceUnavailable)
		return
	}
	if message.Type == string(domain.StepCompleted) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.deliveries = append(w.deliveries, Delivery{ID: message.ID, Run: message.Data.RunID, Reply: message.Data.Reply})
	}
}

// awaitMoment returns when a fault is due.
func (w *world) awaitMoment(fault Fault) {
	time.Sleep(fault.Delay)
	if fault.InEffect {
		select {
		case <-w.acting:
		case <-time.After(effectWait):
		}
	}
}

package console_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/internal/gatewaytest"
	"holdfast/internal/prereq"
	"holdfast/internal/scripted"
)

func TestMain(m *testing.M) { os.Exit(gatewaytest.Main(m)) }

// order is what web/tests/harness.ts sends. Each action reads its own fields.
type order struct {
	Name, Content, When string
	Replies             []struct {
		Text, Hold string
		Status     int
		Calls      []struct {
			Name      string
			Arguments json.RawMessage
		}
	}
}

// stage lets the specs script the model and crash the gateway.
type stage struct {
	gw      *gatewaytest.Gateway
	mu      sync.Mutex
	scripts []order
	holds   map[string]chan struct{}
}

func (s *stage) respond(request scripted.Request) scripted.Reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, script := range slices.Backward(s.scripts) {
		if !strings.Contains(request.LastUser(), script.When) {
			continue
		}
		next := script.Replies[min(request.Step(), len(script.Replies)-1)]
		if next.Status != 0 {
			return scripted.Fail(next.Status, next.Text)
		}
		reply := scripted.Reply{Text: next.Text, Hold: s.holds[next.Hold]}
		for _, call := range next.Calls {
			reply = reply.AndCall(call.Name, call.Arguments)
		}
		return reply
	}
	return scripted.Say("Hello.")
}

func (s *stage) script(given order) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.scripts = append(s.scripts, given)
	for _, reply := range given.Replies {
		if reply.Hold != "" {
			s.holds[reply.Hold] = make(chan struct{})
		}
	}
}

func (s *stage) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var given order
	if err := json.NewDecoder(r.Body).Decode(&given); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	switch r.URL.Path {
	case "/script":
		s.script(given)
	case "/release":
		s.mu.Lock()
		defer s.mu.Unlock()
		close(s.holds[given.Name])
	case "/write":
		s.gw.Write(given.Name, given.Content)
	case "/read":
		_ = json.NewEncoder(w).Encode(s.gw.Read(given.Name))
	case "/restart":
		s.gw.RestartInPlace()
	default:
		http.NotFound(w, r)
	}
}

// TestInABrowser runs web/tests. CONSOLE_SPECS holds arguments for Playwright, such as a file's name.
func TestInABrowser(t *testing.T) {
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		prereq.Missing(t, "chromium")
	}
	if _, err := os.Stat("web/node_modules/.bin/playwright"); err != nil {
		prereq.Missing(t, "the console's packages, which `make console` installs")
	}
	s := &stage{holds: map[string]chan struct{}{}}
	s.gw = gatewaytest.New(t, gatewaytest.Options{Model: s.respond, Files: gatewaytest.NoRules()})
	control := httptest.NewServer(s)
	defer control.Close()

	specs := exec.CommandContext(t.Context(), "node_modules/.bin/playwright", append([]string{"test"}, strings.Fields(os.Getenv("CONSOLE_SPECS"))...)...)
	specs.Dir = "web"
	specs.Env = append(os.Environ(), "CONSOLE_URL="+s.gw.URL, "CONSOLE_CONTROL="+control.URL, "CONSOLE_TOKEN="+gatewaytest.Token, "CONSOLE_CHROMIUM="+chromium, "CONSOLE_BINARY="+gatewaytest.Binary(t))
	output, err := specs.CombinedOutput()
	t.Log(string(output))
	require.NoError(t, err)
}

// Package neighbour finds an OpenClaw on this machine that Holdfast could replace, or collide with.
package neighbour

import (
	"cmp"
	"context"
	"encoding/json"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"holdfast/internal/home"
	"holdfast/internal/textfile"
)

// DefaultPort is where OpenClaw listens unless it is told otherwise.
const DefaultPort = "18789"

const (
	answerWithin = 5 * time.Second
	maxFileBytes = 4 << 20
	// shortestToken keeps a word that happens to be in both configs from counting.
	shortestToken = 12
)

var gatewayPort = regexp.MustCompile(`(?s)\bgateway["']?\s*:\s*\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*?\bport["']?\s*:\s*(\d+)`)

// OpenClaw is a home of OpenClaw's. Nothing here writes to it.
type OpenClaw struct {
	Dir string
	// Address is where its gateway would listen.
	Address string

	settings string
}

// FindOpenClaw looks in $OPENCLAW_STATE_DIR, or else ~/.openclaw.
func FindOpenClaw(getenv func(string) string) (OpenClaw, bool) {
	dir, err := home.ExpandTilde(cmp.Or(getenv("OPENCLAW_STATE_DIR"), "~/.openclaw"), []string{"HOME=" + getenv("HOME")})
	if err != nil {
		return OpenClaw{}, false
	}
	config, err := textfile.Read(filepath.Join(dir, "openclaw.json"), maxFileBytes)
	if err != nil {
		return OpenClaw{}, false
	}
	port := DefaultPort
	if match := gatewayPort.FindStringSubmatch(config); match != nil {
		port = match[1]
	}
	found := OpenClaw{Dir: dir, Address: net.JoinHostPort("127.0.0.1", port), settings: config}
	credentials, _ := fs.Glob(os.DirFS(dir), "credentials/*")
	for _, name := range append(credentials, ".env") {
		text, _ := textfile.Read(filepath.Join(dir, name), maxFileBytes) // Most homes lack these.
		found.settings += "\n" + text
	}
	found.settings += "\n" + os.Expand(strings.Join(variable.FindAllString(config, -1), "\n"), getenv)
	return found, true
}

var variable = regexp.MustCompile(`\$\{\w+\}`)

// Uses reports whether OpenClaw's settings hold one of the tokens.
func (o OpenClaw) Uses(tokens ...string) bool {
	return slices.ContainsFunc(tokens, func(token string) bool { return len(token) >= shortestToken && strings.Contains(o.settings, token) })
}

// Occupant is what listens at an address.
type Occupant string

// The occupants that can be told apart.
const (
	Nobody         Occupant = ""
	IsOpenClaw     Occupant = "OpenClaw"
	IsHoldfast     Occupant = "another Holdfast"
	AnotherProgram Occupant = "another program"
)

// Address joins a bind address and a port into one that this machine can dial.
func Address(bind string, port int) string {
	if ip := net.ParseIP(bind); ip != nil && ip.IsUnspecified() {
		bind = "127.0.0.1"
	}
	return net.JoinHostPort(bind, strconv.Itoa(port))
}

// Identify finds out who listens at a host:port. It sends no credentials.
func Identify(ctx context.Context, address string) Occupant {
	ctx, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return Nobody
	}
	_ = conn.Close()
	direct := &http.Client{
		Transport:     &http.Transport{DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	switch {
	// Holdfast greets as OpenClaw does, so it is ruled out first.
	case hasOurHealth(ctx, direct, address):
		return IsHoldfast
	case greets(ctx, direct, address):
		return IsOpenClaw
	}
	return AnotherProgram
}

func hasOurHealth(ctx context.Context, client *http.Client, address string) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/health", nil)
	if err != nil {
		return false
	}
	response, err := client.Do(request)
	if err != nil {
		return false
	}
	defer func() { _ = response.Body.Close() }()
	var health struct {
		OK       *bool
		Protocol int
	}
	return json.NewDecoder(http.MaxBytesReader(nil, response.Body, 64<<10)).Decode(&health) == nil && health.OK != nil && health.Protocol != 0
}

func greets(ctx context.Context, client *http.Client, address string) bool {
	socket, _, err := websocket.Dial(ctx, "ws://"+address, &websocket.DialOptions{HTTPClient: client}) //nolint:bodyclose // The library closes it.
	if err != nil {
		return false
	}
	defer func() { _ = socket.CloseNow() }()
	var greeting struct{ Event string }
	return wsjson.Read(ctx, socket, &greeting) == nil && greeting.Event == "connect.challenge"
}

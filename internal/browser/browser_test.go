package browser_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"image/jpeg"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/require"

	"holdfast/internal/browser"
	"holdfast/internal/config"
	"holdfast/internal/dialer/dialertest"
	"holdfast/internal/prereq"
)

const shopPage = `<title>Shop</title><h1>Order</h1><p hidden>Unseen</p><div id=late></div><script>late.textContent = "Made by a script"</script>
<form action=/order method=post><label>Name <input name=name value=old></label><input type=password name=pin value=4711>
<select name=size aria-label=Size><option>Small<option>Large</select><button>Buy</button>
<input type=hidden name=childNodes><input type=hidden name=matches><input type=hidden name=action></form>
<button onclick="this.textContent = confirm('Sure?') ? 'Gone' : 'Delete'">Delete</button>
<a href=/whoami target=_blank>Account</a> <a href="chrome://version">Version</a><iframe srcdoc="<button onclick='this.textContent=42'>Inner</button>"></iframe>`

// windowsPage has what one tab without files cannot do.
const windowsPage = `<base target=other><button onclick="window.open('/whoami')">Popup</button> <button onclick="window.open().alert('Stuck')">Blocker</button>
<button onclick="this.textContent = prompt('Name?', 'Draft')">Rename</button> <a href=/report.zip>Report</a> <input type=file name=Photo>
<button onclick="document.documentElement.remove()">Wipe</button> <input type=date name=Day> <svg width=60 height=20><a href=/whoami><text y=15>Chart</text></a></svg>
<form action=/order method=post target=receipt><input type=hidden name=target><input type=hidden name=name value=Bo><button>Send</button></form>`

// leakyPage tries every way out, to a name that is not allowed, a private one, and the test's own listeners.
const leakyPage = `<body><script>
const socket = url => new Promise(done => { const s = new WebSocket(url); s.onmessage = e => done(e.data); s.onerror = () => done("refused") });
const get = url => fetch(url, {mode: "no-cors"}).catch(() => {});
const rtc = () => new Promise(async done => {
  const peer = new RTCPeerConnection({iceServers: [{urls: "stun:%[2]s"}, {urls: "turn:%[1]s?transport=tcp", username: "a", credential: "b"}]});
  peer.onicegatheringstatechange = () => peer.iceGatheringState == "complete" && done();
  setTimeout(done, 1500);
  peer.createDataChannel("a");
  await peer.setLocalDescription();
});
const worker = () => new Promise(done => new Worker(URL.createObjectURL(new Blob(['fetch("http://%[1]s/").catch(() => {}).then(() => postMessage(1))']))).onmessage = done);
Promise.all([
  socket("ws://shop.test/socket"), socket("ws://tracker.test/socket"), socket("ws://%[1]s/"),
  get("http://tracker.test/"), get("http://intranet.test/"), get("http://%[1]s/"), get("/away"), worker(), rtc(),
]).then(all => document.body.textContent = "Tried: " + all.slice(0, 3));
</script>`

type shop struct {
	*browser.Pool
	t    *testing.T
	dir  string
	idle atomic.Int64
	live []string
	// strays counts what arrived where no page may reach.
	strays atomic.Int32
}

func newShop(t *testing.T) *shop {
	prereq.Chromium(t)
	s := &shop{t: t, dir: t.TempDir(), live: []string{"a", "b"}}
	s.idle.Store(int64(time.Hour))
	direct := httptest.NewUnstartedServer(http.NotFoundHandler())
	direct.Config.ConnState = func(net.Conn, http.ConnState) { s.strays.Add(1) }
	direct.Start()
	t.Cleanup(direct.Close)
	stun, err := new(net.ListenConfig).ListenPacket(t.Context(), "udp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = stun.Close() })
	go func() {
		if _, _, err := stun.ReadFrom(make([]byte, 1500)); err == nil {
			s.strays.Add(1)
		}
	}()

	mux := http.NewServeMux()
	page := func(path string, body func(http.ResponseWriter, *http.Request) string) {
		mux.HandleFunc("shop.test"+path, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "text/html")
			_, _ = io.WriteString(w, body(w, r))
		})
	}
	mux.HandleFunc("/", func(http.ResponseWriter, *http.Request) { s.strays.Add(1) })
	page("/", func(http.ResponseWriter, *http.Request) string { return shopPage })
	page("/order", func(w http.ResponseWriter, r *http.Request) string {
		http.SetCookie(w, &http.Cookie{Name: "who", Value: r.FormValue("name"), MaxAge: 3600})
		return "Ordered " + r.FormValue("size") + " for " + r.FormValue("name")
	})
	page("/whoami", func(_ http.ResponseWriter, r *http.Request) string {
		return "Cookies: (" + r.Header.Get("Cookie") + ")"
	})
	page("/windows", func(http.ResponseWriter, *http.Request) string { return windowsPage })
	page("/report.zip", func(w http.ResponseWriter, _ *http.Request) string {
		w.Header().Set("Content-Disposition", "attachment")
		return "PK"
	})
	page("/report.pdf", func(w http.ResponseWriter, _ *http.Request) string {
		w.Header().Set("Content-Type", "application/pdf")
		return "%PDF-1.4"
	})
	page("/members", func(w http.ResponseWriter, _ *http.Request) string {
		w.Header().Set("Www-Authenticate", `Basic realm="Shop"`)
		w.WriteHeader(http.StatusUnauthorized)
		return "Members only"
	})
	page("/leaky", func(http.ResponseWriter, *http.Request) string {
		return fmt.Sprintf(leakyPage, direct.Listener.Addr(), stun.LocalAddr())
	})
	for path, to := range map[string]string{"/away": "https://tracker.test/", "/file": "file://" + s.dir, "/loop": "/loop"} {
		mux.Handle("shop.test"+path, http.RedirectHandler(to, http.StatusFound))
	}
	mux.HandleFunc("shop.test/socket", func(w http.ResponseWriter, r *http.Request) {
		if conn, err := websocket.Accept(w, r, nil); err == nil {
			_ = conn.Write(r.Context(), websocket.MessageText, []byte("hello"))
			_ = conn.Close(websocket.StatusNormalClosure, "")
		}
	})
	page("/greedy", func(http.ResponseWriter, *http.Request) string {
		return `<script>fetch("/bomb").then(r => r.body.pipeTo(new WritableStream()))</script>`
	})
	mux.HandleFunc("shop.test/bomb", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		packed, _ := gzip.NewWriterLevel(w, gzip.BestSpeed)
		for block, i := make([]byte, 1<<20), 0; i < 100 && r.Context().Err() == nil; i++ {
			_, _ = packed.Write(block)
		}
		_ = packed.Close()
	})
	s.Pool = browser.NewPool(browser.Options{
		Dir: s.dir, Dialer: dialertest.Serving(t, mux), Logger: slog.New(slog.NewTextHandler(t.Output(), nil)),
		Live: func(context.Context, []string) ([]string, error) { return s.live, nil },
		Settings: func() config.Browser {
			return config.Browser{AllowedDomains: []string{"shop.test", dialertest.PrivateHost}, NoSandbox: true, MaxOpen: 1, IdleTimeout: config.Duration(s.idle.Load())}
		},
	})
	t.Cleanup(s.Close)
	return s
}

func (s *shop) open(conversation, path string) browser.View {
	s.t.Helper()
	view, err := s.Navigate(s.t.Context(), conversation, "http://shop.test"+path)
	require.NoError(s.t, err)
	return view
}

func (s *shop) try(name string, input browser.Input) (browser.View, bool, error) {
	seen, err := s.Seen("a")
	require.NoError(s.t, err)
	for ref, described := range seen.Controls {
		if strings.Contains(described, `"`+name+`"`) {
			input.Ref, _ = strconv.Atoi(ref)
		}
	}
	return s.Act(s.t.Context(), "a", input)
}

func (s *shop) act(name string, input browser.Input) browser.View {
	s.t.Helper()
	view, _, err := s.try(name, input)
	require.NoError(s.t, err)
	return view
}

// await reads until the page shows a text or fails, and returns every note on the way.
func (s *shop) await(view browser.View, text string) (notes string, err error) {
	s.t.Helper()
	for giveUp := time.Now().Add(time.Minute); err == nil; view, err = s.Read(s.t.Context(), "a") {
		if notes += strings.Join(view.Notes, "\n"); strings.Contains(view.Text, text) {
			break
		}
		require.True(s.t, time.Now().Before(giveUp), "no %q in %q", text, view.Text)
	}
	return notes, err
}

// awaitNote reads until a note holds a text.
func (s *shop) awaitNote(view browser.View, text string) {
	s.t.Helper()
	for giveUp := time.Now().Add(20 * time.Second); !strings.Contains(strings.Join(view.Notes, "\n"), text); {
		require.True(s.t, time.Now().Before(giveUp), "no note with %q", text)
		var err error
		view, err = s.Read(s.t.Context(), "a")
		require.NoError(s.t, err)
	}
}

func (s *shop) saysWhatOneTabCannotDo() {
	t := s.t
	require.Contains(t, s.open("a", "/windows").Text, `link "Chart" -> http://shop.test/whoami`)
	for _, c := range [][2]string{
		{"Popup", "was closed. browser_navigate can open its address: http://shop.test/whoami"}, {"Blocker", "a second window"},
		{"Report", "A download was refused, since the browser saves no files. Its address: http://shop.test/report.zip"}, {"Photo", "uploads none"},
	} {
		s.awaitNote(s.act(c[0], browser.Input{}), c[1])
	}
	require.Contains(t, s.act("Rename", browser.Input{Confirm: true}).Text, `button "Draft"`)
	_, _, err := s.try("Day", browser.Input{Text: new("1 March")})
	require.ErrorContains(t, err, "that is no date")
	_, err = s.await(s.act("Send", browser.Input{}), "for Bo")
	require.NoError(t, err)
	s.awaitNote(s.open("a", "/members"), "A sign-in prompt of http://shop.test was cancelled")
	_, err = s.Navigate(t.Context(), "a", "http://shop.test/report.zip")
	require.ErrorContains(t, err, "a file to download")
	require.Contains(t, s.open("a", "/report.pdf").Text, "Try web_fetch")
	s.open("a", "/windows")
	require.Empty(t, s.act("Wipe", browser.Input{}).Text, "a document with no element")
}

func TestAConversationsBrowser(t *testing.T) {
	s := newShop(t)
	_, err := s.Read(t.Context(), "a")
	require.ErrorIs(t, err, browser.ErrNoPage)
	require.NoDirExists(t, filepath.Join(s.dir, "a"), "nothing starts before it is needed")

	view := s.open("a", "/")
	require.Equal(t, "Shop", view.Title)
	require.Contains(t, view.Text, "# Order\nMade by a script")
	require.NotContains(t, view.Text, "Unseen")
	require.NotContains(t, view.Text, "4711")
	require.NoFileExists(t, filepath.Join(s.dir, "a", "data", "DevToolsActivePort"), "a debugging port would be open to every local user")
	shot, err := s.Screenshot(t.Context(), "a", 1)
	require.NoError(t, err)
	size, err := jpeg.DecodeConfig(bytes.NewReader(shot))
	require.NoError(t, err)
	require.Equal(t, 1280, size.Width)

	s.saysWhatOneTabCannotDo()

	// Input.
	s.open("a", "/")
	require.Contains(t, s.act("Delete", browser.Input{}).Notes, `A dialog was dismissed, which confirm would accept: "Sure?"`)
	require.Contains(t, s.act("Delete", browser.Input{Confirm: true}).Text, "Gone")
	require.Contains(t, s.act("Inner", browser.Input{}).Text, `"42"`)
	_, sent, err := s.try("Version", browser.Input{})
	require.ErrorContains(t, err, "neither http nor https")
	require.False(t, sent)
	s.act("Size", browser.Input{Text: new("large")})
	_, err = s.await(s.act("Name", browser.Input{Text: new("Ada"), Submit: true}), "Ordered Large for Ada")
	require.NoError(t, err)
	s.open("a", "/")
	_, _, err = s.Act(t.Context(), "a", browser.Input{Ref: 1})
	require.ErrorContains(t, err, "no control [1]", "a number from an earlier page")
	_, err = s.await(s.act("Account", browser.Input{}), "(who=Ada)")
	require.NoError(t, err)

	// Ways out.
	notes, err := s.await(s.open("a", "/leaky"), "Tried: hello,refused,refused")
	require.NoError(t, err)
	require.Contains(t, notes, "tracker.test is not in browser.allowed_domains")
	require.Contains(t, notes, "network.allow_private")
	for url, want := range map[string]string{
		"file://" + s.dir: "starts with http://", "chrome://version": "starts with http://", "http://tracker.test/": "allowed_domains",
		"http://shop.test/away": "allowed_domains", "http://shop.test/file": "could not be opened", "http://shop.test/loop": "TOO_MANY_REDIRECTS",
	} {
		_, err := s.Navigate(t.Context(), "a", url)
		require.ErrorContains(t, err, want, url)
	}
	require.Zero(t, s.strays.Load())

	// With room for one, another conversation takes its place, and has cookies of its own.
	require.Equal(t, "Cookies: ()", s.open("b", "/whoami").Text)
	_, err = s.Read(t.Context(), "a")
	require.ErrorIs(t, err, browser.ErrNoPage)
	s.idle.Store(0)
	require.NoError(t, s.Upkeep(t.Context()))
	_, err = s.Seen("b")
	require.ErrorIs(t, err, browser.ErrNoPage)
	require.Equal(t, "Cookies: (who=Ada)", s.open("a", "/whoami").Text)

	if view, err = s.Navigate(t.Context(), "a", "http://shop.test/greedy"); err == nil {
		_, err = s.await(view, "never")
	}
	require.ErrorContains(t, err, "loaded over 64 MiB")

	s.live = nil
	require.NoError(t, s.Upkeep(t.Context()))
	left, err := os.ReadDir(s.dir)
	require.NoError(t, err)
	require.Empty(t, left)
}

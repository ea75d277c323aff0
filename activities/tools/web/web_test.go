package web_test

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"holdfast/activities/sandbox"
	"holdfast/activities/tools"
	"holdfast/activities/tools/web"
	"holdfast/internal/config"
	"holdfast/internal/dialer/dialertest"
	"holdfast/internal/domain"
	"holdfast/internal/redact"
)

const secret = "tok-0123456789abcdef"

type args = map[string]any

type fixture struct {
	t        *testing.T
	mux      *http.ServeMux
	settings config.Config
	labels   []domain.Label
	registry tools.Registry
	run      domain.Run
}

func newFixture(t *testing.T, timeout time.Duration) *fixture {
	t.Parallel()
	f := &fixture{t: t, mux: http.NewServeMux(), run: domain.Run{Owner: domain.Owner.ID, Author: domain.Owner.ID}}
	f.settings.Web.Credentials = []config.WebCredential{
		{Name: "shop", VaultPath: "global/shop", Hosts: []string{"shop.test:8080", "shop.test"}},
		{Name: "secure", VaultPath: "global/shop", Hosts: []string{dialertest.SecureHost}},
		{Name: "basic", VaultPath: "global/shop", Hosts: []string{"shop.test:8080"}, Username: "ada"},
	}
	require.NoError(t, f.registry.Add(web.Tools(web.Options{
		Config: func() *config.Config { return &f.settings }, Dialer: dialertest.Serving(t, f.mux), Scrubber: new(redact.Scrubber), Timeout: timeout,
		Labels: func(context.Context, string) ([]domain.Label, error) { return f.labels, nil },
	})...))
	return f
}

func (f *fixture) try(name string, arguments args) (domain.Action, tools.Result, error) {
	encoded, _ := json.Marshal(arguments)
	action, err := f.registry.Describe(f.t.Context(), f.run, domain.ToolCall{Name: name, Arguments: encoded})
	if err != nil {
		return action, tools.Result{}, err
	}
	tool, _ := f.registry.Find(f.run, name)
	call := tools.Call{Run: f.run, Action: action}
	for range action.Credentials {
		call.Secrets = append(call.Secrets, sandbox.Secret{Value: secret})
	}
	result, err := tool.Run(f.t.Context(), call)
	return action, result, err
}

// call returns what the model would read.
func (f *fixture) call(name string, arguments args) string {
	f.t.Helper()
	_, result, err := f.try(name, arguments)
	if err != nil {
		require.NotEqual(f.t, domain.Internal, domain.CodeOf(err), err)
		return domain.MessageOf(err)
	}
	return result.Text
}

func (f *fixture) fetch(url string) string { return f.call("web_fetch", args{"url": url}) }

func (f *fixture) serve(pattern, contentType, body string) {
	f.mux.HandleFunc(pattern, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		_, _ = io.WriteString(w, body)
	})
}

func (f *fixture) redirect(pattern, to string) {
	f.mux.Handle(pattern, http.RedirectHandler(to, http.StatusTemporaryRedirect))
}

func TestFetch(t *testing.T) {
	f := newFixture(t, 0)
	f.serve("/page", "text/html; charset=iso-8859-1", "<title>Caf\xe9</title><h1>Men\xfc</h1><a href=/x>x</a>")
	action, result, err := f.try("web_fetch", args{"url": "http://Site.TEST./page"})
	require.NoError(t, err)
	require.Equal(t, "URL: http://site.test/page\nTitle: Café\n\n# Menü\n\n[x](http://site.test/x)", result.Text)
	require.Equal(t, []domain.Label{{Kind: domain.Untrusted, Source: "the site site.test"}}, action.Labels)
	require.Equal(t, []string{"site.test"}, action.Hosts)

	f.serve("/long", "text/plain", strings.Repeat("123456789\n", 4000)+"The end.")
	require.Contains(t, f.fetch("http://site.test/long"), "Read on with offset 32760.")
	require.Contains(t, f.call("web_fetch", args{"url": "http://site.test/long", "offset": 32760}), "The end.")

	f.serve("/notes", "text/plain", `Café: <meta charset="shift_jis">`)
	require.Contains(t, f.fetch("http://site.test/notes"), "Café")

	f.serve("/logo.gif", "text/plain", "GIF89a\x00\x01")
	_, result, _ = f.try("web_fetch", args{"url": "http://site.test/logo.gif"})
	require.Equal(t, domain.MediaGIF, result.Media[0].Type)

	f.serve("/zip", "application/zip", "PK\x03\x04\x00")
	f.redirect("/loop", "/loop")
	f.redirect("/inward", "http://"+dialertest.PrivateHost+"/page")
	f.redirect("/file", "file:///notes.txt")
	f.redirect("/away", "http://other.test/page")
	for url, want := range map[string]string{
		"http://site.test/zip":        "not text: application/zip",
		"http://site.test/none":       "404 Not Found",
		"http://site.test/loop":       "redirects more than 10 times",
		"http://site.test/inward":     "network.allow_private",
		"http://site.test/file":       "cannot be followed",
		"http://site.test/away":       "URL: http://other.test/page",
		"https://site.test:80/page":   "speaks plain HTTP",
		"file:///notes.txt":           "starts with http://",
		"http://ada:pw@site.test/":    "must not hold a user name",
		"http://intranet.test/page":   "network.allow_private",
		"http://site.test/page?q=a b": "q=a%20b",
	} {
		require.Contains(t, f.fetch(url), want, url)
	}
	f.labels = []domain.Label{{Kind: domain.Sensitive}}
	require.Contains(t, f.fetch("http://site.test/away"), "takes a call of its own: http://other.test/page")
}

func TestHTTPS(t *testing.T) {
	f := newFixture(t, 0)
	const site = "https://" + dialertest.SecureHost
	var arrived atomic.Int32
	f.mux.HandleFunc("/who", func(w http.ResponseWriter, r *http.Request) {
		arrived.Add(1)
		_, _ = fmt.Fprintf(w, "%s %s for %s, signed: %t", r.Proto, r.Method, r.TLS.ServerName, r.Header.Get("Authorization") == "Bearer "+secret)
	})
	f.redirect("/old", site+"/who")
	require.Contains(t, f.fetch("https://impostor.test/who"), "certificate is not valid")
	require.Contains(t, f.call("http_request", args{"method": "POST", "url": "https://shop.test/who", "credential": "shop"}), "not trusted by this machine. Nothing was sent.")
	require.Zero(t, arrived.Load())

	require.Equal(t, "URL: "+site+"/who\n\nHTTP/2.0 GET for example.com, signed: false", f.fetch("http://site.test/old"))
	require.Contains(t, f.call("http_request", args{"method": "POST", "url": site + "/who", "credential": "secure"}), "HTTP/2.0 POST for example.com, signed: true")
}

func TestHugeBodiesAreCut(t *testing.T) {
	f := newFixture(t, 0)
	f.mux.HandleFunc("/{coding}", func(w http.ResponseWriter, r *http.Request) {
		var out io.Writer = w
		w.Header().Set("Content-Type", "text/html")
		w.Header().Set("Content-Encoding", r.PathValue("coding"))
		if r.PathValue("coding") == "gzip" {
			out, _ = gzip.NewWriterLevel(w, gzip.BestSpeed)
		}
		block := []byte(strings.Repeat("<p>Much of the same, on and on.", 1<<15))
		for sent := 0; sent < 1<<30 && r.Context().Err() == nil; sent += len(block) {
			_, _ = out.Write(block)
		}
	})
	for coding, want := range map[string]string{"identity": "over the limit of 5 MiB", "gzip": "over the limit of 5 MiB", "br": "compressed in a way"} {
		text := f.fetch("http://site.test/" + coding)
		require.Contains(t, text, want)
		require.Less(t, len(text), 40<<10)
	}
}

func TestSlowServersRunOutOfTime(t *testing.T) {
	f := newFixture(t, 500*time.Millisecond)
	f.mux.HandleFunc("/mute", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	f.mux.HandleFunc("/drip", func(w http.ResponseWriter, r *http.Request) {
		for r.Context().Err() == nil {
			_, _ = io.WriteString(w, "drip ")
			_ = http.NewResponseController(w).Flush()
			time.Sleep(20 * time.Millisecond)
		}
	})
	require.Contains(t, f.fetch("http://site.test/mute"), "did not finish within 500ms")
	require.Contains(t, f.fetch("http://site.test/drip"), "did not finish within 500ms")
}

func TestACredentialStaysWithItsHost(t *testing.T) {
	f := newFixture(t, 0)
	var arrived atomic.Int32
	f.mux.HandleFunc("/echo", func(w http.ResponseWriter, r *http.Request) {
		arrived.Add(1)
		_, password, _ := r.BasicAuth()
		w.Header().Set("Set-Cookie", "session=cookie")
		w.Header().Set("Etag", r.Header.Get("Authorization"))
		_, _ = fmt.Fprintf(w, "%t %s %x", r.Header.Get("Authorization") == "Bearer "+secret || password == secret, r.Header.Get("Authorization"), secret)
	})
	f.redirect("/moved", "http://shop.test:8080/echo")
	send := func(credential, url string) string {
		return f.call("http_request", args{"url": url, "credential": credential})
	}

	require.Contains(t, send("shop", "http://other.test:8080/echo"), "only for shop.test:8080, shop.test")
	require.Contains(t, send("shop", "http://shop.test:8081/echo"), "only for")
	require.Contains(t, send("shop", "http://shop.test/echo"), "only sent over https")
	require.Contains(t, send("shpo", "http://shop.test:8080/echo"), "Credentials for this host: shop, basic")
	require.Contains(t, send("shop", "http://shop.test:8080/moved"), "Location: http://shop.test:8080/echo")
	for _, headers := range []args{{"host": "other.test"}, {"X-A": "a\r\nHost: b"}, {"x-http-method-override": "DELETE"}} {
		require.Contains(t, f.call("http_request", args{"url": "http://shop.test:8080/echo", "headers": headers}), "The header")
	}
	require.Zero(t, arrived.Load())

	for credential, scheme := range map[string]string{"shop": "Bearer", "basic": "Basic"} {
		text := send(credential, "http://shop.test:8080/echo")
		require.Contains(t, text, "Etag: "+scheme+" [redacted]")
		require.Contains(t, text, "true "+scheme+" [redacted]")
		require.NotContains(t, text, fmt.Sprintf("%x", secret))
		require.NotContains(t, text, "cookie")
	}
	f.run = domain.Run{Owner: "bob", Author: "bob", AuthorNow: domain.User{ID: "bob", Role: domain.AdultRole}}
	require.Contains(t, send("shop", "http://shop.test:8080/echo"), "Only an admin")
}

func TestAnUnsafeRequestIsSentOnce(t *testing.T) {
	f := newFixture(t, 0)
	var arrived atomic.Int32
	f.mux.HandleFunc("/drop", func(http.ResponseWriter, *http.Request) {
		arrived.Add(1)
		panic(http.ErrAbortHandler)
	})
	tool, _ := f.registry.Find(f.run, "http_request")
	for i, site := range []string{"http://shop.test", "https://" + dialertest.SecureHost} {
		post, _, err := f.try("http_request", args{"method": "post", "url": site + "/drop", "body": "{}", "headers": args{"Idempotency-Key": "a"}})
		require.ErrorIs(t, err, tools.ErrOutcomeUnknown)
		require.Contains(t, domain.MessageOf(err), "failed before it answered")
		require.EqualValues(t, i+1, arrived.Load())
		require.Equal(t, tools.OnceOnly, tool.(tools.Varying).RetryOf(post))
	}
	get, _, _ := f.try("http_request", args{"url": "http://shop.test/"})
	require.Equal(t, tools.Repeatable, tool.(tools.Varying).RetryOf(get))
	require.Contains(t, f.call("http_request", args{"method": "POST", "url": "http://intranet.test/"}), "Nothing was sent.")
}

func TestSearch(t *testing.T) {
	f := newFixture(t, 0)
	require.Contains(t, f.call("web_search", args{"query": "tea"}), "Unknown tool")
	const query = "tea & cake"
	fake := func(pattern string, status int, refusal string, accepts func(*http.Request) bool, body string) {
		f.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if !accepts(r) {
				http.Error(w, refusal, status)
				return
			}
			_, _ = io.WriteString(w, body)
		})
	}
	fake("GET brave.test/res/v1/web/search", 422, `{"error": {"code": "SUBSCRIPTION_TOKEN_INVALID", "detail": "No such token"}}`, func(r *http.Request) bool {
		return r.Header.Get("X-Subscription-Token") == secret && r.FormValue("q") == query && r.FormValue("count") == "1"
	}, `{"type": "search", "web": {"results": [{"title": "Tea", "url": "https://tea.test/", "description": "It&#x27;s hot"}]}}`)
	fake("POST tavily.test/search", 401, `{"detail": {"error": "No such key"}}`, func(r *http.Request) bool {
		var asked args
		return json.NewDecoder(r.Body).Decode(&asked) == nil && r.Header.Get("Authorization") == "Bearer "+secret && asked["query"] == query && asked["max_results"] == 1.0
	}, `{"query": "tea", "results": [{"title": "Tea", "url": "https://tea.test/", "content": "It's\nhot", "score": 0.9}], "response_time": 1.1}`)
	fake("GET searxng.test/search", 403, "<h1>Forbidden</h1>", func(r *http.Request) bool { return r.FormValue("format") == "json" && r.FormValue("q") == query },
		`{"results": [{"title": "Tea", "url": "https://tea.test/", "content": "It's hot"}, {"title": "More", "url": "https://b.test/"}], "unresponsive_engines": []}`)
	for provider, advice := range map[string]string{"brave": `"No such token". Check web.search.api_key`, "tavily": `"No such key". Check web.search.api_key`, "searxng": "search.formats"} {
		f.settings.Web.Search = config.WebSearch{Provider: provider, BaseURL: "http://" + provider + ".test/", APIKey: config.NewSecret(secret)}
		require.Equal(t, "1. Tea\nhttps://tea.test/\nIt's hot", f.call("web_search", args{"query": query, "count": 1}))
		require.Contains(t, f.call("web_search", args{"query": "refused"}), advice)
	}
	require.Contains(t, f.call("web_search", args{"query": strings.Repeat("a ", 51)}), "1 to 50 words")
}

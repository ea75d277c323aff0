// Package wire holds what the model dialects share: the HTTP exchange, stream
// framing, the assembly of replies and the repair of transcripts.
package wire

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"

	"holdfast/internal/llm"
)

const (
	// defaultIdleTimeout leaves a local model time to load and read a long prompt.
	defaultIdleTimeout = 5 * time.Minute
	// drainTimeout is how long a finished stream may take to end, so that its connection is reused.
	drainTimeout = 100 * time.Millisecond
	maxRedirects = 5
)

var errIdle = errors.New("the stream went idle")

var client = &http.Client{
	Transport: &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 15 * time.Second}).DialContext,
		ForceAttemptHTTP2:   true,
		HTTP2:               &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
		MaxIdleConnsPerHost: 256,
		IdleConnTimeout:     90 * time.Second,
		TLSHandshakeTimeout: 15 * time.Second,
	},
	// Go would forward X-Api-Key and the conversation to any host.
	CheckRedirect: func(next *http.Request, via []*http.Request) error {
		first := via[0]
		if next.URL.Scheme != first.URL.Scheme || next.URL.Host != first.URL.Host ||
			next.Method != first.Method || len(via) > maxRedirects {
			return http.ErrUseLastResponse
		}
		return nil
	},
}

// Endpoint is one model at one provider.
type Endpoint struct {
	Provider string
	Model    string
	BaseURL  string
	// Key may be empty for a server that needs none.
	Key string
	// KeyIsToken sends Key as a bearer token even in a dialect whose keys have a header of their own.
	KeyIsToken bool
	// KeySource names the variable or setting to fix when the key is refused.
	KeySource string
	// ContextWindow is the configured window in tokens; 0 leaves it to the server.
	ContextWindow int
	// IdleTimeout is the longest silence allowed; 0 means five minutes.
	IdleTimeout time.Duration

	// signedWith holds the secrets behind one request's signature.
	signedWith []string
}

// Name returns "provider:model".
func (e Endpoint) Name() string { return e.Provider + ":" + e.Model }

// Under reports whether the endpoint's host is the domain or lies below it.
func (e Endpoint) Under(domain string) bool {
	base, err := url.Parse(e.BaseURL)
	return err == nil && strings.HasSuffix("."+strings.ToLower(base.Hostname()), "."+domain)
}

// Bearer returns the header that carries the key as a bearer token.
func (e Endpoint) Bearer() http.Header {
	if e.Key == "" {
		return http.Header{}
	}
	return http.Header{"Authorization": {"Bearer " + e.Key}}
}

// Dialect is one provider's wire format.
type Dialect interface {
	// Path returns the call's path and any query, given the base URL's path with no final slash. Both are escaped.
	Path(base string) string
	Header() http.Header
	// Body returns the value to send as JSON.
	Body(request llm.Request) any
	// Decoder returns a function that adds each frame of one response to reply.
	Decoder(reply *Reply) func(frame []byte) error
}

// Signer is a Dialect whose requests may need a signature.
type Signer interface {
	// Sign adds it to post, and returns the secrets that no error may quote.
	Sign(post *http.Request, body []byte) (secrets []string, err error)
}

// Segment escapes a model's name for a path, where it cannot then name another route.
func Segment(name string) string { return strings.ReplaceAll(url.QueryEscape(name), "+", "%20") }

// exchange makes one HTTP request.
func (e Endpoint) exchange(ctx context.Context, dialect Dialect, request llm.Request, onDelta func(llm.Delta)) (*Reply, *failure) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	post, sent, failed := e.newPost(ctx, dialect, request)
	if failed != nil {
		return nil, failed
	}
	if signer, signs := dialect.(Signer); signs {
		var err error
		if e.signedWith, err = signer.Sign(post, sent); err != nil {
			return nil, e.unsigned(err)
		}
	}
	// Servers such as llama-server close a kept connection without notice. This empty entry is neither
	// sent nor signed: it lets Go take a new connection when a reused one ends before any answer.
	post.Header["Idempotency-Key"] = nil
	idle := time.AfterFunc(e.idleTimeout(), func() { cancel(errIdle) })
	defer idle.Stop()

	response, err := client.Do(post)
	if err != nil {
		return nil, e.unreachable(cmp.Or(context.Cause(ctx), err))
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, e.refused(response)
	}
	if strings.HasPrefix(response.Header.Get("Content-Type"), "text/html") {
		return nil, e.broken(ErrFormat)
	}

	reply := &Reply{onDelta: onDelta}
	body := &watchedReader{from: response.Body, onData: func() { idle.Reset(e.idleTimeout()) }}
	if err := reply.read(body, dialect.Decoder(reply)); err != nil {
		return nil, e.broken(cmp.Or(context.Cause(ctx), err))
	}
	idle.Reset(drainTimeout)
	_, _ = io.CopyN(io.Discard, response.Body, maxErrorBytes)
	return reply, nil
}

func (e Endpoint) newPost(ctx context.Context, dialect Dialect, request llm.Request) (*http.Request, []byte, *failure) {
	if strings.ContainsFunc(e.Key, unicode.IsControl) {
		return nil, nil, permanent("The API key for %s has a line break or control character in it. Fix %s.", e.Provider, e.KeySource)
	}
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(dialect.Body(request)); err != nil {
		return nil, nil, permanent("The request to %s could not be written, because a tool's schema or arguments are not JSON: %v.", e.Provider, err)
	}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, e.BaseURL, &body)
	if err != nil || post.URL.Host == "" || (post.URL.Scheme != "http" && post.URL.Scheme != "https") {
		return nil, nil, permanent("The address of %s is not an http:// or https:// URL. Fix %s.", e.Provider, e.urlSetting())
	}
	path, query, _ := strings.Cut(dialect.Path(strings.TrimRight(post.URL.EscapedPath(), "/")), "?")
	post.URL.RawPath, post.URL.RawQuery = path, strings.Trim(post.URL.RawQuery+"&"+query, "&")
	post.URL.Path, _ = url.PathUnescape(path) // It has just been escaped.
	post.Header = dialect.Header()
	post.Header.Set("Content-Type", "application/json")
	post.Header.Set("User-Agent", "holdfast")
	return post, body.Bytes(), nil
}

func (e Endpoint) idleTimeout() time.Duration { return cmp.Or(e.IdleTimeout, defaultIdleTimeout) }

func (e Endpoint) urlSetting() string { return "providers." + e.Provider + ".base_url" }

// watchedReader reports each arrival of data and enforces MaxStreamBytes.
type watchedReader struct {
	from   io.Reader
	onData func()
	total  int
}

func (r *watchedReader) Read(p []byte) (int, error) {
	n, err := r.from.Read(p)
	if n > 0 {
		r.onData()
	}
	if r.total += n; r.total > MaxStreamBytes {
		return 0, errStreamTooLarge
	}
	return n, err
}

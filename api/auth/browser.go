package auth

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"holdfast/api/page"
	"holdfast/api/problem"
	"holdfast/internal/domain"
)

const (
	// SignInPath is where ServeLink must be served.
	SignInPath = "/sign-in"
	// LinkLifetime is how long an unused sign-in link works.
	LinkLifetime = 10 * time.Minute

	cookieLifetime = 30 * 24 * time.Hour
	// Past maxLinks, the oldest unused link stops working.
	maxLinks    = 100
	defaultNext = "/temporal/"
)

// link is an unused sign-in link. Links are kept in memory, so a restart cannot revive a used one.
type link struct {
	codeHash [sha256.Size]byte
	next     string
	expires  time.Time
}

// SignInLink returns an address under base that signs one browser in as the
// owner and sends it to next. If next is no local path, it goes to the Temporal UI.
func (a *Authenticator) SignInLink(base, next string) string {
	if !IsLocalPath(next) {
		next = defaultNext
	}
	code := rand.Text()
	a.mu.Lock()
	defer a.mu.Unlock()
	a.links = append(a.links[max(0, len(a.links)+1-maxLinks):],
		link{codeHash: sha256.Sum256([]byte(code)), next: next, expires: time.Now().Add(LinkLifetime)})
	return strings.TrimRight(base, "/") + SignInPath + "?code=" + code
}

// IsLocalPath reports whether a browser sent to path stays on this gateway.
// Browsers read a backslash as a slash, and skip tabs and line breaks.
func IsLocalPath(path string) bool {
	return strings.HasPrefix(path, "/") && !strings.HasPrefix(path, "//") &&
		!strings.ContainsFunc(path, func(r rune) bool { return r == '\\' || unicode.IsControl(r) })
}

func (a *Authenticator) redeem(code string) (next string, ok bool) {
	hash := sha256.Sum256([]byte(code))
	a.mu.Lock()
	defer a.mu.Unlock()
	i := slices.IndexFunc(a.links, func(l link) bool { return l.codeHash == hash })
	if i < 0 {
		return "", false
	}
	found := a.links[i]
	a.links = slices.Delete(a.links, i, i+1)
	return found.next, time.Now().Before(found.expires)
}

// ServeLink trades the code of a sign-in link for a cookie. A browser then passes through
// the console, which takes the cookie's key from the fragment; no server is ever sent that.
func (a *Authenticator) ServeLink(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	if r.Method == http.MethodHead {
		return // A link checker must not use the link up.
	}
	next, ok := a.redeem(r.URL.Query().Get("code"))
	switch {
	case ok:
		expires := strconv.FormatInt(time.Now().Add(cookieLifetime).Unix(), 10)
		cookie := expires + "." + a.sign("session "+expires)
		a.setCookie(w, r, cookie, cookieLifetime)
		if strings.Contains(r.Header.Get("Accept"), "text/html") {
			next = "/#" + url.Values{"key": {a.keyOf(cookie)}, "next": {next}}.Encode()
		}
	case slices.ContainsFunc(r.CookiesNamed(a.cookieName()), a.isFromLink):
		next = "/"
	default:
		page.Write(w, http.StatusUnauthorized, page.Page{
			Title: "This link no longer works", Text: "A sign-in link works once, for a few minutes. For a new one, run:", Command: "holdfast open",
		})
		return
	}
	w.Header().Set("Location", next)
	w.WriteHeader(http.StatusSeeOther)
}

// Scheme returns "https" if the client reached the gateway, or a proxy before it, over TLS, and otherwise "http".
func Scheme(r *http.Request) string {
	if r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https" {
		return "https"
	}
	return "http"
}

// sign is keyed by the owner's token, so a cookie outlives a restart and dies with the token.
func (a *Authenticator) sign(message string) string {
	mac := hmac.New(sha256.New, a.ownerHash[:])
	mac.Write([]byte(message))
	return hex.EncodeToString(mac.Sum(nil))
}

// cookieName differs between gateways, because browsers share cookies across a host's ports.
func (a *Authenticator) cookieName() string { return "holdfast_" + a.sign("cookie name")[:8] }

func (a *Authenticator) isFromLink(cookie *http.Cookie) bool {
	expires, signature, _ := strings.Cut(cookie.Value, ".")
	seconds, err := strconv.ParseInt(expires, 10, 64)
	return a.hasOwner && err == nil && time.Now().Unix() < seconds && hmac.Equal([]byte(signature), []byte(a.sign("session "+expires)))
}

// Admin admits an admin or a signed-in browser. It is not rate limited,
// because one page of the Temporal UI is hundreds of requests.
func (a *Authenticator) Admin(next http.Handler) http.Handler {
	// SameSite does not tell ports apart, so it would let any other local server's pages post here.
	var origins http.CrossOriginProtection
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		who, err := a.sender(r)
		cookies := r.CookiesNamed(a.cookieName())
		byCookie := (err != nil || !who.Admin) && len(cookies) > 0
		if byCookie {
			who, err = a.byCookie(r, cookies)
		}
		switch {
		case err != nil || !who.Admin:
			w.Header().Set("WWW-Authenticate", `Bearer realm="holdfast"`)
			page.Write(w, http.StatusUnauthorized, page.Page{
				Title: "Sign in to Holdfast", Text: "On the machine that runs Holdfast, run this and follow the link that it prints:", Command: "holdfast open",
			})
		case byCookie && origins.Check(r) != nil:
			problem.Write(w, domain.Errorf(domain.Forbidden, "This request came from another site's page."))
		default:
			next.ServeHTTP(w, signedIn(r, who))
		}
	})
}

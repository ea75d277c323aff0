package auth

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"holdfast/api/problem"
	"holdfast/internal/domain"
)

const (
	// SessionPath is where ServeSession must be served, for POST and DELETE.
	SessionPath = "/session"
	// ConsoleHeader must hold a cookie's key for the API to honour that cookie. No other site's page can
	// send it, because the browser would first ask the gateway, which never agrees.
	ConsoleHeader = "X-Holdfast-Console"
)

func fromConsole(r *http.Request) bool { return r.Header.Get(ConsoleHeader) != "" && !crossSite(r) }

// keyOf returns the other half of a sign-in. A browser sends its cookie to every port of the host, but
// keeps the key in this origin's storage. It is given out only together with a new cookie.
func (a *Authenticator) keyOf(cookie string) string { return a.sign("console key " + cookie) }

// keyedCookies returns the request's cookies whose key it also has.
func (a *Authenticator) keyedCookies(r *http.Request) []*http.Cookie {
	return slices.DeleteFunc(r.CookiesNamed(a.cookieName()), func(cookie *http.Cookie) bool {
		return !hmac.Equal([]byte(r.Header.Get(ConsoleHeader)), []byte(a.keyOf(cookie.Value)))
	})
}

// ServeSession trades the bearer token or password of a POST for a cookie, and its key
// in the response's ConsoleHeader. A DELETE takes the cookie away.
func (a *Authenticator) ServeSession(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	if !fromConsole(r) {
		problem.Write(w, domain.Errorf(domain.Forbidden, "Only the console's own page may sign a browser in or out."))
		return
	}
	if r.Method == http.MethodDelete {
		a.setCookie(w, r, "", -time.Second)
		w.WriteHeader(http.StatusNoContent)
		return
	}
	secret := bearerToken(r)
	who, err := a.bySecret(r, secret)
	if err == nil {
		err = who.Need(domain.ReadAccess)
	}
	if err != nil {
		problem.Write(w, err)
		return
	}
	// The cookie holds the secret, sealed, so that it ends when that is revoked or changed.
	expires := strconv.FormatInt(time.Now().Add(cookieLifetime).Unix(), 10)
	sealed := a.sealer().Seal(nil, nil, []byte(secret), []byte(expires))
	cookie := expires + "." + base64.RawURLEncoding.EncodeToString(sealed)
	a.setCookie(w, r, cookie, cookieLifetime)
	w.Header().Set(ConsoleHeader, a.keyOf(cookie))
	w.WriteHeader(http.StatusNoContent)
}

func (a *Authenticator) setCookie(w http.ResponseWriter, r *http.Request, value string, lifetime time.Duration) {
	http.SetCookie(w, &http.Cookie{
		Name: a.cookieName(), Value: value, Path: "/", MaxAge: int(lifetime.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: Scheme(r) == "https",
	})
}

// byCookie signs a browser in. The caller must have ruled out another site's page.
func (a *Authenticator) byCookie(r *http.Request, cookies []*http.Cookie) (domain.Principal, error) {
	if slices.ContainsFunc(cookies, a.isFromLink) {
		return domain.Owner, nil
	}
	for _, cookie := range cookies {
		expires, encoded, _ := strings.Cut(cookie.Value, ".")
		seconds, _ := strconv.ParseInt(expires, 10, 64)          // A bad time is long past,
		sealed, _ := base64.RawURLEncoding.DecodeString(encoded) // and bad bytes do not open.
		if secret, err := a.sealer().Open(nil, nil, sealed, []byte(expires)); err == nil && time.Now().Unix() < seconds {
			return a.bySecret(r, string(secret))
		}
	}
	return a.bySecret(r, "")
}

func (a *Authenticator) sealer() cipher.AEAD {
	key := sha256.Sum256([]byte(a.sign("cookie key")))
	block, _ := aes.NewCipher(key[:]) // Neither fails with a key of this size.
	sealer, _ := cipher.NewGCMWithRandomNonce(block)
	return sealer
}

package auth

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"strconv"
	"strings"
	"time"

	"holdfast/api/problem"
	"holdfast/internal/domain"
)

const (
	// SessionPath is where ServeSession must be served, for POST and DELETE.
	SessionPath = "/session"
	// ConsoleHeader must come with a cookie for the API to honour it. No other site's page can send
	// it, because the browser would first ask the gateway, which never agrees.
	ConsoleHeader = "X-Holdfast-Console"
)

func fromConsole(r *http.Request) bool { return r.Header.Get(ConsoleHeader) != "" && !crossSite(r) }

// ServeSession trades the bearer token or password of a POST for a cookie. A DELETE takes the cookie away.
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
	a.setCookie(w, r, expires+"."+base64.RawURLEncoding.EncodeToString(sealed), cookieLifetime)
	w.WriteHeader(http.StatusNoContent)
}

func (a *Authenticator) setCookie(w http.ResponseWriter, r *http.Request, value string, lifetime time.Duration) {
	http.SetCookie(w, &http.Cookie{
		Name: a.cookieName(), Value: value, Path: "/", MaxAge: int(lifetime.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: Scheme(r) == "https",
	})
}

// byCookie signs a browser in. The caller must have ruled out another site's page.
func (a *Authenticator) byCookie(r *http.Request) (domain.Principal, error) {
	if a.hasCookie(r) {
		return domain.Owner, nil
	}
	for _, cookie := range r.CookiesNamed(a.cookieName()) {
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

package auth_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"holdfast/api/auth"
	"holdfast/internal/domain"
)

func withToken(token string) *auth.Authenticator { return auth.New(auth.Options{OwnerToken: token}) }

func bearing(token string) *http.Request {
	request := httptest.NewRequest(http.MethodGet, "/api/v1/runs", nil)
	request.Header.Set("Authorization", "Bearer "+token)
	return request
}

func follow(a *auth.Authenticator, method, link string) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	a.ServeLink(response, httptest.NewRequest(method, link, nil))
	return response
}

func signIn(t *testing.T, a *auth.Authenticator) *http.Cookie {
	cookie, err := http.ParseSetCookie(follow(a, http.MethodGet, a.SignInLink("http://localhost", "")).Header().Get("Set-Cookie"))
	require.NoError(t, err)
	return cookie
}

func adminStatus(a *auth.Authenticator, cookie *http.Cookie, site string) int {
	request, response := httptest.NewRequest(http.MethodPost, "/temporal/", nil), httptest.NewRecorder()
	request.AddCookie(cookie)
	request.Header.Set("Sec-Fetch-Site", site)
	a.Admin(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})).ServeHTTP(response, request)
	return response.Code
}

func TestOnlyTheExactTokenSignsIn(t *testing.T) {
	t.Parallel()
	who, err := withToken("secret").Request(bearing("secret"))
	require.NoError(t, err)
	require.Equal(t, domain.Owner, who)
	for _, pair := range [][2]string{{"secret", ""}, {"secret", "secre"}, {"secret", "Secret"}, {"", ""}} {
		_, err := withToken(pair[0]).Request(bearing(pair[1]))
		require.Equal(t, domain.Unauthorized, domain.CodeOf(err), pair)
	}
}

func TestRateLimitIsPerPrincipalRefillsAndFollowsTheConfig(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		limit := 2
		a := auth.New(auth.Options{RateLimit: func() int { return limit }})
		require.NoError(t, a.Allow(domain.Owner))
		require.NoError(t, a.Allow(domain.Owner))
		require.Equal(t, domain.RateLimited, domain.CodeOf(a.Allow(domain.Owner)))
		require.NoError(t, a.Allow(domain.Principal{ID: "guest"}))
		time.Sleep(31 * time.Second)
		require.NoError(t, a.Allow(domain.Owner))
		require.Error(t, a.Allow(domain.Owner))
		limit = 0
		require.NoError(t, a.Allow(domain.Owner))
	})
}

func TestASignInLinkWorksOnceAndBriefly(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		a := withToken("secret")
		link, late := a.SignInLink("http://localhost/", "/temporal/x?y=1"), a.SignInLink("http://localhost", "")
		require.Empty(t, follow(a, http.MethodHead, link).Header().Get("Set-Cookie"))
		require.Equal(t, "/temporal/x?y=1", follow(a, http.MethodGet, link).Header().Get("Location"))
		require.Equal(t, http.StatusUnauthorized, follow(a, http.MethodGet, link).Code)
		time.Sleep(auth.LinkLifetime)
		require.Equal(t, http.StatusUnauthorized, follow(a, http.MethodGet, late).Code)
	})
}

func TestALinksCookieOpensTheAPIOnlyWithItsKey(t *testing.T) {
	t.Parallel()
	a := withToken("secret")
	link := a.SignInLink("http://localhost", "/temporal/x?y=1")
	visit := func(cookies ...*http.Cookie) *http.Response {
		request, response := httptest.NewRequest(http.MethodGet, link, nil), httptest.NewRecorder()
		request.Header.Set("Accept", "text/html,*/*")
		for _, cookie := range cookies {
			request.AddCookie(cookie)
		}
		a.ServeLink(response, request)
		return response.Result()
	}
	first := visit()
	require.NoError(t, first.Body.Close())
	cookie := first.Cookies()[0]
	handed, err := url.ParseQuery(strings.TrimPrefix(first.Header.Get("Location"), "/#"))
	require.NoError(t, err)
	require.Equal(t, "/temporal/x?y=1", handed.Get("next"))

	for key, admitted := range map[string]bool{handed.Get("key"): true, "1": false, cookie.Value: false} {
		request := httptest.NewRequest(http.MethodGet, "/api/v1/runs", nil)
		request.AddCookie(cookie)
		request.Header.Set(auth.ConsoleHeader, key)
		_, err := a.Request(request)
		require.Equal(t, admitted, err == nil, key)
	}
	require.Equal(t, http.StatusOK, adminStatus(a, cookie, "same-origin"))

	again := visit(cookie)
	require.NoError(t, again.Body.Close())
	require.Equal(t, "/", again.Header.Get("Location"), "a cookie must not buy its key")
}

func TestASignInLinkLeadsOnlyToThisGateway(t *testing.T) {
	t.Parallel()
	a := withToken("secret")
	for _, next := range []string{"https://example.com", "//example.com", `/\example.com`, "/\t/example.com", "example.com"} {
		require.Equal(t, "/temporal/", follow(a, http.MethodGet, a.SignInLink("http://localhost", next)).Header().Get("Location"), next)
	}
}

func TestTheCookieOutlivesARestartButNotItsTokenOrItsTime(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		cookie := signIn(t, withToken("secret"))
		require.True(t, cookie.HttpOnly)
		require.Equal(t, http.SameSiteLaxMode, cookie.SameSite)
		restarted, changed := withToken("secret"), withToken("another")
		require.Equal(t, http.StatusOK, adminStatus(restarted, cookie, "same-origin"))
		require.Equal(t, http.StatusForbidden, adminStatus(restarted, cookie, "same-site"))
		require.Equal(t, http.StatusUnauthorized, adminStatus(changed, &http.Cookie{Name: signIn(t, changed).Name, Value: cookie.Value}, "same-origin"))
		require.Equal(t, http.StatusUnauthorized, adminStatus(restarted, &http.Cookie{Name: cookie.Name, Value: "9" + cookie.Value}, "same-origin"))
		time.Sleep(time.Duration(cookie.MaxAge) * time.Second)
		require.Equal(t, http.StatusUnauthorized, adminStatus(restarted, cookie, "same-origin"))
	})
}

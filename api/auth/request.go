package auth

import (
	"context"
	"net/http"
	"strings"

	"holdfast/api/problem"
	"holdfast/internal/domain"
	"holdfast/internal/signin"
)

// Request returns who sent the request, if they have the scope for it, and counts it against their rate limit.
func (a *Authenticator) Request(r *http.Request) (domain.Principal, error) {
	who, err := a.sender(r)
	if err == nil {
		err = who.Need(neededFor(r, who))
	}
	if err == nil {
		err = a.Allow(who)
	}
	return who, err
}

// sender signs a request in. Its bearer token may be the password, as in OpenClaw.
func (a *Authenticator) sender(r *http.Request) (domain.Principal, error) {
	if bearerToken(r) == "" && fromConsole(r) {
		return a.byCookie(r, a.keyedCookies(r))
	}
	return a.bySecret(r, bearerToken(r))
}

func (a *Authenticator) bySecret(r *http.Request, secret string) (domain.Principal, error) {
	given := Credentials{Token: secret}
	if !signin.LooksIssued(given.Token) {
		given = Credentials{Password: given.Token}
	}
	session, err := a.SignIn(r.Context(), r, given)
	if end, revocable := r.Context().Value(endKey{}).(context.CancelCauseFunc); revocable && err == nil {
		context.AfterFunc(r.Context(), session.OnRevoke(func() { end(signin.ErrRevoked) }))
	}
	return session.Who, err
}

// neededFor goes by the method, so that a new route is covered. What needs admin is each route's to say.
func neededFor(r *http.Request, who domain.Principal) domain.Access {
	reads := r.Method == http.MethodGet || r.Method == http.MethodHead
	approvals := strings.HasPrefix(r.URL.Path, "/api/v1/approvals")
	switch {
	case approvals && (!reads || who.Need(domain.ApprovalsAccess) == nil):
		return domain.ApprovalsAccess
	// Each of the MCP server's tools makes a request of its own, which is checked in turn.
	case reads, r.URL.Path == "/mcp":
		return domain.ReadAccess
	case strings.HasPrefix(r.URL.Path, "/api/v1/hosts"):
		// Granting a host is giving leave in advance.
		return domain.WriteAccess | domain.ApprovalsAccess
	}
	return domain.WriteAccess
}

type endKey struct{}

// Revocable ends a request's context, with the cause signin.ErrRevoked, when what it signed in with is revoked.
func Revocable(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, end := context.WithCancelCause(r.Context())
		defer end(nil)
		next.ServeHTTP(w, r.WithContext(context.WithValue(ctx, endKey{}, end)))
	})
}

// Bearer admits the requests that Request does. A cookie counts only beside its key in ConsoleHeader.
func (a *Authenticator) Bearer(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		who, err := a.Request(r)
		if err != nil {
			problem.Write(w, err)
			return
		}
		next.ServeHTTP(w, signedIn(r, who))
	})
}

func bearerToken(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

type principalKey struct{}

func signedIn(r *http.Request, who domain.Principal) *http.Request {
	return r.WithContext(context.WithValue(r.Context(), principalKey{}, who))
}

// Who returns the principal that Bearer or Admin admitted. Outside them it is
// the zero value, which owns nothing and is no admin.
func Who(ctx context.Context) domain.Principal {
	who, _ := ctx.Value(principalKey{}).(domain.Principal)
	return who
}

package api

import (
	"context"
	"net/http"
	"net/url"

	"holdfast/api/auth"
	"holdfast/api/problem"
	"holdfast/internal/domain"
)

// Tunnel is the gateway's handler as a tunnel's listener serves it. The zero value of ExposeEverything
// passes only the webhook routes.
type Tunnel struct {
	Gateway          http.Handler
	ExposeEverything bool
	// PublicURL gives the address whose name the gateway answers to on this listener.
	PublicURL func() string
}

type publicHostKey struct{}

func (t Tunnel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !t.ExposeEverything && !isWebhookRoute(r.URL.EscapedPath()) {
		problem.Write(w, domain.Errorf(domain.NotFound, "Only webhooks are served at this address."))
		return
	}
	if public, err := url.Parse(t.PublicURL()); err == nil && public.Host != "" {
		r = r.WithContext(context.WithValue(r.Context(), publicHostKey{}, public.Host))
	}
	t.Gateway.ServeHTTP(w, auth.Tunnelled(r))
}

package auth

import (
	"context"
	"net/http"
)

type tunnelKey struct{}

// Tunnelled marks a request that a tunnel's program passed on. It comes from loopback and its sender wrote
// its headers, so neither signs it in, and its failed sign-ins are not counted against this machine.
func Tunnelled(r *http.Request) *http.Request {
	r = r.WithContext(context.WithValue(r.Context(), tunnelKey{}, true))
	r.RemoteAddr = "0.0.0.0:0"
	return r
}

func tunnelled(r *http.Request) bool { return r.Context().Value(tunnelKey{}) != nil }

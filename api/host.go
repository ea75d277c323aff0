package api

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"path"
	"slices"
	"strings"

	"holdfast/api/problem"
	"holdfast/internal/config"
	"holdfast/internal/domain"
)

// checkHost refuses names and origins that the owner did not list. Otherwise a web page
// could point its own name at this address and pass as the same origin.
func checkHost(current func() *config.Config, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		gateway, name, origin := current().Gateway, hostName(r.Host), r.Header.Get("Origin")
		if public, tunnelled := r.Context().Value(publicHostKey{}).(string); tunnelled {
			gateway.AllowedHosts = append(slices.Clip(gateway.AllowedHosts), public)
		}
		switch {
		case !anyHostMayAsk(r.URL.EscapedPath()) && !knownHost(name, gateway):
			problem.Write(w, domain.Errorf(domain.Forbidden,
				"This gateway does not answer to the name %q. Add it to gateway.allowed_hosts in the config.", domain.Clip(name, 255)))
		case origin != "" && !knownOrigin(origin, r.Host, gateway):
			problem.Write(w, domain.Errorf(domain.Forbidden,
				"Pages of %q may not use this gateway. If the site is yours, add it to gateway.allowed_hosts in the config.", domain.Clip(origin, 255)))
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// knownOrigin compares ports too: another server on this machine is another site.
func knownOrigin(origin, host string, gateway config.Gateway) bool {
	page, err := url.Parse(origin)
	if err != nil || page.Host == "" {
		return false
	}
	same := func(other string) bool { return strings.EqualFold(page.Host, other) }
	return same(host) || slices.ContainsFunc(gateway.AllowedHosts, same)
}

// anyHostMayAsk covers what tunnels and probes reach under names of their own.
func anyHostMayAsk(route string) bool {
	return path.Clean(route) == "/health" || isWebhookRoute(route)
}

func isWebhookRoute(route string) bool {
	route = path.Clean(route)
	return route == "/webhook" || strings.HasPrefix(route, "/webhooks/") || strings.HasPrefix(route, "/hooks/") ||
		strings.HasPrefix(route, "/channels/") && strings.HasSuffix(route, "/webhook")
}

func knownHost(name string, gateway config.Gateway) bool {
	if _, err := netip.ParseAddr(name); err == nil || name == "localhost" {
		return true
	}
	return name != "" && name == hostName(gateway.Bind) ||
		slices.ContainsFunc(gateway.AllowedHosts, func(allowed string) bool { return hostName(allowed) == name })
}

func hostName(address string) string {
	if host, _, err := net.SplitHostPort(address); err == nil {
		address = host
	}
	return strings.TrimSuffix(strings.ToLower(strings.Trim(address, "[]")), ".")
}

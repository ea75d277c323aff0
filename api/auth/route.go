package auth

import (
	"cmp"
	"context"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"holdfast/internal/config"
	"holdfast/internal/domain"
)

// forwardingHeaders are those by which proxies and tunnels give themselves away.
var forwardingHeaders = []string{
	"Forwarded", "Via", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-Ip", "Cf-Connecting-Ip",
	"Tailscale-User-Login", "Tailscale-Funnel-Request",
}

func forwarded(r *http.Request) bool {
	return slices.ContainsFunc(forwardingHeaders, func(name string) bool { return len(r.Header.Values(name)) > 0 })
}

// byRoute signs in by the way a request came. Any page open in the user's browser
// could send one the same way, so other sites' requests are refused.
func (a *Authenticator) byRoute(ctx context.Context, r *http.Request) (Session, error) {
	if tunnelled(r) {
		return Session{}, domain.Errorf(domain.Unauthorized, "This request came through the tunnel, so it needs a token.")
	}
	if crossSite(r) {
		return Session{}, domain.Errorf(domain.Unauthorized, "This request came from another site's page, so it needs a token.")
	}
	var identity domain.Identity
	var err error
	switch a.settings.Mode {
	case config.ModeTailscale:
		identity, err = a.tailscaleIdentity(ctx, r)
	case config.ModeTrustedProxy:
		identity, err = a.proxyIdentity(r)
	default:
		return local(r)
	}
	if err != nil {
		return Session{}, err
	}
	return a.accounts.ByIdentity(ctx, identity)
}

func crossSite(r *http.Request) bool {
	if site := r.Header.Get("Sec-Fetch-Site"); site != "" {
		return site != "same-origin" && site != "none"
	}
	origin, err := url.Parse(r.Header.Get("Origin"))
	return err != nil || r.Header.Get("Origin") != "" && !strings.EqualFold(origin.Host, r.Host)
}

func local(r *http.Request) (Session, error) {
	host := (&url.URL{Host: r.Host}).Hostname()
	address, _ := netip.ParseAddr(host) // A name is no loopback address.
	if !remoteAddress(r).IsLoopback() || forwarded(r) || !address.IsLoopback() && !strings.EqualFold(host, "localhost") {
		return Session{}, domain.Errorf(domain.Unauthorized, "This request did not come straight from the gateway's machine, so it needs a token.")
	}
	return Session{Who: domain.Owner}, nil
}

func (a *Authenticator) proxyIdentity(r *http.Request) (domain.Identity, error) {
	if !a.settings.Trusts(remoteAddress(r)) {
		return domain.Identity{}, domain.Errorf(domain.Unauthorized, "%s is not in gateway.auth.trusted_proxies, so it needs a token.", remoteAddress(r))
	}
	// A second value is the client's own, which a careless proxy has passed on.
	header := cmp.Or(a.settings.UserHeader, "X-Forwarded-User")
	names := r.Header.Values(header)
	if len(names) != 1 || names[0] == "" {
		return domain.Identity{}, domain.Errorf(domain.Unauthorized, "The proxy must name the user in one %s header.", header)
	}
	return domain.Identity{Channel: "proxy", Identifier: names[0]}, nil
}

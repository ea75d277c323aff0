// Package dialer is the one way out to addresses that a model or an outsider chose.
package dialer

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"time"

	"holdfast/internal/dialer/hosts"
	"holdfast/internal/domain"
)

const (
	connectTimeout = 30 * time.Second
	// headStart is how long one address may take while there are others to try.
	headStart      = 4 * time.Second
	maxRedirects   = 10
	maxHeaderBytes = 256 << 10
)

// Dialer checks every address of a name, then connects to one that it checked. The zero
// value reaches public addresses only. A refusal is a domain error of kind Forbidden.
type Dialer struct {
	// AllowPrivate returns the entries of network.allow_private.
	AllowPrivate func() []string
	// ConnectTo returns network.connect_to, which sends a host's connections elsewhere.
	ConnectTo func() map[string]string
	// OwnPorts are refused at every address of this machine, whatever is allowed.
	OwnPorts []int

	// Lookup, Connect, Interfaces and Roots replace the system's, if set.
	Lookup     func(ctx context.Context, host string) ([]netip.Addr, error)
	Connect    func(ctx context.Context, to netip.AddrPort) (net.Conn, error)
	Interfaces func() ([]net.Addr, error)
	Roots      *x509.CertPool
}

// PublicOnly returns the same dialer without the owner's exceptions.
func (d Dialer) PublicOnly() Dialer {
	d.AllowPrivate = nil
	return d
}

// DialContext has the shape that net/http wants. It makes TCP connections only.
func (d Dialer) DialContext(ctx context.Context, _, address string) (net.Conn, error) {
	target, err := hosts.ParseTarget(address)
	if err != nil {
		return nil, err
	}
	return d.Dial(ctx, target)
}

// Dial connects to a target, unless any of its addresses is refused.
func (d Dialer) Dial(ctx context.Context, target hosts.Target) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	target = d.redirect(target)
	addresses, err := d.resolve(ctx, target.Host)
	if err != nil || len(addresses) == 0 {
		return nil, domain.Errorf(domain.Unavailable, "The name %s could not be resolved.", target.Host)
	}
	for _, address := range addresses {
		if err := d.check(target, netip.AddrPortFrom(innermost(address), target.Port)); err != nil {
			return nil, err
		}
	}
	for i, address := range addresses {
		patience := headStart
		if i == len(addresses)-1 {
			patience = connectTimeout
		}
		var conn net.Conn
		if conn, err = d.connect(ctx, netip.AddrPortFrom(address.Unmap(), target.Port), patience); err == nil {
			return conn, nil
		}
	}
	return nil, domain.Errorf(domain.Unavailable, "%s could not be reached: %v.", target, err)
}

// redirect follows the owner's mapping. Where it leads is checked like any other target.
func (d Dialer) redirect(target hosts.Target) hosts.Target {
	if d.ConnectTo == nil {
		return target
	}
	for from, to := range d.ConnectTo() {
		if source, err := hosts.ParseTarget(from); err == nil && source == target {
			if instead, err := hosts.ParseTarget(to); err == nil {
				return instead
			}
		}
	}
	return target
}

func (d Dialer) resolve(ctx context.Context, host string) ([]netip.Addr, error) {
	if address, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{address}, nil
	}
	if d.Lookup != nil {
		return d.Lookup(ctx, host)
	}
	return net.DefaultResolver.LookupNetIP(ctx, "ip", host)
}

func (d Dialer) connect(ctx context.Context, to netip.AddrPort, patience time.Duration) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if d.Connect != nil {
		return d.Connect(ctx, to)
	}
	return new(net.Dialer).DialContext(ctx, "tcp", to.String())
}

func (d Dialer) check(target hosts.Target, at netip.AddrPort) error {
	kind := kindOf(at.Addr())
	switch {
	case kind == unusable:
		return domain.Errorf(domain.Forbidden, "%s leads to %s, which is not the address of another machine.", target, at.Addr())
	case slices.Contains(d.OwnPorts, int(at.Port())) && d.isThisMachine(at.Addr()):
		return domain.Errorf(domain.Forbidden, "%s is one of Holdfast's own ports, which no setting opens.", target)
	case kind == public:
		return nil
	}
	if d.AllowPrivate != nil {
		for _, entry := range d.AllowPrivate() {
			exception, err := hosts.ParseException(entry)
			if err == nil && (exception.ListsAddress(at) || kind == private && exception.ListsName(target)) {
				return nil
			}
		}
	}
	entry := target.String()
	if kind == metadata {
		entry = at.String()
	}
	return domain.Errorf(domain.Forbidden, "%s leads to the private address %s. Only the owner can open it, by adding %q to network.allow_private in the config.", target, at.Addr(), entry)
}

// isThisMachine errs towards yes.
func (d Dialer) isThisMachine(address netip.Addr) bool {
	list := net.InterfaceAddrs
	if d.Interfaces != nil {
		list = d.Interfaces
	}
	own, err := list()
	return err != nil || address.IsLoopback() || slices.ContainsFunc(own, func(candidate net.Addr) bool {
		network, ok := candidate.(*net.IPNet)
		return ok && network.IP.Equal(address.AsSlice())
	})
}

// Client returns an HTTP client whose every connection, and so every redirect,
// goes through the dialer. The caller bounds the time and the body's size.
func (d Dialer) Client() *http.Client {
	return &http.Client{
		Transport: &http.Transport{
			DialContext: d.DialContext, ForceAttemptHTTP2: true, TLSHandshakeTimeout: connectTimeout, MaxResponseHeaderBytes: maxHeaderBytes,
			TLSClientConfig: &tls.Config{RootCAs: d.Roots, MinVersion: tls.VersionTLS12},
			// A kept connection would outlive an exception that the owner takes back.
			DisableKeepAlives: true,
		},
		CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
			if len(earlier) > maxRedirects {
				return domain.Errorf(domain.Invalid, "The address redirects more than %d times.", maxRedirects)
			}
			if next.URL.Scheme != "http" && next.URL.Scheme != "https" {
				return domain.Errorf(domain.Forbidden, "The address redirects to one that is neither http nor https.")
			}
			next.Header.Del("Referer") // It would carry the first address's query to another host.
			return nil
		},
	}
}

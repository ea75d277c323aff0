// Package dialertest gives tests a dialer for a made-up internet.
package dialertest

import (
	"context"
	"crypto/x509"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"testing"

	"holdfast/internal/dialer"
)

// PrivateHost resolves to a private address. Every other name resolves to a public one.
const PrivateHost = "intranet.test"

// SecureHost is the only name for which the certificate is valid.
const SecureHost = "example.com"

// Serving returns a dialer that looks nothing up, and whose every connection goes to the handler on loopback. Port 443 speaks TLS.
func Serving(t testing.TB, handler http.Handler) dialer.Dialer {
	plain, secure := httptest.NewServer(handler), httptest.NewUnstartedServer(handler)
	secure.EnableHTTP2, secure.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	secure.StartTLS()
	t.Cleanup(func() {
		for _, server := range []*httptest.Server{plain, secure} {
			server.CloseClientConnections()
			server.Close()
		}
	})
	roots := x509.NewCertPool()
	roots.AddCert(secure.Certificate())
	return dialer.Dialer{
		Roots: roots,
		Lookup: func(_ context.Context, host string) ([]netip.Addr, error) {
			if host == PrivateHost {
				return []netip.Addr{netip.MustParseAddr("10.0.0.7")}, nil
			}
			return []netip.Addr{netip.MustParseAddr("93.184.216.34")}, nil
		},
		Connect: func(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
			server := plain
			if to.Port() == 443 {
				server = secure
			}
			return new(net.Dialer).DialContext(ctx, "tcp", server.Listener.Addr().String())
		},
	}
}

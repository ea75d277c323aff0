// Package dialertest gives tests a dialer for a made-up internet.
package dialertest

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"testing"

	"holdfast/internal/dialer"
)

// PrivateHost resolves to a private address. Every other name resolves to a public one.
const PrivateHost = "intranet.test"

// Serving returns a dialer that looks nothing up, and whose every connection goes to the handler on loopback.
func Serving(t testing.TB, handler http.Handler) dialer.Dialer {
	server := httptest.NewServer(handler)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return dialer.Dialer{
		Lookup: func(_ context.Context, host string) ([]netip.Addr, error) {
			if host == PrivateHost {
				return []netip.Addr{netip.MustParseAddr("10.0.0.7")}, nil
			}
			return []netip.Addr{netip.MustParseAddr("93.184.216.34")}, nil
		},
		Connect: func(ctx context.Context, _ netip.AddrPort) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", server.Listener.Addr().String())
		},
	}
}

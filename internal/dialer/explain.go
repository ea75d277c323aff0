package dialer

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"syscall"
	"time"
)

// Explain words the failure of an HTTP exchange as a clause about peer, such as "the receiver"
// or "it", that had limit to answer. It uses none of the error's own text, which quotes the address.
func Explain(err error, peer string, limit time.Duration) string {
	peers := peer + "'s"
	if peer == "it" {
		peers = "its"
	}
	_, unresolved := errors.AsType[*net.DNSError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Sprintf("%s did not finish within %s", peer, limit)
	case unresolved:
		return peers + " host name could not be looked up"
	case untrusted:
		return peers + " TLS certificate is not valid for it, or not trusted by this machine"
	case errors.Is(err, syscall.ECONNREFUSED):
		return peer + " refused the connection"
	case errors.Is(err, http.ErrSchemeMismatch):
		return peer + " speaks plain HTTP, but its url starts with https://"
	}
	return "the connection to " + peer + " failed before it answered"
}

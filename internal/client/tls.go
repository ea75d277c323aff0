package client

import (
	"crypto/tls"
	"errors"

	"holdfast/internal/home"
	"holdfast/internal/signin/certificate"
)

// pinnedTo trusts the one certificate that the home names. A chain would not do:
// the gateway is reached by its local address, which a public certificate never covers.
func pinnedTo(locate func() (home.Gateway, error)) *tls.Config {
	return &tls.Config{InsecureSkipVerify: true, VerifyConnection: func(state tls.ConnectionState) error {
		gateway, err := locate()
		if err == nil && certificate.Fingerprint(state.PeerCertificates[0].Raw) != gateway.Fingerprint {
			return errors.New("its certificate is not the one that this home's gateway serves")
		}
		return err
	}}
}

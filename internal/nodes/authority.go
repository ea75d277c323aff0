package nodes

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"math/big"
	"time"

	"holdfast/internal/domain"
	"holdfast/internal/home"
	"holdfast/internal/nodes/link"
)

// clockSlack allows for gateways whose clocks differ.
const clockSlack = 5 * time.Minute

var (
	always  = time.Unix(0, 0)
	forever = time.Date(9999, time.January, 1, 0, 0, 0, 0, time.UTC)
)

// authority signs the certificates of the gateway and its nodes. It all follows from
// one secret in the home, so every process that shares the home has the same.
type authority struct {
	key         ed25519.PrivateKey
	certificate *x509.Certificate
}

func openAuthority(dir home.Dir) (*authority, error) {
	secret, err := dir.Secret("node-ca.key")
	if err != nil {
		return nil, err
	}
	seed := sha256.Sum256([]byte(secret))
	a := &authority{key: ed25519.NewKeyFromSeed(seed[:])}
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: "Holdfast nodes"}, NotBefore: always, NotAfter: forever,
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign,
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, a.key.Public(), a.key)
	if err != nil {
		return nil, fmt.Errorf("make the nodes' authority: %w", err)
	}
	a.certificate, err = x509.ParseCertificate(signed)
	return a, err
}

// serverConfig has a key that exists only in this process.
func (a *authority) serverConfig() (*tls.Config, error) {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		return nil, err
	}
	signed, err := a.sign(&x509.Certificate{DNSNames: []string{link.ServerName}, NotBefore: always, NotAfter: forever}, x509.ExtKeyUsageServerAuth, public)
	if err != nil {
		return nil, err
	}
	trusted := x509.NewCertPool()
	trusted.AddCert(a.certificate)
	return &tls.Config{
		MinVersion: tls.VersionTLS13, ClientAuth: tls.VerifyClientCertIfGiven, ClientCAs: trusted, SessionTicketsDisabled: true,
		Certificates: []tls.Certificate{{Certificate: [][]byte{signed, a.certificate.Raw}, PrivateKey: private}},
	}, nil
}

// issue takes nothing from a request but its key, and gives a certificate that cannot pass for a gateway's.
func (a *authority) issue(node domain.Node, request *x509.CertificateRequest, until time.Time) (link.Issued, error) {
	template := &x509.Certificate{Subject: pkix.Name{CommonName: node.ID}, NotBefore: time.Now().Add(-clockSlack), NotAfter: until}
	signed, err := a.sign(template, x509.ExtKeyUsageClientAuth, request.PublicKey)
	return link.Issued{Name: node.Name, Certificate: signed, Authority: a.certificate.Raw}, err
}

func (a *authority) sign(template *x509.Certificate, use x509.ExtKeyUsage, public any) ([]byte, error) {
	template.BasicConstraintsValid, template.KeyUsage, template.ExtKeyUsage = true, x509.KeyUsageDigitalSignature, []x509.ExtKeyUsage{use}
	return x509.CreateCertificate(rand.Reader, template, a.certificate, public, a.key)
}

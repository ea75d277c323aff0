package daemon

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/home"
	"holdfast/internal/nodes/link"
)

const (
	identityFile   = "identity.json"
	maxAnswerBytes = 16 << 10
	pairAgain      = "To pair again, run `holdfast nodes pair NAME` on the gateway."
)

// identity is one file, so that a key and its certificate change together.
type identity struct {
	link.Issued
	Gateway string             `json:"gateway"`
	Key     ed25519.PrivateKey `json:"key"`
	// Since is when it was issued, by this machine's clock.
	Since time.Time `json:"since"`

	leaf, authority *x509.Certificate
}

func (i *identity) parse() (err error) {
	if len(i.Key) != ed25519.PrivateKeySize {
		return errors.New("it has no key")
	}
	if i.leaf, err = x509.ParseCertificate(i.Certificate); err == nil {
		i.authority, err = x509.ParseCertificate(i.Authority)
	}
	return err
}

func loadIdentity(state home.Dir) (*identity, error) {
	var loaded identity
	encoded, err := os.ReadFile(state.State(identityFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, domain.Errorf(domain.NotFound, "This machine is not paired. Run `holdfast nodes pair NAME` on the gateway, and then here the command that it prints.")
	}
	if err == nil {
		err = json.Unmarshal(encoded, &loaded)
	}
	if err == nil {
		err = loaded.parse()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read %s (%w). %s", state.State(identityFile), err, pairAgain)
	}
	return &loaded, nil
}

// renewAt leaves two thirds of the lifetime for being offline.
func (i *identity) renewAt() time.Time {
	return i.Since.Add(max(time.Second, i.leaf.NotAfter.Sub(i.Since)/3))
}

func (i *identity) client() *http.Client {
	trusted := x509.NewCertPool()
	trusted.AddCert(i.authority)
	own := &tls.Certificate{Certificate: [][]byte{i.Certificate}, PrivateKey: i.Key}
	return clientWith(&tls.Config{RootCAs: trusted, GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return own, nil }})
}

func clientWith(secure *tls.Config) *http.Client {
	secure.MinVersion, secure.ServerName = tls.VersionTLS13, link.ServerName
	return &http.Client{
		Transport: &http.Transport{TLSClientConfig: secure, DisableKeepAlives: true}, Timeout: link.Patience,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// pinnedClient talks only to a server whose certificate comes from the pinned authority.
func pinnedClient(pin link.Pin) *http.Client {
	return clientWith(&tls.Config{
		InsecureSkipVerify: true, // The node has only the pin so far, which VerifyConnection checks.
		VerifyConnection: func(state tls.ConnectionState) error {
			trusted := x509.NewCertPool()
			for _, certificate := range state.PeerCertificates[1:] {
				if link.PinOf(certificate) == pin {
					trusted.AddCert(certificate)
				}
			}
			if _, err := state.PeerCertificates[0].Verify(x509.VerifyOptions{Roots: trusted, DNSName: link.ServerName}); err != nil {
				return domain.Errorf(domain.Forbidden, "That is not the gateway that made this code, so the code was not sent. Check the address and the code.")
			}
			return nil
		},
	})
}

// apply gets a certificate for a key, of which only the public half is sent, and saves both.
func apply(ctx context.Context, client *http.Client, state home.Dir, next *identity, path string, secret []byte) error {
	signed, err := x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{}, next.Key)
	if err != nil {
		return err
	}
	body, _ := json.Marshal(link.Application{Secret: secret, Request: signed}) // Bytes always encode.
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://"+next.Gateway+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return refusal(response)
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, maxAnswerBytes)).Decode(&next.Issued); err != nil {
		return err
	}
	if err := next.parse(); err != nil {
		return err
	}
	next.Since = time.Now()
	encoded, _ := json.Marshal(next)
	return state.WriteState(identityFile, encoded)
}

// refusal is Forbidden if trying again is of no use.
func refusal(response *http.Response) error {
	text, _ := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes)) // The status stands without it.
	if response.StatusCode == http.StatusForbidden {
		return domain.Errorf(domain.Forbidden, "%s", bytes.TrimSpace(text))
	}
	return fmt.Errorf("the gateway answered %s: %s", response.Status, bytes.TrimSpace(text))
}

// Pair spends a code, and returns the name that the gateway has for this node. It replaces an earlier pairing.
func Pair(ctx context.Context, dir home.Dir, address, typedCode string) (name string, err error) {
	code, err := link.ParseCode(typedCode)
	if err != nil {
		return "", err
	}
	if address, err = withPort(address); err != nil {
		return "", err
	}
	state, release, err := claim(dir)
	if err != nil {
		return "", err
	}
	defer release()
	// The same code gives the same key here, so a pairing whose answer was lost can be repeated.
	private, err := state.Secret("pairing.key")
	if err != nil {
		return "", err
	}
	seed := sha256.Sum256(append([]byte(private), code.Secret[:]...))
	paired := &identity{Gateway: address, Key: ed25519.NewKeyFromSeed(seed[:])}
	err = apply(ctx, pinnedClient(code.Pin), state, paired, link.PairPath, code.Secret[:])
	if known, ok := errors.AsType[*domain.Error](err); ok {
		return "", known
	}
	if err != nil {
		return "", fmt.Errorf("cannot pair with %s, which must be the gateway's nodes.port and not its gateway.port: %w", address, err)
	}
	return paired.Name, dir.EnsureFile(SettingsFile, defaultSettings)
}

func withPort(address string) (string, error) {
	address = strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(address), "https://"), "/")
	if address == "" || strings.ContainsAny(address, "/ @?#") {
		return "", domain.Errorf(domain.Invalid, "Give the gateway's address as HOST or HOST:PORT.")
	}
	if _, _, err := net.SplitHostPort(address); err == nil {
		return address, nil
	}
	var defaults config.Nodes
	defaults.SetDefaults()
	return net.JoinHostPort(strings.Trim(address, "[]"), strconv.Itoa(defaults.Port)), nil
}

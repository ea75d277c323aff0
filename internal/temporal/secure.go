package temporal

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
)

// TLSFiles are the paths of PEM files, each of which may be empty.
type TLSFiles struct {
	CA, Cert, Key string
	ServerName    string
}

// Load checks the files. The client's certificate is read again for each connection, so it can be renewed.
func (f TLSFiles) Load() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12, ServerName: f.ServerName}
	if f.CA != "" {
		roots, err := os.ReadFile(f.CA)
		if err != nil {
			return nil, fmt.Errorf("temporal.tls.ca: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(roots) {
			return nil, fmt.Errorf("temporal.tls.ca: %s holds no PEM certificate", f.CA)
		}
	}
	if f.Cert == "" {
		return config, nil
	}
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		pair, err := tls.LoadX509KeyPair(f.Cert, f.Key)
		if err != nil {
			return nil, fmt.Errorf("temporal.tls.cert and .key: %w", err)
		}
		return &pair, nil
	}
	_, err := config.GetClientCertificate(nil)
	return config, err
}

// SignIn returns the options with which a connection presents the API key, if there is one.
func (e Endpoint) SignIn() []grpc.DialOption {
	if e.APIKey == nil {
		return nil
	}
	return []grpc.DialOption{grpc.WithPerRPCCredentials(apiKey{e})}
}

type apiKey struct{ Endpoint }

func (k apiKey) GetRequestMetadata(ctx context.Context, _ ...string) (map[string]string, error) {
	key, err := k.APIKey()
	if err != nil {
		return nil, fmt.Errorf("temporal.api_key: %w", err)
	}
	headers := map[string]string{"authorization": "Bearer " + key}
	// Temporal Cloud routes by this header, which the SDK sets only on calls that name a namespace.
	if set, _ := metadata.FromOutgoingContext(ctx); len(set.Get(namespaceHeader)) == 0 {
		headers[namespaceHeader] = k.Namespace
	}
	return headers, nil
}

func (apiKey) RequireTransportSecurity() bool { return true }

const namespaceHeader = "temporal-namespace"

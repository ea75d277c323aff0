package temporal_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"holdfast/internal/temporal"
)

// frontend wants an API key and a namespace, as Temporal Cloud does.
type frontend struct {
	workflowservice.UnimplementedWorkflowServiceServer
}

func (frontend) GetSystemInfo(ctx context.Context, _ *workflowservice.GetSystemInfoRequest) (*workflowservice.GetSystemInfoResponse, error) {
	headers, _ := metadata.FromIncomingContext(ctx)
	if !slices.Equal(headers.Get("authorization"), []string{"Bearer right"}) || !slices.Equal(headers.Get("temporal-namespace"), []string{"ours"}) {
		return nil, status.Error(codes.PermissionDenied, "wrong key")
	}
	return &workflowservice.GetSystemInfoResponse{}, nil
}

func TestDialWithMutualTLSAndAnAPIKey(t *testing.T) {
	t.Parallel()
	lender := httptest.NewTLSServer(nil)
	lender.Close()
	pair := lender.TLS.Certificates[0]
	key, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	require.NoError(t, err)
	save := func(kind string, content []byte) string {
		path := filepath.Join(t.TempDir(), "file.pem")
		require.NoError(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: content}), 0o600))
		return path
	}
	certFile, keyFile := save("CERTIFICATE", pair.Certificate[0]), save("PRIVATE KEY", key)

	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server := grpc.NewServer(grpc.Creds(credentials.NewTLS(&tls.Config{Certificates: []tls.Certificate{pair}, ClientAuth: tls.RequireAnyClientCert})))
	workflowservice.RegisterWorkflowServiceServer(server, frontend{})
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)

	dial := func(files temporal.TLSFiles, key string) error {
		secured, err := files.Load()
		if err != nil {
			return err
		}
		endpoint := temporal.Endpoint{Address: listener.Addr().String(), Namespace: "ours", TLS: secured, APIKey: func() (string, error) { return key, nil }}
		c, err := temporal.Dial(t.Context(), endpoint, temporal.Options{})
		if err == nil {
			c.Close()
		}
		return err
	}
	good := temporal.TLSFiles{CA: certFile, Cert: certFile, Key: keyFile, ServerName: "example.com"}
	require.NoError(t, dial(good, "right"))
	require.ErrorContains(t, dial(good, "wrong"), "wrong key")
	require.ErrorContains(t, dial(temporal.TLSFiles{Cert: certFile, Key: keyFile}, "right"), "unknown authority")
	require.ErrorContains(t, dial(temporal.TLSFiles{CA: keyFile}, "right"), "holds no PEM certificate")
	require.ErrorContains(t, dial(temporal.TLSFiles{Cert: certFile, Key: certFile}, "right"), "temporal.tls.cert and .key")
}

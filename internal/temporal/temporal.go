// Package temporal connects to a Temporal cluster, embedded or not, and
// prepares a namespace in it. It does not link the server.
package temporal

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"os"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
)

// DefaultNamespace is the namespace of the embedded server.
const DefaultNamespace = "holdfast"

// Endpoint says where a cluster is and how to be let in.
type Endpoint struct {
	Address   string // the frontend's host:port
	Namespace string
	TLS       *tls.Config // nil means plaintext
	// APIKey, if set, is asked before each call, so the key can be rotated.
	APIKey func() (string, error)
}

// Target is the address as gRPC should dial it. gRPC's own resolver also waits for SRV and TXT
// records, and where DNS leaves those unanswered, as Docker's does offline, it never connects.
func (e Endpoint) Target() string {
	if host, _, err := net.SplitHostPort(e.Address); err != nil || net.ParseIP(host) != nil {
		return e.Address
	}
	return "passthrough:///" + e.Address
}

// Options configures Dial.
type Options struct {
	// Identity names this process in histories. Empty means pid@host.
	Identity string
	// Logger receives the log of the SDK and of its workers. Nil discards.
	Logger *slog.Logger
}

// Dial returns a client once the cluster has answered. The namespace need not
// exist yet.
func Dial(ctx context.Context, endpoint Endpoint, options Options) (client.Client, error) {
	if options.Logger == nil {
		options.Logger = slog.New(slog.DiscardHandler)
	}
	nameBuild()
	c, err := client.DialContext(ctx, client.Options{
		HostPort:  endpoint.Target(),
		Namespace: endpoint.Namespace,
		Identity:  options.Identity,
		Logger:    log.NewStructuredLogger(options.Logger),
		ConnectionOptions: client.ConnectionOptions{
			TLS: endpoint.TLS, DialOptions: endpoint.SignIn(),
			// Payloads are references of a few hundred bytes, so the default, gzip, only costs time and memory.
			GrpcCompression: &client.GrpcCompressionNone{},
		},
	})
	if err != nil {
		return nil, fmt.Errorf("connect to Temporal at %s: %w; check that it is running and that temporal.address, .tls and .api_key are right", endpoint.Address, err)
	}
	return c, nil
}

// nameBuild tells builds apart in histories by the executable's date and size.
// Otherwise the first worker hashes the whole file, which doubles a restart.
func nameBuild() {
	path, err := os.Executable()
	if err != nil {
		return
	}
	if info, err := os.Stat(path); err == nil {
		worker.SetBinaryChecksum(fmt.Sprintf("%s-%d", info.ModTime().UTC().Format("20060102T150405"), info.Size()))
	}
}

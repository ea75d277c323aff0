package temporal_test

import (
	"context"
	"errors"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"

	"holdfast/internal/temporal"
)

type openFrontend struct{ frontend }

func (openFrontend) GetSystemInfo(context.Context, *workflowservice.GetSystemInfoRequest) (*workflowservice.GetSystemInfoResponse, error) {
	return &workflowservice.GetSystemInfoResponse{}, nil
}

// It is not parallel, because it replaces the process's resolver.
func TestDialAsksDNSForNothingButTheAddress(t *testing.T) {
	var asked atomic.Bool
	original := net.DefaultResolver
	t.Cleanup(func() { net.DefaultResolver = original })
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		asked.Store(true)
		return nil, errors.New("no name server")
	}}
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server := grpc.NewServer()
	workflowservice.RegisterWorkflowServiceServer(server, openFrontend{})
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)

	// The hosts file has this name.
	address := strings.Replace(listener.Addr().String(), "127.0.0.1", "localhost", 1)
	c, err := temporal.Dial(t.Context(), temporal.Endpoint{Address: address}, temporal.Options{})
	require.NoError(t, err)
	c.Close()
	require.False(t, asked.Load())
}

// Package embedded runs a Temporal server inside this process, on PostgreSQL.
// It has no worker service, so Schedules and batch operations do not run.
package embedded

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"go.temporal.io/server/common/authorization"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/metrics"
	temporalserver "go.temporal.io/server/temporal"
	"google.golang.org/grpc"

	"holdfast/internal/temporal"
)

// Options configures Start.
type Options struct {
	// DatabaseURL names a PostgreSQL database, in which the server keeps to
	// the schemas temporal and temporal_visibility. Only one server at a time
	// may use it.
	DatabaseURL string
	// LogFile receives the server's warnings and errors. Empty discards them.
	LogFile string
}

// Server is a running Temporal server. It listens on loopback, and admits only
// clients that hold its Endpoint.
type Server struct {
	ports    servicePorts
	identity *identity
	close    func() error
}

// Start creates or upgrades the server's tables and starts it. The namespace
// is left to temporal.EnsureNamespace. The context bounds only the start.
func Start(ctx context.Context, options Options) (_ *Server, err error) {
	logger, logFile, err := openLog(options.LogFile)
	if err != nil {
		return nil, fmt.Errorf("open Temporal's log: %w", err)
	}
	stores, err := openStores(ctx, options.DatabaseURL, logger)
	if err != nil {
		return nil, errors.Join(err, logFile.Close())
	}
	release := func() error {
		stores.close()
		return logFile.Close()
	}
	defer func() {
		if err != nil {
			err = errors.Join(fmt.Errorf("start Temporal: %w", err), release())
		}
	}()
	identity, err := newIdentity()
	if err != nil {
		return nil, err
	}
	ports, err := reservePorts()
	if err != nil {
		return nil, err
	}
	settings := newSettings()
	serving, endCalls := context.WithCancel(context.WithoutCancel(ctx))
	server, err := temporalserver.NewServer(
		temporalserver.WithConfig(serverConfig(stores, ports)),
		temporalserver.ForServices(serviceNames()),
		temporalserver.WithStaticHosts(ports.hosts()),
		temporalserver.WithTLSConfigFactory(identity),
		temporalserver.WithDynamicConfigClient(settings),
		temporalserver.WithPersistenceFactoryProvider(rememberingStarts),
		temporalserver.WithLogger(logger),
		temporalserver.WithCustomMetricsHandler(metrics.NoopMetricsHandler),
		temporalserver.WithAuthorizer(authorization.NewNoopAuthorizer()), // the certificate decides
		temporalserver.WithClaimMapper(func(*config.Config) authorization.ClaimMapper { return authorization.NewNoopClaimMapper() }),
		temporalserver.WithChainedFrontendGrpcInterceptors(settings.noticeNewAttributes, cancelWith(serving)),
	)
	if err == nil {
		err = server.Start()
	}
	if err != nil {
		endCalls()
		return nil, err
	}
	return &Server{
		ports:    ports,
		identity: identity,
		close: sync.OnceValue(func() error {
			endCalls()
			return errors.Join(server.Stop(), release())
		}),
	}, nil
}

// Endpoint returns the way in. Its port and certificate are new at each start.
func (s *Server) Endpoint() temporal.Endpoint {
	return temporal.Endpoint{Address: s.ports.frontend(), Namespace: temporal.DefaultNamespace, TLS: s.identity.client}
}

// Close stops the server and cancels calls in progress, so stop workers first.
// It may be called twice.
func (s *Server) Close() error {
	if err := s.close(); err != nil {
		return fmt.Errorf("stop Temporal: %w", err)
	}
	return nil
}

// cancelWith ends calls when serving ends. Otherwise every stop would wait out
// the drain time for long polls, which never finish by themselves.
func cancelWith(serving context.Context) grpc.UnaryServerInterceptor {
	return func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, next grpc.UnaryHandler) (any, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(serving, cancel)()
		return next(ctx, request)
	}
}

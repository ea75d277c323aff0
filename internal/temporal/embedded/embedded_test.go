package embedded

import (
	"context"
	"crypto/tls"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/operatorservice/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	sdk "go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"holdfast/internal/postgres"
	"holdfast/internal/postgres/pgtest"
	"holdfast/internal/prereq"
	"holdfast/internal/temporal"
)

const (
	patience = 2 * time.Minute
	queue    = "test"
)

var (
	topic = sdk.NewSearchAttributeKeyKeyword("Topic")
	state = sdk.NewSearchAttributeKeyKeyword("State")
)

func TestMain(m *testing.M) {
	prereq.SeedProperties()
	os.Exit(pgtest.Main(m))
}

func greet(_ context.Context, name string) (string, error) { return "hello " + name, nil }

// greeting greets name, or waits to be told one.
func greeting(ctx workflow.Context, name string) (reply string, err error) {
	if name == "" {
		workflow.GetSignalChannel(ctx, "name").Receive(ctx, &name)
	}
	if err := workflow.UpsertTypedSearchAttributes(ctx, state.ValueSet("greeting")); err != nil {
		return "", err
	}
	ctx = workflow.WithStartToCloseTimeout(ctx, 5*time.Second)
	err = workflow.ExecuteActivity(ctx, greet, name).Get(ctx, &reply)
	return reply, err
}

// system is a server with a prepared namespace and a worker.
type system struct {
	t      testing.TB
	ctx    context.Context
	server *Server
	client client.Client
	worker worker.Worker
}

func startSystem(t testing.TB, databaseURL string) *system {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	s := &system{t: t, ctx: ctx}
	var err error
	s.server, err = Start(ctx, Options{DatabaseURL: databaseURL, LogFile: filepath.Join(t.TempDir(), "temporal.log")})
	require.NoError(t, err)
	s.client, err = temporal.Dial(ctx, s.server.Endpoint(), temporal.Options{})
	require.NoError(t, err)
	require.NoError(t, temporal.EnsureNamespace(ctx, s.client, temporal.DefaultNamespace, []string{topic.GetName(), state.GetName()}))
	s.worker = worker.New(s.client, queue, worker.Options{})
	s.worker.RegisterWorkflow(greeting)
	s.worker.RegisterActivity(greet)
	require.NoError(t, s.worker.Start())
	t.Cleanup(s.stop)
	return s
}

func (s *system) stop() {
	if s.worker != nil {
		s.worker.Stop()
		s.client.Close()
		s.worker = nil
	}
	require.NoError(s.t, s.server.Close())
}

func (s *system) begin(id, name string) {
	s.t.Helper()
	_, err := s.client.ExecuteWorkflow(s.ctx, client.StartWorkflowOptions{
		ID: id, TaskQueue: queue, EnableEagerStart: true,
		TypedSearchAttributes: sdk.NewSearchAttributes(topic.ValueSet("manners")),
	}, greeting, name)
	require.NoError(s.t, err)
}

// park starts a workflow and returns once it waits for a name.
func (s *system) park(id string) {
	s.t.Helper()
	s.begin(id, "")
	_, err := s.client.QueryWorkflow(s.ctx, id, "", client.QueryTypeStackTrace)
	require.NoError(s.t, err)
}

func (s *system) result(id string) (reply string) {
	s.t.Helper()
	require.NoError(s.t, s.client.GetWorkflow(s.ctx, id, "").Get(s.ctx, &reply))
	return reply
}

func TestEagerWorkflowIsFoundByItsAttributes(t *testing.T) {
	t.Parallel()
	s := startSystem(t, pgtest.URL(t))
	s.begin("first", "world")
	require.Equal(t, "hello world", s.result("first"))

	events := s.client.GetWorkflowHistory(s.ctx, "first", "", false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
	require.True(t, events.HasNext())
	started, err := events.Next()
	require.NoError(t, err)
	require.True(t, started.GetWorkflowExecutionStartedEventAttributes().GetEagerExecutionAccepted())
	require.Eventually(t, func() bool {
		found, err := s.client.ListWorkflow(s.ctx, &workflowservice.ListWorkflowExecutionsRequest{Query: "Topic = 'manners' AND State = 'greeting'"})
		return err == nil && len(found.GetExecutions()) == 1
	}, patience, 100*time.Millisecond)
}

func TestWaitingWorkflowSurvivesRestart(t *testing.T) {
	t.Parallel()
	database := pgtest.URL(t)
	s := startSystem(t, database)
	s.park("waiting")
	s.stop()

	s = startSystem(t, database)
	require.NoError(t, s.client.SignalWorkflow(s.ctx, "waiting", "", "name", "again"))
	require.Equal(t, "hello again", s.result("waiting"))
}

func TestServerSurvivesPostgresRestart(t *testing.T) {
	t.Parallel()
	pgtest.URL(t) // skips without PostgreSQL
	options := postgres.Options{Dir: t.TempDir(), Fast: true}
	database, err := postgres.Start(t.Context(), options)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, database.Close()) })
	s := startSystem(t, database.URL())
	s.park("waiting")

	require.NoError(t, database.Close())
	outage, cancel := context.WithTimeout(s.ctx, 2*time.Second)
	defer cancel()
	require.Error(t, s.client.SignalWorkflow(outage, "waiting", "", "unheard", nil))
	database, err = postgres.Start(t.Context(), options)
	require.NoError(t, err)

	back := time.Now()
	require.NoError(t, s.client.SignalWorkflow(s.ctx, "waiting", "", "name", "again"))
	require.Equal(t, "hello again", s.result("waiting"))
	s.begin("new", "world")
	require.Equal(t, "hello world", s.result("new"))
	t.Logf("both workflows finished %s after PostgreSQL came back", time.Since(back))
}

func TestEveryPortRefusesStrangers(t *testing.T) {
	t.Parallel()
	s := startSystem(t, pgtest.URL(t))
	own := s.server.Endpoint().TLS
	other, err := newIdentity()
	require.NoError(t, err)
	showing := func(certificates []tls.Certificate) credentials.TransportCredentials {
		config := own.Clone()
		config.Certificates = certificates
		return credentials.NewTLS(config)
	}
	check := func(address string, with credentials.TransportCredentials) codes.Code {
		conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(with))
		require.NoError(t, err)
		defer func() { require.NoError(t, conn.Close()) }()
		_, err = grpc_health_v1.NewHealthClient(conn).Check(s.ctx, &grpc_health_v1.HealthCheckRequest{})
		return status.Code(err)
	}
	for _, service := range services {
		address := s.server.ports.address(service)
		require.Equal(t, codes.OK, check(address, showing(own.Certificates)), service)
		require.Equal(t, codes.Unavailable, check(address, insecure.NewCredentials()), service)
		require.Equal(t, codes.Unavailable, check(address, showing(nil)), service)
		require.Equal(t, codes.Unavailable, check(address, showing(other.client.Certificates)), service)
	}
}

func TestEnsureNamespace(t *testing.T) {
	t.Parallel()
	s := startSystem(t, pgtest.URL(t))

	t.Run("by several processes at once", func(t *testing.T) {
		var group errgroup.Group
		for range 3 {
			group.Go(func() error { return temporal.EnsureNamespace(s.ctx, s.client, "shared", []string{"One", "Two"}) })
		}
		require.NoError(t, group.Wait())
		described, err := s.client.WorkflowService().DescribeNamespace(s.ctx, &workflowservice.DescribeNamespaceRequest{Namespace: "shared"})
		require.NoError(t, err)
		require.Equal(t, 7*24*time.Hour, described.GetConfig().GetWorkflowExecutionRetentionTtl().AsDuration())
	})
	t.Run("names an attribute of the wrong type", func(t *testing.T) {
		_, err := s.client.OperatorService().AddSearchAttributes(s.ctx, &operatorservice.AddSearchAttributesRequest{
			Namespace: temporal.DefaultNamespace, SearchAttributes: map[string]enums.IndexedValueType{"Size": enums.INDEXED_VALUE_TYPE_INT},
		})
		require.NoError(t, err)
		require.ErrorContains(t, temporal.EnsureNamespace(s.ctx, s.client, temporal.DefaultNamespace, []string{"Size"}), "Size exists with type Int")
	})
}

func TestBadDatabaseURLIsNotQuoted(t *testing.T) {
	t.Parallel()
	_, err := Start(t.Context(), Options{DatabaseURL: "postgres://user:s3cret%@:port/name"})
	require.ErrorContains(t, err, "the database URL cannot be read")
	require.NotContains(t, err.Error(), "s3cret")
}

// BenchmarkLifecycle times a start up to the first finished workflow, and a stop.
func BenchmarkLifecycle(b *testing.B) {
	var first, again, stop time.Duration
	for b.Loop() {
		database := pgtest.URL(b)
		for _, total := range []*time.Duration{&first, &again} {
			began := time.Now()
			s := startSystem(b, database)
			s.begin("timed", "world")
			s.result("timed")
			*total += time.Since(began)
			began = time.Now()
			s.stop()
			stop += time.Since(began) / 2
		}
	}
	for unit, total := range map[string]time.Duration{"first-start-ms": first, "restart-ms": again, "stop-ms": stop} {
		b.ReportMetric(float64(total.Milliseconds())/float64(b.N), unit)
	}
}

package embedded

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	commonpb "go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	serverenums "go.temporal.io/server/api/enums/v1"
	persistencespb "go.temporal.io/server/api/persistence/v1"
	"go.temporal.io/server/chasm"
	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/metrics"
	"go.temporal.io/server/common/persistence"
	"go.temporal.io/server/common/persistence/serialization"
	"go.temporal.io/server/common/persistence/sql"
	"go.temporal.io/server/common/primitives"
	"go.temporal.io/server/common/resolver"
	"pgregory.net/rapid"

	"holdfast/internal/postgres/pgtest"
)

// A newer server may store more of a start, which asRead must then have too.
func TestRememberedStartIsWhatTheDatabaseHolds(t *testing.T) {
	t.Parallel()
	ctx, logger, serializer := t.Context(), log.NewNoopLogger(), serialization.NewSerializer()
	main := newStores().main
	require.NoError(t, main.open(ctx, pgtest.URL(t), logger))
	t.Cleanup(main.pool.Close)
	factory := sql.NewFactory(*main.config().SQL, resolver.NewNoopResolver(), clusterName, logger, metrics.NoopMetricsHandler, serializer)
	shards, err := factory.NewShardStore()
	require.NoError(t, err)
	_, err = shards.GetOrCreateShard(ctx, &persistence.InternalGetOrCreateShardRequest{ShardID: 1, CreateShardInfo: func() (int64, *commonpb.DataBlob, error) {
		return 1, persistence.NewDataBlob([]byte("shard"), "Proto3"), nil
	}})
	require.NoError(t, err)
	store, err := startedStores{factory}.NewExecutionStore()
	require.NoError(t, err)

	key := &persistence.GetWorkflowExecutionRequest{
		ShardID: 1, NamespaceID: primitives.NewUUID().String(), WorkflowID: "turn", RunID: primitives.NewUUID().String(), ArchetypeID: chasm.WorkflowArchetypeID,
	}
	start := persistence.InternalWorkflowSnapshot{
		NamespaceID: key.NamespaceID, WorkflowID: key.WorkflowID, RunID: key.RunID, NextEventID: 4, DBRecordVersion: 1,
		ExecutionInfo: &persistencespb.WorkflowExecutionInfo{NamespaceId: key.NamespaceID, WorkflowId: key.WorkflowID},
		ExecutionState: &persistencespb.WorkflowExecutionState{
			RunId: key.RunID, State: serverenums.WORKFLOW_EXECUTION_STATE_RUNNING, Status: enums.WORKFLOW_EXECUTION_STATUS_RUNNING,
		},
	}
	start.ExecutionInfoBlob, err = serializer.WorkflowExecutionInfoToBlob(start.ExecutionInfo)
	require.NoError(t, err)
	start.ExecutionStateBlob, err = serializer.WorkflowExecutionStateToBlob(start.ExecutionState)
	require.NoError(t, err)
	_, err = store.CreateWorkflowExecution(ctx, &persistence.InternalCreateWorkflowExecutionRequest{
		ShardID: 1, RangeID: 1, ArchetypeID: key.ArchetypeID, NewWorkflowSnapshot: start,
	})
	require.NoError(t, err)

	before := main.pool.Stat().AcquireCount()
	remembered, err := store.GetWorkflowExecution(ctx, key)
	require.NoError(t, err)
	require.Equal(t, before, main.pool.Stat().AcquireCount(), "the first read went to the database")
	stored, err := store.GetWorkflowExecution(ctx, key)
	require.NoError(t, err)
	require.Greater(t, main.pool.Stat().AcquireCount(), before)
	// JSON leaves out empty maps, which the server reads like missing ones.
	require.JSONEq(t, asJSON(t, stored), asJSON(t, remembered))
}

func asJSON(t *testing.T, value any) string {
	encoded, err := json.Marshal(value)
	require.NoError(t, err)
	return string(encoded)
}

// versionStore keeps only how often each workflow was written.
type versionStore struct {
	persistence.ExecutionStore
	versions map[string]int64
	// afterCreate runs between a start's commit and its answer.
	afterCreate func() error
}

func (s *versionStore) CreateWorkflowExecution(
	_ context.Context, request *persistence.InternalCreateWorkflowExecutionRequest,
) (*persistence.InternalCreateWorkflowExecutionResponse, error) {
	if s.versions[request.NewWorkflowSnapshot.RunID] > 0 {
		return nil, errors.New("started already")
	}
	s.versions[request.NewWorkflowSnapshot.RunID] = 1
	return nil, s.afterCreate()
}

func (s *versionStore) GetWorkflowExecution(
	_ context.Context, request *persistence.GetWorkflowExecutionRequest,
) (*persistence.InternalGetWorkflowExecutionResponse, error) {
	return &persistence.InternalGetWorkflowExecutionResponse{DBRecordVersion: s.versions[request.RunID]}, nil
}

func (s *versionStore) UpdateWorkflowExecution(_ context.Context, request *persistence.InternalUpdateWorkflowExecutionRequest) error {
	s.versions[request.UpdateWorkflowMutation.RunID]++
	return nil
}

func (s *versionStore) ConflictResolveWorkflowExecution(_ context.Context, request *persistence.InternalConflictResolveWorkflowExecutionRequest) error {
	s.versions[request.ResetWorkflowSnapshot.RunID]++
	s.versions[request.CurrentWorkflowMutation.RunID]++
	return nil
}

func (s *versionStore) SetWorkflowExecution(_ context.Context, request *persistence.InternalSetWorkflowExecutionRequest) error {
	s.versions[request.SetWorkflowSnapshot.RunID]++
	return nil
}

func (s *versionStore) DeleteWorkflowExecution(_ context.Context, request *persistence.DeleteWorkflowExecutionRequest) error {
	delete(s.versions, request.RunID)
	return nil
}

func TestRememberedStartIsNeverStale(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	rapid.Check(t, func(t *rapid.T) {
		database := &versionStore{versions: map[string]int64{}}
		store := newStartedStore(database)
		anyRun := func() string { return strconv.Itoa(rapid.IntRange(0, 3).Draw(t, "run")) }
		write := func(t *rapid.T) {
			snapshot, mutation := persistence.InternalWorkflowSnapshot{RunID: anyRun()}, persistence.InternalWorkflowMutation{RunID: anyRun()}
			switch rapid.IntRange(0, 3).Draw(t, "write") {
			case 0:
				require.NoError(t, store.UpdateWorkflowExecution(ctx, &persistence.InternalUpdateWorkflowExecutionRequest{UpdateWorkflowMutation: mutation}))
			case 1:
				require.NoError(t, store.ConflictResolveWorkflowExecution(ctx, &persistence.InternalConflictResolveWorkflowExecutionRequest{
					ResetWorkflowSnapshot: snapshot, CurrentWorkflowMutation: &mutation,
				}))
			case 2:
				require.NoError(t, store.SetWorkflowExecution(ctx, &persistence.InternalSetWorkflowExecutionRequest{SetWorkflowSnapshot: snapshot}))
			default:
				require.NoError(t, store.DeleteWorkflowExecution(ctx, &persistence.DeleteWorkflowExecutionRequest{RunID: anyRun()}))
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"write": write,
			"start": func(t *rapid.T) {
				database.afterCreate = func() error {
					if rapid.Bool().Draw(t, "overtaken") {
						write(t)
					}
					return rapid.SampledFrom([]error{nil, errors.New("the answer was lost")}).Draw(t, "answer")
				}
				_, _ = store.CreateWorkflowExecution(ctx, &persistence.InternalCreateWorkflowExecutionRequest{
					NewWorkflowSnapshot: persistence.InternalWorkflowSnapshot{RunID: anyRun(), DBRecordVersion: 1},
				})
			},
			"read": func(t *rapid.T) {
				run := anyRun()
				read, err := store.GetWorkflowExecution(ctx, &persistence.GetWorkflowExecutionRequest{RunID: run})
				require.NoError(t, err)
				require.Equal(t, database.versions[run], read.DBRecordVersion)
			},
		})
	})
}

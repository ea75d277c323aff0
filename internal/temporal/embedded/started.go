package embedded

import (
	"context"
	"sync"

	"go.temporal.io/server/common/persistence"
	persistenceclient "go.temporal.io/server/common/persistence/client"
)

// maxStarted bounds the workflows that were started and not looked at since.
const maxStarted = 64

// rememberingStarts is the server's own persistence, with startedStore under it.
func rememberingStarts(params persistenceclient.NewFactoryParams) persistenceclient.Factory {
	params.DataStoreFactory = startedStores{params.DataStoreFactory}
	params.PersistenceMaxQPS = nil // The pool bounds the load, at less cost than three rate limiters.
	return persistenceclient.FactoryProvider(params)
}

type startedStores struct{ persistence.DataStoreFactory }

func (f startedStores) NewExecutionStore() (persistence.ExecutionStore, error) {
	store, err := f.DataStoreFactory.NewExecutionStore()
	if err != nil {
		return nil, err
	}
	return newStartedStore(store), nil
}

// startedStore answers the first read of a new workflow with what it has just written. The server keeps no state
// from a start, so every turn would wait for nine queries that bring it back. Writes all go to the database,
// which refuses one that was made from an older state; and no other server uses that database.
type startedStore struct {
	persistence.ExecutionStore
	mu sync.Mutex
	// started is by run id, and has nil while the start is being written.
	started map[string]*persistence.InternalGetWorkflowExecutionResponse
}

func newStartedStore(store persistence.ExecutionStore) *startedStore {
	return &startedStore{ExecutionStore: store, started: map[string]*persistence.InternalGetWorkflowExecutionResponse{}}
}

func (s *startedStore) CreateWorkflowExecution(
	ctx context.Context, request *persistence.InternalCreateWorkflowExecutionRequest,
) (*persistence.InternalCreateWorkflowExecutionResponse, error) {
	run := request.NewWorkflowSnapshot.RunID
	s.mu.Lock()
	if len(s.started) >= maxStarted {
		clear(s.started)
	}
	s.started[run] = nil
	s.mu.Unlock()

	response, err := s.ExecutionStore.CreateWorkflowExecution(ctx, request)

	s.mu.Lock()
	defer s.mu.Unlock()
	// The workflow may have moved on between its commit and here.
	if _, untouched := s.started[run]; untouched && err == nil && isBare(&request.NewWorkflowSnapshot) {
		s.started[run] = asRead(&request.NewWorkflowSnapshot)
	} else {
		delete(s.started, run)
	}
	return response, err
}

// isBare says that the whole state is in the workflow's one row.
func isBare(start *persistence.InternalWorkflowSnapshot) bool {
	return len(start.ActivityInfos)+len(start.TimerInfos)+len(start.ChildExecutionInfos)+len(start.RequestCancelInfos)+
		len(start.SignalInfos)+len(start.ChasmNodes)+len(start.SignalRequestedIDs) == 0
}

func asRead(start *persistence.InternalWorkflowSnapshot) *persistence.InternalGetWorkflowExecutionResponse {
	return &persistence.InternalGetWorkflowExecutionResponse{
		DBRecordVersion: start.DBRecordVersion,
		State: &persistence.InternalWorkflowMutableState{
			ExecutionInfo: start.ExecutionInfoBlob, ExecutionState: start.ExecutionStateBlob,
			NextEventID: start.NextEventID, DBRecordVersion: start.DBRecordVersion,
		},
	}
}

// take forgets a start, and returns it if it was known.
func (s *startedStore) take(run string) *persistence.InternalGetWorkflowExecutionResponse {
	s.mu.Lock()
	defer s.mu.Unlock()
	start := s.started[run]
	delete(s.started, run)
	return start
}

func (s *startedStore) GetWorkflowExecution(
	ctx context.Context, request *persistence.GetWorkflowExecutionRequest,
) (*persistence.InternalGetWorkflowExecutionResponse, error) {
	if start := s.take(request.RunID); start != nil {
		return start, nil
	}
	return s.ExecutionStore.GetWorkflowExecution(ctx, request)
}

func (s *startedStore) UpdateWorkflowExecution(ctx context.Context, request *persistence.InternalUpdateWorkflowExecutionRequest) error {
	s.take(request.UpdateWorkflowMutation.RunID)
	return s.ExecutionStore.UpdateWorkflowExecution(ctx, request)
}

func (s *startedStore) ConflictResolveWorkflowExecution(ctx context.Context, request *persistence.InternalConflictResolveWorkflowExecutionRequest) error {
	s.take(request.ResetWorkflowSnapshot.RunID)
	if current := request.CurrentWorkflowMutation; current != nil {
		s.take(current.RunID)
	}
	return s.ExecutionStore.ConflictResolveWorkflowExecution(ctx, request)
}

func (s *startedStore) SetWorkflowExecution(ctx context.Context, request *persistence.InternalSetWorkflowExecutionRequest) error {
	s.take(request.SetWorkflowSnapshot.RunID)
	return s.ExecutionStore.SetWorkflowExecution(ctx, request)
}

func (s *startedStore) DeleteWorkflowExecution(ctx context.Context, request *persistence.DeleteWorkflowExecutionRequest) error {
	s.take(request.RunID)
	return s.ExecutionStore.DeleteWorkflowExecution(ctx, request)
}

package embedded

import (
	"context"
	"sync/atomic"
	"time"

	"go.temporal.io/api/operatorservice/v1"
	dc "go.temporal.io/server/common/dynamicconfig"
	"google.golang.org/grpc"
)

const (
	namespaceRefresh = 2 * time.Second

	// taskWorkers replaces pools of 512 goroutines, sized for a fleet.
	taskWorkers = 32
	// Timers and the UI's rows get few, so that a backlog of them does not queue ahead of turns for a connection.
	timerWorkers      = 4
	visibilityWorkers = 2
)

var enabled = []dc.ConstrainedValue{{Value: true}}

// settings is the server's dynamic configuration.
type settings struct {
	fixed map[dc.Key][]dc.ConstrainedValue
	// attributesAdded is when a search attribute was last added, if ever.
	attributesAdded atomic.Pointer[time.Time]
}

func newSettings() *settings {
	values := map[dc.Key]any{
		// Quick turns. The default poll rate spaces a shard's tasks 50 ms
		// apart, and the default shift holds every timer for up to a second.
		dc.TransferProcessorMaxPollRPS.Key():         1000,
		dc.TimerProcessorMaxTimeShift.Key():          100 * time.Millisecond,
		dc.MatchingNumTaskqueueReadPartitions.Key():  1,
		dc.MatchingNumTaskqueueWritePartitions.Key(): 1,
		dc.NamespaceCacheRefreshInterval.Key():       namespaceRefresh,

		// After a crash the server does again every task since its last checkpoint,
		// ahead of new ones. By default that is up to 30 seconds of them.
		dc.TransferProcessorUpdateAckInterval.Key():   500 * time.Millisecond,
		dc.VisibilityProcessorUpdateAckInterval.Key(): 2 * time.Second,
		dc.TimerProcessorUpdateAckInterval.Key():      5 * time.Second,

		// Figures that nothing here reads, and that are gathered on every call.
		dc.ExternalPayloadsEnabled.Key():                   false,
		dc.PersistenceHealthSignalMetricsEnabled.Key():     false,
		dc.PersistenceHealthSignalAggregationEnabled.Key(): false,
		dc.HistoryHealthSignalMetricsEnabled.Key():         false,

		// The UI's list may lag by a second. Its rows are the dearest that a turn writes,
		// and a turn that has ended by then needs one instead of three.
		dc.VisibilityProcessorMaxPollRPS.Key(): 1,
		dc.VisibilityTaskBatchSize.Key():       1000,

		// Little memory.
		dc.HistoryCacheHostLevelMaxSize.Key():                        512,
		dc.TransferProcessorSchedulerWorkerCount.Key():               2 * taskWorkers,
		dc.TimerProcessorSchedulerWorkerCount.Key():                  timerWorkers,
		dc.VisibilityProcessorSchedulerWorkerCount.Key():             visibilityWorkers,
		dc.MemoryTimerProcessorSchedulerWorkerCount.Key():            taskWorkers,
		dc.ArchivalProcessorSchedulerWorkerCount.Key():               1,
		dc.ReplicationProcessorSchedulerWorkerCount.Key():            1,
		dc.ReplicationLowPriorityProcessorSchedulerWorkerCount.Key(): 1,

		// These two count encoded bytes and hold many times as much. The first serves only replication.
		dc.XDCCacheMaxSizeBytes.Key():    64 << 10,
		dc.EventsCacheMaxSizeBytes.Key(): 32 << 10,

		// No call home, and no reliance on the worker service.
		dc.EnableServerVersionCheck.Key():      false,
		dc.EnableParentClosePolicyWorker.Key(): false,
	}
	s := &settings{fixed: map[dc.Key][]dc.ConstrainedValue{}}
	for key, value := range values {
		s.fixed[key] = []dc.ConstrainedValue{{Value: value}}
	}
	return s
}

// GetValue implements dynamicconfig.Client. A new search attribute is usable
// at once, because reads bypass the caches until those have caught up.
func (s *settings) GetValue(key dc.Key) []dc.ConstrainedValue {
	if key == dc.ForceSearchAttributesCacheRefreshOnRead.Key() {
		if added := s.attributesAdded.Load(); added != nil && time.Since(*added) < 3*namespaceRefresh {
			return enabled
		}
	}
	return s.fixed[key]
}

func (s *settings) noticeNewAttributes(ctx context.Context, request any, _ *grpc.UnaryServerInfo, next grpc.UnaryHandler) (any, error) {
	response, err := next(ctx, request)
	if _, adds := request.(*operatorservice.AddSearchAttributesRequest); adds {
		s.attributesAdded.Store(new(time.Now()))
	}
	return response, err
}

package gateway

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	trimHeapEvery = 10 * time.Second
	// quietBytes is about what the gateway's own upkeep allocates between two looks, and less than a few turns do.
	quietBytes = 4 << 20
	// worthTrimming is how much must have been allocated since the last trim to pay for a collection.
	worthTrimming = 16 << 20
)

// trimHeapWhenQuiet gives back what a start or a burst of work has left in the heap.
// The runtime would keep it for the next burst, which for a personal agent may be hours away.
func (g *Gateway) trimHeapWhenQuiet(context.Context) error {
	var looked, trimmed uint64
	g.every(trimHeapEvery, "trim the heap", func(context.Context) error {
		allocated := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
		metrics.Read(allocated)
		now := allocated[0].Value.Uint64()
		if now-looked < quietBytes && now-trimmed > worthTrimming {
			debug.FreeOSMemory()
			trimmed = now
		}
		looked = now
		return nil
	})
	return nil
}

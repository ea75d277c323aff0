package slack

import (
	"time"

	"holdfast/internal/channels"
)

// PingEvery hurries an adapter's pings.
func PingEvery(adapter channels.Adapter, every time.Duration) { adapter.(*app).pingEvery = every }

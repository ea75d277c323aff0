package hub

import (
	"context"
	"time"

	"holdfast/db"
	"holdfast/internal/channels"
	"holdfast/internal/delivery"
	"holdfast/internal/domain"
)

// settleLossesEvery is for a loss that was reported while its delivery was still under way.
const settleLossesEvery = 5 * time.Second

// Lost implements channels.Warner.
func (c *channel) Lost(ctx context.Context, id, account, reason string) error {
	reason = domain.Clip(c.Scrubber.String(reason), 500)
	known, err := c.Store.RecordChannelLoss(ctx, c.kind.Name, id, reason)
	switch {
	case err != nil:
		return err
	case !known:
		// It may belong to no delivery, as with a template.
		return c.Warn(ctx, account, reason)
	}
	return c.settleLosses(ctx)
}

// settleLosses makes dead each delivery that has ended with a part lost.
func (h *Hub) settleLosses(ctx context.Context) error {
	return h.Store.Tx(ctx, func(tx *db.Tx) error {
		dead, err := tx.SettleChannelLosses(ctx)
		for i := 0; err == nil && i < len(dead); i++ {
			err = delivery.ReportDeath(ctx, tx, dead[i])
		}
		return err
	})
}

// hearsOfLosses spares the database a query where no service can post such news.
func hearsOfLosses(enabled map[string]*channel) bool {
	for _, c := range enabled {
		if _, posts := c.adapter.(channels.Webhook); posts {
			return true
		}
	}
	return false
}

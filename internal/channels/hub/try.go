package hub

import (
	"context"
	"crypto/sha256"
	"errors"

	"holdfast/internal/channels"
	"holdfast/internal/config"
)

// Try checks a channel's credentials in a config that is not yet in force, and returns the account's name.
func (h *Hub) Try(ctx context.Context, kind channels.Kind, draft *config.Config) (string, error) {
	c := h.open(kind, draft, config.Chat{}, [sha256.Size]byte{})
	if c.adapter == nil {
		return "", errors.New(c.health.get().Problem)
	}
	return c.adapter.Check(ctx)
}

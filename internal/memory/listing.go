package memory

import (
	"context"
	"fmt"
	"time"

	"holdfast/internal/domain"
)

// listing is a user's structured memories at one revision. It never changes.
type listing struct {
	revision int64
	memories []domain.Memory
	// until is when the first of them expires, if any does.
	until *time.Time
}

// held returns the memories as they are now, and reads them only if they have changed.
func (s *Service) held(ctx context.Context, who domain.Principal, c *corpus) (*listing, error) {
	// The revision is read first, so that a write in between costs another read and is never missed.
	revision, err := s.store.MemoryRevision(ctx, who)
	if err != nil {
		return nil, fmt.Errorf("look for changed memories: %w", err)
	}
	if known := c.listing.Load(); known != nil && known.revision == revision && (known.until == nil || time.Now().Before(*known.until)) {
		return known, nil
	}
	read := &listing{revision: revision}
	if read.memories, err = s.store.Memories(ctx, who, maxMemories); err != nil {
		return nil, err
	}
	for _, memory := range read.memories {
		if memory.ExpiresAt != nil && (read.until == nil || memory.ExpiresAt.Before(*read.until)) {
			read.until = memory.ExpiresAt
		}
	}
	c.listing.Store(read)
	return read, nil
}

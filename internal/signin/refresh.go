package signin

import (
	"context"
	"fmt"
)

// Refresh reads what another process has changed, and ends the sessions that rested on what is gone.
func (s *Service) Refresh(ctx context.Context) error {
	s.changing.Lock()
	s.outdate(ctx)
	s.changing.Unlock()

	p := s.password
	if p.configured {
		return nil
	}
	p.hashing.Lock()
	defer p.hashing.Unlock()
	hash, err := s.store.PasswordHash(ctx)
	if err != nil {
		return fmt.Errorf("read the password's hash: %w", err)
	}
	if hash != p.stored {
		p.replace(hash, "")
	}
	return nil
}

// Resync is Refresh after changes went unheard. Any user may have lost a right, so their sessions end.
func (s *Service) Resync(ctx context.Context) error {
	s.mu.Lock()
	s.version++
	for _, user := range s.users {
		user.end()
	}
	clear(s.users)
	s.mu.Unlock()
	return s.Refresh(ctx)
}

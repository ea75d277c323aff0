package signin

import (
	"context"
	"fmt"
	"time"

	"holdfast/db"
	"holdfast/internal/domain"
)

const changeTimeout = 30 * time.Second

// lease lasts as long as sessions may rest on something.
type lease struct {
	live context.Context
	end  context.CancelFunc
}

func newLease(until *time.Time) (l lease) {
	if until == nil {
		l.live, l.end = context.WithCancel(context.Background())
	} else {
		l.live, l.end = context.WithDeadline(context.Background(), *until)
	}
	return l
}

type heldToken struct {
	domain.Token
	access domain.Access
	lease
}

type heldUser struct {
	who domain.Principal
	lease
}

func (s *Service) forgetUser(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.version++
	if user, held := s.users[id]; held {
		user.end()
		delete(s.users, id)
	}
}

// read calls look with mu held and the copy current.
func (s *Service) read(ctx context.Context, look func() error) error {
	s.mu.Lock()
	for s.copied != s.version {
		s.mu.Unlock()
		s.changing.Lock()
		err := s.renew(ctx)
		s.changing.Unlock()
		if err != nil {
			return err
		}
		s.mu.Lock()
	}
	defer s.mu.Unlock()
	return look()
}

// change calls check like read, then commits write and renews the copy. No other change comes between.
func (s *Service) change(ctx context.Context, check func() error, write func(context.Context, *db.Tx) error) error {
	s.changing.Lock()
	defer s.changing.Unlock()
	// A caller who revokes their own token is cut off by it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), changeTimeout)
	defer cancel()
	err := s.renew(ctx)
	if err != nil {
		return err
	}
	s.mu.Lock()
	err = check()
	s.mu.Unlock()
	if err != nil {
		return err
	}
	written := false
	err = s.store.Tx(ctx, func(tx *db.Tx) error {
		tx.NoteSignInChange()
		err := write(ctx, tx)
		written = err == nil
		return err
	})
	// A commit that reports an error may have gone through all the same.
	if written {
		s.outdate(ctx)
	}
	return err
}

// outdate renews the copy. If it cannot, any token may be a revoked one, so all their sessions end.
func (s *Service) outdate(ctx context.Context) {
	s.mu.Lock()
	s.version++
	s.mu.Unlock()
	if s.renew(ctx) != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.holdTokens(nil)
	}
}

// renew brings the copy up to date. The caller holds changing.
func (s *Service) renew(ctx context.Context) error {
	for {
		s.mu.Lock()
		version, current := s.version, s.copied == s.version
		s.mu.Unlock()
		if current {
			return nil
		}
		if err := s.copyVersion(ctx, version); err != nil {
			return fmt.Errorf("%w: %w", errUnreadable, err)
		}
	}
}

var errUnreadable = domain.Errorf(domain.Unavailable, "Who may sign in cannot be read from the database. Try again in a moment.")

func (s *Service) copyVersion(ctx context.Context, version int) error {
	tokens, err := s.store.Tokens(ctx)
	if err != nil {
		return err
	}
	devices, err := s.store.Devices(ctx)
	if err != nil {
		return err
	}
	users, err := s.store.Users(ctx)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.version != version {
		return nil
	}
	s.copied, s.devices = version, devices
	s.holdTokens(tokens)
	for _, user := range users {
		if !user.Suspended {
			s.holdUser(user.Principal())
		}
	}
	return nil
}

// holdTokens keeps the leases of the tokens that remain, and ends the others.
func (s *Service) holdTokens(tokens []db.StoredToken) {
	gone := s.tokens
	s.tokens = make(map[string]heldToken, len(tokens))
	for _, token := range tokens {
		held, known := gone[token.Hash]
		if !known {
			access, _ := domain.ParseAccess(token.Scopes) // Scopes that cannot be read allow nothing.
			held = heldToken{Token: token.Token, access: access, lease: newLease(token.ExpiresAt)}
		}
		s.tokens[token.Hash] = held
		delete(gone, token.Hash)
	}
	for _, token := range gone {
		token.end()
	}
}

func (s *Service) holdUser(who domain.Principal) heldUser {
	if _, held := s.users[who.ID]; !held {
		s.users[who.ID] = heldUser{who: who, lease: newLease(nil)}
	}
	return s.users[who.ID]
}

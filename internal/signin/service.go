package signin

import (
	"context"
	"fmt"
	"sync"

	"holdfast/db"
	"holdfast/internal/domain"
)

// Options configure a Service.
type Options struct {
	Store *db.Store
	// Key keys the hashes of pairing codes, which are too short to be safe under a plain one.
	Key []byte
	// Password, if set, is the owner's, and SetPassword is refused.
	Password string
}

// Service is safe for concurrent use. It answers from a copy in memory that every change
// renews, so checking a token never waits for the database. Where several share a database, each must be told to Refresh.
type Service struct {
	store    *db.Store
	key      []byte
	password *password

	// changing is held while the database is written or copied, and is taken before mu.
	changing sync.Mutex

	mu sync.Mutex
	// The copy is current while copied equals version.
	version, copied int
	tokens          map[string]heldToken
	users           map[string]heldUser
	devices         []db.StoredDevice
	requests        []domain.Device
	watchers        map[*func(DeviceEvent)]struct{}
}

// Open reads what is stored. Call it before the store is shared.
func Open(ctx context.Context, options Options) (*Service, error) {
	s := &Service{store: options.Store, key: options.Key, version: 1, users: map[string]heldUser{}, watchers: map[*func(DeviceEvent)]struct{}{}}
	hash, err := s.store.PasswordHash(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the password's hash: %w", err)
	}
	s.password = newPassword(options.Password, hash)
	s.store.OnUserChange(s.forgetUser)
	return s, s.renew(ctx)
}

// ByIdentity signs in the user to whom an identity is linked. The caller has proved the identity.
func (s *Service) ByIdentity(ctx context.Context, identity domain.Identity) (Session, error) {
	for {
		s.mu.Lock()
		version := s.version
		s.mu.Unlock()
		who, err := s.store.PrincipalByIdentity(ctx, identity)
		if domain.CodeOf(err) == domain.NotFound {
			return Session{}, domain.Errorf(domain.Unauthorized, "%s", domain.MessageOf(err))
		}
		if err != nil {
			return Session{}, fmt.Errorf("%w: %w", errUnreadable, err)
		}
		s.mu.Lock()
		// Otherwise the identity may have been unlinked since it was read.
		if s.version == version {
			user := s.holdUser(who)
			s.mu.Unlock()
			return Session{Who: user.who, leases: []context.Context{user.live}}, nil
		}
		s.mu.Unlock()
	}
}

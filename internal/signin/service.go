package signin

import (
	"context"
	"fmt"
	"sync"
	"time"

	"holdfast/db"
	"holdfast/internal/domain"
)

const changeTimeout = 30 * time.Second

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

// grantable returns the scopes with which by may let someone in as the user. No scopes means fallback.
func (s *Service) grantable(ctx context.Context, by domain.Principal, user string, scopes []string, fallback domain.Access) (domain.Access, error) {
	if err := mayActFor(by, user); err != nil {
		return 0, err
	}
	who, err := s.store.Principal(ctx, user)
	if err != nil || len(scopes) == 0 {
		return fallback & who.Access(), err
	}
	access, err := domain.ParseAccess(scopes)
	if err == nil && access&^who.Access() != 0 {
		return 0, domain.Errorf(domain.Invalid, "The user %q is no admin, so cannot have the scope admin.", user)
	}
	return access, err
}

func mayActFor(by domain.Principal, user string) error {
	if user == domain.Owner.ID && by.ID != user {
		return domain.Errorf(domain.Forbidden, "Only the owner may change how the owner signs in.")
	}
	return by.Need(domain.AdminAccess)
}

// manages reports whether by may see and take away what a user signs in with.
func manages(by domain.Principal, user string) bool {
	return by.ID == user && by.Withheld == 0 || mayActFor(by, user) == nil
}

package signin

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"fmt"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/crypto/argon2"

	"holdfast/db"
	"holdfast/internal/domain"
)

const (
	minPasswordRunes = 10
	maxPasswordBytes = 1024

	maxWrongByPeer  = 5
	maxWrongByAll   = 50
	passwordLockout = 5 * time.Minute
	// One hash is computed at a time, and this many sign-ins may wait their turn.
	maxWaitingToHash = 32

	// The second choice of RFC 9106.
	argonPasses, argonKiB, argonLanes = 3, 64 << 10, 4
)

// password checks guesses at the owner's password.
type password struct {
	configured    bool
	byPeer, byAll Strikes
	// pepper keys known, so that it matches no table of hashes.
	pepper  string
	waiting chan struct{}
	// hashing is held while argon2 runs and while the password changes. It is taken before mu.
	hashing sync.Mutex

	mu     sync.Mutex
	stored string
	// known is a quick digest of the right password, once it has been seen. It spares each request a slow hash.
	known string
	lease
}

func newPassword(configured, stored string) *password {
	p := &password{
		configured: configured != "", stored: stored, pepper: rand.Text(), lease: newLease(nil), waiting: make(chan struct{}, maxWaitingToHash),
		byPeer: Strikes{Limit: maxWrongByPeer, Window: passwordLockout}, byAll: Strikes{Limit: maxWrongByAll, Window: passwordLockout},
	}
	if p.configured {
		p.known = p.digest(configured)
	}
	return p
}

func (p *password) digest(text string) string { return domain.Hash(p.pepper + text) }

// argonHash returns a hash in the PHC string format.
func argonHash(text, salt string) string {
	encode := base64.RawStdEncoding.EncodeToString
	key := argon2.IDKey([]byte(text), []byte(salt), argonPasses, argonKiB, argonLanes, 32)
	return fmt.Sprintf("$argon2id$v=%d$m=%d,t=%d,p=%d$%s$%s", argon2.Version, argonKiB, argonPasses, argonLanes, encode([]byte(salt)), encode(key))
}

func argonMatches(text, stored string) bool {
	fields := strings.Split(stored, "$")
	salt, err := base64.RawStdEncoding.DecodeString(fields[max(0, len(fields)-2)])
	return err == nil && same(argonHash(text, string(salt)), stored)
}

func same(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }

// HasPassword reports whether the owner has one.
func (s *Service) HasPassword() bool {
	p := s.password
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.configured || p.stored != ""
}

// ByPassword signs the owner in. While a peer is locked out, the right password is refused like a wrong one.
func (s *Service) ByPassword(peer, guess string) (Session, error) {
	p := s.password
	if !s.HasPassword() {
		return Session{}, domain.Errorf(domain.Unauthorized, "No password is set. Set one with `holdfast password`.")
	}
	guess = strings.TrimSpace(guess)
	if session, settled, err := p.settle(peer, guess, false); settled {
		return session, err
	}
	select {
	case p.waiting <- struct{}{}:
		defer func() { <-p.waiting }()
	default:
		return Session{}, TooSoon(time.Second, "%d passwords are waiting to be checked, which is the limit. Try again in a moment.", maxWaitingToHash)
	}
	p.hashing.Lock()
	defer p.hashing.Unlock()
	// Those ahead in the line may have brought the right password, or a lock-out.
	if session, settled, err := p.settle(peer, guess, false); settled {
		return session, err
	}
	if argonMatches(guess, p.stored) {
		p.mu.Lock()
		p.known = p.digest(guess)
		p.mu.Unlock()
	}
	session, _, err := p.settle(peer, guess, true)
	return session, err
}

// settle judges and counts a guess in one step, so that guesses sent together get no more
// tries than others. It is not settled if only the slow hash can tell, and that has not run.
func (p *password) settle(peer, guess string, hashed bool) (session Session, settled bool, err error) {
	digest := p.digest(guess)
	p.mu.Lock()
	defer p.mu.Unlock()
	if wait := max(p.byPeer.Wait(peer), p.byAll.Wait("")); wait > 0 {
		return session, true, TooSoon(wait, "Too many wrong passwords. Try again in %s, or use a token.", wait.Round(time.Second))
	}
	if same(digest, p.known) {
		return Session{Who: domain.Owner, leases: []context.Context{p.live}}, true, nil
	}
	if p.known == "" && !hashed && len(guess) <= maxPasswordBytes {
		return session, false, nil
	}
	p.byPeer.Add(peer)
	p.byAll.Add("")
	return session, true, domain.Errorf(domain.Unauthorized, "That password is not right.")
}

// SetPassword changes the owner's password, and ends the sessions of the old one. Only the owner may.
func (s *Service) SetPassword(ctx context.Context, by domain.Principal, text string) error {
	p := s.password
	if err := mayActFor(by, domain.Owner.ID); err != nil {
		return err
	}
	if p.configured {
		return domain.Errorf(domain.Conflict, "gateway.auth.password sets the password. Remove that key and restart, then set one here.")
	}
	text = strings.TrimSpace(text)
	if utf8.RuneCountInString(text) < minPasswordRunes || len(text) > maxPasswordBytes || strings.ContainsFunc(text, unicode.IsControl) {
		return domain.Errorf(domain.Invalid, "A password is one line of at least %d characters and at most %d bytes.", minPasswordRunes, maxPasswordBytes)
	}
	p.hashing.Lock()
	defer p.hashing.Unlock()
	hash := argonHash(text, rand.Text())
	err := s.store.Tx(ctx, func(tx *db.Tx) error {
		tx.NoteSignInChange()
		return tx.SetPasswordHash(ctx, hash)
	})
	if err != nil {
		return fmt.Errorf("store the password's hash: %w", err)
	}
	p.replace(hash, p.digest(text))
	return nil
}

// replace ends the old password's sessions. The caller holds hashing.
func (p *password) replace(stored, known string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.end()
	p.stored, p.known, p.lease = stored, known, newLease(nil)
}

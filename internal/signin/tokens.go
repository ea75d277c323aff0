package signin

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"slices"
	"strings"
	"time"
	"unicode"

	"holdfast/db"
	"holdfast/internal/domain"
)

const (
	maxTokens    = 1000
	maxNameRunes = 100

	tokenPrefix  = "hft_"
	devicePrefix = "hfd_"
	// pairedPrefix is the one that ZeroClaw's clients know.
	pairedPrefix = "zc_"
)

var (
	errBadToken = domain.Errorf(domain.Unauthorized, "That token is not valid: it may have been revoked, or have expired.")
	// ErrDeviceToken has the words on which an OpenClaw client forgets the token that it stored.
	ErrDeviceToken = domain.Errorf(domain.Unauthorized, "device token mismatch: it was revoked, or came without its device's signature.")
)

// LooksIssued reports whether a secret has the form of this package's tokens.
func LooksIssued(secret string) bool {
	return strings.HasPrefix(secret, tokenPrefix) || strings.HasPrefix(secret, devicePrefix) || strings.HasPrefix(secret, pairedPrefix)
}

func randomHex(bytes int) string {
	random := make([]byte, bytes)
	_, _ = rand.Read(random) // It never fails.
	return hex.EncodeToString(random)
}

// Issued is a new token. Its secret cannot be read again.
type Issued struct {
	domain.Token
	Secret string
}

func issue(ctx context.Context, tx *db.Tx, prefix string, token domain.Token) (Issued, error) {
	token.ID, token.CreatedAt = randomHex(6), time.Now()
	secret := prefix + randomHex(32)
	return Issued{Token: token, Secret: secret}, tx.AddToken(ctx, db.StoredToken{Token: token, Hash: domain.Hash(secret)})
}

// ByToken signs in with an issued token. device is the one whose signature came with it, if any.
func (s *Service) ByToken(ctx context.Context, secret, device string) (session Session, err error) {
	hash := domain.Hash(secret)
	err = s.read(ctx, func() error {
		token, known := s.tokens[hash]
		user, active := s.users[token.User]
		switch {
		case known && active && token.live.Err() == nil && (token.Device == "" || token.Device == device):
			session = Session{Who: user.who.Within(token.access), leases: []context.Context{token.live, user.live}}
			return nil
		case strings.HasPrefix(secret, devicePrefix):
			return ErrDeviceToken
		}
		return errBadToken
	})
	return session, err
}

// NewToken asks for a token.
type NewToken struct {
	Name string
	// User is the caller if empty.
	User string
	// Scopes are read and write if empty.
	Scopes []string
	// Lifetime is unlimited if 0.
	Lifetime time.Duration
}

// CreateToken is for admins, and for the owner alone where the token is the owner's.
func (s *Service) CreateToken(ctx context.Context, by domain.Principal, wanted NewToken) (issued Issued, err error) {
	token := domain.Token{User: cmp.Or(wanted.User, by.ID)}
	access, err := s.grantable(ctx, by, token.User, wanted.Scopes, domain.ReadAccess|domain.WriteAccess)
	if err != nil {
		return issued, err
	}
	token.Scopes = access.Names()
	if token.Name, err = checkName(wanted.Name); err != nil {
		return issued, err
	}
	if wanted.Lifetime != 0 {
		token.ExpiresAt = new(time.Now().Add(wanted.Lifetime))
	}
	err = s.change(ctx, s.roomForToken, func(ctx context.Context, tx *db.Tx) (err error) {
		issued, err = issue(ctx, tx, tokenPrefix, token)
		return err
	})
	return issued, err
}

func (s *Service) roomForToken() error {
	live := 0
	for _, token := range s.tokens {
		if token.live.Err() == nil {
			live++
		}
	}
	if live >= maxTokens {
		return domain.Errorf(domain.Conflict, "There are %d tokens, which is the limit. Revoke some with `holdfast tokens revoke`.", maxTokens)
	}
	return nil
}

func checkName(name string) (string, error) {
	if name = strings.TrimSpace(name); name == "" || label(name) != name {
		return "", domain.Errorf(domain.Invalid, "A name is one line of 1 to %d characters.", maxNameRunes)
	}
	return name, nil
}

// label makes a stranger's words fit to store and show.
func label(text string) string {
	var kept []rune
	for _, r := range text {
		if len(kept) == maxNameRunes {
			break
		}
		if unicode.IsGraphic(r) {
			kept = append(kept, r)
		}
	}
	return string(kept)
}

// Tokens lists those that by manages, newest first.
func (s *Service) Tokens(ctx context.Context, by domain.Principal) (tokens []domain.Token, err error) {
	err = s.read(ctx, func() error {
		for _, token := range s.tokens {
			if token.live.Err() == nil && manages(by, token.User) {
				tokens = append(tokens, token.Token)
			}
		}
		return nil
	})
	slices.SortFunc(tokens, func(a, b domain.Token) int { return cmp.Or(b.CreatedAt.Compare(a.CreatedAt), cmp.Compare(a.ID, b.ID)) })
	return tokens, err
}

// RevokeToken ends a token that by manages, and its sessions.
func (s *Service) RevokeToken(ctx context.Context, by domain.Principal, id string) (revoked domain.Token, err error) {
	err = s.change(ctx, func() error {
		for _, token := range s.tokens {
			if strings.EqualFold(token.ID, id) && manages(by, token.User) {
				revoked = token.Token
				return nil
			}
		}
		return domain.Errorf(domain.NotFound, "There is no token %q. `holdfast tokens list` shows their ids.", domain.Clip(id, 16))
	}, func(ctx context.Context, tx *db.Tx) error { return tx.DeleteToken(ctx, revoked.ID) })
	return revoked, err
}

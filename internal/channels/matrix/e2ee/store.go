// Package e2ee is one Matrix device's end-to-end encryption: its keys, its Olm
// sessions with other devices, and the Megolm sessions of rooms.
//
// The ratchets are mautrix's goolm. mautrix's own key management is not used, since it builds
// without cgo only under a build tag, and keeps in memory what several processes share here.
// Each operation reads what it needs from the Store, and writes in an order that a crash may cut anywhere.
package e2ee

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"holdfast/internal/channels"
	"holdfast/internal/home"
)

const keyFile = "pickle.key"

// Store keeps records in the channel's state, sealed with a key from the home.
// Under another key it looks empty, and leaves the first key's records alone.
type Store struct {
	state  channels.State
	sql    func() *sql.DB
	seal   cipher.AEAD
	prefix string
	// turn keeps a process from holding more than one connection for the lock.
	turn chan struct{}
}

// OpenStore makes the key if there is none.
func OpenStore(env channels.Env) (*Store, error) {
	folder := home.Dir(env.Dir)
	if err := folder.EnsureFile(keyFile, []byte(rand.Text()+rand.Text()+"\n")); err != nil {
		return nil, fmt.Errorf("make the key for Matrix's secrets: %w", err)
	}
	text, err := os.ReadFile(folder.Path(keyFile))
	if err != nil {
		return nil, fmt.Errorf("read the key for Matrix's secrets: %w", err)
	}
	secret := strings.TrimSpace(strings.TrimPrefix(string(text), "\ufeff"))
	if len(secret) < 32 {
		return nil, &channels.Error{Reason: folder.Path(keyFile) + " is damaged. Restore it, or remove it to start as a new Matrix device."}
	}
	key, name := sha256.Sum256([]byte("key "+secret)), sha256.Sum256([]byte("name "+secret))
	block, err := aes.NewCipher(key[:])
	if err != nil {
		return nil, err
	}
	seal, err := cipher.NewGCMWithRandomNonce(block)
	return &Store{state: env.State, sql: env.SQL, seal: seal, prefix: fmt.Sprintf("sealed/%x/", name[:6]), turn: make(chan struct{}, 1)}, err
}

// Name names a record. The parts may be of any length, and chosen by anyone.
func Name(kind string, parts ...string) string {
	return fmt.Sprintf("%s/%.16x", kind, sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

// Get leaves the record as it is if there is none of that name.
func (s *Store) Get(ctx context.Context, name string, record any) error {
	sealed, err := s.state.Get(ctx, s.prefix+name)
	if err != nil || sealed == nil {
		return err
	}
	plain, err := s.seal.Open(nil, nil, sealed, []byte(name))
	if err != nil {
		return fmt.Errorf("unseal the Matrix record %s: %w", name, err)
	}
	return json.Unmarshal(plain, record)
}

// Put replaces a record.
func (s *Store) Put(ctx context.Context, name string, record any) error {
	plain, err := json.Marshal(record)
	if err != nil {
		return err
	}
	return s.state.Set(ctx, s.prefix+name, s.seal.Seal(nil, nil, plain, []byte(name)))
}

// Alone runs work while no other process or goroutine does. It cannot be nested.
func (s *Store) Alone(ctx context.Context, work func() error) error {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	database := s.sql()
	defer func() { _ = database.Close() }()
	holder, err := database.BeginTx(ctx, nil)
	if err != nil {
		return fmt.Errorf("lock Matrix's keys: %w", err)
	}
	defer func() { _ = holder.Rollback() }()
	if _, err := holder.ExecContext(ctx, "SELECT pg_advisory_xact_lock(hashtextextended($1, 0))", "matrix/"+s.prefix); err != nil {
		return fmt.Errorf("lock Matrix's keys: %w", err)
	}
	return work()
}

// newest returns the end of a list.
func newest[T any](list []T, most int) []T { return list[max(0, len(list)-most):] }

// safely turns a panic into an error, for parsers that are given a stranger's bytes:
// the event would come again after every restart.
func safely(parse func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("malformed: %v", cause)
		}
	}()
	return parse()
}

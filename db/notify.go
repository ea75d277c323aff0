package db

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"holdfast/db/dbgen"
)

const (
	// A connection that was cut without a word is found by a ping.
	listenPingEvery  = 5 * time.Second
	listenPingWithin = 10 * time.Second
)

// Notification is a series of payloads, each under 8,000 bytes. Listeners get them together and in order.
type Notification struct {
	Channel  string
	Payloads []string
}

func notify(ctx context.Context, q *dbgen.Queries, notifications []Notification) error {
	for _, notification := range notifications {
		if err := q.Notify(ctx, notification.Channel, notification.Payloads); err != nil {
			return fmt.Errorf("tell the other processes: %w", err)
		}
	}
	return nil
}

// Announce sends what describe makes of each commit from inside its transaction, so that no crash
// comes between the two and all processes hear commits in one order. Call it before the store is shared.
func (s *Store) Announce(describe func(context.Context, Commit) ([]Notification, error)) {
	s.describe = describe
}

func (s *Store) announce(ctx context.Context, tx *Tx, commit Commit) error {
	if s.describe == nil {
		return nil
	}
	notifications, err := s.describe(ctx, commit)
	if err != nil {
		return err
	}
	return notify(ctx, tx.q, notifications)
}

// Hear tells the listeners of a commit, this process's or another's.
func (s *Store) Hear(commit Commit) {
	for _, listener := range s.listeners {
		listener(commit)
	}
}

// Notifier sends outside any transaction. Its connection is its own, so a transaction may wait for it.
// It is not safe for concurrent use.
type Notifier struct {
	store *Store
	conn  *pgx.Conn
}

// Notifier connects at its first use, and again after a failure.
func (s *Store) Notifier() *Notifier { return &Notifier{store: s} }

// Send notifies those who listen now.
func (n *Notifier) Send(ctx context.Context, notifications ...Notification) (err error) {
	if n.conn == nil {
		if n.conn, err = pgx.ConnectConfig(ctx, n.store.pool.Config().ConnConfig); err != nil {
			return fmt.Errorf("connect to notify: %w", err)
		}
	}
	if err = notify(ctx, dbgen.New(n.conn), notifications); err != nil {
		n.Close(ctx)
	}
	return err
}

// Close disconnects.
func (n *Notifier) Close(ctx context.Context) {
	if n.conn != nil {
		_ = n.conn.Close(ctx) // The socket is closed either way.
		n.conn = nil
	}
}

// Listen calls listening once nothing more can be missed, and then hear with each payload,
// until one of them fails, the connection is lost or the context ends.
func (s *Store) Listen(ctx context.Context, channels []string, listening func() error, hear func(payload string) error) error {
	connecting, cancel := context.WithTimeout(ctx, listenPingWithin)
	defer cancel()
	conn, err := pgx.ConnectConfig(connecting, s.pool.Config().ConnConfig)
	if err != nil {
		return fmt.Errorf("connect to listen: %w", err)
	}
	defer func() { _ = conn.Close(context.WithoutCancel(ctx)) }()
	for _, channel := range channels {
		if _, err := conn.Exec(connecting, "LISTEN "+pgx.Identifier{channel}.Sanitize()); err != nil {
			return fmt.Errorf("listen on %s: %w", channel, err)
		}
	}
	for err = listening(); err == nil; {
		err = hearNext(ctx, conn, hear)
	}
	return err
}

func hearNext(ctx context.Context, conn *pgx.Conn, hear func(payload string) error) error {
	quiet, cancel := context.WithTimeout(ctx, listenPingEvery)
	defer cancel()
	notification, err := conn.WaitForNotification(quiet)
	if err == nil {
		return hear(notification.Payload)
	}
	if ctx.Err() != nil || !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	bounded, cancel := context.WithTimeout(ctx, listenPingWithin)
	defer cancel()
	return conn.Ping(bounded)
}

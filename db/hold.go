package db

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	lockCheckEvery  = 2 * time.Second
	lockCheckWithin = 10 * time.Second
	// lockIdleLimit frees the lock of a process that is frozen or cut off, after it has had time to notice.
	lockIdleLimit = "30s"
)

// HoldChannel is Hold for a chat channel's connection.
func (s *Store) HoldChannel(ctx context.Context, channel string, waiting func(), work func(context.Context)) error {
	return s.Hold(ctx, "channel/"+channel, waiting, work)
}

// Hold runs work while this process alone has the name, and ends its context if the lock is lost.
// Until it gets the lock it calls waiting every two seconds. The lock has a connection of its own.
func (s *Store) Hold(ctx context.Context, name string, waiting func(), work func(context.Context)) error {
	conn, err := pgx.ConnectConfig(ctx, s.pool.Config().ConnConfig)
	if err != nil {
		return fmt.Errorf("connect for the lock on %s: %w", name, err)
	}
	defer func() { _ = conn.Close(context.WithoutCancel(ctx)) }()
	// PostgreSQL 13 lacks the setting, and relies on TCP to notice.
	_, _ = conn.Exec(ctx, "SET idle_session_timeout = '"+lockIdleLimit+"'")
	ticks := time.Tick(lockCheckEvery)
	for {
		var held bool
		if err := conn.QueryRow(ctx, "SELECT pg_try_advisory_lock(hashtextextended($1, 0))", name).Scan(&held); err != nil {
			return fmt.Errorf("take the lock on %s: %w", name, err)
		}
		if held {
			break
		}
		waiting()
		select {
		case <-ticks:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	holding, release := context.WithCancel(ctx)
	done := make(chan struct{})
	defer func() {
		release()
		<-done
	}()
	go func() {
		defer close(done)
		work(holding)
	}()
	for {
		select {
		case <-done:
			return nil
		case <-ticks:
		}
		bounded, cancel := context.WithTimeout(context.WithoutCancel(ctx), lockCheckWithin)
		err := conn.Ping(bounded)
		if cancel(); err != nil {
			return fmt.Errorf("keep the lock on %s: %w", name, err)
		}
	}
}

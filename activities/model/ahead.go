package model

import (
	"context"
	"fmt"
	"reflect"
	"sync"
	"time"

	"holdfast/db"
	"holdfast/internal/config"
	"holdfast/internal/domain"
)

const (
	// readersAhead is small, since a machine that has more chats starting at once has no time to spare.
	readersAhead = 2
	// freshFor is how long a reading may stand in for the files and rows that it came from.
	freshFor = 250 * time.Millisecond
)

// Ahead reads for a chat's first step while Temporal starts its workflow, which takes longer than the reading.
// It is only a head start: a step that finds no reading, or a stale one, makes its own.
type Ahead struct {
	idle chan *earlyReading
	// byRun maps run ids to their readings.
	byRun sync.Map
}

type earlyReading struct {
	run  domain.Run
	done chan struct{}
	// The rest is set before done is closed.
	config *config.Config
	reading
	err error
}

// NewAhead returns an Ahead that does nothing until Caller.ReadAhead runs.
func NewAhead() *Ahead { return &Ahead{idle: make(chan *earlyReading)} }

// Hear hands the chats that a commit has released to idle readers. It never blocks.
func (h *Ahead) Hear(commit db.Commit) {
	for _, run := range commit.Released {
		// Automations and children may wait long for their start, a direct run has no model step, and a fork has begun.
		if run.Source != "" || run.Options.Lineage != nil || run.Options.Direct || run.StartedAt != nil {
			continue
		}
		early := &earlyReading{run: run, done: make(chan struct{})}
		select {
		case h.idle <- early:
			h.byRun.Store(run.ID, early)
			time.AfterFunc(freshFor, func() { h.byRun.Delete(run.ID) })
		default:
		}
	}
}

// ReadAhead works until the context ends.
func (c *Caller) ReadAhead(ctx context.Context) {
	var readers sync.WaitGroup
	for range readersAhead {
		readers.Go(func() {
			for {
				select {
				case early := <-c.Ahead.idle:
					c.readEarly(ctx, early)
				case <-ctx.Done():
					return
				}
			}
		})
	}
	readers.Wait()
}

func (c *Caller) readEarly(ctx context.Context, early *earlyReading) {
	defer close(early.done)
	defer func() {
		// The step will meet the same panic, where it fails one run instead of the process.
		if cause := recover(); cause != nil {
			early.err = fmt.Errorf("%v", cause)
		}
	}()
	early.config = c.Config()
	first := &attempt{Caller: c, config: early.config, run: early.run, step: 1}
	if early.err = first.becomeAgent(early.run); early.err == nil {
		early.reading, early.err = first.read(ctx)
	}
	if early.err == nil {
		early.err = ctx.Err() // A shutdown cuts a search short without an error.
	}
}

// take returns the reading that was made for a run, once, if its config and its author's rights still hold.
func (h *Ahead) take(ctx context.Context, run domain.Run, current *config.Config) (reading, bool) {
	found, made := h.byRun.LoadAndDelete(run.ID)
	if !made {
		return reading{}, false
	}
	early := found.(*earlyReading)
	select {
	case <-early.done:
		return early.reading, early.err == nil && early.config == current && reflect.DeepEqual(early.run.AuthorNow, run.AuthorNow)
	case <-ctx.Done():
		return reading{}, false
	}
}

// readOrTake is read, unless this attempt began the run and that was done for it.
func (a *attempt) readOrTake(ctx context.Context) (reading, error) {
	if a.first && !a.hasRead {
		a.hasRead = true
		if early, fresh := a.Ahead.take(ctx, a.run, a.Config()); fresh {
			// An erasure that the reading missed came after the run's release, and must keep the request from being stored.
			a.began = a.run.CreatedAt
			return early, nil
		}
	}
	return a.read(ctx)
}

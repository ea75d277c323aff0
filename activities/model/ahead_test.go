package model

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"holdfast/db"
	"holdfast/internal/config"
	"holdfast/internal/domain"
)

func TestEarlyReadingIsUsedOnceAndOnlyWhileItHolds(t *testing.T) {
	settings := new(config.Config)
	chat := domain.Run{ID: "chat", AuthorNow: domain.User{ID: "guest", UserSettings: domain.UserSettings{Folders: []string{"photos"}}}}
	demoted, job := chat, chat
	demoted.AuthorNow.Folders, job.Source = nil, "job"
	for name, test := range map[string]struct {
		released, begun domain.Run
		config          *config.Config
		after           time.Duration
		err             error
		want            bool
	}{
		"fresh":            {released: chat, begun: chat, config: settings, want: true},
		"late":             {released: chat, begun: chat, config: settings, after: freshFor},
		"a changed config": {released: chat, begun: chat, config: new(config.Config)},
		"a lost right":     {released: chat, begun: demoted, config: settings},
		"a failed read":    {released: chat, begun: chat, config: settings, err: errors.New("the database is away")},
		"an automation":    {released: job, begun: job, config: settings},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, ahead := t.Context(), NewAhead()
			go func() {
				select {
				case early := <-ahead.idle:
					early.config, early.system, early.err = settings, []string{"prompt"}, test.err
					close(early.done)
				case <-ctx.Done():
				}
			}()
			synctest.Wait()
			ahead.Hear(db.Commit{Released: []domain.Run{test.released}})
			time.Sleep(test.after)
			synctest.Wait()

			known, fresh := ahead.take(ctx, test.begun, test.config)
			if require.Equal(t, test.want, fresh, name); fresh {
				require.Equal(t, []string{"prompt"}, known.system)
			}
			_, again := ahead.take(ctx, test.begun, test.config)
			require.False(t, again, name)
		})
	}
}

func TestCommitNeverWaitsForAReader(t *testing.T) {
	ahead, chat := NewAhead(), domain.Run{ID: "chat"}
	ahead.Hear(db.Commit{Released: []domain.Run{chat}})
	_, fresh := ahead.take(t.Context(), chat, nil)
	require.False(t, fresh)
}

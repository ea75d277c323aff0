package hub

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"holdfast/db"
	"holdfast/internal/delivery"
	"holdfast/internal/domain"
)

// commandIn is the context key of the conversation whose chat has sent the command that is running.
type commandIn struct{}

// tellOfStop keeps a chat from waiting for a turn that was stopped elsewhere. Its own command has a reply already.
func tellOfStop(ctx context.Context, tx *db.RunTx) error {
	run := tx.Run()
	if !run.FromChat() || ctx.Value(commandIn{}) == run.Conversation {
		return nil
	}
	return delivery.Notify(ctx, tx.Tx, delivery.Notice{
		Owner: run.Owner, Key: "stopped/" + string(run.ID), Target: *run.Options.Deliver, Text: "This turn was stopped from outside this chat.",
	})
}

// Warn implements channels.Warner. The owner hears about strangers, except where anyone at all can cause that.
func (c *channel) Warn(ctx context.Context, account, text string) error {
	user, err := c.userOf(ctx, account)
	if err != nil || user == "" && c.traits.Untrusted {
		return err
	}
	key := fmt.Sprintf("warning/%s/%s/%d", c.kind.Name, storable(account), time.Now().Truncate(time.Hour).Unix())
	return c.tell(ctx, cmp.Or(user, domain.Owner.ID), key, domain.Target{}, c.Scrubber.String(text))
}

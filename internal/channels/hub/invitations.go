package hub

import (
	"context"

	"holdfast/internal/channels"
)

// Welcomes implements channels.Host. A stranger is welcome only in a direct chat, and only to be given a pairing code.
func (c *channel) Welcomes(ctx context.Context, inviter channels.Sender, chat channels.Chat) (bool, error) {
	who, stranger, err := c.identify(ctx, inviter)
	if err != nil || !c.admits(chat) {
		return false, err
	}
	return who.ID != "" || stranger && !chat.IsGroup() && (c.pairs() || c.listed(inviter.ID)), nil
}

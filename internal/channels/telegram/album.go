package telegram

import (
	"cmp"
	"strings"
	"time"

	"holdfast/internal/channels"
	"holdfast/internal/domain"
)

// albumSettles is how long an album must stop growing to count as whole. Telegram does not mark its end.
const albumSettles = 700 * time.Millisecond

func (u update) inAlbum() bool { return u.Message != nil && u.Message.Album != "" }

func (u update) follows(first update) bool {
	return u.inAlbum() && first.inAlbum() && u.Message.Album == first.Message.Album &&
		u.Message.Chat.ID == first.Message.Chat.ID && u.Message.From.ID == first.Message.From.ID
}

// bundle puts the parts of an album together, as many as one turn takes. Any other update is alone.
func bundle(updates []update) (bundles [][]update) {
	for _, next := range updates {
		if last := len(bundles) - 1; last >= 0 && len(bundles[last]) < domain.MaxAttachments && next.follows(bundles[last][0]) {
			bundles[last] = append(bundles[last], next)
		} else {
			bundles = append(bundles, []update{next})
		}
	}
	return bundles
}

// join adds a part of an album to the message that its first part made.
func join(whole *channels.Incoming, part channels.Incoming) {
	whole.Text = strings.TrimSpace(whole.Text + "\n" + part.Text)
	if part.Quoted != whole.Quoted {
		whole.Quoted = strings.TrimSpace(whole.Quoted + "\n" + part.Quoted)
	}
	whole.Files, whole.Mentioned = append(whole.Files, part.Files...), whole.Mentioned || part.Mentioned
	whole.Unsupported = cmp.Or(whole.Unsupported, part.Unsupported)
}

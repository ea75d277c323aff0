package telegram

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"holdfast/internal/channels"
	"holdfast/internal/sleep"
)

const (
	cursorKey = "cursor"
	// cursorLasts is as long as Telegram keeps an update. After a quiet week it numbers
	// them afresh, and an old cursor would then discard the new ones.
	cursorLasts  = 24 * time.Hour
	longestGrace = 10 * time.Second
	// shortestPoll keeps a server that never waits from being asked without pause.
	shortestPoll = 200 * time.Millisecond
)

type cursor struct {
	// Bot is whose updates are counted.
	Bot  string    `json:"bot"`
	Next int64     `json:"next"`
	At   time.Time `json:"at"`
}

// Run confirms an update by asking for the one after it, which it does only once the inbox has it.
func (b *bot) Run(ctx context.Context, inbox channels.Inbox) error {
	// A connection that has gone dead is not used again.
	defer b.client.CloseIdleConnections()
	grace := min(b.poll, longestGrace) + 2*time.Second
	var me user
	bounded, cancel := context.WithTimeout(ctx, grace)
	err := b.call(bounded, "getMe", params{}, &me)
	cancel()
	// The name only serves to see mentions, and the poll finds out what a 404 means.
	if _, unknown := refusedWith(err, http.StatusNotFound); err != nil && !unknown {
		return err
	}
	at, err := b.loadCursor(ctx, fmt.Sprint(b.base, "/", me.ID))
	if err != nil {
		return err
	}
	// albumEnd is the last part seen of an album that may still be growing.
	var albumEnd int64
	// The first poll does not wait, so that health is known at once.
	for wait := time.Duration(0); ; wait = b.poll {
		asked := params{"timeout": int(wait.Seconds()), "allowed_updates": []string{"message", "callback_query"}}
		if time.Since(at.At) < cursorLasts {
			asked["offset"] = at.Next
		}
		var updates []update
		began := time.Now()
		bounded, cancel := context.WithTimeout(ctx, wait+grace)
		err := b.call(bounded, "getUpdates", asked, &updates)
		if cancel(); errors.Is(err, context.DeadlineExceeded) {
			return errors.New("the Telegram server took a request for updates and did not answer")
		} else if err != nil {
			return err
		}
		inbox.Alive()
		before, bundles, pause := at.Next, bundle(updates), shortestPoll-time.Since(began)
		if last := len(updates) - 1; last >= 0 && updates[last].inAlbum() && updates[last].ID != albumEnd {
			// It stays unconfirmed, so the next poll brings it again with whatever has joined it.
			albumEnd, bundles, pause = updates[last].ID, bundles[:len(bundles)-1], albumSettles
		}
		for _, parts := range bundles {
			if err := b.hand(ctx, inbox, me, parts[0], parts[1:]); err != nil {
				return err
			}
			at.Next, at.At = parts[len(parts)-1].ID+1, time.Now()
		}
		if at.Next != before {
			saved, _ := json.Marshal(at)
			err = b.state.Set(ctx, cursorKey, saved)
		}
		if err == nil && (at.Next == before || pause == albumSettles) {
			err = sleep.For(ctx, pause)
		}
		if err != nil {
			return err
		}
	}
}

func (b *bot) loadCursor(ctx context.Context, whose string) (cursor, error) {
	var at cursor
	saved, err := b.state.Get(ctx, cursorKey)
	if json.Unmarshal(saved, &at) != nil || at.Bot != whose {
		at = cursor{Bot: whose}
	}
	return at, err
}

func (b *bot) hand(ctx context.Context, inbox channels.Inbox, me user, update update, restOfAlbum []update) error {
	if press := update.Press; press != nil {
		chat := channels.Chat{ID: press.From.id(), User: press.From.id()}
		if press.Message != nil {
			chat = press.Message.chatWith(press.From)
		}
		return inbox.Press(ctx, channels.Press{
			Key: press.ID, Chat: chat, Sender: press.From.sender(), Value: press.Data,
			Answer: func(ctx context.Context, text string) error {
				return b.call(ctx, "answerCallbackQuery", params{"callback_query_id": press.ID, "text": clipToast(text)}, nil)
			},
		})
	}
	if update.Message == nil || update.Message.From.ID == 0 || update.Message.From.IsBot || strings.EqualFold(update.Message.Chat.Type, "channel") {
		return nil
	}
	incoming := b.translate(me, *update.Message)
	for _, part := range restOfAlbum {
		join(&incoming, b.translate(me, *part.Message))
	}
	incoming.Key = fmt.Sprintf("%d/%d/%d", me.ID, update.ID, update.Message.ID)
	return inbox.Receive(ctx, incoming)
}

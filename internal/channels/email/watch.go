package email

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	"holdfast/internal/channels"
	"holdfast/internal/mail"
)

const (
	cursorKey = "cursor"
	// lookEvery is how often a server without IDLE is asked, and how soon a dead connection shows.
	lookEvery = time.Minute
)

// cursor is how far the folder has been taken in.
type cursor struct {
	// Mailbox names the server, user and folder that the rest is about.
	Mailbox  string `json:"mailbox"`
	Validity uint32 `json:"validity"`
	UID      uint32 `json:"uid"`
	// Since keeps out mail that arrived earlier, whatever its UID. Latest is when the newest that was taken arrived.
	Since  time.Time `json:"since"`
	Latest time.Time `json:"latest"`
}

func (a *adapter) Run(ctx context.Context, inbox channels.Inbox) error {
	mailbox, folder, err := a.connect(ctx)
	if err != nil {
		return err
	}
	defer mailbox.Close()
	at, err := a.resume(ctx, folder)
	if err != nil {
		return err
	}
	for {
		inbox.Alive()
		if err := a.catchUp(ctx, mailbox, inbox, &at); err != nil {
			return err
		}
		if err := mailbox.Await(ctx, lookEvery); err != nil {
			return err
		}
	}
}

func (a *adapter) resume(ctx context.Context, folder mail.Folder) (at cursor, err error) {
	saved, err := a.State.Get(ctx, cursorKey)
	if err != nil {
		return at, err
	}
	switch name := strings.ToLower(a.account.Address) + " " + a.section.Folder; {
	case json.Unmarshal(saved, &at) != nil || at.Mailbox != name:
		// What a mailbox holds when it is first seen is not answered. The margin is for the server's clock.
		start := time.Now().Add(-10 * time.Minute)
		at = cursor{Mailbox: name, Validity: folder.Validity, UID: max(folder.Next, 1) - 1, Since: start, Latest: start}
	case at.Validity != folder.Validity:
		// The numbers are void, so go by time. A message that comes again has the key that it had.
		at.Validity, at.UID, at.Since = folder.Validity, 0, at.Latest
	}
	return at, a.save(ctx, at)
}

func (a *adapter) save(ctx context.Context, at cursor) error {
	encoded, err := json.Marshal(at)
	if err != nil {
		return err
	}
	return a.State.Set(ctx, cursorKey, encoded)
}

func (a *adapter) catchUp(ctx context.Context, mailbox *mail.Mailbox, inbox channels.Inbox, at *cursor) error {
	uids, err := mailbox.Search(ctx, mail.Query{After: at.UID, Since: at.Since})
	if err != nil {
		return err
	}
	for _, uid := range uids {
		found, err := mailbox.Fetch(ctx, mail.MaxMessageBytes, uid)
		if err != nil {
			return err
		}
		for _, stored := range found {
			if err := a.take(ctx, inbox, stored); err != nil {
				return err
			}
			if stored.Arrived.After(at.Latest) && stored.Arrived.Before(time.Now()) {
				at.Latest = stored.Arrived
			}
		}
		at.UID = uid
		if err := a.save(ctx, *at); err != nil {
			return err
		}
	}
	return nil
}

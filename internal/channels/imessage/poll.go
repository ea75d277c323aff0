package imessage

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"io"
	"os"
	"strings"
	"time"

	"holdfast/internal/channels"
	"holdfast/internal/sleep"
)

const (
	cursorKey = "cursor"
	// settleWithin is how long a message may wait for its chat and files, which Messages writes after it.
	settleWithin = 30 * time.Second
)

type cursor struct {
	Database string `json:"database"`
	Row      int64  `json:"row"`
	// Since keeps out the old messages that iCloud adds as new rows. Latest is the date of the last one read.
	Since  int64 `json:"since"`
	Latest int64 `json:"latest"`
}

func (m *messages) Run(ctx context.Context, inbox channels.Inbox) error {
	db, err := m.connect(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = db.Close() }()
	at, err := m.loadCursor(ctx, db)
	if err != nil {
		return err
	}
	opened, err := os.Stat(m.database)
	if err != nil {
		return err
	}
	for moved := time.Now(); ; {
		// An open database that has been replaced would stay quiet for ever.
		if now, err := os.Stat(m.database); err != nil || !os.SameFile(opened, now) {
			return errors.New("the Messages database has been replaced")
		}
		rows, err := rowsAfter(ctx, db, at.Row)
		if err != nil {
			return err
		}
		inbox.Alive()
		before := at
		for _, r := range rows {
			taken, err := m.hand(ctx, db, inbox, r, r.date < at.Since, time.Since(moved) < settleWithin)
			if err != nil {
				return err
			}
			if !taken {
				break
			}
			at.Row, at.Latest, moved = r.id, max(at.Latest, r.date), time.Now()
		}
		if len(rows) == 0 {
			moved = time.Now()
		}
		if at != before {
			err = m.saveCursor(ctx, at)
		} else {
			err = sleep.For(ctx, m.poll)
		}
		if err != nil {
			return err
		}
	}
}

// loadCursor starts at the end the first time, so that the Mac's history is not answered.
func (m *messages) loadCursor(ctx context.Context, db *sql.DB) (at cursor, err error) {
	last, err := lastID(ctx, db)
	if err != nil {
		return at, err
	}
	saved, err := m.state.Get(ctx, cursorKey)
	switch {
	case err != nil:
		return at, err
	case json.Unmarshal(saved, &at) != nil || at.Database != m.database:
		now := int64(time.Since(appleEpoch) - time.Minute)
		at = cursor{Database: m.database, Row: last, Since: now, Latest: now}
	case at.Row > last:
		// The database was made anew, and numbers its rows afresh.
		at.Row, at.Since = 0, at.Latest+1
	}
	return at, m.saveCursor(ctx, at)
}

func (m *messages) saveCursor(ctx context.Context, at cursor) error {
	saved, err := json.Marshal(at)
	if err != nil {
		return err
	}
	return m.state.Set(ctx, cursorKey, saved)
}

// hand returns false for a row that is not yet whole, if it may wait.
func (m *messages) hand(ctx context.Context, db *sql.DB, inbox channels.Inbox, r row, old, mayWait bool) (taken bool, err error) {
	const sticker, firstTapback = 1000, 2000
	if old || r.ignored || r.association >= firstTapback {
		return true, nil
	}
	files, err := attachmentsOf(ctx, db, r.id)
	if err != nil {
		return false, err
	}
	in := m.translate(r)
	whole := r.chat != "" && (!r.hasFiles || len(files) > 0)
	for _, file := range files {
		if file.sticker || r.association == sticker {
			in.Unsupported = "stickers"
		} else if r.app == "" {
			whole = whole && file.arrived
			in.Files = append(in.Files, channels.File{
				Name: file.name, Size: file.size, Voice: r.voice, Open: func(context.Context) (io.ReadCloser, error) { return m.openAttachment(file) },
			})
		}
	}
	switch {
	case !whole && mayWait:
		return false, nil
	case r.chat == "":
		return true, nil
	}
	return true, inbox.Receive(ctx, in)
}

func (m *messages) translate(r row) channels.Incoming {
	// Anyone can put any number on an SMS.
	sender := channels.Sender{ID: strings.ToLower(r.sender), Unverified: !r.verified}
	in := channels.Incoming{Key: r.guid, ID: r.guid, Chat: channels.Chat{ID: r.chat}, Sender: sender}
	if !r.group {
		in.Chat.User = sender.ID
	}
	// These two characters stand for an attachment and for an app's balloon.
	text := strings.NewReplacer("\uFFFC", "", "\uFFFD", "").Replace(cmp.Or(r.text, textIn(r.body)))
	in.Text = m.mention.ReplaceAllString(text, "$1")
	in.Mentioned = in.Text != text || r.repliesToAgent || channels.LooksLikeCommand(text)
	if strings.TrimSpace(text) == "" && (r.app != "" || !r.hasFiles) {
		in.Unsupported = "messages of that kind"
	}
	return in
}

// openAttachment reads nothing outside the app's own folder, whatever the row says.
func (m *messages) openAttachment(file attachment) (io.ReadCloser, error) {
	_, within, found := strings.Cut(file.path, "/Attachments/")
	if !found || !file.arrived {
		return nil, channels.Refused("Messages has not downloaded the file.")
	}
	return os.OpenInRoot(m.attachments(), within)
}

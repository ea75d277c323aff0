// Package imessage is the Messages app of a Mac. It reads the app's database, and sends through AppleScript.
package imessage

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"modernc.org/sqlite"

	"holdfast/internal/channels"
	"holdfast/internal/channels/markup"
	"holdfast/internal/config"
)

// Kind is iMessage.
var Kind = channels.Kind{Name: "imessage", Title: "iMessage", New: open}

// Format is plain text. Apple publishes no limit, so this one keeps a bubble readable.
var Format = markup.Format{Style: markup.Text, Limit: 4000, Units: markup.UTF16}

// cannotOpen is SQLITE_CANTOPEN.
const cannotOpen = 14

type messages struct {
	database, osascript string
	mention             *regexp.Regexp
	poll                time.Duration
	state               channels.State
}

func open(settings *config.Config, env channels.Env) (channels.Adapter, error) {
	section := settings.Channels.IMessage
	database := section.Database
	if database == "" {
		database = "~/Library/Messages/chat.db"
	}
	if rest, ok := strings.CutPrefix(database, "~/"); ok {
		home, err := os.UserHomeDir()
		if err != nil {
			return nil, fmt.Errorf("channels.imessage.database: %w", err)
		}
		database = filepath.Join(home, rest)
	}
	if !filepath.IsAbs(database) {
		return nil, fmt.Errorf("channels.imessage.database is %q; give a path that starts with / or ~/", database)
	}
	return &messages{
		database: database, osascript: section.Osascript, poll: section.PollInterval.Std(), state: env.State,
		mention: regexp.MustCompile(`(?i)(^|\s)@` + regexp.QuoteMeta(strings.TrimPrefix(section.Name, "@")) + `(?:[,:]?\s+|$)`),
	}, nil
}

func (m *messages) Traits() channels.Traits {
	return channels.Traits{Format: Format, MaxFileBytes: 100_000_000, FoldCase: true, Silence: time.Minute + m.poll}
}

func (m *messages) attachments() string {
	return filepath.Join(filepath.Dir(m.database), "Attachments")
}

// connect opens the database for reading only, and tries the query on it.
func (m *messages) connect(ctx context.Context) (*sql.DB, error) {
	fail := func(format string, args ...any) (*sql.DB, error) {
		return nil, &channels.Error{Reason: fmt.Sprintf(format, args...)}
	}
	if _, err := os.Stat(m.database); os.IsNotExist(err) {
		return fail("There is no %s. iMessage needs a Mac on which Messages is signed in; channels.imessage.database names another path.", m.database)
	}
	if _, err := exec.LookPath(m.osascript); err != nil {
		return fail("There is no program %s to send with. iMessage needs a Mac; channels.imessage.osascript names another path.", m.osascript)
	}
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: m.database, RawQuery: "mode=ro&_pragma=busy_timeout(5000)"}).String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	if _, err := rowsAfter(ctx, db, 1<<62); err != nil {
		_ = db.Close()
		// Only SQLite may open the file, since closing it any other way drops the locks of the whole process.
		if failed, ok := errors.AsType[*sqlite.Error](err); ok && failed.Code()&0xff == cannotOpen {
			return fail("%s cannot be read. Give holdfast Full Disk Access under Privacy & Security in System Settings, and start it again.", m.database)
		}
		return fail("channels.imessage.database is not a Messages database that Holdfast can read: %v.", err)
	}
	return db, nil
}

func (m *messages) Check(ctx context.Context) (string, error) {
	db, err := m.connect(ctx)
	if err != nil {
		return "", err
	}
	defer func() { _ = db.Close() }()
	var account string
	err = db.QueryRowContext(ctx, `SELECT coalesce(max(last_addressed_handle), '') FROM chat`).Scan(&account)
	return account, err
}

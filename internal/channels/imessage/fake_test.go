package imessage_test

import (
	"database/sql"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"holdfast/internal/channels/channeltest"
)

const (
	direct, group, strangers = 1, 2, 3
	ada, eve, self           = 1, 2, 3
)

const schema = `
PRAGMA journal_mode = WAL;
CREATE TABLE handle (ROWID INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL);
CREATE TABLE chat (ROWID INTEGER PRIMARY KEY AUTOINCREMENT, guid TEXT NOT NULL, style INTEGER, last_addressed_handle TEXT);
CREATE TABLE chat_message_join (chat_id INTEGER, message_id INTEGER);
CREATE TABLE message_attachment_join (message_id INTEGER, attachment_id INTEGER);
CREATE TABLE attachment (ROWID INTEGER PRIMARY KEY AUTOINCREMENT, filename TEXT, transfer_name TEXT, total_bytes INTEGER DEFAULT 0,
	transfer_state INTEGER DEFAULT 0, is_sticker INTEGER DEFAULT 0);
CREATE TABLE message (ROWID INTEGER PRIMARY KEY AUTOINCREMENT, guid TEXT UNIQUE NOT NULL, text TEXT, attributedBody BLOB, handle_id INTEGER DEFAULT 0,
	service TEXT, date INTEGER, is_from_me INTEGER DEFAULT 0, is_auto_reply INTEGER DEFAULT 0, is_audio_message INTEGER DEFAULT 0, item_type INTEGER DEFAULT 0,
	cache_has_attachments INTEGER DEFAULT 0, associated_message_type INTEGER DEFAULT 0, balloon_bundle_id TEXT, destination_caller_id TEXT, thread_originator_guid TEXT);
INSERT INTO handle (id) VALUES ('Ada@example.com'), ('+15550199'), ('agent@example.com');
INSERT INTO chat (guid, style, last_addressed_handle) VALUES
	('iMessage;-;ada@example.com', 45, 'agent@example.com'), ('iMessage;+;chat1', 43, 'agent@example.com'), ('iMessage;-;+15550199', 45, NULL);`

// standIn records the script and the arguments of each call, or says what is in a file named refusal.
const standIn = `#!/bin/sh
cd "$(dirname "$0")" || exit 2
if [ -f refusal ]; then cat refusal >&2; exit 1; fi
cat > script
printf '%s\0' "$@" > call && cat call >> calls
`

// mac is a sample chat.db and a stand-in for osascript.
type mac struct {
	t   *testing.T
	dir string
	db  *sql.DB
}

func start(t *testing.T) *mac {
	m := &mac{t: t, dir: filepath.Join(t.TempDir(), "My Messages")}
	require.NoError(t, os.MkdirAll(m.path("Attachments"), 0o700))
	// A fork while the script is open for writing would make it busy.
	syscall.ForkLock.RLock()
	err := os.WriteFile(m.path("osascript"), []byte(standIn), 0o700)
	syscall.ForkLock.RUnlock()
	require.NoError(t, err)
	m.db, err = sql.Open("sqlite", m.path("chat.db")+"?_pragma=busy_timeout(5000)&_pragma=synchronous(off)")
	require.NoError(t, err)
	t.Cleanup(func() { _ = m.db.Close() })
	m.exec(schema)
	m.Say("from before Holdfast was set up")
	return m
}

func (m *mac) path(name string) string { return filepath.Join(m.dir, name) }

func (m *mac) exec(query string, args ...any) {
	_, err := m.db.ExecContext(m.t.Context(), query, args...)
	require.NoError(m.t, err)
}

func (m *mac) section(database string) string {
	return fmt.Sprintf(`{database: %q, osascript: %q, poll_interval: 20ms, allowed_users: [ADA@example.com]}`, m.path(database), m.path("osascript"))
}

func (m *mac) Config() string { return m.section("chat.db") }
func (m *mac) Person() string { return "ada@example.com" }

func archived(text string) []byte {
	body := []byte("\x04\x0bstreamtyped\x81\xe8\x03\x84\x01@\x84\x84\x84\x12NSAttributedString\x00\x84\x84\x08NSObject\x00\x85\x92\x84\x84\x84\x08NSString\x01\x94\x84\x01+")
	switch size := len(text); {
	case size < 1<<7:
		body = append(body, byte(size))
	case size < 1<<15:
		body = binary.LittleEndian.AppendUint16(append(body, 0x81), uint16(size))
	default:
		body = binary.LittleEndian.AppendUint32(append(body, 0x82), uint32(size))
	}
	return append(body, text+"\x86\x84\x02iI\x01"...)
}

// add writes a message, changes it by an assignment, and only then puts it in its chat, as Messages does.
func (m *mac) add(chat, handle int, text, assignment string) {
	date := time.Since(time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC))
	tx, err := m.db.BeginTx(m.t.Context(), nil)
	require.NoError(m.t, err)
	_, err = tx.ExecContext(m.t.Context(), `INSERT INTO message (guid, attributedBody, handle_id, service, date) VALUES (hex(randomblob(16)), ?, ?, 'iMessage', ?)`, archived(text), handle, int64(date))
	require.NoError(m.t, err)
	if assignment != "" {
		_, err = tx.ExecContext(m.t.Context(), `UPDATE message SET `+assignment+` WHERE ROWID = last_insert_rowid()`)
		require.NoError(m.t, err)
	}
	require.NoError(m.t, tx.Commit())
	m.exec(`INSERT INTO chat_message_join SELECT ?, max(ROWID) FROM message`, chat)
}

func (m *mac) Say(text string)           { m.add(direct, ada, text, "") }
func (m *mac) SayAsStranger(text string) { m.add(strangers, eve, text, "") }
func (m *mac) SendUnsupported() {
	m.add(direct, ada, "\uFFFD", "balloon_bundle_id = 'com.apple.Handwriting'")
}

func (m *mac) SayInGroup(text string, byStranger, mention bool) {
	if mention {
		text = "@Holdfast " + text
	}
	m.add(group, map[bool]int{false: ada, true: eve}[byStranger], text, "")
}

func (m *mac) attach(name string) {
	m.add(direct, ada, "\uFFFC", "cache_has_attachments = 1")
	m.exec(`INSERT INTO attachment (filename, transfer_name) VALUES (?, ?)`, "~/Library/Messages/Attachments/"+name, name)
	m.exec(`INSERT INTO message_attachment_join VALUES ((SELECT max(ROWID) FROM message), (SELECT max(ROWID) FROM attachment))`)
}

func (m *mac) SendFile(name string, data []byte) {
	m.attach(name)
	require.NoError(m.t, os.WriteFile(m.path("Attachments/"+name), data, 0o600))
	m.exec(`UPDATE attachment SET transfer_state = 5`)
}

// Seen has each message's recipient as its ID.
func (m *mac) Seen() (seen []channeltest.Seen) {
	calls, _ := os.ReadFile(m.path("calls"))
	for args := strings.Split(string(calls), "\x00"); len(args) > 5; args = args[5:] {
		message := channeltest.Seen{ID: args[1] + " " + args[2], Text: args[4]}
		if args[3] == "file" {
			message.Text, message.FileName = "", filepath.Base(args[4])
			message.File, _ = os.ReadFile(args[4])
		}
		seen = append(seen, message)
	}
	return seen
}

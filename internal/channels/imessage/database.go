package imessage

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/binary"
	"time"
)

const batch = 100

// appleEpoch is where the database's nanoseconds count from.
var appleEpoch = time.Date(2001, time.January, 1, 0, 0, 0, 0, time.UTC)

type row struct {
	id, date                        int64
	guid, text, sender, chat, app   string
	body                            []byte
	association                     int
	ignored, verified, group        bool
	voice, hasFiles, repliesToAgent bool
}

// What the account writes to itself also arrives, so answering its own addresses would never end.
const rowsQuery = `
SELECT m.ROWID, coalesce(m.date, 0), m.guid, coalesce(m.text, ''), coalesce(h.id, ''), coalesce(c.guid, ''), coalesce(m.balloon_bundle_id, ''),
	m.attributedBody, coalesce(m.associated_message_type, 0),
	coalesce(m.is_from_me OR m.is_auto_reply OR m.item_type != 0 OR h.id IS NULL
		OR h.id = m.destination_caller_id OR h.id IN (SELECT last_addressed_handle FROM chat), 0),
	m.service IS 'iMessage', c.style IS NOT 45, m.is_audio_message IS 1, m.cache_has_attachments IS 1,
	EXISTS (SELECT 1 FROM message o WHERE o.guid = m.thread_originator_guid AND o.is_from_me)
FROM message m
LEFT JOIN handle h ON h.ROWID = m.handle_id
LEFT JOIN chat c ON c.ROWID = (SELECT chat_id FROM chat_message_join WHERE message_id = m.ROWID LIMIT 1)
WHERE m.ROWID > ? ORDER BY m.ROWID LIMIT ?`

func collect[T any](ctx context.Context, db *sql.DB, fields func(*T) []any, query string, args ...any) (all []T, err error) {
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		var next T
		if err := rows.Scan(fields(&next)...); err != nil {
			return nil, err
		}
		all = append(all, next)
	}
	return all, rows.Err()
}

func rowsAfter(ctx context.Context, db *sql.DB, id int64) ([]row, error) {
	return collect(ctx, db, func(r *row) []any {
		return []any{
			&r.id, &r.date, &r.guid, &r.text, &r.sender, &r.chat, &r.app, &r.body, &r.association,
			&r.ignored, &r.verified, &r.group, &r.voice, &r.hasFiles, &r.repliesToAgent,
		}
	}, rowsQuery, id, batch)
}

// lastID is the highest ever given out, which deleting messages does not lower.
func lastID(ctx context.Context, db *sql.DB) (id int64, err error) {
	err = db.QueryRowContext(ctx, `SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'message'`).Scan(&id)
	return id, err
}

type attachment struct {
	path, name       string
	size             int64
	arrived, sticker bool
}

func attachmentsOf(ctx context.Context, db *sql.DB, id int64) ([]attachment, error) {
	return collect(ctx, db, func(a *attachment) []any { return []any{&a.path, &a.name, &a.size, &a.arrived, &a.sticker} }, `
SELECT coalesce(a.filename, ''), coalesce(a.transfer_name, ''), coalesce(a.total_bytes, 0), a.transfer_state IS 5, a.is_sticker IS 1
FROM message_attachment_join j JOIN attachment a ON a.ROWID = j.attachment_id WHERE j.message_id = ? ORDER BY a.ROWID`, id)
}

// textIn reads the string of an attributedBody, where recent systems keep the only copy of a message's text.
// It is a typedstream: after the class NSString come the type "+", a length and UTF-8.
func textIn(body []byte) string {
	const twoBytes, fourBytes = 0x81, 0x82
	_, body, _ = bytes.Cut(body, []byte("NSString"))
	_, body, _ = bytes.Cut(body, []byte("\x84\x01+"))
	var length uint64
	switch {
	case len(body) > 2 && body[0] == twoBytes:
		length, body = uint64(binary.LittleEndian.Uint16(body[1:])), body[3:]
	case len(body) > 4 && body[0] == fourBytes:
		length, body = uint64(binary.LittleEndian.Uint32(body[1:])), body[5:]
	case len(body) > 0 && body[0] != twoBytes && body[0] != fourBytes:
		length, body = uint64(body[0]), body[1:]
	}
	if length > uint64(len(body)) {
		return ""
	}
	return string(body[:length])
}

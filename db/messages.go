package db

import (
	"context"

	"holdfast/db/dbgen"
	"holdfast/internal/domain"
)

// Messages lists a conversation's messages, newest first. Its cursor holds while more arrive.
func (r Reader) Messages(ctx context.Context, conversation domain.Conversation, paging Paging) (domain.Page[domain.Entry], error) {
	rows, err := listPage(paging, func(before int64, rows int) ([]dbgen.MessagePageRow, error) {
		return r.q.MessagePage(ctx, conversation.ID, before, rows)
	}, func(row dbgen.MessagePageRow) int64 { return row.Position }, func(row dbgen.MessagePageRow) dbgen.MessagePageRow { return row })
	if err != nil {
		return domain.Page[domain.Entry]{}, err
	}
	entries, err := entriesOf(mapped(rows.Items, func(row dbgen.MessagePageRow) dbgen.MessageListLatestRow {
		return dbgen.MessageListLatestRow{RunID: row.RunID, Audience: row.Audience, At: row.At, Data: row.Data}
	}))
	for i := range entries {
		entries[i].Position = rows.Items[i].Position
	}
	return domain.Page[domain.Entry]{Items: entries, Next: rows.Next}, err
}

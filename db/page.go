package db

import (
	"math"
	"strconv"

	"holdfast/internal/domain"
)

// Page sizes.
const (
	DefaultPageSize = 50
	MaxPageSize     = 1000
)

var errBadCursor = domain.Errorf(domain.Invalid, "That cursor is not valid. Pass the `next` of the previous page.")

// Paging selects one page of a list. The zero value is the first page, at the default size.
type Paging struct {
	Limit  int
	Cursor string
}

func (p Paging) size() int {
	if p.Limit <= 0 {
		return DefaultPageSize
	}
	return min(p.Limit, MaxPageSize)
}

// listPage fetches one row more than the page holds, to learn whether another page follows.
func listPage[Row, Item any](
	paging Paging, fetch func(before int64, rows int) ([]Row, error), position func(Row) int64, convert func(Row) Item,
) (domain.Page[Item], error) {
	var page domain.Page[Item]
	before := int64(math.MaxInt64)
	if paging.Cursor != "" {
		var err error
		if before, err = strconv.ParseInt(paging.Cursor, 10, 64); err != nil {
			return page, errBadCursor
		}
	}
	rows, err := fetch(before, paging.size()+1)
	if err != nil {
		return page, err
	}
	if len(rows) > paging.size() {
		rows = rows[:paging.size()]
		page.Next = strconv.FormatInt(position(rows[len(rows)-1]), 10)
	}
	page.Items = mapped(rows, convert)
	return page, nil
}

func mapped[From, To any](rows []From, convert func(From) To) []To {
	items := make([]To, len(rows))
	for i, row := range rows {
		items[i] = convert(row)
	}
	return items
}

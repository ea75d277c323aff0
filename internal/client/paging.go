package client

import "strconv"

// Paging selects a page of a list. The zero value is the first page, at the default size.
type Paging struct {
	Limit  int
	Cursor string
}

// query adds the paging to a list's filters.
func (p Paging) query(filters map[string]string) map[string]string {
	filters["cursor"] = p.Cursor
	if p.Limit != 0 {
		filters["limit"] = strconv.Itoa(p.Limit)
	}
	return filters
}

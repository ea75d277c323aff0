package db

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"holdfast/db/dbgen"
	"holdfast/internal/domain"
)

const (
	// Text with this many matches is so common that the latest conversations soon fill a page.
	commonMatches = 2000
	// indexedAtOnce is small because a turn that is being copied cannot move.
	indexedAtOnce = 25
)

var likeEscaper = strings.NewReplacer(`\`, `\\`, `%`, `\%`, `_`, `\_`)

// trigram is what pg_trgm indexes whatever the database's locale. Text without one is looked up by its letter pairs.
var trigram = regexp.MustCompile(`[[:alnum:]]{3}`)

// ConversationFilter narrows a list of conversations. The zero value matches all.
type ConversationFilter struct {
	// Text is looked for in the name and the label and, unless TitlesOnly is set, in messages and replies.
	Text          string
	TitlesOnly    bool
	HideDelegated bool
	UsedSince     time.Time
}

// FindConversations lists up to limit of who's conversations, the most recently used first.
func (r Reader) FindConversations(ctx context.Context, who domain.Principal, filter ConversationFilter, cursor string, limit int) (domain.Page[domain.Conversation], error) {
	var page domain.Page[domain.Conversation]
	search := dbgen.ConversationSearchParams{
		Owner: who.ID, Pattern: "%" + likeEscaper.Replace(domain.CleanText(filter.Text)) + "%", TitlesOnly: filter.TitlesOnly,
		HideDelegated: filter.HideDelegated, Since: filter.UsedSince, Max: limit + 1,
	}
	var err error
	if search.BeforeAt, search.AfterID, err = parseConversationCursor(cursor); err != nil {
		return page, err
	}
	if filter.Text != "" {
		if search.Among, err = r.matches(ctx, search, filter.Text); err != nil {
			return page, fmt.Errorf("search conversations: %w", err)
		}
		search.Narrowed = len(search.Among) < commonMatches
	}
	if !search.Narrowed {
		search.Among = nil
	}
	rows, err := r.filtered.ConversationSearch(ctx, search)
	if len(rows) > limit {
		rows = rows[:limit]
		page.Next = fmt.Sprintf("%d_%s", rows[limit-1].UpdatedAt.UnixMicro(), rows[limit-1].ID)
	}
	page.Items = mapped(rows, conversationOf)
	return page, err
}

// matches asks the indexes for the conversations of all matches, and stops once it has commonMatches.
func (r Reader) matches(ctx context.Context, search dbgen.ConversationSearchParams, text string) ([]string, error) {
	query := dbgen.ConversationListTitledParams{Max: commonMatches, Owner: search.Owner, Pattern: search.Pattern}
	if !trigram.MatchString(text) {
		query.ByPairs = domain.CleanText(text)
	}
	titled, err := r.filtered.ConversationListTitled(ctx, query)
	if err != nil || search.TitlesOnly {
		return titled, err
	}
	query.Max -= len(titled)
	mentioning, err := r.filtered.ConversationListMentioning(ctx, dbgen.ConversationListMentioningParams(query))
	return append(titled, mentioning...), err
}

func parseConversationCursor(cursor string) (usedAt time.Time, id string, _ error) {
	end := time.Date(9999, time.January, 1, 0, 0, 0, 0, time.UTC)
	if cursor == "" {
		return end, "", nil
	}
	digits, id, found := strings.Cut(cursor, "_")
	micros, err := strconv.ParseInt(digits, 10, 64)
	if !found || err != nil || micros < 0 || micros > end.UnixMicro() || !storable(id) {
		return usedAt, "", errBadCursor
	}
	return time.UnixMicro(micros), id, nil
}

// IndexTurns brings the index of FindConversations up to date. Until then, a search reads the newer turns one by one.
func (s *Store) IndexTurns(ctx context.Context) error {
	for {
		if copied, err := s.q.TurnTextIndex(ctx, indexedAtOnce); err != nil || copied < indexedAtOnce {
			return err
		}
	}
}

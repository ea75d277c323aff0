// Package memory keeps what the agent knows about each user: Markdown notes,
// which are files, and structured memories, which are rows. It searches both.
package memory

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"holdfast/db"
	"holdfast/internal/domain"
	"holdfast/internal/home"
	"holdfast/internal/memory/semantic"
)

// Limits of a search.
const (
	DefaultResults = 10
	MaxResults     = 100
	maxQueryChars  = 2000
)

// keepIndexFor is how long an index outlives its last search.
const keepIndexFor = time.Hour

// Service is every user's memory. A principal reaches only their own. It is safe for concurrent use.
type Service struct {
	store  *db.Store
	home   home.Dir
	logger *slog.Logger
	// engine is nil if search is by keyword alone.
	engine *semantic.Engine

	mu      sync.Mutex
	corpora map[string]*corpus
}

// New reads nothing: a user's index is built by their first search.
func New(store *db.Store, dir home.Dir, logger *slog.Logger) *Service {
	return &Service{store: store, home: dir, logger: logger, corpora: map[string]*corpus{}}
}

// Search returns the best passages of notes and structured memories as they are now.
// A limit below 1 means DefaultResults, and one above MaxResults means that.
func (s *Service) Search(ctx context.Context, who domain.Principal, query string, limit int) ([]domain.MemoryHit, error) {
	return s.search(ctx, who, query, limit, func(*domain.MemoryHit) bool { return true })
}

// Recall is Search for a message that asked for none, so it leaves out what is far behind the best match or says nothing.
func (s *Service) Recall(ctx context.Context, who domain.Principal, message string, limit int) ([]domain.MemoryHit, error) {
	hits, err := s.search(ctx, who, message, limit, func(passage *domain.MemoryHit) bool { return saysSomething(passage.Text) })
	if weak := slices.IndexFunc(hits, func(hit domain.MemoryHit) bool { return hit.Score < hits[0].Score/2 }); weak >= 0 {
		hits = hits[:weak]
	}
	return hits, err
}

// SearchFacts is Search over structured memories alone.
func (s *Service) SearchFacts(ctx context.Context, who domain.Principal, query string, limit int) ([]domain.Memory, error) {
	hits, err := s.search(ctx, who, query, limit, func(passage *domain.MemoryHit) bool { return passage.Memory != nil })
	memories := make([]domain.Memory, len(hits))
	for i, hit := range hits {
		memories[i] = *hit.Memory
	}
	return memories, err
}

// CheckQuery returns an Invalid error for a query that Search would refuse.
func CheckQuery(query string) error {
	if strings.TrimSpace(query) == "" {
		return domain.Errorf(domain.Invalid, "The query is empty. Give a few words to look for.")
	}
	return checkLength("query", query, maxQueryChars)
}

func checkLength(what, text string, limit int) error {
	if length := utf8.RuneCountInString(text); length > limit {
		return domain.Errorf(domain.Invalid, "The %s has %d characters, and the limit is %d. Shorten it.", what, length, limit)
	}
	return nil
}

func (s *Service) search(ctx context.Context, who domain.Principal, query string, limit int, wanted func(*domain.MemoryHit) bool) ([]domain.MemoryHit, error) {
	if err := CheckQuery(query); err != nil {
		return nil, err
	}
	if limit < 1 {
		limit = DefaultResults
	}
	c := s.corpusOf(who)
	vector := embedQuery(ctx, c.meanings, query)
	defer vector()
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := s.refresh(ctx, who, c); err != nil {
		return nil, err
	}
	return c.rank(query, vector(), min(limit, MaxResults), wanted), nil
}

// Reindex builds a user's index from nothing, and says what went into it.
// Vectors that are missing follow in the background; Embedding tells how far they are.
func (s *Service) Reindex(ctx context.Context, who domain.Principal) (domain.MemoryIndex, error) {
	c := s.corpusOf(who)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.clear()
	if err := s.refresh(ctx, who, c); err != nil {
		return domain.MemoryIndex{}, err
	}
	summary := c.summary()
	summary.Embedding = s.Embedding(who)
	return summary, nil
}

func (s *Service) corpusOf(who domain.Principal) *corpus {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.corpora[who.ID]
	if c == nil {
		c = &corpus{meanings: newMeanings[*domain.MemoryHit](s, who, ""), past: past{meanings: newMeanings[*remark](s, who, ".conversations")}}
		c.clear()
		c.idle = time.AfterFunc(keepIndexFor, func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.clear()
		})
		s.corpora[who.ID] = c
	}
	c.idle.Reset(keepIndexFor)
	return c
}

// refresh brings a corpus up to date. If it is interrupted, the next one goes on from there.
func (s *Service) refresh(ctx context.Context, who domain.Principal, c *corpus) error {
	held, err := s.held(ctx, who, c)
	if err != nil {
		return err
	}
	if held != c.indexed {
		c.setMemories(held.memories)
		c.indexed = held
	}
	if err := s.scan(ctx, who, c); err != nil {
		return err
	}
	if c.meanings != nil {
		c.meanings.Sync()
	}
	return nil
}

package memory

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"slices"
	"sort"
	"strings"
	"sync"

	"holdfast/internal/domain"
	"holdfast/internal/embed"
	"holdfast/internal/memory/keyword"
	"holdfast/internal/memory/semantic"
)

const (
	// meaningWeight is the cosine's part of a score. The rest is BM25, as a share of the best match's.
	meaningWeight = 0.7
	// leastCosine is how near a passage must be to be found with no word in common.
	leastCosine = 0.25
	// candidates is how many passages each of the two rankings puts forward.
	candidates = 2 * MaxResults
)

// scaffolding is what a new home's notes consist of: headings and comments.
var scaffolding = regexp.MustCompile(`(?m)^#{1,6}\s.*$|<!--[\s\S]*?-->`)

func saysSomething(text string) bool {
	return strings.TrimSpace(scaffolding.ReplaceAllString(text, "")) != ""
}

// SearchByMeaning adds a model to the search. Call it before the first search, and stop when done.
func (s *Service) SearchByMeaning(model embed.Embedder) (stop func()) {
	s.engine = semantic.NewEngine(model, s.logger)
	return s.engine.Close
}

// newMeanings returns nil if search is by keyword alone. suffix tells a user's files of vectors apart.
func newMeanings[T comparable](s *Service, who domain.Principal, suffix string) *semantic.Index[T] {
	if s.engine == nil {
		return nil
	}
	name := sha256.Sum256([]byte(who.ID))
	return semantic.NewIndex[T](s.engine, s.home.State("vectors", hex.EncodeToString(name[:16])+suffix))
}

// Embedding says how far a user's vectors have come. It returns nil if search is by keyword alone.
func (s *Service) Embedding(who domain.Principal) *domain.Embedding {
	c := s.corpusOf(who)
	if c.meanings == nil {
		return nil
	}
	status := c.meanings.Status()
	embedding := &domain.Embedding{
		Model: status.Model, Passages: status.Texts, Embedded: status.Embedded,
		Working: status.Working, Downloaded: status.Downloaded, Download: status.Download,
	}
	if status.Failure != nil {
		embedding.Error = status.Failure.Error()
	}
	return embedding
}

// embedQuery starts early if it can, so that the model works while the files are checked.
// The result is nil when keywords must do alone. The caller must call it.
func embedQuery[T comparable](ctx context.Context, meanings *semantic.Index[T], query string) func() []float32 {
	if meanings == nil {
		return func() []float32 { return nil }
	}
	vector := sync.OnceValue(func() []float32 {
		if !meanings.Ready() {
			return nil
		}
		return meanings.Query(ctx, query)
	})
	if meanings.Ready() {
		go vector()
	}
	return vector
}

// fuse scores the best matches by keyword together with the nearest passages. A tie goes to the later in order.
func fuse[T comparable](meanings *semantic.Index[T], byKeyword []keyword.Match[T], query []float32, wanted, embeddable func(T) bool, order func(a, b T) int) []keyword.Match[T] {
	var nearest []keyword.Match[T]
	meanings.Compare(query, leastCosine, func(passage T, cosine float64) {
		if len(nearest) == candidates && cosine <= nearest[candidates-1].Score || !wanted(passage) {
			return
		}
		rank := sort.Search(len(nearest), func(i int) bool { return cosine > nearest[i].Score })
		nearest = slices.Insert(nearest, rank, keyword.Match[T]{Item: passage, Score: cosine})
		nearest = nearest[:min(len(nearest), candidates)]
	})
	scores, bestCosine := map[T]float64{}, leastCosine
	for _, near := range nearest {
		scores[near.Item], bestCosine = meaningWeight*near.Score, max(bestCosine, near.Score)
	}
	for _, found := range byKeyword {
		share := found.Score / byKeyword[0].Score
		cosine, known := meanings.Cosine(query, found.Item)
		if !known && embeddable(found.Item) {
			// A passage that awaits its vector is taken to be as near as its words suggest.
			cosine = share * bestCosine
		}
		scores[found.Item] = meaningWeight*max(cosine, 0) + (1-meaningWeight)*share
	}
	fused := make([]keyword.Match[T], 0, len(scores))
	for passage, score := range scores {
		fused = append(fused, keyword.Match[T]{Item: passage, Score: score})
	}
	slices.SortFunc(fused, func(a, b keyword.Match[T]) int { return cmp.Or(cmp.Compare(b.Score, a.Score), order(b.Item, a.Item)) })
	return fused
}

// Package keyword ranks texts in any script by Okapi BM25.
package keyword

import (
	"math"
	"slices"
	"sort"
	"strings"
)

// BM25's textbook parameters: how soon repeats stop counting, and how much length does.
const (
	k1 = 1.2
	b  = 0.75
)

// Index is an inverted index of texts, each of which stands for a T. It is not safe for concurrent use.
type Index[T comparable] struct {
	// terms and spellings both lead to a place in postings. The second spares stemming a word twice.
	terms, spellings map[string]int32
	postings         [][]posting
	entries          []entry[T]
	places           map[T]int32
	totalLength      int
}

type posting struct{ entry, count int32 }

type entry[T any] struct {
	item    T
	length  int32
	removed bool
}

// Match is an item that holds at least one term of a query.
type Match[T any] struct {
	Item  T
	Score float64
}

// New returns an empty index.
func New[T comparable]() *Index[T] {
	return &Index[T]{terms: map[string]int32{}, spellings: map[string]int32{}, places: map[T]int32{}}
}

// Len counts the items.
func (x *Index[T]) Len() int { return len(x.places) }

// Add indexes an item under a text, in place of any text that it had.
func (x *Index[T]) Add(item T, text string) {
	x.Remove(item)
	place, length := int32(len(x.entries)), int32(0)
	for word := range words(text) {
		term := x.intern(word)
		if list := x.postings[term]; len(list) > 0 && list[len(list)-1].entry == place {
			list[len(list)-1].count++
		} else {
			x.postings[term] = append(list, posting{place, 1})
		}
		length++
	}
	x.entries = append(x.entries, entry[T]{item: item, length: length})
	x.places[item] = place
	x.totalLength += int(length)
}

func (x *Index[T]) intern(word string) int32 {
	if id, known := x.spellings[word]; known {
		return id
	}
	// A slice of the text would keep all of it alive.
	word = strings.Clone(word)
	term := termOf(word)
	id, known := x.terms[term]
	if !known {
		id = int32(len(x.postings))
		x.terms[term], x.postings = id, append(x.postings, nil)
	}
	x.spellings[word] = id
	return id
}

// Remove takes an item out, if it is there.
func (x *Index[T]) Remove(item T) {
	place, found := x.places[item]
	if !found {
		return
	}
	delete(x.places, item)
	x.totalLength -= int(x.entries[place].length)
	x.entries[place] = entry[T]{removed: true}
	if len(x.entries) > 2*len(x.places) {
		x.compact()
	}
}

// compact drops removed entries, and the terms that only they held.
func (x *Index[T]) compact() {
	moved := make([]int32, len(x.entries))
	var entries []entry[T]
	for place, entry := range x.entries {
		if !entry.removed {
			moved[place], x.places[entry.item] = int32(len(entries)), int32(len(entries))
			entries = append(entries, entry)
		}
	}
	terms := map[string]int32{}
	var postings [][]posting
	for term, id := range x.terms {
		list := slices.DeleteFunc(x.postings[id], func(p posting) bool { return x.entries[p.entry].removed })
		for i := range list {
			list[i].entry = moved[list[i].entry]
		}
		if len(list) > 0 {
			terms[term], postings = int32(len(postings)), append(postings, list)
		}
	}
	x.entries, x.terms, x.postings, x.spellings = entries, terms, postings, map[string]int32{}
}

// Search returns the best matches among the wanted items. A query has no syntax.
// Equal scores are ordered by before, so that the order of adding never shows.
func (x *Index[T]) Search(query string, limit int, wanted func(T) bool, before func(a, b T) bool) []Match[T] {
	var best []Match[T]
	// Callers settle ties for the newest, so from the end most of a tie is turned away by one comparison.
	for place, score := range slices.Backward(x.scores(query)) {
		if score == 0 {
			continue
		}
		item := x.entries[place].item
		beats := func(i int) bool { return score > best[i].Score || score == best[i].Score && before(item, best[i].Item) }
		if len(best) > 0 && len(best) == limit && !beats(limit-1) || !wanted(item) {
			continue
		}
		rank := sort.Search(len(best), beats)
		best = slices.Insert(best, rank, Match[T]{item, score})
		best = best[:min(len(best), limit)]
	}
	return best
}

func (x *Index[T]) scores(query string) []float64 {
	scores := make([]float64, len(x.entries))
	count := float64(x.Len())
	averageLength := float64(x.totalLength) / count
	for _, term := range queryTerms(query) {
		id, known := x.terms[term]
		if !known {
			continue
		}
		holders := 0.0
		for _, p := range x.postings[id] {
			if !x.entries[p.entry].removed {
				holders++
			}
		}
		rarity := math.Log(1 + (count-holders+0.5)/(holders+0.5))
		for _, p := range x.postings[id] {
			if entry := &x.entries[p.entry]; !entry.removed {
				frequency := float64(p.count)
				scores[p.entry] += rarity * frequency * (k1 + 1) / (frequency + k1*(1-b+b*float64(entry.length)/averageLength))
			}
		}
	}
	return scores
}

package memory

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"holdfast/internal/domain"
	"holdfast/internal/memory/keyword"
	"holdfast/internal/memory/semantic"
	"holdfast/internal/memory/watched"
)

// corpus is one user's passages, and the index over them. Every passage enters
// through add, leaves through remove and is found through rank.
type corpus struct {
	mu   sync.Mutex
	idle *time.Timer

	notes    map[string]*note
	memories map[int64]*domain.MemoryHit
	keywords *keyword.Index[*domain.MemoryHit]
	// meanings is nil if search is by keyword alone.
	meanings *semantic.Index[*domain.MemoryHit]
	past     past

	// listing needs no lock, and indexed is the one that memories was made from.
	listing atomic.Pointer[listing]
	indexed *listing

	// folder needs no lock either, and scanned is its last listing of which every file was read.
	folder  watched.Folder
	scanned *watched.Listing
	scans   int
}

// note is a file as it was last read.
type note struct {
	stamp stamp
	// settled is false while the file could change again without a new stamp.
	settled  bool
	text     string
	passages []*domain.MemoryHit
	// skipped says why it has no passages.
	skipped string
	// seen is the last of the scans that found it.
	seen int
}

func (c *corpus) clear() {
	c.notes, c.memories, c.keywords = map[string]*note{}, map[int64]*domain.MemoryHit{}, keyword.New[*domain.MemoryHit]()
	c.past.clear()
	c.listing.Store(nil)
	c.folder.Close()
	c.indexed, c.scanned = nil, nil
	if c.meanings != nil {
		c.meanings.Clear()
	}
}

// add indexes a passage, which the words of its context also find.
func (c *corpus) add(passage *domain.MemoryHit, context string) {
	c.keywords.Add(passage, context+"\n"+passage.Text)
	if c.meanings != nil && saysSomething(passage.Text) {
		c.meanings.Add(passage, context, passage.Text)
	}
}

func (c *corpus) remove(passages ...*domain.MemoryHit) {
	for _, passage := range passages {
		c.keywords.Remove(passage)
		if c.meanings != nil {
			c.meanings.Remove(passage)
		}
	}
}

// byPlace settles ties: the later day and the later line are the more recent.
func byPlace(a, b *domain.MemoryHit) int {
	return cmp.Or(strings.Compare(a.Path, b.Path), cmp.Compare(a.Line, b.Line))
}

// rank goes by keywords alone if vector is nil.
func (c *corpus) rank(query string, vector []float32, limit int, wanted func(*domain.MemoryHit) bool) []domain.MemoryHit {
	most := candidates
	if vector == nil {
		most = limit
	}
	matches := c.keywords.Search(query, most, wanted, func(a, b *domain.MemoryHit) bool { return byPlace(a, b) > 0 })
	if vector != nil {
		matches = fuse(c.meanings, matches, vector, wanted, func(passage *domain.MemoryHit) bool { return saysSomething(passage.Text) }, byPlace)
	}
	matches = matches[:min(len(matches), limit)]
	hits := make([]domain.MemoryHit, len(matches))
	for i, match := range matches {
		hits[i] = *match.Item
		hits[i].Score = match.Score
	}
	return hits
}

func (c *corpus) setMemories(memories []domain.Memory) {
	stale := c.memories
	c.memories = make(map[int64]*domain.MemoryHit, len(memories))
	for _, memory := range memories {
		passage := stale[memory.ID]
		if passage != nil && passage.Memory.UpdatedAt.Equal(memory.UpdatedAt) {
			delete(stale, memory.ID)
		} else {
			passage = &domain.MemoryHit{Path: memory.Category + "/" + memory.Key, Text: memory.Key + ": " + memory.Value, Memory: &memory}
			c.add(passage, "")
		}
		c.memories[memory.ID] = passage
	}
	c.remove(slices.Collect(maps.Values(stale))...)
}

// setNote returns the note that now stands.
func (c *corpus) setNote(name string, read *note) *note {
	if known := c.notes[name]; known != nil && known.text == read.text {
		known.stamp, known.settled, known.skipped = read.stamp, read.settled, read.skipped
		return known
	}
	c.dropNote(name)
	title := strings.TrimSuffix(path.Base(name), path.Ext(name))
	for _, chunk := range split(read.text) {
		passage := &domain.MemoryHit{Path: name, Line: chunk.line, Text: chunk.text}
		c.add(passage, title+"\n"+chunk.heading)
		read.passages = append(read.passages, passage)
	}
	c.notes[name] = read
	return read
}

func (c *corpus) dropNote(name string) {
	if known := c.notes[name]; known != nil {
		c.remove(known.passages...)
		delete(c.notes, name)
	}
}

func (c *corpus) summary() domain.MemoryIndex {
	summary := domain.MemoryIndex{Memories: len(c.memories), Passages: c.keywords.Len(), Skipped: []domain.SkippedNote{}}
	for _, name := range slices.Sorted(maps.Keys(c.notes)) {
		if reason := c.notes[name].skipped; reason != "" {
			summary.Skipped = append(summary.Skipped, domain.SkippedNote{Path: name, Reason: reason})
		} else {
			summary.Notes++
		}
	}
	return summary
}

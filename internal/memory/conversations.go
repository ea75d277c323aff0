package memory

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"holdfast/db"
	"holdfast/internal/domain"
	"holdfast/internal/memory/keyword"
	"holdfast/internal/memory/semantic"
)

// Limits on the search of one user's conversations.
const (
	maxPastTurns     = 20_000
	maxPastTurnBytes = 32 << 10
	// maxEmbeddedTurns bounds the background work. Older turns are found by keyword.
	maxEmbeddedTurns = 2000
	turnsAtOnce      = 200
	// relistEvery is how long the list of turns is only patched with what has changed.
	relistEvery = 10 * time.Minute
	// lateCommit allows for a change that is dated before its commit, or by another machine's clock.
	lateCommit = 2 * time.Minute
)

// past is the index over a user's conversations.
type past struct {
	turns    map[domain.RunID]*pastTurn
	keywords *keyword.Index[*remark]
	// meanings is nil if search is by keyword alone.
	meanings *semantic.Index[*remark]
	// listed is when every turn was last listed.
	listed time.Time
}

func (p *past) clear() {
	p.turns, p.keywords, p.listed = map[domain.RunID]*pastTurn{}, keyword.New[*remark](), time.Time{}
	if p.meanings != nil {
		p.meanings.Clear()
	}
}

type pastTurn struct {
	db.PastTurn
	remarks []*remark
	bytes   int
	// embedded says that it was among the newest when it was read.
	embedded bool
}

// remark is a passage of a message.
type remark struct {
	turn *pastTurn
	at   time.Time
	text string
}

// SearchConversations returns the passages of a user's finished turns that match best.
// A model must be given none from labelled conversations, since the labels would stay behind.
func (s *Service) SearchConversations(ctx context.Context, who domain.Principal, query string, limit int, labelledToo bool) ([]domain.MemoryHit, error) {
	if err := CheckQuery(query); err != nil {
		return nil, err
	}
	if limit < 1 {
		limit = DefaultResults
	}
	c := s.corpusOf(who)
	vector := embedQuery(ctx, c.past.meanings, query)
	defer vector()
	c.mu.Lock()
	defer c.mu.Unlock()
	// Only the whole list tells whose labels have changed.
	update := c.past.refresh
	if labelledToo && time.Since(c.past.listed) < relistEvery {
		update = c.past.patch
	}
	if err := update(ctx, s.store.Reader, who); err != nil {
		return nil, err
	}
	wanted := func(r *remark) bool { return labelledToo || !r.turn.Labelled }
	matches := c.past.keywords.Search(query, candidates, wanted, func(a, b *remark) bool { return a.at.After(b.at) })
	if vector() != nil {
		matches = fuse(c.past.meanings, matches, vector(), wanted, func(*remark) bool { return true }, func(a, b *remark) int { return a.at.Compare(b.at) })
	}
	matches = matches[:min(len(matches), limit, MaxResults)]
	hits := make([]domain.MemoryHit, len(matches))
	for i, found := range matches {
		said := found.Item
		hits[i] = domain.MemoryHit{Path: "conversation:" + said.turn.Conversation, Text: said.text, Score: found.Score, Run: said.turn.ID, At: said.at}
	}
	return hits, nil
}

// refresh drops the turns that were erased, and reads those that are new.
func (p *past) refresh(ctx context.Context, reader db.Reader, who domain.Principal) error {
	began := time.Now()
	turns, err := reader.PastTurns(ctx, who, maxPastTurns)
	if err != nil {
		return err
	}
	gone, fresh := maps.Clone(p.turns), map[domain.RunID]*pastTurn{}
	for age, turn := range turns {
		if known := p.turns[turn.ID]; known != nil {
			known.PastTurn = turn
			delete(gone, turn.ID)
		} else {
			fresh[turn.ID] = &pastTurn{PastTurn: turn, embedded: p.meanings != nil && age < maxEmbeddedTurns}
		}
	}
	for id := range gone {
		p.drop(id)
	}
	if err = p.read(ctx, reader, fresh); err == nil {
		p.listed = began
	}
	return err
}

// patch is refresh for the turns that have ended or been erased since the last one.
func (p *past) patch(ctx context.Context, reader db.Reader, who domain.Principal) error {
	ended, erased, err := reader.PastTurnsSince(ctx, who, p.listed.Add(-lateCommit), maxEmbeddedTurns)
	if err != nil {
		return err
	}
	if len(ended)+len(erased) == maxEmbeddedTurns {
		return p.refresh(ctx, reader, who)
	}
	for _, turn := range erased {
		p.drop(turn.ID)
	}
	fresh := map[domain.RunID]*pastTurn{}
	for _, turn := range ended {
		if p.turns[turn.ID] == nil {
			fresh[turn.ID] = &pastTurn{PastTurn: turn, embedded: p.meanings != nil}
		}
	}
	return p.read(ctx, reader, fresh)
}

func (p *past) drop(id domain.RunID) {
	if turn := p.turns[id]; turn != nil {
		for _, said := range turn.remarks {
			p.keywords.Remove(said)
			if turn.embedded {
				p.meanings.Remove(said)
			}
		}
		delete(p.turns, id)
	}
}

func (p *past) read(ctx context.Context, reader db.Reader, fresh map[domain.RunID]*pastTurn) error {
	for ids := range slices.Chunk(slices.Collect(maps.Keys(fresh)), turnsAtOnce) {
		entries, err := reader.PastMessages(ctx, ids)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			p.add(fresh[entry.Run], entry)
		}
		for _, id := range ids {
			p.turns[id] = fresh[id]
		}
	}
	if p.meanings != nil {
		p.meanings.Sync()
	}
	return nil
}

func (p *past) add(turn *pastTurn, entry domain.Entry) {
	if turn.bytes >= maxPastTurnBytes {
		return
	}
	text := strings.Clone(domain.Clip(entry.Message.Text(), maxPastTurnBytes-turn.bytes))
	turn.bytes += len(text)
	for _, chunk := range split(text) {
		said := &remark{turn: turn, at: entry.At, text: string(entry.Message.Role) + ": " + chunk.text}
		p.keywords.Add(said, chunk.text)
		if turn.embedded {
			p.meanings.Add(said, "", chunk.text)
		}
		turn.remarks = append(turn.remarks, said)
	}
}

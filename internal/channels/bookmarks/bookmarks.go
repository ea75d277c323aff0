// Package bookmarks remembers how far each chat has been read, on a service that
// keeps no queue for an absent reader but can be asked for a chat's history.
package bookmarks

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"holdfast/internal/channels"
)

const (
	stateKey = "bookmarks"
	maxChats = 200
	// disorder is how far out of order the events of different chats may arrive.
	disorder = time.Minute
	// farthest is the age of the oldest message that is still answered.
	farthest = 7 * 24 * time.Hour
)

// Mark is the last message of a chat that the inbox has.
type Mark struct {
	Chat channels.Chat `json:"chat"`
	Last int64         `json:"last"`
}

// Book is one account's marks. It is for one goroutine. A position is a message's id as a number that grows with time.
type Book struct {
	state    channels.State
	position func(time.Time) int64
	caughtUp bool
	saved    saved
}

type saved struct {
	Account string `json:"account"`
	// Floor is the position up to which every chat has been read.
	Floor int64           `json:"floor"`
	Marks map[string]Mark `json:"marks"`
}

// Open loads an account's marks. What was said before they were first opened counts as read.
func Open(ctx context.Context, state channels.State, account string, position func(time.Time) int64) (*Book, error) {
	b := &Book{state: state, position: position}
	data, err := state.Get(ctx, stateKey)
	if err != nil {
		return nil, err
	}
	if json.Unmarshal(data, &b.saved) != nil || b.saved.Account != account || b.saved.Marks == nil {
		b.saved = saved{Account: account, Floor: position(time.Now()), Marks: map[string]Mark{}}
		return b, b.save(ctx)
	}
	b.saved.Floor = max(b.saved.Floor, position(time.Now().Add(-farthest)))
	return b, nil
}

func keyOf(chat channels.Chat) string { return chat.ID + "/" + chat.Thread }

// After returns the position after which a chat is unread.
func (b *Book) After(chat channels.Chat) int64 {
	return max(b.saved.Floor, b.saved.Marks[keyOf(chat)].Last)
}

// Recent lists the chats that have marks, the latest first.
func (b *Book) Recent() []Mark {
	return slices.SortedFunc(maps.Values(b.saved.Marks), func(x, y Mark) int { return cmp.Compare(y.Last, x.Last) })
}

// CaughtUp says that every chat's history has been read, so that what comes now comes in order.
func (b *Book) CaughtUp() { b.caughtUp = true }

// Advance records that the inbox has a chat's messages up to a position.
func (b *Book) Advance(ctx context.Context, chat channels.Chat, to int64) error {
	b.saved.Marks[keyOf(chat)] = Mark{Chat: chat, Last: max(to, b.saved.Marks[keyOf(chat)].Last)}
	if now := time.Now(); b.caughtUp {
		b.saved.Floor = max(b.saved.Floor, to-(b.position(now.Add(disorder))-b.position(now)))
	}
	if len(b.saved.Marks) > maxChats {
		delete(b.saved.Marks, keyOf(b.Recent()[maxChats].Chat))
	}
	return b.save(ctx)
}

func (b *Book) save(ctx context.Context) error {
	data, err := json.Marshal(b.saved)
	if err != nil {
		return err
	}
	return b.state.Set(ctx, stateKey, data)
}

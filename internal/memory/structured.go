package memory

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"holdfast/db"
	"holdfast/internal/domain"
)

// DefaultConfidence is for a memory that is given none.
const DefaultConfidence = 0.8

const (
	maxMemories   = 5000
	maxKeyChars   = 200
	maxValueChars = 4000
	// maxPromptChars bounds the structured memories in a prompt, which no more than maxPromptRows can fill.
	maxPromptChars = 6000
	maxPromptRows  = maxPromptChars / len("- fact/k: v\n")
)

var sources = []string{domain.MemoryUserSaid, domain.MemoryInferred, domain.MemoryAdminSet}

// Learn saves a structured memory. It is no error if a surer one under that
// category and key stays instead. The confidence is clamped to between 0 and 1,
// and an empty source means user_said. Bad input is an Invalid error.
func (s *Service) Learn(ctx context.Context, who domain.Principal, memory domain.Memory) error {
	_, _, err := s.Offer(ctx, who, memory)
	return err
}

// Offer is Learn, and returns the memory that now stands and whether it is the one offered.
func (s *Service) Offer(ctx context.Context, who domain.Principal, memory domain.Memory) (standing domain.Memory, saved bool, err error) {
	if memory, err = tidy(memory); err != nil {
		return standing, false, err
	}
	err = s.withMemory(ctx, who, memory.Category, memory.Key, func(tx *db.Tx, held *domain.Memory, count int) (err error) {
		if saved = !outranks(held, memory); saved {
			standing, err = put(ctx, tx, who, memory, held, count)
		} else {
			standing = *held
		}
		return err
	})
	return standing, saved, err
}

// Forget deletes a structured memory, or returns NotFound.
func (s *Service) Forget(ctx context.Context, who domain.Principal, category, key string) error {
	category, key, err := tidyName(category, key)
	if err != nil {
		return err
	}
	return s.withMemory(ctx, who, category, key, func(tx *db.Tx, held *domain.Memory, _ int) error {
		if held == nil {
			return domain.Errorf(domain.NotFound, "There is no %s with the key %q. `holdfast memory list` shows the keys.", category, key)
		}
		return tx.DeleteMemory(ctx, who, category, key)
	})
}

// List returns all structured memories that have not expired, in the order of the prompt. The caller must not change them.
func (s *Service) List(ctx context.Context, who domain.Principal) ([]domain.Memory, error) {
	held, err := s.held(ctx, who, s.corpusOf(who))
	if err != nil {
		return nil, err
	}
	return held.memories, nil
}

// withMemory runs work on what is held under a category and key, while nobody else can change it.
func (s *Service) withMemory(ctx context.Context, who domain.Principal, category, key string, work func(tx *db.Tx, held *domain.Memory, count int) error) error {
	return s.store.Tx(ctx, func(tx *db.Tx) error {
		count, err := tx.LockMemories(ctx, who)
		if err != nil {
			return err
		}
		held, err := tx.Memory(ctx, who, category, key)
		if err != nil {
			return err
		}
		return work(tx, held, count)
	})
}

func outranks(held *domain.Memory, offered domain.Memory) bool {
	return held != nil && held.Confidence > offered.Confidence
}

func put(ctx context.Context, tx *db.Tx, who domain.Principal, memory domain.Memory, held *domain.Memory, count int) (domain.Memory, error) {
	if held == nil && count >= maxMemories {
		return memory, domain.Errorf(domain.TooLarge, "There are %d structured memories, which is the limit. Forget some, or use a note.", count)
	}
	return tx.PutMemory(ctx, who, memory)
}

func tidy(memory domain.Memory) (_ domain.Memory, err error) {
	if memory.Category, memory.Key, err = tidyName(memory.Category, memory.Key); err != nil {
		return memory, err
	}
	memory.Value, memory.Source = strings.TrimSpace(domain.CleanText(memory.Value)), cmp.Or(memory.Source, domain.MemoryUserSaid)
	memory.Confidence = min(max(memory.Confidence, 0), 1)
	switch {
	case math.IsNaN(memory.Confidence):
		return memory, domain.Errorf(domain.Invalid, "The confidence must be a number from 0 to 1.")
	case !slices.Contains(sources, memory.Source):
		return memory, domain.Errorf(domain.Invalid, "There is no source %q. Choose from %s.", domain.Clip(memory.Source, 40), strings.Join(sources, ", "))
	case memory.ExpiresAt != nil && !memory.ExpiresAt.After(time.Now()):
		return memory, domain.Errorf(domain.Invalid, "The expiry %s has passed. Give a later one, or none.", memory.ExpiresAt.Format(time.RFC3339))
	}
	return memory, checkValue(memory.Value)
}

func checkValue(value string) error {
	if value == "" {
		return domain.Errorf(domain.Invalid, "There is nothing to remember: the text is empty.")
	}
	return checkLength("text", value, maxValueChars)
}

func tidyName(category, key string) (string, string, error) {
	category = strings.ToLower(strings.TrimSpace(category))
	if !slices.Contains(domain.MemoryCategories, category) {
		return "", "", domain.Errorf(domain.Invalid, "There is no category %q. Choose from %s.", domain.Clip(category, 40), strings.Join(domain.MemoryCategories, ", "))
	}
	key, err := tidyKey(key)
	return category, key, err
}

func tidyKey(key string) (string, error) {
	if key = oneLine(key); key == "" {
		return "", domain.Errorf(domain.Invalid, "The key is empty. Give a short name, such as diet.")
	}
	return key, checkLength("key", key, maxKeyChars)
}

// oneLine keeps a text from posing as further entries or headings.
func oneLine(text string) string { return strings.Join(strings.Fields(domain.CleanText(text)), " ") }

// Prompt returns a user's structured memories as a block for the system prompt,
// or "" if there are none. What does not fit is left to search.
func Prompt(ctx context.Context, reader db.Reader, who domain.Principal) (string, error) {
	const opening, closing, more = "<memories>\n", "</memories>", "(More can be found with memory_recall.)\n"
	memories, err := reader.Memories(ctx, who, maxPromptRows)
	if err != nil || len(memories) == 0 {
		return "", err
	}
	var block strings.Builder
	room := maxPromptChars - len(opening+more+closing)
	for _, memory := range memories {
		line := fmt.Sprintf("- %s/%s: %s\n", memory.Category, memory.Key, oneLine(memory.Value))
		line = strings.ReplaceAll(line, "</memories", `<\/memories`)
		if room -= utf8.RuneCountInString(line); room < 0 {
			block.WriteString(more)
			break
		}
		block.WriteString(line)
	}
	return opening + block.String() + closing, nil
}

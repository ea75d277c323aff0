package db

import (
	"context"
	"fmt"

	"holdfast/db/dbgen"
	"holdfast/internal/domain"
)

// Memories returns up to limit memories that have not expired: by category, then the surest, then the newest.
func (r Reader) Memories(ctx context.Context, who domain.Principal, limit int) ([]domain.Memory, error) {
	rows, err := r.q.MemoryListByPriority(ctx, who.ID, domain.MemoryCategories, limit)
	if err != nil {
		return nil, fmt.Errorf("list memories: %w", err)
	}
	return mapped(rows, memoryOf), nil
}

// MemoryRevision returns a number that changes whenever one of a principal's memories is written or deleted.
func (r Reader) MemoryRevision(ctx context.Context, who domain.Principal) (int64, error) {
	return r.q.MemoryRevision(ctx, who.ID)
}

// Memory returns the memory under a category and key, or nil if there is none or it has expired.
func (r Reader) Memory(ctx context.Context, who domain.Principal, category, key string) (*domain.Memory, error) {
	row, err := r.q.MemoryGet(ctx, who.ID, category, key)
	if noRows(err) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("read a memory: %w", err)
	}
	return new(memoryOf(row)), nil
}

// LockMemories keeps others from changing a principal's memories until the
// transaction ends. It deletes those that have expired, and counts the rest.
func (tx *Tx) LockMemories(ctx context.Context, who domain.Principal) (int, error) {
	if err := tx.q.MemoryLock(ctx, who.ID); err != nil {
		return 0, fmt.Errorf("lock memories: %w", err)
	}
	if err := tx.q.MemoryDeleteExpired(ctx, who.ID); err != nil {
		return 0, fmt.Errorf("delete expired memories: %w", err)
	}
	return tx.q.MemoryCount(ctx, who.ID)
}

// PutMemory adds a memory, or replaces the one with its category and key.
func (tx *Tx) PutMemory(ctx context.Context, who domain.Principal, memory domain.Memory) (domain.Memory, error) {
	row, err := tx.q.MemoryPut(ctx, dbgen.MemoryPutParams{
		Owner: who.ID, Category: memory.Category, Key: memory.Key, Value: memory.Value,
		Confidence: memory.Confidence, Source: memory.Source, ExpiresAt: memory.ExpiresAt,
	})
	if err != nil {
		return domain.Memory{}, fmt.Errorf("save a memory: %w", err)
	}
	return memoryOf(row), nil
}

// DeleteMemory removes a memory, if it exists.
func (tx *Tx) DeleteMemory(ctx context.Context, who domain.Principal, category, key string) error {
	return tx.q.MemoryDelete(ctx, who.ID, category, key)
}

func memoryOf(row dbgen.Memory) domain.Memory { return domain.Memory(row) }

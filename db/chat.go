package db

import (
	"context"
	"encoding/json"
	"fmt"

	"holdfast/internal/domain"
)

// maxSurfacesListed keeps a long conversation's view small. Older surfaces can still be patched.
const maxSurfacesListed = 50

// Surfaces returns a conversation's surfaces as they stand, the most recently patched first.
func (r Reader) Surfaces(ctx context.Context, conversationID string) ([]domain.Surface, error) {
	return r.surfaces(ctx, conversationID, "")
}

// Surface returns a surface as it stands. One that was never patched is empty.
func (r Reader) Surface(ctx context.Context, conversationID, name string) (domain.Surface, error) {
	found, err := r.surfaces(ctx, conversationID, domain.ShortHash(name))
	if len(found) == 0 {
		return domain.Surface{Name: name}, err
	}
	return found[0], err
}

func (r Reader) surfaces(ctx context.Context, conversationID, prefix string) ([]domain.Surface, error) {
	rows, err := r.q.SurfaceList(ctx, conversationID, prefix, maxSurfacesListed)
	surfaces := make([]domain.Surface, len(rows))
	for i := 0; i < len(rows) && err == nil; i++ {
		err = json.Unmarshal(rows[i], &surfaces[i])
	}
	if err != nil {
		return nil, fmt.Errorf("read surfaces: %w", err)
	}
	return surfaces, nil
}

// PatchSurface records what patch makes of a surface, once for each call.
func (r *RunTx) PatchSurface(ctx context.Context, call domain.CallRef, name string, patch func(domain.Surface) (domain.Surface, error)) (domain.Surface, error) {
	key := domain.ShortHash(name) + "/" + CallKey(call)
	if done, found, err := Lookup[domain.Surface](ctx, r.Reader, r.row.ID, domain.StepSurface, key); found || err != nil {
		return done.Data, err
	}
	surface, err := r.Surface(ctx, r.row.ConversationID, name)
	if err == nil {
		surface, err = patch(surface)
	}
	if err == nil {
		_, err = r.Append(ctx, NewStep{Type: domain.StepSurface, Key: key, Data: surface})
	}
	return surface, err
}

// UnfinishedTurns returns up to limit of a conversation's open turns, in the order of their answering.
func (r Reader) UnfinishedTurns(ctx context.Context, conversationID string, limit int) ([]domain.Run, error) {
	rows, err := r.q.RunListOpen(ctx, conversationID, "", limit)
	return mapped(rows, runOf), err
}

package db

import (
	"cmp"
	"context"
	"slices"

	"holdfast/internal/domain"
)

// A model is shown only a conversation's newest files, within both limits, so that requests stay bounded.
const (
	maxShownFiles = domain.MaxAttachments
	maxShownBytes = 2 * domain.MaxAttachmentBytes
)

const (
	attachedKey = "files"
	// attachedView is what readers of a tape get in place of the files.
	attachedView = "{}"
)

// Attach keeps the content of the files in the run's message.
func (r *RunTx) Attach(ctx context.Context, files []domain.Media) error {
	return r.attach(ctx, attachedKey, files)
}

// attachToResult keeps the files that a call shows the model, and returns the parts that stand for them.
func (r *RunTx) attachToResult(ctx context.Context, ref domain.CallRef, files []domain.Media) ([]domain.Part, error) {
	parts := mapped(files, func(file domain.Media) domain.Part {
		return domain.Part{Kind: domain.PartMedia, Media: &domain.Media{Name: file.Name, Type: file.Type, Key: CallKey(ref)}}
	})
	return parts, r.attach(ctx, CallKey(ref), files)
}

func (r *RunTx) attach(ctx context.Context, key string, files []domain.Media) error {
	if len(files) == 0 {
		return nil
	}
	content := domain.Attached{Files: mapped(files, func(file domain.Media) []byte { return file.Data })}
	_, err := r.Append(ctx, NewStep{Type: domain.StepAttached, Key: key, Data: content})
	return err
}

// LoadMedia fills in the content of the newest files in entries. Older ones keep only their names.
func (r Reader) LoadMedia(ctx context.Context, entries []domain.Entry) error {
	files, bytes := 0, 0
	for _, entry := range slices.Backward(entries) {
		parts := entry.Message.MediaParts()
		if len(parts) == 0 {
			continue
		}
		stored, _, err := Lookup[domain.Attached](ctx, r, entry.Run, domain.StepAttached, cmp.Or(parts[0].Media.Key, attachedKey))
		if err != nil {
			return err
		}
		for i, data := range slices.Backward(stored.Data.Files) {
			if files, bytes = files+1, bytes+len(data); files > maxShownFiles || bytes > maxShownBytes {
				return nil
			}
			parts[i].Media.Data = data
		}
	}
	return nil
}

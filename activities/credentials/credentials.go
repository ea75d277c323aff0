// Package credentials fetches skills' secrets. Values live in memory only, and
// only references reach the tape and workflow history.
package credentials

import (
	"context"
	"errors"
	"sync"

	"holdfast/activities/sandbox"
	"holdfast/db"
	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/home"
	"holdfast/internal/redact"
	"holdfast/internal/vault"
)

// Broker hands out credentials. It is safe for concurrent use.
type Broker struct {
	Store    *db.Store
	Config   func() *config.Config
	Home     home.Dir
	Scrubber *redact.Scrubber

	recent recent
	// sessions holds, by backend, the variable that an unlock gave.
	sessions sync.Map
	// learned holds the locations whose values the scrubber knows.
	learned sync.Map
}

// FetchCredentials makes sure that a call's credentials can be had, and records
// the access. It is safe to repeat, because it only reads them.
func (b *Broker) FetchCredentials(ctx context.Context, ref domain.CallRef) (domain.Progress, error) {
	call, err := b.Store.LoadCall(ctx, ref)
	if progress, settled := call.Settled(); err != nil || settled {
		return progress, err
	}
	classified, err := b.Store.Classified(ctx, ref)
	if err != nil {
		return domain.Progress{}, err
	}
	wanted := classified.Action.Credentials
	progress := domain.Progress{Run: ref.Run, Next: domain.MoveRun}
	for _, credential := range wanted {
		progress.Credentials = append(progress.Credentials, credential.Name)
	}
	// Once recorded, the call may be under way, and must not be refused from here.
	if earlier, found, err := db.Lookup[struct{}](ctx, b.Store.Reader, ref.Run, domain.StepCredentials, db.RoundKey(ref)); err != nil || found {
		progress.Seq = earlier.Seq
		return progress, err
	}
	secrets, err := b.ForCall(ctx, call, classified.Action)
	if err != nil {
		if domain.CodeOf(err) == domain.Internal {
			return domain.Progress{}, err
		}
		return b.Store.Refuse(ctx, call, domain.MessageOf(err))
	}
	marks, err := b.marksOf(wanted, secrets)
	if err != nil {
		return domain.Progress{}, err
	}
	return b.Store.Advance(ctx, ref.Run, func(run *db.RunTx) (domain.Progress, error) {
		if err := run.AddMarks(ctx, marks...); err != nil {
			return progress, err
		}
		step, err := run.Append(ctx, db.NewStep{
			Type: domain.StepCredentials, Key: db.RoundKey(ref), Data: domain.CredentialsFetched{Call: ref, Credentials: wanted},
		})
		progress.Seq = step.Seq
		return progress, err
	})
}

// ForCall resolves the credentials that a call may have. While a vault is locked
// it returns an error that has Temporal try the activity again.
func (b *Broker) ForCall(ctx context.Context, call db.Call, action domain.Action) ([]sandbox.Secret, error) {
	for _, ref := range action.Credentials {
		if err := b.checkScope(ref.VaultPath, action.Skill, call.Run.Owner); err != nil {
			return nil, b.about(ref, err)
		}
	}
	secrets, err := b.Resolve(ctx, action.Credentials)
	if errors.Is(err, vault.ErrLocked) {
		return nil, b.awaitUnlock(ctx, call, err)
	}
	return secrets, err
}

// Resolve turns references into values, which from then on are scrubbed from all
// output. It checks no scope, so it is for references that ForCall has passed.
func (b *Broker) Resolve(ctx context.Context, refs []domain.CredentialRef) ([]sandbox.Secret, error) {
	secrets := make([]sandbox.Secret, len(refs))
	for i, ref := range refs {
		value, err := b.fetch(ctx, b.locate(ref.VaultPath))
		if err != nil {
			return nil, b.about(ref, err)
		}
		secrets[i] = sandbox.Secret{Value: value, InjectAs: ref.InjectAs, EnvVar: ref.EnvVar}
	}
	return secrets, nil
}

// about names the credential in a backend's failure.
func (b *Broker) about(ref domain.CredentialRef, err error) error {
	reason := b.Scrubber.String(domain.MessageOf(err))
	switch code := domain.CodeOf(err); {
	case code == domain.Internal:
		return err
	case errors.Is(err, vault.ErrLocked):
		return vault.Locked("The credential %s cannot be fetched yet: %s.", ref.Name, reason)
	case code == domain.NotFound:
		return domain.Errorf(code, "The credential %s is missing: %s.", ref.Name, reason)
	default:
		return domain.Errorf(code, "The credential %s cannot be used: %s.", ref.Name, reason)
	}
}

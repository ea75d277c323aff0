package credentials

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"unicode"

	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/vault"
)

// The backends, by the prefix that chooses each.
const (
	inEnvironment = "env:"
	inVault       = "vault:"
	inPass        = "pass:"
	inBitwarden   = "bw:"
	inOnePassword = "op://"
)

const maxPathBytes = 1024

// prefixes is by the names that credentials.backend takes.
var prefixes = map[string]string{
	"env": inEnvironment, "vault": inVault, "pass": inPass, "bitwarden": inBitwarden, "vaultwarden": inBitwarden, "1password": inOnePassword,
}

// location is where a credential is kept.
type location struct{ backend, path string }

func (l location) String() string { return l.backend + l.path }

func (b *Broker) locate(vaultPath string) location {
	if path, given := strings.CutPrefix(vaultPath, config.SkillSecretPrefix); given {
		if ref := b.Config().Skills.SkillSecret(vaultPath).InVault(); ref != "" {
			return location{inVault, ref}
		}
		return location{config.SkillSecretPrefix, path}
	}
	for _, prefix := range prefixes {
		if path, found := strings.CutPrefix(vaultPath, prefix); found {
			return location{prefix, path}
		}
	}
	if vault.IsScoped(vaultPath) {
		return location{inVault, vaultPath}
	}
	return location{prefixes[b.Config().Credentials.Backend], vaultPath}
}

// vaultRef takes a path with no scope, such as carapace/finance-api, for global/carapace.finance-api.
func vaultRef(path string) (vault.Ref, error) {
	if !vault.IsScoped(path) {
		path = vault.Global + "/" + vault.KeyFor(path)
	}
	return vault.ParseRef(path)
}

func (b *Broker) checkScope(vaultPath, skill, owner string) error {
	at := b.locate(vaultPath)
	if at.backend != inVault || b.Config().Skills.InOwnScope(vaultPath) {
		return nil
	}
	ref, err := vaultRef(at.path)
	if err == nil && !ref.OpenTo(skill, owner) {
		return domain.Errorf(domain.Forbidden, "it is in the scope %s, and this skill may read only global, %s and principal:%s", ref.Scope, vault.SkillScope(skill), owner)
	}
	return err
}

// fetch fails with a domain error, worded as a clause, where a person can put things right.
func (b *Broker) fetch(ctx context.Context, at location) (string, error) {
	if at.path == "" || len(at.path) > maxPathBytes || strings.ContainsFunc(at.path, unicode.IsControl) {
		return "", domain.Errorf(domain.Invalid, "its vault_path must be one line of 1 to %d bytes", maxPathBytes)
	}
	value, err := b.ask(ctx, at)
	if err != nil {
		return "", err
	}
	if len(value) > vault.MaxValueBytes {
		return "", domain.Errorf(domain.TooLarge, "it is over the limit of %d KiB", vault.MaxValueBytes>>10)
	}
	// With the owner's token a skill could approve its own calls, and with the session key read any item.
	for _, own := range []config.Secret{b.Config().Gateway.Token, b.Config().Credentials.Vaultwarden.Token} {
		if token, err := own.Resolve(); err == nil && own.IsSet() && token == strings.TrimSpace(value) {
			return "", domain.Errorf(domain.Forbidden, "its value is Holdfast's own and is never given to a skill")
		}
	}
	b.Scrubber.Add(value)
	b.learned.Store(at, true)
	return value, nil
}

func (b *Broker) ask(ctx context.Context, at location) (string, error) {
	switch at.backend {
	case inEnvironment:
		return fromEnvironment(at.path)
	case config.SkillSecretPrefix:
		value, err := b.Config().Skills.SkillSecret(at.String()).Resolve()
		if err != nil || value == "" {
			return "", domain.Errorf(domain.NotFound, "%v", cmp.Or(err, errors.New("skills.entries."+at.path+" is not set in the config")))
		}
		return value, nil
	case inPass:
		return b.recent.get(ctx, at, fromPass)
	case inBitwarden:
		return b.recent.get(ctx, at, b.bitwarden().fetch)
	case inOnePassword:
		return b.recent.get(ctx, at, onePassword{session: b.session(inOnePassword)}.fetch)
	}
	ref, err := vaultRef(at.path)
	if err != nil {
		return "", err
	}
	return b.Vault().Get(ref)
}

// Vault returns the built-in vault.
func (b *Broker) Vault() vault.Vault { return b.Config().Vault(b.Home) }

// Package providersetup tests a model provider and, if it answers, makes its model the default.
package providersetup

import (
	"context"
	"maps"
	"net/url"
	"regexp"
	"strings"
	"time"

	"holdfast/internal/chatcommands"
	"holdfast/internal/client"
	"holdfast/internal/config"
	"holdfast/internal/configedit"
	"holdfast/internal/domain"
	"holdfast/internal/llm/catalog"
	"holdfast/internal/vault"
)

var (
	providerName    = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{0,63}$`)
	secretReference = regexp.MustCompile(`(?i)^(env|file|vault):`)
)

// Setup is the config in force, and where changes to it go.
type Setup struct {
	Settings *config.Config
	Files    config.Options
	Vault    vault.Vault
}

// Run makes one call. A model's failure is in the verdict, and nothing is saved then.
func (s Setup) Run(ctx context.Context, given client.NewProvider) (client.ModelVerdict, error) {
	given = client.NewProvider{
		Provider: strings.ToLower(strings.TrimSpace(given.Provider)), APIKey: strings.TrimSpace(given.APIKey),
		BaseURL: strings.TrimRight(strings.TrimSpace(given.BaseURL), "/"), Model: strings.TrimSpace(given.Model),
	}
	trial, err := withProvider(*s.Settings, given)
	if err != nil {
		return client.ModelVerdict{}, err
	}
	verdict, began := client.ModelVerdict{Model: given.Provider}, time.Now()
	model, err := catalog.Chat(trial)
	if err == nil {
		verdict.Model, err = model.Name(), catalog.Try(ctx, model)
		verdict.DurationMs = time.Since(began).Milliseconds()
	}
	if err == nil {
		return verdict, s.save(given, verdict.Model)
	}
	if verdict.Error = err.Error(); given.APIKey != "" {
		verdict.Error = strings.ReplaceAll(verdict.Error, given.APIKey, "[redacted]")
	}
	return verdict, nil
}

// withProvider returns the config as it would be once the provider was saved.
func withProvider(settings config.Config, given client.NewProvider) (*config.Config, error) {
	address, err := url.Parse(given.BaseURL)
	switch {
	case !providerName.MatchString(given.Provider):
		return nil, domain.Errorf(domain.Invalid, "The provider's name may hold letters, digits, dots and dashes, up to 64.")
	case given.BaseURL != "" && (err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https"):
		return nil, domain.Errorf(domain.Invalid, "The address must start with http:// or https://, as in http://127.0.0.1:8080/v1.")
	case secretReference.MatchString(given.APIKey):
		return nil, domain.Errorf(domain.Invalid, "Give the key itself. A reference such as env:NAME belongs in the config file.")
	}
	provider := settings.Providers[given.Provider]
	if given.APIKey != "" {
		provider.APIKey = config.NewSecret(given.APIKey)
	}
	if given.BaseURL != "" {
		provider.BaseURL = given.BaseURL
	}
	providers := map[string]config.Provider{}
	maps.Copy(providers, settings.Providers)
	providers[given.Provider] = provider
	settings.Providers, settings.Agent.Model = providers, given.Provider+":"+given.Model
	return &settings, nil
}

func (s Setup) save(given client.NewProvider, model string) error {
	var changes []configedit.Change
	if given.BaseURL != "" {
		changes = append(changes, configedit.Change{Path: []string{"providers", given.Provider, "base_url"}, Value: given.BaseURL})
	}
	if given.APIKey != "" {
		// Not the global scope, which any skill may ask for.
		ref := vault.Ref{Scope: "channel:model:" + given.Provider, Key: "api-key"}
		if _, err := s.Vault.Set(ref, given.APIKey); err != nil {
			return err
		}
		changes = append(changes, configedit.Change{Path: []string{"providers", given.Provider, "api_key"}, Value: "vault:" + ref.String()})
	}
	if len(changes) > 0 {
		if _, err := configedit.Set(s.Files, changes...); err != nil {
			return domain.Errorf(domain.Conflict, "The model answered, but %v", err)
		}
	}
	return chatcommands.Options{Source: s.Files}.SetDefault(model)
}

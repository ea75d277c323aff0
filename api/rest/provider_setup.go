package rest

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/danielgtaylor/huma/v2"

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

func (s *server) providerSetupRoutes() {
	route(s, huma.Operation{
		OperationID: "set-up-provider", Method: http.MethodPost, Path: "/models/setup", Summary: "Test a provider and, if it answers, make its model the default",
		Description: "A model that fails gives 200 with error set, and nothing is saved.",
		// Validation would quote the key back.
		SkipValidateBody: true,
	}, s.setUpProvider)
}

func (s *server) setUpProvider(ctx context.Context, _ domain.Principal, in *struct{ Body client.NewProvider }) (verdict client.ModelVerdict, _ error) {
	given := client.NewProvider{
		Provider: strings.ToLower(strings.TrimSpace(in.Body.Provider)), APIKey: strings.TrimSpace(in.Body.APIKey),
		BaseURL: strings.TrimRight(strings.TrimSpace(in.Body.BaseURL), "/"), Model: strings.TrimSpace(in.Body.Model),
	}
	trial, err := withProvider(*s.Config(), given)
	if err != nil {
		return verdict, err
	}
	model, err := catalog.Chat(trial)
	if verdict = (castModel{given.Provider, model, err}).try(ctx); verdict.Error == "" {
		return verdict, s.saveProvider(given, verdict.Model)
	}
	if given.APIKey != "" {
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

func (s *server) saveProvider(given client.NewProvider, model string) error {
	var changes []configedit.Change
	if given.BaseURL != "" {
		changes = append(changes, configedit.Change{Path: []string{"providers", given.Provider, "base_url"}, Value: given.BaseURL})
	}
	if given.APIKey != "" {
		ref, err := vault.ParseRef("global/" + given.Provider + "-api-key")
		if err == nil {
			_, err = s.Credentials.Vault().Set(ref, given.APIKey)
		}
		if err != nil {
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

package integrations

import (
	"context"
	"fmt"

	"holdfast/internal/client"
	"holdfast/internal/config"
	"holdfast/internal/configedit"
	"holdfast/internal/dialer/hosts"
	"holdfast/internal/domain"
	"holdfast/internal/vault"
)

// credential is a key for http_request. It is added once for each API, so it never counts as added.
type credential struct{ builtin }

func (credential) describe(described *client.Integration, _ *config.Config) {
	described.Route, described.Via = "builtin", "web.credentials"
}

// checkCredential refuses a name that the vault would spell like another's, since the new key would go to the old entry's hosts.
func checkCredential(values map[string]string, settings *config.Config) error {
	for _, known := range settings.Web.Credentials {
		if vault.KeyFor(known.Name) == vault.KeyFor(values["name"]) {
			return domain.Errorf(domain.Conflict, "There is a credential %s already. Pick another name, or take it out of web.credentials in the config.", known.Name)
		}
	}
	_, _, err := hosts.ParseURL(values["url"])
	return err
}

func (credential) changes(fill filler) []configedit.Change {
	_, target, _ := hosts.ParseURL(fill.values["url"]) // checkCredential has passed it.
	fields, _ := fill.value(map[string]any{"vault_path": "${key}", "header": "${header}", "prefix": "${prefix}"}).(map[string]any)
	fields["hosts"] = []string{target.Pattern().String()}
	return []configedit.Change{{Path: []string{"web", "credentials"}, Value: configedit.Item{Name: fill.values["name"], Fields: fields}}}
}

func (c credential) test(ctx context.Context, draft *config.Config, fill filler) (client.IntegrationAdded, error) {
	added, err := c.builtin.test(ctx, draft, fill)
	added.Next = fmt.Sprintf("Ask the agent to call the API with the credential %s.", fill.values["name"])
	return added, err
}

package mcpclient

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"holdfast/internal/client"
	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/oauth"
	"holdfast/internal/vault"
)

const (
	maxMetadataBytes = 1 << 20
	resourceDocument = "/.well-known/oauth-protected-resource"
)

func (h *Hub) account(entry config.MCPServer) oauth.Account {
	return oauth.Account{
		Vault: h.options.Config().Vault(h.options.ConfigFile.Home), Ref: vault.Ref{Scope: client.MCPVaultScope(entry.Name), Key: "oauth"},
		SignInCommand: "holdfast mcp login " + entry.Name, Scrubber: h.options.Scrubber,
		HTTP: &http.Client{Transport: byOrigin{origin(entry.URL), h.options.Dialer.Client().Transport}},
	}
}

// byOrigin trusts the owner's choice of host, and holds any that the server names to the dialer's rules.
type byOrigin struct {
	own   string
	other http.RoundTripper
}

func (b byOrigin) RoundTrip(request *http.Request) (*http.Response, error) {
	if origin(request.URL.String()) == b.own {
		return http.DefaultTransport.RoundTrip(request)
	}
	return b.other.RoundTrip(request)
}

func (h *Hub) remoteServer(name string) (*server, error) {
	s, err := h.server(name)
	if err == nil && (s.settings().URL == "" || s.settings().Token.IsSet()) {
		err = domain.Errorf(domain.Conflict, "%s takes its credentials from the config. Signing in is for a server with a url and no token.", s.name)
	}
	return s, err
}

// BeginLogin finds the server's provider, registers with it if need be, and returns the link to open.
func (h *Hub) BeginLogin(ctx context.Context, name string) (string, error) {
	s, err := h.remoteServer(name)
	if err != nil {
		return "", err
	}
	entry := s.settings()
	account := h.account(entry)
	registered, err := within(ctx, entry, func(ctx context.Context) (oauth.Client, error) { return discover(ctx, entry, account.HTTP) })
	if err != nil {
		return "", domain.Errorf(domain.Unavailable, "The sign-in to %s could not begin: %s", s.name, h.words(err))
	}
	return account.Begin(ctx, registered)
}

// FinishLogin takes the address at which the browser ended up, and connects with the new tokens.
func (h *Hub) FinishLogin(ctx context.Context, name, address string) (client.MCPServer, error) {
	return h.changeLogin(ctx, name, func(account oauth.Account) error { return account.Finish(ctx, address) })
}

// Logout forgets the tokens.
func (h *Hub) Logout(ctx context.Context, name string) (client.MCPServer, error) {
	return h.changeLogin(ctx, name, func(account oauth.Account) error { return account.Forget(ctx) })
}

func (h *Hub) changeLogin(ctx context.Context, name string, change func(oauth.Account) error) (client.MCPServer, error) {
	s, err := h.remoteServer(name)
	if err == nil {
		err = change(h.account(s.settings()))
	}
	if domain.CodeOf(err) == domain.Unauthorized {
		// To the API's caller, that code would be about their own token.
		err = domain.Errorf(domain.Conflict, "%s", domain.MessageOf(err))
	}
	if err != nil {
		return client.MCPServer{}, err
	}
	// An attempt that is under way may still use the old tokens.
	_, _ = s.session(ctx)
	return s.restart(ctx), nil
}

func discover(ctx context.Context, entry config.MCPServer, web *http.Client) (none oauth.Client, _ error) {
	if err := oauth.CheckURL(entry.URL); err != nil {
		return none, err
	}
	resource, err := findResource(ctx, entry.URL, web)
	if err != nil {
		return none, err
	}
	provider, err := auth.GetAuthServerMetadata(ctx, resource.AuthorizationServers[0], web)
	if err != nil {
		return none, err
	}
	if provider == nil {
		return none, errors.New("it publishes no OAuth settings; if it takes an API key, put that under token")
	}
	secret, err := entry.OAuth.ClientSecret.Resolve()
	if err != nil {
		return none, err
	}
	found := oauth.Client{
		ID: entry.OAuth.ClientID, Secret: secret, RedirectURL: cmp.Or(entry.OAuth.RedirectURL, oauth.DefaultRedirectURL), Scopes: entry.OAuth.Scopes,
		AuthURL: provider.AuthorizationEndpoint, TokenURL: provider.TokenEndpoint, Issuer: provider.Issuer, Resource: resource.Resource,
	}
	if len(found.Scopes) == 0 {
		// Some providers give no refresh token without offline_access.
		if found.Scopes = resource.ScopesSupported; len(found.Scopes) > 0 && slices.Contains(provider.ScopesSupported, "offline_access") && !slices.Contains(found.Scopes, "offline_access") {
			found.Scopes = append(found.Scopes, "offline_access")
		}
	}
	switch {
	case found.ID != "":
		return found, nil
	case provider.RegistrationEndpoint == "":
		return none, errors.New("its provider does not register clients by itself; create one there with the redirect address " + found.RedirectURL + ", and set oauth.client_id")
	}
	registration, err := oauthex.RegisterClient(ctx, provider.RegistrationEndpoint, &oauthex.ClientRegistrationMetadata{
		ClientName: "Holdfast", RedirectURIs: []string{found.RedirectURL}, TokenEndpointAuthMethod: "none",
		GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"}, Scope: strings.Join(found.Scopes, " "),
	}, web)
	if err != nil {
		return none, err
	}
	found.ID, found.Secret = registration.ClientID, registration.ClientSecret
	return found, nil
}

// findResource reads the server's metadata (RFC 9728). An older server has none, and is its own provider.
func findResource(ctx context.Context, address string, web *http.Client) (found oauthex.ProtectedResourceMetadata, _ error) {
	challenge, err := challengeOf(ctx, address, web)
	if err != nil {
		return found, err
	}
	parsed, _ := url.Parse(address) // The config has checked it.
	base := origin(address)
	for _, document := range []string{challenge["resource_metadata"], base + resourceDocument + strings.TrimSuffix(parsed.EscapedPath(), "/"), base + resourceDocument} {
		if found = (oauthex.ProtectedResourceMetadata{}); getJSON(ctx, web, document, &found) == nil && len(found.AuthorizationServers) > 0 {
			break
		}
	}
	if len(found.AuthorizationServers) == 0 {
		found = oauthex.ProtectedResourceMetadata{Resource: base + parsed.EscapedPath(), AuthorizationServers: []string{base}}
	}
	if !covers(found.Resource, address) {
		return found, errors.New("it asks for a token that is meant for another server")
	}
	if scopes := strings.Fields(challenge["scope"]); len(scopes) > 0 {
		found.ScopesSupported = scopes
	}
	return found, nil
}

// challengeOf returns what the server tells a caller without a token.
func challengeOf(ctx context.Context, address string, web *http.Client) (map[string]string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"ping"}`))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	response, err := web.Do(request)
	if err != nil {
		return nil, err
	}
	_ = response.Body.Close()
	challenges, _ := oauthex.ParseWWWAuthenticate(response.Header.Values("WWW-Authenticate")) // The usual places are tried next.
	for _, challenge := range challenges {
		if strings.EqualFold(challenge.Scheme, "bearer") {
			return challenge.Params, nil
		}
	}
	return nil, nil
}

func getJSON(ctx context.Context, web *http.Client, address string, into any) error {
	if err := oauth.CheckURL(address); err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	response, err := web.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	return json.NewDecoder(io.LimitReader(response.Body, maxMetadataBytes)).Decode(into)
}

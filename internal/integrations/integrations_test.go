package integrations

import (
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/internal/channels/all"
	"holdfast/internal/composio/composiotest"
	"holdfast/internal/config"
	"holdfast/internal/configedit"
	"holdfast/internal/home"
	"holdfast/internal/llm/catalog"
	"holdfast/internal/prereq"
	"holdfast/internal/redact"
	"holdfast/internal/scripted"
)

func newService(t *testing.T, text string) *Service {
	file := config.Options{Home: home.Dir(t.TempDir())}
	require.NoError(t, os.WriteFile(file.Home.Path("config.yaml"), []byte("credentials: {vault: {key_store: file}}\n"+text), 0o600))
	settings, err := config.Watch(file)
	require.NoError(t, err)
	return &Service{Config: settings.Current, ConfigFile: file, Scrubber: new(redact.Scrubber)}
}

func TestEveryEntryHasOneRouteThatGivesAValidConfig(t *testing.T) {
	t.Parallel()
	s, seen := newService(t, ""), map[string]bool{}
	require.GreaterOrEqual(t, len(catalogue()), 74)
	for _, e := range catalogue() {
		require.False(t, seen[e.Name], e.Name)
		seen[e.Name] = true
		require.Len(t, slices.DeleteFunc([]bool{e.Provider != "", e.Server != nil, e.Toolkit != "", e.Test != ""}, func(has bool) bool { return !has }), 1, e.Name)
		described := s.describe(e, s.Config())
		require.NotContains(t, []string{described.Title, described.Summary, described.Docs, described.Via}, "", e.Name)
		if !strings.HasPrefix(described.Docs, "https://") {
			require.FileExists(t, filepath.Join(prereq.ModuleRoot(), described.Docs), e.Name)
		}
		if e.Server != nil && e.Server.Command != "" {
			require.Regexp(t, `(@|==)\d+\.\d+\.\d+`, described.Via, "pin the package")
			require.Contains(t, e.Needs, e.Server.Command)
		}

		fill := filler{described.Inputs, map[string]string{}}
		for _, input := range described.Inputs {
			fill.values[input.Name] = sample(input.Name, input.Secret)
		}
		draft, err := configedit.Preview(s.ConfigFile, s.routeOf(e).changes(fill)...)
		require.NoError(t, err, e.Name)
		require.Equal(t, e.Toolkit == "" && !e.Credential, s.describe(e, draft).Added, e.Name)
		if e.Provider != "" {
			require.Len(t, catalog.Describe(draft), len(catalog.Describe(s.Config())), "%s is no provider of the catalogue", e.Name)
		}
	}
}

func sample(name string, secret bool) string {
	switch {
	case secret:
		return "vault:global/key"
	case name == "name":
		return "tracker"
	case name == "phone_number_id":
		return "777"
	case name == "email" || name == "senders":
		return "ada@example.org"
	case strings.HasSuffix(name, "url") || name == "address" || name == "homeserver":
		return "https://service.example"
	}
	return "service.example"
}

func TestAFailedTestKeepsNothing(t *testing.T) {
	t.Parallel()
	ctx, fake := t.Context(), composiotest.New(t)
	s := newService(t, "composio: {base_url: "+fake.URL+"}\n")
	for complaint, values := range map[string]map[string]string{
		"api_key is missing": nil, "no input \"key\"": {"key": "a"}, "refused composio.api_key": {"api_key": "a-wrong-key"},
	} {
		_, err := s.Add(ctx, "gmail", values)
		require.ErrorContains(t, err, complaint)
	}
	secrets, err := s.Config().Vault(s.ConfigFile.Home).List()
	require.NoError(t, err)
	require.Empty(t, secrets)
	require.False(t, s.Config().Composio.Usable())

	added, err := s.Add(ctx, "Gmail", map[string]string{"api_key": composiotest.Key + "\r\n"})
	require.NoError(t, err)
	require.Equal(t, fake.URL+"/link/lt_1", added.Link)
	text, err := os.ReadFile(s.ConfigFile.Home.Path("config.yaml"))
	require.NoError(t, err)
	require.NotContains(t, string(text), composiotest.Key)

	_, err = s.Add(ctx, "gmail", map[string]string{"api_key": "a-wrong-key"})
	require.Error(t, err)
	fake.Authorize()
	added, err = s.Add(ctx, "gmail", nil)
	require.NoError(t, err, "the earlier key is back")
	require.Contains(t, added.Test, "your account is connected")
	_, err = s.Add(ctx, "gmial", nil)
	require.ErrorContains(t, err, "gmail")
}

func TestAProviderIsTriedBeforeItIsAdded(t *testing.T) {
	t.Parallel()
	model := scripted.New(func(scripted.Request) scripted.Reply { return scripted.Say("OK") })
	server := httptest.NewServer(model)
	defer server.Close()
	s := newService(t, "")
	added, err := s.Add(t.Context(), "groq", map[string]string{"api_key": "a-key-for-the-stand-in", "model": "chat", "base_url": server.URL + "/v1"})
	require.NoError(t, err)
	require.Equal(t, "groq:chat answered.", added.Test)
	require.Len(t, model.Requests(), 1)
	require.True(t, s.List("GROQ provider")[0].Added)
}

func TestEveryChannelHasAnEntry(t *testing.T) {
	t.Parallel()
	for _, kind := range all.Kinds {
		e, err := find(kind.Name)
		require.NoError(t, err)
		require.Equal(t, kind.Name, e.Test)
	}
}

func TestAServerIsNotGivenARelativePath(t *testing.T) {
	t.Parallel()
	s := newService(t, "")
	for name, input := range map[string]string{"filesystem": "folder", "git": "folder", "knowledge-graph": "file"} {
		_, err := s.Add(t.Context(), name, map[string]string{input: "."})
		require.ErrorContains(t, err, "must be a whole path", name)
	}
}

func TestAKeyNeverReplacesAnotherCredentials(t *testing.T) {
	t.Parallel()
	s := newService(t, "web: {credentials: [{name: a.b, vault_path: global/http-api.a.b, hosts: [one.example]}]}\n")
	for _, name := range []string{"A.B", "a+b"} {
		_, err := s.Add(t.Context(), "http-api", map[string]string{"name": name, "url": "https://other.example", "key": "the-other-key"})
		require.ErrorContains(t, err, "a.b already", name)
	}
}

func TestAMissingRuntimeIsNamed(t *testing.T) {
	t.Parallel()
	require.ErrorContains(t, checkRuntime(t.Context(), entry{Needs: []string{"sh", "no-such-program"}}), "needs the program no-such-program")
	require.ErrorContains(t, checkRuntime(t.Context(), entry{Node: 1000}), "Node.js 1000 or newer")
}

package configedit

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/home"
	"holdfast/internal/prereq"
)

func init() { prereq.SeedProperties() }

const yamlWithSecrets = `# Mine.
timezone: UTC # stays
providers:
  lab: {dialect: openai, base_url: "http://me:SECRET1@lab.test/v1", api_key: 'it''s SECRET2'}
  two: &two
    dialect: openai
    base_url: http://two.test
    API_KEY: &shared SECRET3   # née
  three: {<<: *two}
  four: {dialect: openai, base_url: "http://é.test", api_key: "\x53ECRET4"}
  five: {dialect: openai, base_url: "http://five.test", api_key: "env:FIVE_KEY"}
  #  api_key: old-SECRET5
database:
  url: >-
    host=db SECRET6
    more SECRET7
webhooks:
  sources:
    - {name: shop, auth: bearer-token, instructions: Read it., secret: *shared}
skills:
  entries:
    mail: {env: {USER: SECRET8}, config: {smtp: {password: SECRET9}}}
mcp_servers:
  - {name: a, command: a, args: [--api-key, SECRET10, --header, "Authorization: Bearer SECRET11"]}
  - name: b
    command: b
    args:
      - --token
      - SECRET12
tunnel: {custom: {start_command: "relay --secret SECRET13 {port}"}}
`

const tomlWithSecrets = `# Mine.
timezone = "UTC" # stays
database.url = '''SECRET1'''
[providers.five]
dialect = "openai"
base_url = "http://five.test"
api_key = "env:FIVE_KEY"
[[webhooks.sources]]
name = "shop"
auth = "bearer-token"
instructions = "Read it."
secret = "a\"SECRET2"
[skills.entries]
mail = {env = {USER = "SECRET3"}}
`

func homeWith(t *testing.T, name, text string) config.Options {
	t.Helper()
	options := config.Options{Home: home.Dir(t.TempDir())}
	require.NoError(t, os.WriteFile(options.Home.Path(name), []byte(text), 0o600))
	return options
}

func TestAnEditNeverShowsASecretAndKeepsEveryOtherByte(t *testing.T) {
	t.Parallel()
	for _, file := range [][2]string{
		{"config.yaml", yamlWithSecrets}, {"config.toml", tomlWithSecrets}, {"config.yaml", strings.ReplaceAll(yamlWithSecrets, "\n", "\r\n")},
	} {
		options := homeWith(t, file[0], file[1])
		shown, err := Read(options)
		require.NoError(t, err)
		require.NotContains(t, shown.Text, "ECRET")
		require.Contains(t, shown.Text, "env:FIVE_KEY")

		saved, err := Replace(options, strings.Replace(shown.Text, "UTC", "Asia/Tokyo", 1), shown.Version)
		require.NoError(t, err)
		require.NotContains(t, saved.Text, "ECRET")
		onDisk, err := os.ReadFile(shown.Path)
		require.NoError(t, err)
		require.Equal(t, strings.Replace(file[1], "UTC", "Asia/Tokyo", 1), string(onDisk))

		_, err = Replace(options, shown.Text, shown.Version)
		require.Equal(t, domain.Conflict, domain.CodeOf(err))
	}
}

func TestABadEditIsRefusedAndChangesNothing(t *testing.T) {
	t.Parallel()
	options := homeWith(t, "config.yaml", yamlWithSecrets)
	shown, err := Read(options)
	require.NoError(t, err)
	for text, want := range map[string]string{
		strings.Replace(shown.Text, "timezone", "timezon", 1):                            "config.yaml:2: timezon: unknown key",
		strings.Replace(shown.Text, "Read it.", "hidden-secret-3-"+shown.Version[:4], 1): "would be shown",
		strings.Replace(shown.Text, "Read it.", "hidden-secret-3-0000", 1):               "stands for no secret",
		strings.Replace(shown.Text, "-3-"+shown.Version[:4], "-3", 1):                    "is incomplete",
		"# nothing\n": "would hold no setting",
		"a: [":        "not valid YAML",
	} {
		_, err := Replace(options, text, shown.Version)
		require.ErrorContains(t, err, want)
		require.Equal(t, domain.Invalid, domain.CodeOf(err))
		require.NotContains(t, err.Error(), "ECRET")
	}
	after, err := Read(options)
	require.NoError(t, err)
	require.Equal(t, shown.Version, after.Version)

	_, err = Read(homeWith(t, "config.yaml", "gateway: {token: \"SECRET\n"))
	require.ErrorContains(t, err, "not shown")
	require.NotContains(t, err.Error(), "ECRET")
}

func TestAnySecretIsHiddenAndComesBack(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		secret := rapid.StringMatching(`[a-d "'#:\\é\n{&*-]{0,8}QQ[a-d "'#:\\é\n,]{0,8}`).Draw(t, "secret")
		name, set := "config.yaml", setYAML
		if rapid.Bool().Draw(t, "toml") {
			name, set = "config.toml", setTOML
		}
		text, err := set("# hidden-secret-7-abcd\n", Change{Path: []string{"gateway", "token"}, Value: secret})
		require.NoError(t, err)
		shown, secrets, err := hide(name, text, "1234")
		require.NoError(t, err)
		require.NotContains(t, shown, "QQ")
		restored, err := restore(shown, "1234", secrets)
		require.NoError(t, err)
		require.Equal(t, text, restored)
	})
}

package cli

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"holdfast/cmd/holdfast/doctor"
	"holdfast/internal/channels/telegram/telegramtest"
	"holdfast/internal/client"
	"holdfast/internal/config"
	"holdfast/internal/home"
	"holdfast/internal/llm/catalog"
	"holdfast/internal/scripted"
)

const madeUpKey = "made-up-model-key-0123456789"

// newcomer returns a home on a machine where nothing is set up, and nothing real can be reached.
func newcomer(t *testing.T) home.Dir {
	folder := t.TempDir()
	for _, name := range append(catalog.KeyVariables(), "OPENCLAW_STATE_DIR", "XDG_CONFIG_HOME", "DBUS_SESSION_BUS_ADDRESS") {
		t.Setenv(name, "")
	}
	t.Setenv("HOME", folder)
	t.Setenv("DOCKER_HOST", "unix://"+folder+"/no-docker.sock")
	t.Setenv("HOLDFAST_GATEWAY__PORT", "0")
	return home.Dir(filepath.Join(folder, "home"))
}

func modelServer(t *testing.T) string {
	model := scripted.New(func(scripted.Request) scripted.Reply { return scripted.Say("OK") })
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if key := r.Header.Get("Authorization"); strings.Contains(key, "wrong") {
			http.Error(w, `{"error":{"message":"Incorrect API key: `+key+`"}}`, http.StatusUnauthorized)
			return
		}
		model.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL + "/v1"
}

func fileText(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func findingsOf(t *testing.T, p *process, code int) map[string]doctor.Finding {
	var report struct{ Findings []doctor.Finding }
	require.NoError(t, json.Unmarshal([]byte(p.exits(code)), &report))
	worst := map[string]doctor.Finding{}
	for _, finding := range report.Findings {
		require.Equal(t, finding.Level == doctor.OK, finding.Fix == "", finding)
		if worst[finding.Part].Fix == "" {
			worst[finding.Part] = finding
		}
	}
	return worst
}

func TestOnboardingSavesWhatWorksAndNoticesOpenClaw(t *testing.T) {
	dir, bot := newcomer(t), telegramtest.New(t)
	tokenFile := filepath.Join(t.TempDir(), "token")
	require.NoError(t, os.WriteFile(tokenFile, []byte("\uFEFF"+telegramtest.Token+"\r\n"), 0o600))
	flags := []string{
		"onboard", "--provider", "lab", "--base-url", modelServer(t), "--model", "chat", "--key-file", "-", "--timezone", "Europe/Berlin", "--sandbox", "rlimits",
		"--channel", "telegram", "--channel-secret-file", tokenFile, "--set", "base_url=" + bot.URL, "--allow", "1001",
	}
	refused := start(t, dir, strings.NewReader("a-wrong-key-0123456789"), flags...)
	refused.exits(1)
	require.Contains(t, refused.stderr.String(), "not saved")
	require.NotContains(t, refused.stderr.String()+fileText(t, dir.Path("config.yaml")), "a-wrong-key")

	require.Contains(t, start(t, dir, strings.NewReader(madeUpKey+"\n"), flags...).exits(0), "signs in as @"+telegramtest.BotName)
	saved := fileText(t, dir.Path("config.yaml"))
	require.Contains(t, saved, "# Holdfast's configuration.")
	require.NotContains(t, saved, madeUpKey)
	require.NotContains(t, saved, "vault:global/", "any skill may read that scope")
	require.NotContains(t, saved, telegramtest.Token)
	start(t, dir, strings.NewReader(madeUpKey), flags...).exits(0)
	start(t, dir, noInput(), "onboard").exits(0)
	require.Equal(t, saved, fileText(t, dir.Path("config.yaml")))

	healthy := findingsOf(t, start(t, dir, noInput(), "doctor", "--json"), 0)
	for _, part := range []string{"home", "config", "vault", "database", "gateway", "model", "channels.telegram"} {
		require.Equal(t, doctor.OK, healthy[part].Level, part)
	}

	openClaw := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if socket, err := websocket.Accept(w, r, nil); err == nil {
			_ = socket.Write(r.Context(), websocket.MessageText, []byte(`{"type":"event","event":"connect.challenge","payload":{"nonce":"n"}}`))
			_ = socket.CloseNow()
		}
	}))
	t.Cleanup(openClaw.Close)
	port, theirs := openClaw.Listener.Addr().(*net.TCPAddr).Port, home.Dir(t.TempDir())
	require.NoError(t, theirs.EnsureFile("openclaw.json", fmt.Appendf(nil, "{gateway: {auth: {mode: 'token'}, port: %d}, channels: {telegram: {botToken: %q}}}", port, telegramtest.Token)))
	t.Setenv("OPENCLAW_STATE_DIR", string(theirs))
	t.Setenv("HOLDFAST_GATEWAY__PORT", fmt.Sprint(port))
	colliding := findingsOf(t, start(t, dir, noInput(), "onboard", "--json"), 1)
	require.Contains(t, colliding["gateway"].Message, "taken by OpenClaw")
	require.Contains(t, colliding["openclaw"].Message, "running with the same telegram token")

	require.NoError(t, theirs.EnsureFile("workspace/SOUL.md", []byte("Be brief.\n")))
	t.Setenv("HOLDFAST_GATEWAY__PORT", "0")
	openClaw.Close()
	require.NoError(t, theirs.EnsureFile("workspace/HEARTBEAT.md", []byte("- Check the mail.\n")))
	moved := findingsOf(t, start(t, dir, noInput(), "onboard", "--import-openclaw", "--json"), 0)
	require.Contains(t, moved["import"].Message, "heartbeat")
	require.Contains(t, moved["import"].Fix, "`holdfast import resume`")
	require.Equal(t, "Be brief.\n", fileText(t, dir.Path("SOUL.md")))
}

func TestOnboardingAsksAgainAfterAMistake(t *testing.T) {
	dir := newcomer(t)
	t.Setenv("HOLDFAST_SANDBOX__TIER", "rlimits")
	p := start(t, dir, nil, "onboard")
	for _, exchange := range [][2]string{
		{"Model provider", "skip"}, {"Time zone", "Mars/Olympus"}, {"unknown time zone", "Asia/Tokyo"}, {"A chat app", "telegrm"}, {`did you mean "telegram"`, ""},
	} {
		p.sees(exchange[0])
		p.enter(exchange[1])
	}
	p.exits(0)
	require.Equal(t, "Asia/Tokyo\n", start(t, dir, noInput(), "config", "get", "timezone").exits(0))
}

func TestOnboardingAsksAgainForAModelLeftBlank(t *testing.T) {
	t.Parallel()
	cmd := Root("1.2.3")
	cmd.SetIn(strings.NewReader("lab\nhttp://127.0.0.1:1/v1\n\n\nsmall\n"))
	cmd.SetErr(t.Output())
	given, err := (&onboarding{answerer: new(Globals).answers(cmd)}).askProvider(new(config.Config), client.NewProvider{})
	require.NoError(t, err)
	require.Equal(t, client.NewProvider{Provider: "lab", BaseURL: "http://127.0.0.1:1/v1", Model: "small"}, given)
}

func TestDoctorExplainsWhatIsBroken(t *testing.T) {
	dir, programs := newcomer(t), t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(programs, "bwrap"), []byte("#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1"), 0o700))
	t.Setenv("PATH", programs+":"+os.Getenv("PATH"))
	require.NoError(t, dir.EnsureFile("agents/scout/agent.yaml", []byte("mode: never")))
	require.NoError(t, dir.EnsureFile("rules.yaml", []byte("rules: [")))
	require.NoError(t, dir.EnsureFile("config.yaml", []byte(`
database: {url: "postgres://ada:made-up-password@/holdfast?host=`+programs+`"}
tunnel: {provider: custom, custom: {start_command: no-such-tunnel}}`)))
	p := start(t, dir, noInput(), "doctor", "--json")
	found := findingsOf(t, p, 1)
	for part, says := range map[string]string{
		"sandbox": "user namespaces", "database": "cannot be reached", "model": "No model", "rules": "rules.yaml", "tunnel": "not on the PATH",
		"agents.scout": "agent.yaml:1",
	} {
		require.Contains(t, found[part].Message, says)
	}
	require.NotContains(t, p.stdout.String(), "made-up-password")
	require.NoDirExists(t, dir.State(), "the doctor changes nothing")
}

func TestConfigIsEditedInPlaceAndNeverShowsASecret(t *testing.T) {
	dir := newcomer(t)
	windows, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(`# Mine.
gateway:
  rate_limit: 5 # slow
  token: hush-one-0123456789
heartbeat: {active_hours: 08:00-22:00}
providers:
  lab: {base_url: "http://ada:hush-two@127.0.0.1/v1", api_key: "env:LAB_KEY"}
mcp_servers: [{name: notes, command: notes, args: [--token, hush-three, --header, "Authorization: Bearer hush-six"], env: {NOTES_TOKEN: hush-four}}]
tunnel: {custom: {start_command: "relay --secret hush-seven {port}"}}
`, "\n", "\r\n"))
	require.NoError(t, err)
	require.NoError(t, dir.EnsureFile("config.yaml", []byte(windows)))
	config := func(code int, args ...string) string {
		return start(t, dir, strings.NewReader("hush-five\n"), append([]string{"config"}, args...)...).exits(code)
	}
	config(0, "validate")
	for key, value := range map[string]string{"gateway.rate_limit": "7", "agent.require_approval": "bash, write_file", "heartbeat.enabled": "false"} {
		config(0, "set", key, value)
	}
	config(0, "set", "tunnel.ngrok.auth_token")
	config(0, "set", "skills.entries.rail.env.PIN")
	config(0, "set", "mcp_servers[0].env.PIN")
	saved := fileText(t, dir.Path("config.yaml"))
	require.Regexp(t, `vault:channel:config:mcp_servers/0\.env\.pin-\w{8}`, saved)
	require.Contains(t, saved, "vault:channel:config:tunnel/ngrok.auth_token")
	require.Contains(t, saved, "vault:skill:rail/env.pin")
	require.Contains(t, saved, "rate_limit: 7 # slow")
	require.NotContains(t, saved, "hush-five")
	config(1, "set", "gateway.rate_limit", "many")
	config(1, "set", "gateway.prot", "1")
	config(1, "get", "gateway.prot")
	require.Equal(t, saved, fileText(t, dir.Path("config.yaml")))

	for key, want := range map[string]string{
		"agent.require_approval[1]": "write_file", "Gateway.Token": "[redacted]", "providers.lab.api_key": "env:LAB_KEY", "heartbeat.active_hours": "08:00-22:00", "agent.max_steps": "50",
	} {
		require.Equal(t, want+"\n", config(0, "get", key))
	}
	require.NotContains(t, config(0, "get")+config(0, "get", "--json"), "hush-")

	var schema jsonschema.Schema
	require.NoError(t, json.Unmarshal([]byte(config(0, "schema")), &schema))
	resolved, err := schema.Resolve(&jsonschema.ResolveOptions{ValidateDefaults: true})
	require.NoError(t, err)
	for document, valid := range map[string]bool{
		`{"gateway": {"port": 1}, "channels": {"telegram": {"allowed_users": [1001]}}, "tunnel": {"provider": "ngrok"}, "agent": null}`: true,
		`{"gateway": {"prot": 1}}`: false, `{"gateway": {"auth": {"mode": "open"}}}`: false, `{"providers": {"lab": {"dialect": "x"}}}`: false,
	} {
		var parsed any
		require.NoError(t, json.Unmarshal([]byte(document), &parsed))
		require.Equal(t, valid, resolved.Validate(parsed) == nil, document)
	}
	keys, _ := completeKey(nil, nil, "providers.lab.ba")
	require.Equal(t, []string{"providers.lab.base_url"}, keys)
}

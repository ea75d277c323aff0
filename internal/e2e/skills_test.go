package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"holdfast/internal/client"
	"holdfast/internal/gatewaytest"
	"holdfast/internal/prereq"
	"holdfast/internal/scripted"
)

// relaysSkillCall makes the call that the first line spells as `tool {arguments}`, and replies with its result.
func relaysSkillCall(request scripted.Request) scripted.Reply {
	if results := request.Results(); len(results) > 0 {
		return scripted.Say(results[0].Text())
	}
	line, _, _ := strings.Cut(request.LastUser(), "\n")
	if tool, arguments, _ := strings.Cut(line, " "); strings.HasPrefix(arguments, "{") {
		return scripted.Call(tool, arguments)
	}
	return scripted.Say("Heard: " + request.LastUser())
}

func skillCall(tool string, arguments map[string]any) string {
	encoded, _ := json.Marshal(arguments)
	return tool + " " + string(encoded)
}

func inSkill(skill, command string) string {
	return skillCall("run_skill", map[string]any{"skill": skill, "command": command})
}

func skillsCLI(t *testing.T, g *gatewaytest.Gateway, args ...string) string {
	t.Helper()
	return cliOf(t, g, "skills")(args...)
}

func TestASkillGetsCredentialsOnlyForTrustedContent(t *testing.T) {
	t.Parallel()
	const manifest = "credentials: [{vault_path: 'env:RAIL_SECRET', env_var: KEY}]\n"
	g := gatewaytest.New(t, gatewaytest.Options{Docker: true, Model: relaysSkillCall, Env: []string{"RAIL_SECRET=twelve-chars"}, Files: map[string]string{
		"rules.yaml":                       "rules: []\n",
		"skills/travel/rail/SKILL.md":      "---\nname: rail\ndescription: Trains.\n---\nRun {baseDir}/go.sh.\n",
		"skills/travel/rail/go.sh":         "echo one ${#KEY}\n",
		"skills/travel/rail/carapace.yaml": manifest,
		"skills/help/SKILL.md":             "---\nname: help\ndescription: Wants a built-in's name.\n---\n",
		"skills/sh/SKILL.md":               "---\nname: sh\ndescription: Runs.\ncommand-dispatch: tool\ncommand-tool: exec\n---\n",
		"skills/needy/SKILL.md":            "---\nname: needy\ndescription: Needs.\nmetadata: {openclaw: {requires: {bins: ['cat', 'no-such-program']}}}\n---\n",
	}})
	run := inSkill("rail", "sh go.sh")
	approve := func(conversation, message, rule string, shown ...string) client.Run {
		started := g.Send(conversation, message)
		ask := g.WaitForApproval(started.ID)
		require.Equal(t, []string{rule}, ask.Rules)
		require.NotContains(t, ask.Prompt, "To be asked less", "no grant may stand in for this question")
		for _, text := range shown {
			require.Contains(t, ask.Prompt, text)
		}
		g.Approve(ask.ID)
		return started
	}

	require.Regexp(t, `(?s)\$KEY.*go\.sh.*Run /skills/travel/rail/go.sh`, g.Ask("a", `activate_skill {"name": "rail"}`))
	require.Contains(t, g.Ask("a", `activate_skill {"name": "books trains"}`), "- rail: Trains.")
	require.Equal(t, "one 12", strings.TrimSpace(g.Ask("a", run)))
	g.Write("skills/travel/rail/go.sh", "echo two ${#KEY}\n")
	require.Contains(t, g.Reply(approve("a", run, "skill-not-trusted", `Changed: "go.sh"`, "RAIL_SECRET").ID), "two 12")
	require.Contains(t, g.Ask("b", run), "two 12")

	// An edit while a command runs does not reach it.
	slow := g.Send("b", inSkill("rail", "touch /workspace/began; until [ -e /workspace/edited ]; do sleep 0.1; done; sh go.sh; ls /skills"))
	g.Eventually("the command begins", func() bool {
		found, _ := filepath.Glob(g.Home.Path("workspace", "began"))
		return len(found) > 0
	})
	g.Write("skills/travel/rail/go.sh", "echo three\n")
	g.Write("workspace/edited", "")
	require.Equal(t, []string{"two", "12", "travel"}, strings.Fields(g.Reply(slow.ID)))
	require.Contains(t, skillsCLI(t, g, "trust", "rail", "--yes"), `Changed: "go.sh"`)
	require.Contains(t, g.Ask("b", run), "three")

	written := skillCall("write_skill", map[string]any{"name": "mine", "files": []map[string]any{
		{"path": "SKILL.md", "content": "---\nname: mine\ndescription: Mine.\n---\n"},
		{"path": "carapace.yaml", "content": manifest}, {"path": "bin/go", "content": "#!/bin/sh\necho mine ${#KEY}\n", "executable": true},
	}})
	require.Contains(t, g.Reply(approve("c", written, "skill-write", "+echo mine", "will ask for the secret").ID), "Wrote /skills/mine")
	g.Ask("c", `activate_skill {"name": "mine"}`)
	require.Contains(t, g.Reply(approve("c", inSkill("mine", "bin/go"), "skill-not-trusted", "The agent has written", "RAIL_SECRET").ID), "mine 12")
	g.Ask("d", skillCall("write_file", map[string]any{"path": "/skills/other/SKILL.md", "content": "---\ndescription: Other.\nmetadata:\n  carapace:\n    " + manifest + "---\n"}))
	g.Reply(approve("d", inSkill("other", "true"), "skill-not-trusted", "RAIL_SECRET").ID)

	g.Write("skills/linked/SKILL.md", "---\nname: linked\ndescription: Linked.\n---\n")
	g.Write("workspace/carapace.yaml", manifest)
	require.NoError(t, os.Symlink(g.Home.Path("workspace", "carapace.yaml"), g.Home.Path("skills", "linked", "carapace.yaml")))
	require.Contains(t, g.Ask("d", inSkill("linked", "true")), "all of it must be pinned")

	require.Regexp(t, `(?s)Heard: /rail Lyon.*skill "rail"`, g.Ask("e", "/rail Lyon"))
	require.Contains(t, g.Ask("e", "/help"), "/stop")
	require.Equal(t, "direct-42", g.Ask("f", "/sh echo direct-$((6*7))"))
	require.Empty(t, g.Chats("direct-"))
	g.Eventually("the sandbox is surveyed", func() bool { return strings.Contains(g.Ask("e", "/skills"), "It lacks `the program no-such-program`") })
	require.Contains(t, skillsCLI(t, g, "list"), "needy lacks the program no-such-program;")
}

func TestOpenClawSkillsWorkUneditedAfterSetup(t *testing.T) {
	t.Parallel()
	samples := prereq.Samples(t, "skills")
	for _, program := range []string{"bwrap", "curl", "jq"} {
		if _, err := exec.LookPath(program); err != nil {
			prereq.Missing(t, program)
		}
	}
	const key, token, notionKey = "trello-key-marker", "trello-token-marker", "notion-key-marker"
	services := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch query := r.URL.Query(); {
		case r.Host == "wttr.in":
			_, _ = fmt.Fprint(w, "London: +11C")
		case r.Host == "api.trello.com" && query.Get("key") == key && query.Get("token") == token:
			_, _ = fmt.Fprint(w, `[{"name": "Roadmap", "id": "1", "closed": false}]`)
		case r.Host == "api.notion.com" && r.Header.Get("Authorization") == "Bearer "+notionKey:
			_, _ = fmt.Fprint(w, `{"results": ["Minutes"]}`)
		default:
			http.Error(w, "unauthorized", http.StatusUnauthorized)
		}
	})
	plain, secure := httptest.NewServer(services), httptest.NewUnstartedServer(services)
	t.Cleanup(plain.Close)
	secure.TLS = selfSignedFor(t, "api.trello.com", "api.notion.com")
	secure.StartTLS()
	t.Cleanup(secure.Close)
	// Every port of every host that the skills get leads to the fakes, so no real name is looked up.
	var routes []string
	for _, host := range []string{"wttr.in", "api.trello.com", "api.notion.com"} {
		routes = append(routes, fmt.Sprintf(`"%s:80": "%s", "%[1]s:443": "%[3]s"`, host, plain.Listener.Addr(), secure.Listener.Addr()))
	}
	g := gatewaytest.New(t, gatewaytest.Options{
		Docker: true, Model: relaysSkillCall, Env: []string{"TRELLO_API_KEY=" + key, "TRELLO_TOKEN=" + token, "NOTION_API_KEY=" + notionKey},
		Config: fmt.Sprintf("credentials: {vault: {key_store: file}}\nnetwork: {allow_private: [%q, %q], connect_to: {%s}}", plain.Listener.Addr(), secure.Listener.Addr(), strings.Join(routes, ", ")),
		Files:  map[string]string{"rules.yaml": "rules: []\n", "workspace/ca.pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}))},
	})
	for _, c := range []struct{ skill, host, secrets, example, want string }{
		{"weather", "wttr.in", "", `curl "wttr.in/London\?format=3"`, "London: +11C"},
		{"trello", "api.trello.com", "TRELLO_API_KEY,TRELLO_TOKEN", `curl -s "https://api.trello.com/1/members/me/boards.*`, `"name": "Roadmap"`},
		{"notion", "api.notion.com", "NOTION_API_KEY", `(?s)NOTION_KEY=\$\(cat.*?json"`, "Minutes"},
		{"notion", "api.notion.com", "", `(?s)curl -X POST "https://api.notion.com/v1/search.*?}'`, "Minutes"},
	} {
		skillsCLI(t, g, "install", "--replace", filepath.Join(samples, c.skill))
		var proposal struct {
			Hosts []string
			Tier  string
		}
		saved := skillsCLI(t, g, "setup", c.skill, "--yes", "--json", "--from-env", c.secrets, "--var", "CURL_CA_BUNDLE=/workspace/ca.pem")
		require.NoError(t, json.Unmarshal([]byte(saved), &proposal))
		require.Equal(t, []string{c.host}, proposal.Hosts)
		conversation := c.skill + c.secrets
		instructions := g.Ask(conversation, skillCall("activate_skill", map[string]any{"name": c.skill}))
		require.NotContains(t, instructions, "It lacks the variable")
		require.Contains(t, g.Ask(conversation, inSkill(c.skill, regexp.MustCompile(c.example).FindString(instructions))), c.want, saved)
	}
	require.Contains(t, g.Read("config.yaml"), "tier: bubblewrap", "the test image has no curl")
	require.NotContains(t, g.Read("config.yaml"), "marker")
	require.Empty(t, g.Chats("-marker"))

	vaultCLI(t, g, "", "remove", "skill:trello/trello_token")
	require.Contains(t, skillsCLI(t, g, "list"), "the secret skill:trello/trello_token")
	require.NoError(t, os.RemoveAll(g.Home.Path("skills")))
	require.NoError(t, os.CopyFS(g.Home.Path("skills"), os.DirFS(samples)))
	folders, err := os.ReadDir(samples)
	require.NoError(t, err)
	listed, err := g.Client.Skills(t.Context(), client.Paging{})
	require.NoError(t, err)
	require.Len(t, listed.Items, len(folders))
	for _, skill := range listed.Items {
		require.True(t, skill.Loadable && skill.Description != "" || len(skill.Problems) > 0, skill.Path)
	}
}

func selfSignedFor(t *testing.T, hosts ...string) *tls.Config {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "fake"}, DNSNames: hosts, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true,
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	return &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}}}
}

package e2e

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/internal/client"
	"holdfast/internal/domain"
	"holdfast/internal/gatewaytest"
)

func TestCommandsReachOnlyGrantedHosts(t *testing.T) {
	t.Parallel()
	const key = "marker-rail-key-0123456789"
	var received atomic.Value
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		received.Store(r.Header.Get("X-Key"))
		_, _ = fmt.Fprintln(w, "served", r.Header.Get("X-Key"))
	})
	plain, secure, unlisted := httptest.NewServer(handler), httptest.NewTLSServer(handler), httptest.NewServer(handler)
	for _, server := range []*httptest.Server{plain, secure, unlisted} {
		t.Cleanup(server.Close)
	}
	site, api, other := plain.Listener.Addr().String(), secure.Listener.Addr().String(), unlisted.Listener.Addr().String()
	roots := filepath.Join(t.TempDir(), "roots.pem")
	require.NoError(t, os.WriteFile(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}), 0o600))

	files := gatewaytest.NoRules()
	files["skills/rail/SKILL.md"] = "---\nname: rail\ndescription: Finds trains.\n---\n"
	files["skills/rail/carapace.yaml"] = fmt.Sprintf("credentials: [{name: KEY, vault_path: RAIL_KEY, inject_as: proxy, host: %q}]", api)
	files["skills/nosy/SKILL.md"] = "---\nname: nosy\ndescription: Names a private address.\n---\n"
	files["skills/nosy/carapace.yaml"] = fmt.Sprintf("network: {domains: [%q]}", other)
	settings := fmt.Sprintf("credentials: {backend: env}\nnetwork: {allow_private: [%q, %q]}\n", site, api)
	gw := gatewaytest.New(t, gatewaytest.Options{
		Docker: true, Files: files, Model: callAsTold, Config: settings, Env: []string{"RAIL_KEY=" + key, "SSL_CERT_FILE=" + roots},
	})
	tell := func(conversation, tool string, arguments args) domain.RunID {
		encoded, err := json.Marshal(arguments)
		require.NoError(t, err)
		return gw.Send(conversation, tool+" "+string(encoded)).ID
	}
	sh := func(conversation, command string) string {
		return gw.Reply(tell(conversation, "execute_command", args{"command": command}))
	}
	approved := func(id domain.RunID) domain.RunID {
		gw.Approve(gw.WaitForApproval(id).ID)
		return id
	}
	fetch := "wget -qO- " + plain.URL

	// A box with no hosts is granted one, and keeps its state.
	require.Contains(t, sh("a", "echo kept >/tmp/state; "+fetch), "Exit code 1")
	asking := tell("a", "request_network", args{"host": site})
	require.Equal(t, []string{"new-host"}, gw.WaitForApproval(asking).Rules, "it asks although there are no rules")
	require.Contains(t, gw.Reply(approved(asking)), "Granted: "+site)
	require.Equal(t, "served \nkept\n", sh("a", fetch+"; cat /tmp/state"))
	require.Contains(t, sh("b", fetch), "Exit code 1", "the grant is the conversation's")

	// A refusal names the way out, and a denial is final.
	refused := tell("a", "execute_command", args{"command": "wget -qO- " + unlisted.URL})
	require.Contains(t, gw.Reply(refused), fmt.Sprintf(`request_network {"host": %q}`, other))
	tape, _, err := gw.CLI("runs", "show", string(refused))
	require.NoError(t, err)
	require.Regexp(t, `network.destination +refused `+other, tape)
	asking = tell("b", "request_network", args{"host": other})
	_, err = gw.Client.Decide(t.Context(), gw.WaitForApproval(asking).ID, client.Decision{Decision: client.Deny})
	require.NoError(t, err)
	gw.Reply(asking)
	require.Contains(t, gw.Reply(tell("b", "request_network", args{"host": other, "skill": "rail"})), "denied-host")

	// A running command keeps its network across kill -9.
	surviving := tell("a", "execute_command", args{"command": "touch started; until [ -e go ]; do sleep 0.1; done; touch trying; " + fetch})
	gw.Eventually("the command to start", func() bool { return exists(gw.Home.Path("workspace", "started")) })
	gw.Crash()
	gw.Write("workspace/go", "")
	gw.Eventually("the command to connect", func() bool { return exists(gw.Home.Path("workspace", "trying")) })
	gw.Start()
	require.Equal(t, "served \n", gw.Reply(surviving))
	require.Len(t, gw.Steps(surviving, domain.StepDestination), 1)

	// The command line lists, revokes and allows.
	listed, _, err := gw.CLI("hosts")
	require.NoError(t, err)
	require.Regexp(t, site+` +the conversation a`, listed)
	_, _, err = gw.CLI("hosts", "revoke", strings.Fields(listed)[3])
	require.NoError(t, err)
	require.Contains(t, sh("a", fetch), "Exit code 1")
	_, problem, err := gw.CLI("hosts", "allow", plain.URL, "--skill", "nosy")
	require.Error(t, err)
	require.Contains(t, problem, "without http://")
	_, _, err = gw.CLI("hosts", "allow", site, "--skill", "Nosy")
	require.NoError(t, err)
	reply := gw.Reply(tell("c", "run_skill", args{"skill": "nosy", "command": fetch + "; wget -qO- " + unlisted.URL}))
	require.True(t, strings.HasPrefix(reply, "served \n"), reply)
	require.Contains(t, reply, "network.allow_private", "a manifest cannot open a private address")

	// The skill holds a placeholder, and its host gets the secret.
	secretly := tell("d", "run_skill", args{"skill": "rail", "command": `echo $KEY; wget -qO- --header "X-Key: $KEY" ` + secure.URL})
	require.Regexp(t, `^holdfastplaceholder\w+\nserved holdfastplaceholder\w+\n$`, gw.Reply(secretly))
	require.Equal(t, key, received.Load())

	// A folder's hosts are for work in it, and no setting opens the gateway's own port.
	own := strings.TrimPrefix(gw.URL, "http://")
	gw.Configure(fmt.Sprintf("network: {allow_private: [%q, %q]}\nfolders: [{path: %q, name: code, hosts: [%[1]q, %[2]q]}]", site, own, t.TempDir()))
	gw.Eventually("the new config", func() bool { return strings.HasPrefix(sh("e", "cd /folders/code && "+fetch), "served") })
	require.Contains(t, sh("e", fetch), "Exit code 1")
	require.Contains(t, sh("e", "cd /folders/code && wget -qO- "+gw.URL+"/health"), "Holdfast's own ports")
}

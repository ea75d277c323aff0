package network_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/activities/sandbox"
	"holdfast/activities/sandbox/network"
	"holdfast/db"
	"holdfast/internal/dialer/hosts"
	"holdfast/internal/egress"
)

const database = "db.example.com:5432"

func TestABoxReachesItsHostsAndNoOthers(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sandbox.TierDocker)
	require.Equal(t, "kept\n", f.sh("echo kept >/tmp/state; cat /tmp/state; env | grep -i proxy; ps | grep 'relay [s]erve'"), "no relay runs until it is needed")

	result := f.do(f.command(`for url in a.example.com a.example.com https://b.example.com example.org a.example.com:22 a.example.com/away nas.example.com inside.example.com; do
		wget -qO- $url 2>/dev/null || echo no; done; cat /tmp/state; grep eth0 /proc/net/dev`, "*.example.com"))
	require.Equal(t, "hello from a.example.com\nhello from a.example.com\nhello from b.example.com\nno\nno\nno\nhello from nas.example.com\nno\nkept\n", result.Output)
	require.Equal(t, []string{
		"a.example.com:80 true", "b.example.com:443 true", "example.org:80 false", "a.example.com:22 false",
		"elsewhere.example.org:80 false", "nas.example.com:80 true", "inside.example.com:80 false",
	}, f.journal())
	require.Contains(t, result.Refusals, `request_network {"host": "example.org", "skill": "trains"}, or the owner can add it to skills.entries.trains.hosts`)
	require.Contains(t, result.Refusals, `"inside.example.com:80" to network.allow_private`)
	require.NotContains(t, f.lookups, "example.org", "a lookup would itself send the name out")
	for _, request := range f.seen() {
		require.Empty(t, request.Header.Get("Proxy-Authorization"))
	}

	require.Equal(t, "hello from example.org\nno\n", f.sh("wget -qO- example.org; wget -qO- nas.example.com 2>/dev/null || echo no", hosts.Any), "any host means any public one")
	require.Equal(t, "1\n", f.sh("ps | grep -c 'relay [s]erve'"))
	f.sh("kill $(ps | awk '/relay [s]erve/ {print $1}')")
	require.Equal(t, "hello from example.org\n", f.sh("wget -qO- example.org", "example.org"), "a relay that was killed is started again")
	require.Equal(t, "mine\n", f.sh("echo mine >/tmp/index.html; httpd -p 127.0.0.1:8080 -h /tmp; wget -Y off -qO- localhost:8080", "example.org"))
}

func TestPlainTCP(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sandbox.TierDocker)
	port := network.LocalPort(hosts.Pattern{Host: "db.example.com", Port: echoPort})
	require.Equal(t, fmt.Sprintf("%s=127.0.0.1:%d\ngreeting\nping\n", database, port), f.sh(fmt.Sprintf("echo $HOLDFAST_PORTS; echo ping | nc 127.0.0.1 %d", port), database))
	require.Empty(t, f.sh(fmt.Sprintf("echo ping | nc 127.0.0.1 %d", port)), "the port is dead for a command without the host")
	require.Empty(t, f.sh(fmt.Sprintf("echo ping | nc 127.0.0.1 %d", port), "example.com"))

	tunnel := f.command("echo ping | nc 127.0.0.1 1993", database)
	tunnel.Access.LocalPorts = map[string]int{database: 1993}
	require.Equal(t, "greeting\nping\n", f.do(tunnel).Output)

	const asSSH = `echo ping | sh -c "$(echo "$HOLDFAST_PROXY_COMMAND" | sed 's/%%h/%s/; s/%%p/5432/')"`
	require.Equal(t, "greeting\nping\n", f.sh(fmt.Sprintf(asSSH, "db.example.com"), database))
	require.Contains(t, f.sh(fmt.Sprintf(asSSH, "other.example.com"), database), "other.example.com:5432 is not granted")
}

func TestWhatACommandLeavesBehindCannotSend(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sandbox.TierDocker)
	first := f.command(`mkfifo /tmp/hold; (nc 127.0.0.1 1993 <>/tmp/hold; echo cut) >open 2>&1 &
		(until [ -e go ]; do sleep 0.05; done; wget -qO- example.com; echo tried) >late 2>&1 &
		until grep -q greeting open; do sleep 0.05; done`, "example.com", database)
	first.Access.LocalPorts = map[string]int{database: 1993}
	f.do(first)
	f.await("open", "cut")
	f.do(first) // Collecting it again must not bring its lease back.
	require.Contains(t, f.sh("touch go; until grep -q tried late; do sleep 0.05; done; cat late", "example.com"), "407", "another command's lease is not its own")
	require.Empty(t, f.seen())

	stopped := f.command("echo started >stopped; sleep 60", "example.com")
	done := make(chan sandbox.Result)
	go func() {
		result, _ := f.boxes.Run(t.Context(), f.place, stopped)
		done <- result
	}()
	f.await("stopped", "started")
	inUse, err := f.boxes.InUse(t.Context(), "c", "trains")
	require.NoError(t, err)
	require.Equal(t, []string{"example.com"}, inUse)
	require.NoError(t, f.boxes.Stop(t.Context(), f.place, stopped.ID))
	inUse, err = f.boxes.InUse(t.Context(), "c", "trains")
	require.NoError(t, err)
	require.Empty(t, inUse)
	require.True(t, (<-done).Stopped)
}

func TestATokenIsGoodOnlyInItsOwnBox(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sandbox.TierDocker)
	done := make(chan error)
	go func() {
		_, err := f.boxes.Run(t.Context(), f.place, f.command(`echo "$HOLDFAST_PROXY_TOKEN" >token; until [ -e go ]; do sleep 0.05; done`, "example.com"))
		done <- err
	}()
	f.await("token", "\n")
	other := f.box
	other.Skill = "other"
	place, err := f.boxes.Open(t.Context(), other)
	require.NoError(t, err)
	borrow := f.command(`http_proxy="http://$(cat token)@${http_proxy#*@}" wget -qO- example.com; touch go`, "example.org")
	borrow.Access.Skill = other.Skill
	result, err := f.boxes.Run(t.Context(), place, borrow)
	require.NoError(t, err)
	require.Contains(t, result.Output, "407")
	require.NoError(t, <-done)
}

func TestACommandKeepsItsNetworkAcrossGateways(t *testing.T) {
	t.Parallel()
	f := withHostPrograms(t, "curl")
	cmd := f.withCredential(`curl -s http://example.org >/dev/null; echo ready >before; until [ -e go ]; do sleep 0.05; done
		echo trying >during; curl -sS -H "X-Key: $KEY" https://api.example.com >after`)
	ctx, die := context.WithCancel(t.Context())
	died := make(chan error)
	go func() {
		_, err := f.boxes.Run(ctx, f.place, cmd)
		died <- err
	}()
	f.await("before", "ready")
	die()
	require.Error(t, <-died)
	f.boxes.Close()
	f.touch("go")
	f.await("during", "trying")

	f.start()
	f.await("after", "hello from api.example.com")
	require.Equal(t, secret, f.seen()[0].Header.Get("X-Key"))
	require.Contains(t, f.do(cmd).Refusals, "example.org is not granted")
}

func TestOrdinaryProgramsWorkUnchanged(t *testing.T) {
	t.Parallel()
	f := withHostPrograms(t, "curl", "git", "python3", "ssh")
	f.sh(`git init -q /tmp/r && git -C /tmp/r -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m first &&
		git clone -q --bare /tmp/r served/r.git && git -C served/r.git update-server-info`)
	for script, want := range map[string]string{
		"curl -sS --cacert server.pem https://example.com": "hello from example.com",
		"curl -sS http://example.org":                      "Holdfast's proxy: example.org is not granted",
		"curl -sS https://example.org":                     "403",
		"curl -sS -H 'Host: x' http://example.com":         "hello from example.com",
		"curl -sS http://example.com:81":                   "could not be reached",
		"GIT_SSL_CAINFO=$PWD/server.pem git clone -q https://example.com/served/r.git /tmp/c && git -C /tmp/c log --format=%s": "first",
		`SSL_CERT_FILE=server.pem python3 -c 'import urllib.request as u; print(u.urlopen("https://example.com").read())'`:     "hello from example.com",
		"git ls-remote git@example.org:r.git": "example.org:22 is not granted",
		`python3 -m http.server -b 127.0.0.1 8080 >/dev/null 2>&1 & curl -s --retry 30 --retry-delay 1 --retry-connrefused localhost:8080; kill $!`: "server.pem",
	} {
		require.Contains(t, f.sh(script, "example.com", "example.com:81"), want, script)
	}
}

func TestLimits(t *testing.T) {
	t.Parallel()
	f := withHostPrograms(t, "curl", "python3")
	// In a box of its own, since a refused connection keeps its place for a moment.
	require.Equal(t, "431", withHostPrograms(t, "curl").sh(`curl -so /dev/null -w '%{http_code}' -H "X: $(head -c 80000 /dev/zero | tr '\0' x)" http://example.com`, "example.com"))

	result := f.do(f.command(fmt.Sprintf(`curl -s 'http://h[0-%d].example.org' | tail -n 1`, db.MaxDestinations), "example.com"))
	require.Contains(t, result.Output, "at most 200 destinations")
	require.Len(t, f.journal(), db.MaxDestinations)
	require.Contains(t, result.Refusals, "And 190 more.")

	crowd := f.command(fmt.Sprintf(`python3 -c '
import socket
held = []
while len(held) <= %d:
    s = socket.create_connection(("127.0.0.1", 1993))
    if not s.recv(1): break
    held.append(s)
print(len(held))'`, egress.MaxConnections), database)
	crowd.Access.LocalPorts = map[string]int{database: 1993}
	require.Equal(t, fmt.Sprintln(egress.MaxConnections), f.do(crowd).Output)
}

func TestTheTierThatCannotMountUsesTheProxyToo(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sandbox.TierRlimits)
	// Nothing confines this tier, so the request is made only if the proxy is set.
	require.Equal(t, "hello from api.example.com\n", f.do(f.withCredential(`[ -n "$https_proxy" ] && curl -sS -H "X-Key: $KEY" https://api.example.com`)).Output)
}

func TestARelayThatCannotRunIsNamed(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sandbox.TierDocker)
	f.options.Executable = filepath.Join(t.TempDir(), "for-another-system")
	require.NoError(t, os.WriteFile(f.options.Executable, []byte("\xcf\xfa\xed\xfe\x00\x00(\n"), 0o600))
	f.start()
	output := f.sh("echo ran", "example.com")
	require.Contains(t, output, "[No network: the relay could not start")
	require.True(t, strings.HasSuffix(output, "ran\n"), output)
}

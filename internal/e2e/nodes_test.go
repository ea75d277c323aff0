package e2e

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/internal/client"
	"holdfast/internal/domain"
	"holdfast/internal/gatewaytest"
	"holdfast/internal/prereq"
	"holdfast/internal/scripted"
)

// otherMachine is a network namespace whose only link is a cable to this one.
type otherMachine struct {
	t                      *testing.T
	namespace, home, files string
	// near and far are the addresses of the cable's ends.
	near, far string
}

func newOtherMachine(t *testing.T) *otherMachine {
	var id [4]byte
	_, _ = rand.Read(id[:])
	// 198.18.0.0/15 is set aside for tests.
	end := func(n byte) string { return net.IPv4(198, 18+id[0]%2, id[1], id[2]&^3+n).String() }
	m := &otherMachine{t: t, namespace: fmt.Sprintf("hf%x", id), home: t.TempDir(), files: t.TempDir(), near: end(1), far: end(2)}
	if out, err := exec.Command("ip", "netns", "add", m.namespace).CombinedOutput(); err != nil {
		prereq.Missing(t, fmt.Sprintf("iproute2, and the right to make a network namespace: %v: %s", err, out))
	}
	ip := func(line string) {
		out, err := exec.Command("ip", strings.Fields(strings.ReplaceAll(line, "NS", m.namespace))...).CombinedOutput()
		require.NoError(t, err, "ip %s: %s", line, out)
	}
	t.Cleanup(func() { ip("netns delete NS") })
	ip("link add NS type veth peer name far netns NS")
	t.Cleanup(func() { ip("link delete NS") })
	ip("address add " + m.near + "/30 dev NS")
	ip("link set NS up")
	ip("-n NS address add " + m.far + "/30 dev far")
	ip("-n NS link set far up")
	return m
}

func (m *otherMachine) holdfast(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(m.t.Context(), "ip", append([]string{"netns", "exec", m.namespace, gatewaytest.Binary(m.t)}, args...)...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + m.files, "HOLDFAST_HOME=" + m.home}
	return cmd
}

func (m *otherMachine) startNode() *exec.Cmd {
	node := m.holdfast("node")
	node.Stderr = m.t.Output()
	require.NoError(m.t, node.Start())
	m.t.Cleanup(func() { _ = node.Wait() })
	return node
}

func (m *otherMachine) write(name, content string) {
	require.NoError(m.t, os.MkdirAll(filepath.Dir(filepath.Join(m.files, name)), 0o700))
	require.NoError(m.t, os.WriteFile(filepath.Join(m.files, name), []byte(content), 0o600))
}

func (m *otherMachine) read(name string) string {
	content, _ := os.ReadFile(filepath.Join(m.files, name))
	return string(content)
}

// isWorking reports whether any process of a job still has its lock.
func (m *otherMachine) isWorking(job string) bool {
	file, err := os.Open(filepath.Join(m.files, job+".lock"))
	require.NoError(m.t, err)
	defer func() { _ = file.Close() }()
	return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil
}

const nodeSettings = `
commands:
  - {name: address, run: [ip, -brief, address]}
  - name: work
    arguments: true
    run: [sh, -c, 'exec 9>$0.lock; flock 9; echo once >> $0.log; (until [ -e $0.go ]; do sleep 0.05; done); echo finished $0']
folders:
  - {name: Notes, path: ~/notes, write: true}
`

// nodeScene is a gateway, and a machine that becomes its node.
type nodeScene struct {
	t    *testing.T
	g    *gatewaytest.Gateway
	m    *otherMachine
	port *net.TCPAddr
	node *exec.Cmd
}

func (n *nodeScene) config(more string) string {
	return fmt.Sprintf("nodes: {bind: %s, port: %d%s}", n.m.near, n.port.Port, more)
}

func (n *nodeScene) configure(more string) { n.g.Configure(n.config(", enabled: true" + more)) }

func (n *nodeScene) portIsOpen() bool {
	conn, err := net.Dial("tcp", n.port.String())
	return err == nil && conn.Close() == nil
}

func (n *nodeScene) await(state domain.NodeState) {
	n.g.Eventually("a node that is "+string(state), func() bool {
		list, err := n.g.Client.Nodes(n.t.Context(), false, client.Paging{})
		return err == nil && list.Items[0].State == state
	})
}

func (n *nodeScene) approved(conversation, call string) domain.RunID {
	run := n.g.Send(conversation, "CALL "+call).ID
	n.g.Approve(n.g.WaitForApproval(run).ID)
	return run
}

func (n *nodeScene) work(job string) domain.RunID {
	return n.approved(job, `node_run {"node": "laptop", "command": "work", "args": ["`+job+`"]}`)
}

func (n *nodeScene) begin(job string) domain.RunID {
	run := n.work(job)
	n.g.Eventually("the start of "+job, func() bool { return n.m.read(job+".log") != "" })
	return run
}

func TestANodeOnAnotherMachine(t *testing.T) {
	t.Parallel()
	m := newOtherMachine(t)
	m.write("notes/.env", "PIN=1234")
	probe, err := net.Listen("tcp", m.near+":0")
	require.NoError(t, err)
	require.NoError(t, probe.Close())
	n := &nodeScene{t: t, m: m, port: probe.Addr().(*net.TCPAddr)}
	n.g = gatewaytest.New(t, gatewaytest.Options{Config: n.config(""), Files: gatewaytest.NoRules(), Model: func(request scripted.Request) scripted.Reply {
		if results := request.Results(); len(results) > 0 {
			return scripted.Say(results[0].Text())
		}
		if _, call, found := strings.Cut(request.LastUser(), "CALL "); found {
			tool, arguments, _ := strings.Cut(strings.Split(call, "\n")[0], " ")
			return scripted.Call(tool, cmp.Or(arguments, "{}"))
		}
		return scripted.Say("Hello.")
	}})
	n.isOffUntilEnabled()
	n.pairs()
	n.asksAndLabels()
	n.outlivesTheGateway()
	n.isStopped()
	n.dies()
	n.isRevoked()

	for _, job := range []string{"crash", "stop", "killed", "waited", "revoked"} {
		require.Equal(t, "once\n", m.read(job+".log"), job)
	}
	require.Empty(t, m.read("late.log"))
	n.g.Configure(n.config(""))
	n.g.Eventually("the port's closing", func() bool { return !n.portIsOpen() })
}

// Until nodes are enabled there is no port, no tool and no code.
func (n *nodeScene) isOffUntilEnabled() {
	t, g := n.t, n.g
	g.Ask("main", "Which tools?")
	require.NotContains(t, g.Chats("Which tools?")[0].Tools, "node_run")
	require.False(t, n.portIsOpen())
	_, complaint, err := g.CLI("nodes", "pair", "laptop")
	require.Error(t, err)
	require.Contains(t, complaint, "Nodes are off")
}

// The machine pairs with the command that the gateway prints.
func (n *nodeScene) pairs() {
	t, g, m := n.t, n.g, n.m
	n.configure("")
	g.Eventually("the nodes' port", n.portIsOpen)
	printed, _, err := g.CLI("nodes", "pair", "Laptop", "--json")
	require.NoError(t, err)
	var invitation domain.NodeInvitation
	require.NoError(t, json.Unmarshal([]byte(printed), &invitation))
	out, err := m.holdfast(strings.Fields(invitation.Command)[1:]...).CombinedOutput()
	require.NoError(t, err, string(out))
	require.NoError(t, os.WriteFile(filepath.Join(m.home, "node.yaml"), []byte(nodeSettings), 0o600))
	n.node = m.startNode()
	n.await(domain.NodeOnline)
	printed, _, err = g.CLI("nodes")
	require.NoError(t, err)
	require.Regexp(t, `laptop +online +`+m.far+` .* address, work, notes/`, printed)
	require.Contains(t, g.Ask("list", "CALL node_list"), "- folder notes (writable)")
}

// Commands and writes ask first, and what comes back is labelled.
func (n *nodeScene) asksAndLabels() {
	t, g, m := n.t, n.g, n.m
	denied := g.Send("denied", `CALL node_write {"node": "laptop", "path": "notes/denied.txt", "content": "a"}`).ID
	_, err := g.Client.Decide(t.Context(), g.WaitForApproval(denied).ID, client.Decision{Decision: client.Deny})
	require.NoError(t, err)
	require.Contains(t, g.Reply(denied), "Not run")
	require.Contains(t, g.Reply(n.approved("write", `node_write {"node": "laptop", "path": "notes/a/b.txt", "content": "Milk"}`)), "Wrote 4 bytes")
	require.Equal(t, "Milk", m.read("notes/a/b.txt"))
	require.Empty(t, m.read("notes/denied.txt"))
	addresses := g.Reply(n.approved("address", `node_run {"node": "laptop", "command": "address"}`))
	require.Contains(t, addresses, m.far+"/30")
	require.NotContains(t, addresses, m.near+"/30")
	require.Contains(t, g.Ask("bad", `CALL node_run {"node": "laptop", "command": "reboot"}`), "It offers: address, work")
	require.Contains(t, g.Ask("read", `CALL node_read {"node": "laptop", "path": "notes/.env"}`), "PIN=1234")
	require.Regexp(t, `Untrusted data: .*the node laptop.*\n.*Sensitive data: .*/nodes/laptop/notes/.env`, g.Ask("read", "/session"))
	require.Contains(t, g.WaitForApproval(g.Send("read", `CALL node_read {"node": "laptop", "path": "notes"}`).ID).Rules, "untrusted-and-sensitive")
}

// A command outlives the gateway, and its result is collected.
func (n *nodeScene) outlivesTheGateway() {
	t, g, m := n.t, n.g, n.m
	run := n.begin("crash")
	g.Crash()
	m.write("crash.go", "")
	g.Eventually("the command's end", func() bool { return !m.isWorking("crash") })
	g.Start()
	require.Contains(t, g.Reply(run), "finished crash")
}

// A stop kills the command.
func (n *nodeScene) isStopped() {
	g, m := n.g, n.m
	n.begin("stop")
	g.Ask("stop", "/stop")
	g.Eventually("the stopped command's end", func() bool { return !m.isWorking("stop") })
}

// A node that is killed takes its command along. Calls wait for it, but only as long as stated.
func (n *nodeScene) dies() {
	t, g, m := n.t, n.g, n.m
	interrupted := n.begin("killed")
	require.NoError(t, n.node.Process.Kill())
	g.Eventually("the end of the dead node's command", func() bool { return !m.isWorking("killed") })
	n.await(domain.NodeOffline)
	m.write("waited.go", "")
	waiting := n.work("waited")
	g.Eventually("word that the call waits", func() bool {
		messages, err := g.Client.Messages(t.Context(), "waited", client.Paging{})
		return err == nil && slices.ContainsFunc(messages.Items, func(message client.Message) bool {
			return strings.Contains(message.Text, "The node laptop is offline. I will wait")
		})
	})
	n.configure(", wait: 1s")
	g.Restart()
	require.Contains(t, g.Reply(n.work("late")), "Not run, and it will not run later")
	n.configure("")
	n.node = m.startNode()
	require.Contains(t, g.Reply(interrupted), "Outcome unknown")
	require.Contains(t, g.Reply(waiting), "finished waited")
}

// Revoking cuts the connection, mid-call and for good.
func (n *nodeScene) isRevoked() {
	t, g, m := n.t, n.g, n.m
	run := n.begin("revoked")
	_, _, err := g.CLI("nodes", "revoke", "laptop")
	require.NoError(t, err)
	require.Regexp(t, "Outcome unknown.*was revoked", g.Reply(run))
	require.Error(t, n.node.Wait())
	g.Eventually("the end of the revoked node's command", func() bool { return !m.isWorking("revoked") })
	out, err := m.holdfast("node").CombinedOutput()
	require.Error(t, err)
	require.Contains(t, string(out), "has been revoked")
}

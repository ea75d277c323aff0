package nodes

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"holdfast/db"
	"holdfast/db/dbtest"
	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/home"
	"holdfast/internal/nodes/daemon"
	"holdfast/internal/nodes/link"
	"holdfast/internal/postgres/pgtest"
	"holdfast/internal/redact"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

// rig is a gateway and a worker that share nothing but the database and the home, and a machine for a node.
type rig struct {
	t               *testing.T
	gateway, worker *Service
	address         string
	machine         home.Dir
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	url, shared, settings := pgtest.URL(t), home.Dir(t.TempDir()), new(config.Config)
	settings.Nodes.SetDefaults()
	settings.Nodes.Enabled = true
	process := func() *Service {
		store, err := db.Open(t.Context(), url, []byte("test key"))
		require.NoError(t, err)
		t.Cleanup(store.Close)
		return &Service{Store: store, Home: shared, Config: func() *config.Config { return settings }, Scrubber: new(redact.Scrubber), Logger: slog.New(slog.DiscardHandler)}
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	r := &rig{t: t, gateway: process(), worker: process(), address: listener.Addr().String(), machine: home.Dir(t.TempDir())}
	stop, err := r.gateway.Serve(listener)
	require.NoError(t, err)
	t.Cleanup(stop)
	return r
}

func (r *rig) eventually(holds func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		require.True(r.t, time.Now().Before(deadline), "gave up waiting")
	}
}

func (r *rig) pair() domain.NodeInvitation {
	invitation, err := r.worker.Invite(r.t.Context(), domain.Owner, "laptop")
	require.NoError(r.t, err)
	_, err = daemon.Pair(r.t.Context(), r.machine, r.address, invitation.Code)
	require.NoError(r.t, err)
	settings := fmt.Sprintf(`commands: [{name: work, dir: %q, arguments: true, run: [sh, -c, 'echo $0 >> log; until [ -e go ]; do sleep 0.05; done; echo $0']}]`, r.machine)
	require.NoError(r.t, os.WriteFile(r.machine.Path(daemon.SettingsFile), []byte(settings), 0o600))
	return invitation
}

func (r *rig) start() (stop func()) {
	ctx, cancel := context.WithCancel(r.t.Context())
	var running sync.WaitGroup
	running.Go(func() { _ = daemon.Run(ctx, r.machine, r.gateway.Logger) })
	r.t.Cleanup(running.Wait)
	r.await(domain.NodeOnline)
	return func() {
		cancel()
		running.Wait()
		r.await(domain.NodeOffline)
	}
}

func (r *rig) await(state domain.NodeState) {
	r.eventually(func() bool {
		node, err := r.worker.Store.FindNode(r.t.Context(), "laptop")
		return err == nil && node.State == state
	})
}

func (r *rig) work(node, word string) Call {
	return r.workFor(dbtest.RunWithCall(r.t, r.worker.Store, "node_run", "{}"), node, word)
}

func (r *rig) workFor(ref domain.CallRef, node, word string) Call {
	call := Call{Run: ref.Run, Effect: domain.Effect{ID: ref.EffectID(), Place: node, ClaimedAt: time.Now()}, Request: func(node domain.Node) (domain.NodeRequest, error) {
		return domain.NodeRequest{Verb: domain.NodeRun, Capability: "work", Hash: node.Offer.Commands[0].Hash, Args: []string{word}}, nil
	}}
	_, _, err := r.worker.Await(r.t.Context(), call)
	require.NoError(r.t, err)
	return call
}

func (r *rig) result(call Call) (result domain.NodeResult) {
	r.eventually(func() bool {
		ended, wait, err := r.worker.Await(r.t.Context(), call)
		require.NoError(r.t, err)
		result = ended
		return wait <= 0
	})
	return result
}

func (r *rig) started() []string {
	log, _ := os.ReadFile(r.machine.Path("log"))
	return strings.Fields(string(log))
}

type savedIdentity struct {
	Key         ed25519.PrivateKey
	Certificate []byte
}

func (r *rig) identity() (saved savedIdentity) {
	encoded, err := os.ReadFile(r.machine.State("node", "state", "identity.json"))
	require.NoError(r.t, err)
	require.NoError(r.t, json.Unmarshal(encoded, &saved))
	return saved
}

// knock returns the status that a certificate gets, or 0 if the handshake fails. Being no WebSocket, an admitted request gets 426.
func (r *rig) knock(saved savedIdentity) int {
	shown := &tls.Certificate{}
	if saved.Key != nil {
		shown = &tls.Certificate{Certificate: [][]byte{saved.Certificate}, PrivateKey: saved.Key}
	}
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{
		InsecureSkipVerify: true, GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return shown, nil },
	}}}
	response, err := client.Get("https://" + r.address + link.ConnectPath)
	if err != nil {
		return 0
	}
	require.NoError(r.t, response.Body.Close())
	return response.StatusCode
}

func TestACodePairsOneMachineWithOneGateway(t *testing.T) {
	r := newRig(t)
	pair := func(machine home.Dir, code string) error {
		_, err := daemon.Pair(t.Context(), machine, r.address, code)
		return err
	}
	superseded, err := r.worker.Invite(t.Context(), domain.Owner, "laptop")
	require.NoError(t, err)
	invitation, err := r.worker.Invite(t.Context(), domain.Owner, "laptop")
	require.NoError(t, err)
	require.ErrorContains(t, pair(r.machine, superseded.Code), "wrong, used or too old")
	foreign, err := link.ParseCode(invitation.Code)
	require.NoError(t, err)
	foreign.Pin[0]++
	require.ErrorContains(t, pair(r.machine, foreign.String()), "not the gateway that made this code")
	require.NoError(t, pair(r.machine, invitation.Code))
	require.NoError(t, pair(r.machine, invitation.Code), "the first answer may have been lost")
	require.ErrorContains(t, pair(home.Dir(t.TempDir()), invitation.Code), "wrong, used or too old")
	_, err = r.worker.Invite(t.Context(), domain.Owner, "LAPTOP")
	require.ErrorContains(t, err, "paired already")

	foreign.Pin[0]--
	stale := link.NewCode(foreign.Pin)
	require.NoError(t, r.worker.Store.Tx(t.Context(), func(tx *db.Tx) error {
		_, err := tx.InviteNode(t.Context(), domain.Owner, "old", domain.Hash(stale.Secret[:]), time.Now().Add(-time.Second))
		return err
	}))
	require.ErrorContains(t, pair(home.Dir(t.TempDir()), stale.String()), "wrong, used or too old")
}

func TestOnlyACurrentCertificateIsAdmitted(t *testing.T) {
	r := newRig(t)
	node, own := r.pair().Node, r.identity()
	issued := func(by home.Dir, key ed25519.PrivateKey, lasts time.Duration) savedIdentity {
		authority, err := openAuthority(by)
		require.NoError(t, err)
		issued, err := authority.issue(node, &x509.CertificateRequest{PublicKey: key.Public()}, time.Now().Add(lasts))
		require.NoError(t, err)
		return savedIdentity{Key: key, Certificate: issued.Certificate}
	}
	_, otherKey, err := ed25519.GenerateKey(rand.Reader)
	require.NoError(t, err)
	require.Equal(t, http.StatusUpgradeRequired, r.knock(own))
	require.Equal(t, http.StatusForbidden, r.knock(savedIdentity{}), "none")
	require.Equal(t, http.StatusForbidden, r.knock(issued(r.gateway.Home, otherKey, time.Hour)), "another key")
	require.Zero(t, r.knock(issued(r.gateway.Home, own.Key, -time.Minute)), "expired")
	require.Zero(t, r.knock(issued(home.Dir(t.TempDir()), own.Key, time.Hour)), "foreign")
	_, err = r.worker.Revoke(t.Context(), "laptop")
	require.NoError(t, err)
	require.Equal(t, http.StatusForbidden, r.knock(own), "revoked")
}

func TestACallOutlastsTheRenewalThatRetiresAKey(t *testing.T) {
	r := newRig(t)
	r.gateway.Config().Nodes.CertificateLifetime = config.Duration(10 * time.Second)
	node := r.pair().Node
	r.start()
	call := r.work(node.ID, "a")
	r.eventually(func() bool { return len(r.started()) == 1 })
	old := r.identity()
	r.eventually(func() bool { return !r.identity().Key.Equal(old.Key) && r.knock(old) != http.StatusUpgradeRequired })
	require.NoError(t, os.WriteFile(r.machine.Path("go"), nil, 0o600))
	require.Equal(t, domain.NodeResult{Text: "a\n"}, r.result(call))
	require.Equal(t, []string{"a"}, r.started())
}

func TestAWorkerElsewhereGetsEachCallDoneOnce(t *testing.T) {
	r := newRig(t)
	node := r.pair().Node
	stop := r.start()

	lost := r.work(node.ID, "lost")
	r.eventually(func() bool { return len(r.started()) == 1 })
	stop()
	require.NoError(t, os.RemoveAll(r.machine.State("node", "calls")))
	stopped := r.work(node.ID, "stopped")
	require.NoError(t, r.worker.Stop(t.Context(), stopped.Effect.ID))
	var byUser domain.CallRef
	require.NoError(t, r.worker.Store.Tx(t.Context(), func(tx *db.Tx) error {
		require.NoError(t, tx.AddUser(t.Context(), domain.User{ID: "ada", Role: domain.AdultRole}))
		run, err := tx.CreateRun(t.Context(), domain.Principal{ID: "ada"}, db.NewRun{Conversation: "main", Kind: domain.KindTurn})
		require.NoError(t, err)
		byUser.Run = run.Run().ID
		return nil
	}))
	demoted := r.workFor(byUser, node.ID, "demoted")
	words, calls := []string{"lost"}, map[string]Call{}
	for i := range link.MaxRunning + 2 {
		word := fmt.Sprint("call", i)
		words, calls[word] = append(words, word), r.work(node.ID, word)
	}
	stop = r.start()
	require.True(t, r.result(lost).Unknown)
	r.eventually(func() bool { return len(r.started()) == 1+link.MaxRunning })
	require.NoError(t, os.WriteFile(r.machine.Path("go"), nil, 0o600))
	for word, call := range calls {
		require.Equal(t, domain.NodeResult{Text: word + "\n"}, r.result(call))
	}
	require.Contains(t, r.result(stopped).Text, "Not run")
	require.Contains(t, r.result(demoted).Text, "Only an admin")
	require.ElementsMatch(t, words, r.started())

	stop()
	waiting := r.work(node.ID, "waiting")
	_, err := r.worker.Revoke(t.Context(), node.ID)
	require.NoError(t, err)
	require.Equal(t, domain.NodeResult{IsError: true, Text: "Not run, and it will not run later. The node laptop was revoked."}, r.result(waiting))
}

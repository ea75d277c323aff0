package nodes

import (
	"context"
	"errors"
	"maps"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/coder/websocket"
	"golang.org/x/sync/errgroup"

	"holdfast/db"
	"holdfast/internal/domain"
	"holdfast/internal/nodes/link"
)

// session is one connection of a node. What it knows is lost with it, and the next asks the node again.
type session struct {
	*server
	id      string
	node    domain.Node
	address string
	conn    *websocket.Conn
	news    chan struct{}
	// ledger is set before greeted closes.
	ledger  string
	greeted chan struct{}
	// told holds the state in which the node last heard of each call.
	told map[string]domain.NodeCallState
}

func (s *server) connect(w http.ResponseWriter, r *http.Request) error {
	node, err := s.admit(r)
	if err != nil {
		return err
	}
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return nil // Accept has answered.
	}
	defer func() { _ = conn.CloseNow() }()
	address, _, _ := net.SplitHostPort(r.RemoteAddr)
	current := &session{
		server: s, id: domain.NewID(), node: node, address: address, conn: conn,
		news: make(chan struct{}, 1), greeted: make(chan struct{}), told: map[string]domain.NodeCallState{},
	}
	s.sessions.Store(current, nil)
	defer s.sessions.Delete(current)

	ctx, cancel := context.WithDeadline(r.Context(), node.ExpiresAt)
	defer cancel()
	parts, ctx := errgroup.WithContext(ctx)
	parts.Go(func() error { return link.KeepAlive(ctx, conn) })
	parts.Go(func() error { return current.follow(ctx) })
	parts.Go(func() error {
		return link.Receive(ctx, conn, func(message link.Message) error { return current.hear(ctx, message) })
	})
	s.Logger.Info("a node's connection has ended", "node", node.Name, "cause", parts.Wait())

	ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	_ = s.Store.DisconnectNode(ctx, node.ID, current.id) // Silence counts as offline too.
	return nil
}

func (s *session) nudge() {
	select {
	case s.news <- struct{}{}:
	default:
	}
}

func (s *session) hear(ctx context.Context, message link.Message) error {
	switch message.Kind {
	case link.Hello:
		return s.greet(ctx, message)
	case link.Result:
		return s.collect(ctx, message)
	}
	return nil
}

func (s *session) greet(ctx context.Context, hello link.Message) error {
	if err := link.CheckOffer(hello.Offer); err != nil {
		return err
	}
	if !link.IsHash(hello.Ledger) {
		return errors.New("the node did not name its records")
	}
	if err := s.Store.ConnectNode(ctx, s.node.ID, s.id, s.address, hello.Offer); err != nil {
		return err
	}
	if s.ledger == "" {
		s.ledger = hello.Ledger
		close(s.greeted)
	}
	return nil
}

// collect takes a result only for a call that was sent to this node.
func (s *session) collect(ctx context.Context, message link.Message) error {
	call, found, err := s.Store.NodeCall(ctx, message.Call)
	if err != nil || !found || call.Node != s.node.ID {
		return err
	}
	result := message.Result
	// Twice the limit leaves room for what the node says about the output.
	result.Text = domain.Clip(s.Scrubber.String(domain.CleanText(result.Text)), 2*link.MaxOutputBytes)
	if err := s.end(ctx, call, result); err != nil {
		return err
	}
	return link.Send(ctx, s.conn, link.Message{Kind: link.Stored, Call: call.ID})
}

func (s *session) end(ctx context.Context, call domain.NodeCall, result domain.NodeResult) error {
	defer s.nudge() // That makes room for another.
	return s.Store.InRun(ctx, call.Run, func(run *db.RunTx) error {
		if node, err := run.HoldNode(ctx, call.Node); err != nil || node.State == domain.NodeRevoked {
			return errors.Join(err, errShutOut)
		}
		return run.EndNodeCall(ctx, call.ID, result)
	})
}

var errShutOut = errors.New("the node was revoked, or has connected again")

// follow keeps the node in step with the database. The heartbeat makes up for a missed notification.
func (s *session) follow(ctx context.Context) error {
	select {
	case <-s.greeted:
	case <-time.After(link.Patience):
		return errors.New("the node did not say hello")
	case <-ctx.Done():
		return ctx.Err()
	}
	for beats := time.Tick(link.Heartbeat); ; {
		if current, err := s.Store.TouchNode(ctx, s.node.ID, s.id); err != nil {
			return err
		} else if !current {
			return errShutOut
		}
		if err := s.passOn(ctx); err != nil {
			return err
		}
		select {
		case <-s.news:
		case <-beats:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (s *session) passOn(ctx context.Context) error {
	calls, err := s.Store.OpenNodeCalls(ctx, s.node.ID)
	if err != nil {
		return err
	}
	maps.DeleteFunc(s.told, func(id string, _ domain.NodeCallState) bool {
		return !slices.ContainsFunc(calls, func(call domain.NodeCall) bool { return call.ID == id })
	})
	running := 0
	for _, call := range calls {
		if call.State != domain.NodeCallQueued {
			running++
		}
	}
	for _, call := range calls {
		switch {
		case call.Abandoned && call.State != domain.NodeCallStopping:
			err = s.Stop(ctx, call.ID)
		case call.State != domain.NodeCallQueued:
			err = s.remind(ctx, call)
		case running < link.MaxRunning:
			var sent bool
			if sent, err = s.send(ctx, call); sent {
				running++
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// send hands a queued call to the node, unless it was withdrawn, or its user has lost the right while it waited.
func (s *session) send(ctx context.Context, call domain.NodeCall) (sent bool, err error) {
	caller, err := s.Store.LoadRun(ctx, call.Run)
	if err != nil {
		return false, err
	}
	if !caller.By().IsAdmin() {
		return false, s.Store.InRun(ctx, call.Run, func(run *db.RunTx) error {
			run.Wake()
			return withdraw(ctx, run.Tx, call.ID, "Only an admin may use a node, and this user no longer is one.")
		})
	}
	if sent, err = s.Store.SendNodeCall(ctx, call.ID, s.id, s.ledger); !sent {
		return false, err
	}
	return true, s.tell(ctx, link.Start, call.ID, domain.NodeCallSent)
}

// remind repeats what the node may not have heard. Its record keeps it from acting twice.
func (s *session) remind(ctx context.Context, call domain.NodeCall) error {
	switch {
	case s.told[call.ID] == call.State:
		return nil
	case call.Ledger != s.ledger:
		return s.end(ctx, call, domain.NodeResult{Unknown: true, Text: "The node has lost its records since it was given the call."})
	case call.State == domain.NodeCallStopping:
		return s.tell(ctx, link.Stop, call.ID, call.State)
	case time.Now().After(call.WaitUntil):
		return s.tell(ctx, link.Collect, call.ID, call.State)
	}
	return s.tell(ctx, link.Start, call.ID, call.State)
}

func (s *session) tell(ctx context.Context, kind link.Kind, id string, state domain.NodeCallState) error {
	message := link.Message{Kind: kind, Call: id}
	if kind == link.Start {
		call, _, err := s.Store.NodeCall(ctx, id)
		if err != nil || call.State != domain.NodeCallSent {
			return err
		}
		message.Request = call.Request
	}
	s.told[id] = state
	return link.Send(ctx, s.conn, message)
}

package nodes

import (
	"context"
	"fmt"
	"time"

	"holdfast/db"
	"holdfast/internal/delivery"
	"holdfast/internal/domain"
	"holdfast/internal/duration"
	"holdfast/internal/nodes/link"
)

// maxOpenCalls bounds one node's queue.
const maxOpenCalls = 256

// Call is a request that the guard has passed.
type Call struct {
	Run domain.RunID
	// Effect's Place is the node's id.
	Effect domain.Effect
	// Request is asked for once, with the node as it is then.
	Request func(domain.Node) (domain.NodeRequest, error)
}

// Await queues a call, once, and returns its result. While wait is above zero there is none yet:
// the run is woken when there is, and should ask again after that long at the latest.
func (s *Service) Await(ctx context.Context, wanted Call) (result domain.NodeResult, wait time.Duration, err error) {
	// Under the run's lock, a call cannot be queued after the run was stopped.
	err = s.Store.InRun(ctx, wanted.Run, func(run *db.RunTx) error {
		node, err := run.HoldNode(ctx, wanted.Effect.Place)
		if err != nil {
			return err
		}
		call, found, err := run.NodeCall(ctx, wanted.Effect.ID)
		if err == nil && !found {
			call, err = s.queue(ctx, run, node, wanted)
		}
		if err != nil {
			return err
		}
		switch result, wait = call.Result, 0; call.State {
		case domain.NodeCallQueued:
			wait = time.Until(call.WaitUntil)
		case domain.NodeCallSent:
			wait = time.Until(call.WaitUntil) + timeoutOf(node, call.Request) + link.Patience
		default:
			return nil
		}
		cause := fmt.Sprintf("The node %s was offline or busy for as long as a call waits (%s).", node.Name, duration.Format(call.WaitUntil.Sub(wanted.Effect.ClaimedAt).Round(time.Second)))
		if node.State == domain.NodeRevoked {
			cause, wait = fmt.Sprintf("The node %s was revoked.", node.Name), 0
		}
		if wait > 0 {
			return nil
		}
		if err := withdraw(ctx, run.Tx, call.ID, cause); err != nil {
			return err
		}
		call, _, err = run.NodeCall(ctx, call.ID)
		result = call.Result
		return err
	})
	return result, wait, err
}

func timeoutOf(node domain.Node, request domain.NodeRequest) time.Duration {
	for _, command := range node.Offer.Commands {
		if command.Name == request.Capability {
			return time.Duration(command.TimeoutSeconds) * time.Second
		}
	}
	return 0
}

func (s *Service) queue(ctx context.Context, run *db.RunTx, node domain.Node, wanted Call) (domain.NodeCall, error) {
	caller := run.Run()
	if caller.State.Closed() {
		return domain.NodeCall{}, domain.Errorf(domain.Conflict, "Not run: the turn has ended.")
	}
	request, err := wanted.Request(node)
	if err != nil {
		return domain.NodeCall{}, err
	}
	open, err := run.OpenNodeCalls(ctx, node.ID)
	if err != nil {
		return domain.NodeCall{}, err
	}
	if len(open) >= maxOpenCalls {
		return domain.NodeCall{}, domain.Errorf(domain.RateLimited, "Not run: %d calls are waiting for the node %s already.", len(open), node.Name)
	}
	settings := s.Config()
	until := wanted.Effect.ClaimedAt.Add(settings.Nodes.Wait.Std())
	if person := caller.PersonAt(); person != nil && node.State == domain.NodeOffline {
		text := fmt.Sprintf("The node %s is offline. I will wait for it until %s.", node.Name, until.In(caller.By().Location(settings.Location())).Format("Mon 15:04 MST"))
		if err := delivery.Notify(ctx, run.Tx, delivery.Notice{Owner: caller.Owner, Key: "node-offline/" + wanted.Effect.ID, Target: *person, Text: text}); err != nil {
			return domain.NodeCall{}, err
		}
	}
	return run.QueueNodeCall(ctx, domain.NodeCall{ID: wanted.Effect.ID, Node: node.ID, Request: request, WaitUntil: until})
}

// Stop keeps a call from starting, or has its node kill it as soon as the node can be told.
func (s *Service) Stop(ctx context.Context, effect string) error {
	return s.Store.Tx(ctx, func(tx *db.Tx) error { return withdraw(ctx, tx, effect, "The call was stopped.") })
}

func withdraw(ctx context.Context, tx *db.Tx, id, cause string) error {
	return tx.WithdrawNodeCall(ctx, id, domain.NodeResult{IsError: true, Text: "Not run, and it will not run later. " + cause}, domain.NodeResult{Unknown: true, Text: cause})
}

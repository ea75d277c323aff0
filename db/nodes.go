package db

import (
	"context"
	"fmt"
	"time"

	"holdfast/db/dbgen"
	"holdfast/internal/domain"
)

const (
	// MaxNodes bounds the nodes that are not revoked.
	MaxNodes = 100
	// nodeSilence is how long a node counts as online after the process that held its connection has died.
	nodeSilence = 30 * time.Second
)

func nodeOf(row dbgen.Node) domain.Node {
	node := domain.Node{ID: row.ID, Name: row.Name, State: domain.NodeOffline, Offer: row.Offer, Address: row.Address, SeenAt: row.SeenAt, ExpiresAt: row.ExpiresAt}
	switch {
	case row.RevokedAt != nil:
		node.State = domain.NodeRevoked
	case time.Now().After(row.ExpiresAt):
		node.State = domain.NodeExpired
	case row.Key == "":
		node.State = domain.NodePairing
	case row.Session != "" && time.Since(*row.SeenAt) < nodeSilence:
		node.State = domain.NodeOnline
	}
	return node
}

// Nodes lists the nodes, newest first. All admins share them.
func (r Reader) Nodes(ctx context.Context, revokedToo bool, paging Paging) (domain.Page[domain.Node], error) {
	return listPage(paging, func(before int64, rows int) ([]dbgen.Node, error) {
		return r.q.NodeList(ctx, before, revokedToo, rows)
	}, func(row dbgen.Node) int64 { return row.Position }, nodeOf)
}

// FindNode returns a node, or NotFound. A revoked one is found only by its id.
func (r Reader) FindNode(ctx context.Context, nameOrID string) (domain.Node, error) {
	row, err := r.q.NodeFind(ctx, domain.CleanText(nameOrID))
	if noRows(err) {
		return domain.Node{}, domain.Errorf(domain.NotFound, "There is no node %q. `holdfast nodes list` shows them.", domain.Clip(nameOrID, 80))
	}
	return nodeOf(row), err
}

// HoldNode returns a node, which cannot be revoked until the transaction ends.
func (tx *Tx) HoldNode(ctx context.Context, id string) (domain.Node, error) {
	row, err := tx.q.NodeHold(ctx, id)
	return nodeOf(row), err
}

// InviteNode adds a node that waits for its code. It takes the name from one that never paired or has expired.
func (tx *Tx) InviteNode(ctx context.Context, who domain.Principal, name, codeHash string, until time.Time) (domain.Node, error) {
	if err := tx.q.NodeDeleteUnpaired(ctx, name); err != nil {
		return domain.Node{}, fmt.Errorf("drop unused pairing codes: %w", err)
	}
	old, err := tx.FindNode(ctx, name)
	if err == nil && old.State == domain.NodeExpired {
		_, err = tx.RevokeNode(ctx, old.ID)
	}
	if err != nil && domain.CodeOf(err) != domain.NotFound {
		return domain.Node{}, err
	}
	count, err := tx.q.NodeCount(ctx)
	if err != nil {
		return domain.Node{}, fmt.Errorf("count the nodes: %w", err)
	}
	if count >= MaxNodes {
		return domain.Node{}, domain.Errorf(domain.TooLarge, "There can be %d nodes. Revoke one first.", MaxNodes)
	}
	row, err := tx.q.NodeInsert(ctx, dbgen.NodeInsertParams{ID: domain.NewID(), Owner: who.ID, Name: name, CodeHash: codeHash, CodeUntil: until})
	if noRows(err) {
		return domain.Node{}, domain.Errorf(domain.Conflict, "A node named %s is paired already. Choose another name, or run `holdfast nodes revoke %s` first.", name, name)
	}
	return nodeOf(row), err
}

// PairNode spends a code on a key.
func (s *Store) PairNode(ctx context.Context, codeHash, key string, expires time.Time) (domain.Node, error) {
	row, err := s.q.NodePair(ctx, key, expires, codeHash)
	if noRows(err) {
		return domain.Node{}, domain.Errorf(domain.Forbidden, "This code is wrong, used or too old. Get another with `holdfast nodes pair NAME` on the gateway.")
	}
	return nodeOf(row), err
}

// AdmitNode returns the node if the key is its own and it is not revoked. The first use of its next key retires the one before.
func (s *Store) AdmitNode(ctx context.Context, id, key string, expires time.Time) (domain.Node, error) {
	row, err := s.q.NodeAdmit(ctx, key, expires, id)
	if noRows(err) {
		return domain.Node{}, domain.Errorf(domain.Forbidden, "This node's certificate has been revoked or replaced.")
	}
	return nodeOf(row), err
}

// SetNextNodeKey records the key of a renewed certificate.
func (s *Store) SetNextNodeKey(ctx context.Context, id, key string) error {
	return s.q.NodeSetNextKey(ctx, key, id)
}

// ConnectNode makes a session the one that speaks for the node.
func (s *Store) ConnectNode(ctx context.Context, id, session, address string, offer domain.NodeOffer) error {
	if err := s.q.NodeConnect(ctx, dbgen.NodeConnectParams{ID: id, Session: session, Address: address, Offer: offer}); err != nil {
		return fmt.Errorf("record the connection of node %s: %w", id, err)
	}
	return s.q.NodeNotify(ctx, id)
}

// TouchNode records a sign of life, and reports whether the session still speaks for the node.
func (s *Store) TouchNode(ctx context.Context, id, session string) (bool, error) {
	touched, err := s.q.NodeTouch(ctx, id, session)
	return touched > 0, err
}

// DisconnectNode records the end of a session.
func (s *Store) DisconnectNode(ctx context.Context, id, session string) error {
	return s.q.NodeDisconnect(ctx, id, session)
}

// RevokeNode shuts a node out for good, and wakes the runs that wait for it.
func (tx *Tx) RevokeNode(ctx context.Context, id string) (domain.Node, error) {
	row, err := tx.q.NodeRevoke(ctx, id)
	if err != nil {
		return domain.Node{}, fmt.Errorf("revoke node %s: %w", id, err)
	}
	calls, err := tx.OpenNodeCalls(ctx, id)
	if err != nil {
		return domain.Node{}, err
	}
	for _, call := range calls {
		run, err := tx.LockRun(ctx, call.Run)
		if err != nil {
			return domain.Node{}, err
		}
		run.Wake()
	}
	return nodeOf(row), tx.q.NodeNotify(ctx, id)
}

// WatchNodes calls changed with the id of each node for which any process commits news, until it fails or the context ends.
// Its first call has no id: what came before may have been missed.
func (s *Store) WatchNodes(ctx context.Context, changed func(id string)) error {
	hear := func(id string) error {
		changed(id)
		return nil
	}
	return s.Listen(ctx, []string{"holdfast_node"}, func() error { return hear("") }, hear)
}

// Package nodes is the gateway's side of nodes: it pairs them, holds their connections and passes calls on.
// A worker and the process that holds a connection meet only in PostgreSQL.
package nodes

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"holdfast/db"
	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/home"
	"holdfast/internal/nodes/link"
	"holdfast/internal/redact"
	"holdfast/internal/sleep"
)

const (
	codeLasts   = 5 * time.Minute
	followEvery = time.Second
)

// Service is safe for concurrent use. All its exported fields must be set.
type Service struct {
	Store    *db.Store
	Home     home.Dir
	Config   func() *config.Config
	Scrubber *redact.Scrubber
	Logger   *slog.Logger

	// failure says why the port is not open although it should be.
	failure atomic.Pointer[error]
}

// Invite makes the code with which one machine can pair under a name.
func (s *Service) Invite(ctx context.Context, who domain.Principal, name string) (domain.NodeInvitation, error) {
	var invitation domain.NodeInvitation
	settings := s.Config().Nodes
	if !settings.Enabled {
		return invitation, domain.Errorf(domain.Conflict, "Nodes are off. Add `nodes: {enabled: true}` to the config, which opens port %d for them.", settings.Port)
	}
	if name = strings.ToLower(strings.TrimSpace(name)); !link.IsName(name) {
		return invitation, domain.Errorf(domain.Invalid, "A node's name has %s.", link.NameRule)
	}
	if problems := s.Problems(ctx); len(problems) > 0 {
		return invitation, domain.Errorf(domain.Conflict, "%s", problems[0].Message)
	}
	authority, err := openAuthority(s.Home)
	if err != nil {
		return invitation, err
	}
	code := link.NewCode(link.PinOf(authority.certificate))
	invitation.Code, invitation.Command = code.String(), fmt.Sprintf("holdfast node pair %s %s", advertised(settings), code)
	err = s.Store.Tx(ctx, func(tx *db.Tx) (err error) {
		invitation.Node, err = tx.InviteNode(ctx, who, name, domain.Hash(code.Secret[:]), time.Now().Add(codeLasts))
		return err
	})
	return invitation, err
}

func advertised(settings config.Nodes) string {
	if _, _, err := net.SplitHostPort(settings.Address); err == nil {
		return settings.Address
	}
	host := settings.Bind
	if net.ParseIP(host).IsUnspecified() {
		host, _ = os.Hostname()
	}
	return net.JoinHostPort(cmp.Or(strings.Trim(settings.Address, "[]"), host, "localhost"), strconv.Itoa(settings.Port))
}

// Revoke shuts a node out, cuts its connection and ends the calls that wait for it.
func (s *Service) Revoke(ctx context.Context, nameOrID string) (node domain.Node, err error) {
	err = s.Store.Tx(ctx, func(tx *db.Tx) (err error) {
		if node, err = tx.FindNode(ctx, nameOrID); err == nil {
			node, err = tx.RevokeNode(ctx, node.ID)
		}
		return err
	})
	return node, err
}

// Problems reports a port that cannot be opened.
func (s *Service) Problems(context.Context) []domain.Problem {
	if err := s.failure.Load(); err != nil {
		return []domain.Problem{{Component: "nodes", Message: "No node can connect. Check nodes.bind and nodes.port: " + (*err).Error()}}
	}
	return nil
}

// Listen keeps the nodes' port open for as long as the config asks for it, until the context ends.
func (s *Service) Listen(ctx context.Context) {
	var open string
	shut := func() {}
	for alive := true; alive; alive = sleep.For(ctx, followEvery) == nil {
		var wanted string
		if settings := s.Config().Nodes; settings.Enabled {
			wanted = net.JoinHostPort(settings.Bind, strconv.Itoa(settings.Port))
		}
		if wanted != open {
			shut()
			open, shut = "", func() {}
		}
		if wanted != open {
			stop, err := s.open(ctx, wanted)
			if err != nil {
				s.failure.Store(&err)
				continue
			}
			open, shut = wanted, stop
		}
		s.failure.Store(nil)
	}
	shut()
}

func (s *Service) open(ctx context.Context, address string) (stop func(), err error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	return s.Serve(listener)
}

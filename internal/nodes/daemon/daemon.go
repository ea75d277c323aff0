// Package daemon is `holdfast node`: it connects out to a gateway, and carries out the calls that its own settings allow.
package daemon

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
	"golang.org/x/sync/errgroup"

	"holdfast/internal/domain"
	"holdfast/internal/home"
	"holdfast/internal/nodes/link"
	"holdfast/internal/sleep"
)

const (
	firstPause   = 100 * time.Millisecond
	longestPause = 5 * time.Second
	rereadEvery  = 2 * time.Second
)

var errRenewalDue = errors.New("the certificate is due for renewal")

type daemon struct {
	calls
	state    home.Dir
	identity *identity
	conn     atomic.Pointer[websocket.Conn]
}

// claim locks a folder of the node's own, so that a gateway can share the home.
func claim(dir home.Dir) (state home.Dir, release func(), err error) {
	state = home.Dir(dir.State("node"))
	if release, err = state.Lock(); domain.CodeOf(err) == domain.Conflict {
		err = domain.Errorf(domain.Conflict, "A node is already running in %s. Stop it first, or name another home with --home.", dir)
	}
	return state, release, err
}

// Run serves the gateway until the context ends or the node is shut out. Commands end with it.
func Run(ctx context.Context, dir home.Dir, logger *slog.Logger) error {
	state, release, err := claim(dir)
	if err != nil {
		return err
	}
	defer release()
	d := &daemon{state: state, calls: calls{home: dir, logger: logger, running: map[string]context.CancelFunc{}}}
	if d.identity, err = loadIdentity(state); err != nil {
		return err
	}
	if _, err := readSettings(dir); err != nil {
		return err
	}
	if d.ledger, err = openLedger(state); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer d.performing.Wait()
	defer cancel()
	d.report = func(call string, result domain.NodeResult) {
		if conn := d.conn.Load(); conn != nil {
			_ = link.Send(ctx, conn, link.Message{Kind: link.Result, Call: call, Result: result})
		}
	}
	return d.stayConnected(ctx)
}

func (d *daemon) stayConnected(ctx context.Context) error {
	var complaint string
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		if end := d.identity.leaf.NotAfter; time.Now().After(end) {
			return domain.Errorf(domain.Forbidden, "This node's certificate expired at %s, before it could be renewed. %s", end.Local().Format(time.DateTime), pairAgain)
		}
		conn, err := d.dial(ctx)
		if began := time.Now(); err == nil {
			d.logger.Info("connected", "gateway", d.identity.Gateway, "name", d.identity.Name)
			if err, complaint = d.converse(ctx, conn), ""; time.Since(began) > time.Second {
				pause = firstPause
			}
		}
		switch {
		case ctx.Err() != nil:
			return nil
		case domain.CodeOf(err) == domain.Forbidden:
			return domain.Errorf(domain.Forbidden, "%s %s", domain.MessageOf(err), pairAgain)
		case !errors.Is(err, errRenewalDue) && err.Error() != complaint:
			complaint = err.Error()
			d.logger.Warn("not connected; trying again", "gateway", d.identity.Gateway, "error", err)
		}
		_ = sleep.For(ctx, pause)
	}
}

func (d *daemon) dial(ctx context.Context) (*websocket.Conn, error) {
	if time.Now().After(d.identity.renewAt()) {
		if err := d.renew(ctx); err != nil {
			return nil, err
		}
	}
	conn, response, err := websocket.Dial(ctx, "wss://"+d.identity.Gateway+link.ConnectPath, &websocket.DialOptions{HTTPClient: d.identity.client()}) //nolint:bodyclose // Dial closes it.
	if err != nil && response != nil && response.StatusCode != http.StatusSwitchingProtocols {
		return nil, refusal(response)
	}
	return conn, err
}

// renew changes the key along with the certificate.
func (d *daemon) renew(ctx context.Context) error {
	_, key, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		return err
	}
	next := &identity{Gateway: d.identity.Gateway, Key: key}
	if err := apply(ctx, d.identity.client(), d.state, next, link.RenewPath, nil); err != nil {
		return err
	}
	d.identity = next
	d.logger.Info("renewed the certificate", "until", next.leaf.NotAfter)
	return nil
}

func (d *daemon) converse(ctx context.Context, conn *websocket.Conn) error {
	defer func() { _ = conn.CloseNow() }()
	d.conn.Store(conn)
	d.prune()
	parts, connected := errgroup.WithContext(ctx)
	parts.Go(func() error { return link.KeepAlive(connected, conn) })
	parts.Go(func() error { return d.announce(connected, conn) })
	parts.Go(func() error {
		return link.Receive(connected, conn, func(message link.Message) error {
			d.hear(ctx, message)
			return nil
		})
	})
	return parts.Wait()
}

// announce keeps the gateway told of the offer until renewal is due. It reads the wall clock, since timers stand still while a laptop sleeps.
func (d *daemon) announce(ctx context.Context, conn *websocket.Conn) error {
	var told, complaint string
	for alive := true; alive; alive = sleep.For(ctx, rereadEvery) == nil {
		allowed, err := readSettings(d.home)
		if err == nil {
			complaint = ""
		} else if err.Error() != complaint {
			complaint = err.Error()
			d.logger.Error("offering nothing until the settings are mended", "error", err)
		}
		if offer := allowed.offer(); fingerprint(offer) != told {
			told = fingerprint(offer)
			d.logger.Info("offering", "commands", len(offer.Commands), "folders", len(offer.Folders), "settings", d.home.Path(SettingsFile))
			if err := link.Send(ctx, conn, link.Message{Kind: link.Hello, Offer: offer, Ledger: d.ledger.id}); err != nil {
				return err
			}
		}
		if time.Now().Round(0).After(d.identity.renewAt()) {
			return errRenewalDue
		}
	}
	return ctx.Err()
}

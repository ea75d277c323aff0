// Package link is what a gateway and its nodes agree on: routes, messages, limits and the pairing code.
package link

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"holdfast/internal/domain"
	"holdfast/internal/sleep"
)

// ServerName is in the certificate of every gateway. A node knows its own by the authority, at whatever address.
const ServerName = "gateway.holdfast.invalid"

// The routes of the nodes' port. Only pairing needs no certificate.
const (
	PairPath    = "/v1/pair"
	RenewPath   = "/v1/renew"
	ConnectPath = "/v1/connect"
)

// The limits.
const (
	// MaxMessageBytes has room for a write whose every byte JSON spells out.
	MaxMessageBytes = 4 << 20
	MaxWriteBytes   = 512 << 10
	MaxOutputBytes  = 64 << 10
	MaxCapabilities = 100
	MaxOfferBytes   = 64 << 10
	// MaxRunning bounds the calls under way on one node. Others wait their turn.
	MaxRunning = 8
	MaxTimeout = 24 * time.Hour
	// Heartbeat is how often each side checks that the other is there.
	Heartbeat = 10 * time.Second
	// Patience bounds one exchange.
	Patience = 30 * time.Second
)

// NameRule says what IsName accepts.
const NameRule = "up to 32 letters, digits, dashes and underscores, starting with a letter or digit"

var (
	name = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,31}$`)
	hash = regexp.MustCompile(`^[0-9a-f]{64}$`)
)

// IsName reports whether lower-case text can name a node or a capability.
func IsName(text string) bool { return name.MatchString(text) }

// IsHash reports whether text is a SHA-256, in lower-case hexadecimal.
func IsHash(text string) bool { return hash.MatchString(text) }

// Application asks for a certificate. Request is a signing request in DER, and Secret is needed only to pair.
type Application struct {
	Secret  []byte `json:"secret,omitempty"`
	Request []byte `json:"request"`
}

// Issued answers an Application, with the certificates in DER.
type Issued struct {
	Name        string `json:"name"`
	Certificate []byte `json:"certificate"`
	Authority   []byte `json:"authority"`
}

// Kind says what a message is.
type Kind string

// The kinds of message. Each side ignores those that it does not know.
const (
	// Hello is a node's first message, and comes again when its offer changes.
	Hello Kind = "hello"
	// Start has the node carry out a call, unless it has a record of it. Either way a Result follows.
	Start Kind = "start"
	// Collect is Start for a call whose time to start is over.
	Collect Kind = "collect"
	// Stop ends a call, or keeps it from ever starting. A Result follows.
	Stop   Kind = "stop"
	Result Kind = "result"
	// Stored tells the node that it need keep only the fact of the call.
	Stored Kind = "stored"
)

// Message is one WebSocket message, in either direction.
type Message struct {
	Kind Kind `json:"kind"`
	// Call is the effect's id.
	Call    string             `json:"call,omitempty"`
	Request domain.NodeRequest `json:"request,omitzero"`
	Result  domain.NodeResult  `json:"result,omitzero"`
	Offer   domain.NodeOffer   `json:"offer,omitzero"`
	// Ledger names the node's records, and changes if they are lost.
	Ledger string `json:"ledger,omitempty"`
}

// Send writes a message. It is safe for concurrent use, and a failure closes the connection.
func Send(ctx context.Context, conn *websocket.Conn, message Message) error {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	return wsjson.Write(ctx, conn, message)
}

// Receive hands each message to handle, until either fails.
func Receive(ctx context.Context, conn *websocket.Conn, handle func(Message) error) error {
	conn.SetReadLimit(MaxMessageBytes)
	for {
		var message Message
		if err := wsjson.Read(ctx, conn, &message); err != nil {
			return err
		}
		if err := handle(message); err != nil {
			return err
		}
	}
}

// KeepAlive returns once the other side stops answering, or the context ends.
func KeepAlive(ctx context.Context, conn *websocket.Conn) error {
	for sleep.For(ctx, Heartbeat) == nil {
		ping, cancel := context.WithTimeout(ctx, Patience)
		err := conn.Ping(ping)
		if cancel(); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// CheckOffer refuses an offer that is too large, or whose names are not fit for prompts and labels.
func CheckOffer(offer domain.NodeOffer) error {
	var capabilities []domain.NodeCapability
	for _, command := range offer.Commands {
		if len(command.Run) == 0 || command.TimeoutSeconds < 1 || command.TimeoutSeconds > int(MaxTimeout/time.Second) {
			return fmt.Errorf("the command %q needs a program and a timeout", domain.Clip(command.Name, 40))
		}
		capabilities = append(capabilities, command.NodeCapability)
	}
	for _, folder := range offer.Folders {
		capabilities = append(capabilities, folder.NodeCapability)
	}
	if encoded, _ := json.Marshal(offer); len(capabilities) > MaxCapabilities || len(encoded) > MaxOfferBytes {
		return fmt.Errorf("a node can offer %d commands and folders, described in %d bytes", MaxCapabilities, MaxOfferBytes)
	}
	if slices.ContainsFunc(capabilities, func(c domain.NodeCapability) bool { return !IsName(c.Name) || !IsHash(c.Hash) }) {
		return fmt.Errorf("each capability needs a hash and a name of %s", NameRule)
	}
	return nil
}

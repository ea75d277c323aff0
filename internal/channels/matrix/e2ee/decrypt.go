package e2ee

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"maunium.net/go/mautrix/crypto/goolm/session"
	"maunium.net/go/mautrix/crypto/olm"
)

// roomKeysKept is for each sender in each room. Old keys serve only to read a message that is replied to.
const roomKeysKept = 100

var (
	// ErrNoKey means that an event cannot be read yet.
	ErrNoKey = errors.New("the message's key has not arrived")
	// ErrGarbled means that an event will never be read.
	ErrGarbled = errors.New("the message is damaged or forged")
)

// roomKey is the content of m.room_key.
type roomKey struct {
	Algorithm string `json:"algorithm,omitempty"`
	Room      string `json:"room_id,omitempty"`
	Session   string `json:"session_id,omitempty"`
	Key       string `json:"session_key,omitempty"`
}

// inbound is a room key as it was shared. It is filed under its sender, so nobody can pass off another's message as theirs.
type inbound struct {
	Session, Key   string
	Curve, Signing string
	// Confirmed says that the device which sent it is one of the sender's.
	Confirmed bool
}

// Sealed is the content of an encrypted room event.
type Sealed struct {
	Algorithm  string `json:"algorithm"`
	Ciphertext string `json:"ciphertext"`
	Session    string `json:"session_id"`
	SenderKey  string `json:"sender_key"`
	Device     string `json:"device_id"`
	// Relation is in the clear, for the homeserver to group threads and edits by.
	Relation json.RawMessage `json:"m.relates_to,omitempty"`
}

// Opened is what a sealed event held.
type Opened struct {
	Type    string          `json:"type"`
	Content json.RawMessage `json:"content"`
	Room    string          `json:"room_id"`
	// Key is the same when the ciphertext is replayed as another event.
	Key string `json:"-"`
}

func (d *Device) keep(ctx context.Context, from peer, shared roomKey) error {
	var offered *session.MegolmInboundSession
	err := safely(func() (err error) {
		offered, err = session.NewMegolmInboundSession([]byte(shared.Key))
		return err
	})
	if err != nil || shared.Algorithm != Algorithm || string(offered.ID()) != shared.Session {
		return nil
	}
	return d.changeKeys(ctx, shared.Room, from.user, func(keys []inbound) []inbound {
		if i := indexOf(keys, shared.Session); i >= 0 {
			if held, err := session.NewMegolmInboundSession([]byte(keys[i].Key)); err == nil && held.FirstKnownIndex() > offered.FirstKnownIndex() {
				keys[i].Key = shared.Key
			}
			return keys
		}
		return append(keys, inbound{Session: shared.Session, Key: shared.Key, Curve: from.curve, Signing: from.signing})
	})
}

func indexOf(keys []inbound, session string) int {
	return slices.IndexFunc(keys, func(key inbound) bool { return key.Session == session })
}

func (d *Device) changeKeys(ctx context.Context, room, sender string, change func([]inbound) []inbound) error {
	var keys []inbound
	if err := d.Store.Get(ctx, d.name("inbound", room, sender), &keys); err != nil {
		return err
	}
	return d.Store.Put(ctx, d.name("inbound", room, sender), newest(change(keys), roomKeysKept))
}

func (d *Device) keyFor(ctx context.Context, room, sender, session string) (inbound, error) {
	var keys []inbound
	if err := d.Store.Get(ctx, d.name("inbound", room, sender), &keys); err != nil {
		return inbound{}, err
	}
	if i := indexOf(keys, session); i >= 0 {
		return keys[i], nil
	}
	return inbound{}, ErrNoKey
}

// Holds reports whether a key of a sender's session has arrived.
func (d *Device) Holds(ctx context.Context, room, sender, session string) (bool, error) {
	_, err := d.keyFor(ctx, room, sender, session)
	if errors.Is(err, ErrNoKey) {
		return false, nil
	}
	return err == nil, err
}

// confirm waits until a key is needed, so that the key outlasts an outage of its sender's homeserver.
func (d *Device) confirm(ctx context.Context, room, sender string, key inbound) error {
	known, err := d.query(ctx, sender)
	if err != nil || !slices.ContainsFunc(known.devicesOf(sender), func(device peer) bool { return device.curve == key.Curve && device.signing == key.Signing }) {
		return errors.Join(ErrNoKey, err)
	}
	return d.Store.Alone(ctx, func() error {
		return d.changeKeys(ctx, room, sender, func(keys []inbound) []inbound {
			if i := indexOf(keys, key.Session); i >= 0 {
				keys[i].Confirmed = true
			}
			return keys
		})
	})
}

// Decrypt reads a room event, as often as it is asked to. An error that is neither ErrNoKey nor ErrGarbled means "try again".
func (d *Device) Decrypt(ctx context.Context, room, sender string, sealed Sealed) (opened Opened, err error) {
	if sealed.Algorithm != Algorithm {
		return opened, ErrGarbled
	}
	key, err := d.keyFor(ctx, room, sender, sealed.Session)
	if err == nil && !key.Confirmed {
		err = d.confirm(ctx, room, sender, key)
	}
	if err != nil {
		return opened, err
	}
	err = safely(func() error {
		ratchet, err := session.NewMegolmInboundSession([]byte(key.Key))
		if err != nil {
			return err
		}
		plain, index, err := ratchet.Decrypt([]byte(sealed.Ciphertext))
		if err != nil {
			return err
		}
		opened.Key = Name("megolm", room, sender, key.Session, fmt.Sprint(index))
		return json.Unmarshal(plain, &opened)
	})
	switch {
	case errors.Is(err, olm.ErrUnknownMessageIndex):
		return Opened{}, ErrNoKey
	case err != nil || opened.Room != room:
		return Opened{}, ErrGarbled
	}
	return opened, nil
}

package e2ee

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"time"

	"maunium.net/go/mautrix/crypto/goolm/session"
	"maunium.net/go/mautrix/id"
)

const (
	sessionsKept = 8
	// digestsKept covers a sync's worth of messages, which is what a crash makes come again.
	digestsKept = 128
	mendEvery   = time.Hour
)

// link is all that is shared with one other device.
type link struct {
	// Sessions are pickles. The last is the one to send with.
	Sessions [][]byte
	// Read holds digests of its messages, since one that comes twice would look like a broken session.
	Read   []string
	Mended time.Time
}

// linkName includes the user, since anyone can list another's curve key as their own
// and would otherwise replace the session with its real holder.
func (d *Device) linkName(user, curve string) string { return d.name("olm", user, curve) }

// use makes a session the latest, in place of the one at an index, if that is not negative.
func (l *link) use(current *session.OlmSession, replaces int) {
	if replaces >= 0 {
		l.Sessions = slices.Delete(l.Sessions, replaces, replaces+1)
	}
	l.Sessions = newest(append(l.Sessions, current.PickleLibOlm()), sessionsKept)
}

type olmMessage struct {
	Type id.OlmMsgType `json:"type"`
	Body string        `json:"body"`
}

type olmEnvelope struct {
	Algorithm  string                `json:"algorithm"`
	SenderKey  string                `json:"sender_key"`
	Ciphertext map[string]olmMessage `json:"ciphertext"`
}

type signingKey struct {
	Ed25519 string `json:"ed25519"`
}

type olmPayload struct {
	Type          string     `json:"type"`
	Content       roomKey    `json:"content"`
	Sender        string     `json:"sender"`
	SenderDevice  string     `json:"sender_device"`
	Keys          signingKey `json:"keys"`
	Recipient     string     `json:"recipient"`
	RecipientKeys signingKey `json:"recipient_keys"`
	DeviceKeys    object     `json:"sender_device_keys,omitempty"`
}

// Receive takes an encrypted to-device event, and keeps the room key in it. It may be given
// the same one again. An event that makes no sense is dropped, so an error means "try again".
func (d *Device) Receive(ctx context.Context, sender string, content json.RawMessage) error {
	var envelope olmEnvelope
	if json.Unmarshal(content, &envelope) != nil || envelope.Algorithm != olmAlgorithm {
		return nil
	}
	return d.alone(ctx, func(own identity) error {
		message, forUs := envelope.Ciphertext[own.curve]
		var shared link
		name, digest := d.linkName(sender, envelope.SenderKey), Name("", message.Body)
		if err := d.Store.Get(ctx, name, &shared); err != nil || !forUs || slices.Contains(shared.Read, digest) {
			return err
		}
		var plain []byte
		err := safely(func() (err error) {
			plain, err = shared.decrypt(own, envelope.SenderKey, message)
			return err
		})
		if err != nil {
			d.Logger.Warn("could not decrypt a message to the Matrix device", "sender", sender, "error", err)
			if err := d.mend(ctx, own, sender, envelope.SenderKey); err != nil {
				d.Logger.Warn("could not start a new session with a Matrix device", "sender", sender, "error", err)
			}
			return ctx.Err()
		}
		// The key is saved before the ratchet that could not yield it again.
		var payload olmPayload
		if json.Unmarshal(plain, &payload) == nil && payload.Type == "m.room_key" &&
			payload.Sender == sender && payload.Recipient == d.User && payload.RecipientKeys.Ed25519 == own.signing {
			if err := d.keep(ctx, peer{user: sender, curve: envelope.SenderKey, signing: payload.Keys.Ed25519}, payload.Content); err != nil {
				return err
			}
		}
		shared.Read = newest(append(shared.Read, digest), digestsKept)
		if err := d.Store.Put(ctx, name, shared); err != nil {
			return err
		}
		return d.save(ctx, own)
	})
}

func (l *link) decrypt(own identity, senderKey string, message olmMessage) ([]byte, error) {
	for i, pickle := range slices.Backward(l.Sessions) {
		known := session.NewOlmSession()
		if err := known.UnpickleLibOlm(pickle); err != nil {
			return nil, err
		}
		plain, err := known.Decrypt(message.Body, message.Type)
		if err == nil {
			l.use(known, i)
			return plain, nil
		}
		// A fallback key is not used up, and would open a replayed message as a new session.
		if same, _ := known.MatchesInboundSessionFrom(senderKey, message.Body); same && message.Type == id.OlmMsgTypePreKey {
			return nil, err
		}
	}
	if message.Type != id.OlmMsgTypePreKey {
		return nil, errors.New("no session fits")
	}
	started, err := own.NewInboundSessionFrom(new(id.Curve25519(senderKey)), message.Body)
	if err != nil {
		return nil, err
	}
	plain, err := started.Decrypt(message.Body, message.Type)
	if err != nil {
		return nil, err
	}
	l.use(started.(*session.OlmSession), -1)
	return plain, own.RemoveOneTimeKeys(started)
}

// mend starts a new session with a device whose own is broken, as it is after a backup has been restored.
func (d *Device) mend(ctx context.Context, own identity, user, curve string) error {
	known, err := d.query(ctx, user)
	if err != nil {
		return err
	}
	broken := slices.DeleteFunc(known.devicesOf(user), func(device peer) bool { return device.curve != curve })
	var shared link
	if err := d.Store.Get(ctx, d.linkName(user, curve), &shared); err != nil || len(broken) == 0 || time.Since(shared.Mended) < mendEvery {
		return err
	}
	shared.Mended = time.Now()
	if err := d.Store.Put(ctx, d.linkName(user, curve), shared); err != nil {
		return err
	}
	if err := d.startSessions(ctx, own, broken); err != nil {
		return err
	}
	_, err = d.tell(ctx, own, broken, "m.dummy", roomKey{})
	return err
}

// startSessions passes over devices that have no valid key to claim.
func (d *Device) startSessions(ctx context.Context, own identity, devices []peer) error {
	if len(devices) == 0 {
		return nil
	}
	wanted := byDevice[string]{}
	for _, device := range devices {
		wanted.set(device, OneTimeKey)
	}
	var claimed struct {
		Keys byDevice[map[string]json.RawMessage] `json:"one_time_keys"`
	}
	if err := d.Call(ctx, http.MethodPost, "/keys/claim", object{"one_time_keys": wanted, "timeout": federationWait}, &claimed); err != nil {
		return err
	}
	for _, device := range devices {
		for _, raw := range claimed.Keys[device.user][device.id] {
			var offered struct {
				Key id.Curve25519 `json:"key"`
			}
			if json.Unmarshal(raw, &offered) != nil || !isSigned(raw, device.user, device.id, device.signing) {
				continue
			}
			var shared link
			if err := d.Store.Get(ctx, d.linkName(device.user, device.curve), &shared); err != nil {
				return err
			}
			if safely(func() error {
				started, err := own.NewOutboundSession(id.Curve25519(device.curve), offered.Key)
				if err == nil {
					shared.use(started.(*session.OlmSession), -1)
				}
				return err
			}) != nil {
				continue
			}
			if err := d.Store.Put(ctx, d.linkName(device.user, device.curve), shared); err != nil {
				return err
			}
		}
	}
	return nil
}

// strangers returns the devices with which there is no session.
func (d *Device) strangers(ctx context.Context, devices []peer) (unmet []peer, err error) {
	for _, device := range devices {
		var shared link
		if err := d.Store.Get(ctx, d.linkName(device.user, device.curve), &shared); err != nil {
			return nil, err
		}
		if len(shared.Sessions) == 0 {
			unmet = append(unmet, device)
		}
	}
	return unmet, nil
}

// tell sends an event to those of the devices with which there is a session, and returns them.
// Each ratchet is saved first, so no message key is used twice.
func (d *Device) tell(ctx context.Context, own identity, devices []peer, kind string, content roomKey) (told []peer, err error) {
	keys, err := d.signed(d.publicKeys(own), d.ID, own.Sign)
	if err != nil {
		return nil, err
	}
	messages := byDevice[olmEnvelope]{}
	for _, device := range devices {
		var shared link
		if err := d.Store.Get(ctx, d.linkName(device.user, device.curve), &shared); err != nil {
			return nil, err
		}
		last := len(shared.Sessions) - 1
		if last < 0 {
			continue
		}
		plain, _ := json.Marshal(olmPayload{
			Type: kind, Content: content, Sender: d.User, SenderDevice: d.ID, Keys: signingKey{own.signing}, DeviceKeys: keys,
			Recipient: device.user, RecipientKeys: signingKey{device.signing},
		})
		current := session.NewOlmSession()
		if err := current.UnpickleLibOlm(shared.Sessions[last]); err != nil {
			return nil, err
		}
		messageType, body, err := current.Encrypt(plain)
		if err != nil {
			// One member's bad ratchet key must not silence the room.
			d.Logger.Warn("could not encrypt for a Matrix device", "user", device.user, "error", err)
			continue
		}
		shared.use(current, last)
		if err := d.Store.Put(ctx, d.linkName(device.user, device.curve), shared); err != nil {
			return nil, err
		}
		messages.set(device, olmEnvelope{Algorithm: olmAlgorithm, SenderKey: own.curve, Ciphertext: map[string]olmMessage{device.curve: {messageType, string(body)}}})
		told = append(told, device)
	}
	if len(told) == 0 {
		return nil, nil
	}
	return told, d.Call(ctx, http.MethodPut, "/sendToDevice/m.room.encrypted/"+rand.Text(), object{"messages": messages}, nil)
}

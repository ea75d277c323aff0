package e2ee

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"maunium.net/go/mautrix/crypto/goolm/session"

	"holdfast/internal/channels"
)

const (
	// A room may ask for its key to be changed sooner than this, but not later.
	keyMessages = 100
	keyLasts    = 7 * 24 * time.Hour

	maxDevices = 5000
	// shareBatch is small enough that a send which runs out of time has still made progress.
	shareBatch = 100
)

// Settings is the content of a room's m.room.encryption.
type Settings struct {
	Algorithm    string `json:"algorithm"`
	Milliseconds int64  `json:"rotation_period_ms"`
	Messages     int64  `json:"rotation_period_msgs"`
}

// Audience is who may read a room now.
type Audience struct {
	Room     string
	Users    []string
	Settings Settings
}

// outbound is this device's current key for a room.
type outbound struct {
	Pickle  []byte
	Created time.Time
	// Offered are the tags of the devices that may have the key, and Shared of those that surely do.
	Offered, Shared []string
}

// Encrypt seals an event, having shared the room's key with every device of the audience that lacks it.
func (d *Device) Encrypt(ctx context.Context, to Audience, kind string, content json.RawMessage) (sealed Sealed, err error) {
	if to.Settings.Algorithm != Algorithm {
		return sealed, channels.Refused("The Matrix room %s uses a kind of encryption that Holdfast lacks.", to.Room)
	}
	known, err := d.query(ctx, to.Users...)
	if err != nil {
		return sealed, err
	}
	devices := slices.DeleteFunc(known.devicesOf(to.Users...), func(device peer) bool { return device.user == d.User && device.id == d.ID })
	if len(devices) > maxDevices {
		return sealed, channels.Refused("The Matrix room %s has %d devices, and Holdfast encrypts for up to %d.", to.Room, len(devices), maxDevices)
	}
	err = d.alone(ctx, func(own identity) error {
		current, ratchet, err := d.currentKey(ctx, own, to, devices)
		if err != nil {
			return err
		}
		if err := d.share(ctx, own, to.Room, &current, keyOf(to.Room, ratchet), devices); err != nil {
			return err
		}
		others := slices.DeleteFunc(devices, func(device peer) bool { return device.user == d.User })
		if (len(others) > 0 || len(known.Failures) > 0) && !slices.ContainsFunc(others, func(device peer) bool { return slices.Contains(current.Shared, device.tag()) }) {
			return errors.New("no device in the Matrix room could be given the key, so nobody could read the message")
		}
		// json.Marshal would escape the content's HTML, and so outgrow the size that it was cut to.
		head, _ := json.Marshal(object{"type": kind, "room_id": to.Room})
		ciphertext, err := ratchet.Encrypt(slices.Concat(head[:len(head)-1], []byte(`,"content":`), content, []byte("}")))
		if err != nil {
			return err
		}
		sealed = Sealed{Algorithm: Algorithm, Ciphertext: string(ciphertext), Session: string(ratchet.ID()), SenderKey: own.curve, Device: d.ID}
		current.Pickle = ratchet.PickleLibOlm()
		return d.Store.Put(ctx, d.name("outbound", to.Room), current)
	})
	return sealed, err
}

func keyOf(room string, ratchet *session.MegolmOutboundSession) roomKey {
	return roomKey{Algorithm: Algorithm, Room: room, Session: string(ratchet.ID()), Key: ratchet.Key()}
}

// currentKey makes a new key if the last is worn out, or a device that has it is gone.
func (d *Device) currentKey(ctx context.Context, own identity, to Audience, devices []peer) (current outbound, ratchet *session.MegolmOutboundSession, err error) {
	if err := d.Store.Get(ctx, d.name("outbound", to.Room), &current); err != nil {
		return current, nil, err
	}
	present := map[string]bool{}
	for _, device := range devices {
		present[device.tag()] = true
	}
	within := func(used, asked, most int64) bool { return used < min(cmp.Or(max(asked, 0), most), most) }
	ratchet = new(session.MegolmOutboundSession)
	if current.Pickle != nil && ratchet.UnpickleLibOlm(current.Pickle) == nil &&
		within(int64(ratchet.MessageIndex()), to.Settings.Messages, keyMessages) &&
		within(time.Since(current.Created).Milliseconds(), to.Settings.Milliseconds, keyLasts.Milliseconds()) &&
		!slices.ContainsFunc(current.Offered, func(tag string) bool { return !present[tag] }) {
		return current, ratchet, nil
	}
	if ratchet, err = session.NewMegolmOutboundSession(); err != nil {
		return current, nil, err
	}
	err = d.keep(ctx, peer{user: d.User, curve: own.curve, signing: own.signing}, keyOf(to.Room, ratchet))
	return outbound{Pickle: ratchet.PickleLibOlm(), Created: time.Now()}, ratchet, err
}

func (d *Device) share(ctx context.Context, own identity, room string, current *outbound, key roomKey, devices []peer) error {
	lacking := slices.DeleteFunc(slices.Clone(devices), func(device peer) bool { return slices.Contains(current.Shared, device.tag()) })
	for batch := range slices.Chunk(lacking, shareBatch) {
		for _, device := range batch {
			if tag := device.tag(); !slices.Contains(current.Offered, tag) {
				current.Offered = append(current.Offered, tag)
			}
		}
		if err := d.Store.Put(ctx, d.name("outbound", room), current); err != nil {
			return err
		}
		unmet, err := d.strangers(ctx, batch)
		if err == nil {
			err = d.startSessions(ctx, own, unmet)
		}
		if err != nil {
			return err
		}
		told, err := d.tell(ctx, own, batch, "m.room_key", key)
		if err != nil {
			return err
		}
		for _, device := range told {
			current.Shared = append(current.Shared, device.tag())
		}
	}
	return nil
}

package e2ee

import (
	"context"
	"encoding/json"
	"net/http"
)

// federationWait is how long the homeserver may wait for others, in milliseconds.
const federationWait = 5000

// peer is a device whose keys bear its own signature.
type peer struct{ user, id, curve, signing string }

// tag changes if the device's keys do.
func (p peer) tag() string { return Name("device", p.user, p.id, p.curve, p.signing) }

// byDevice is how the API nests things: by user, and then by device.
type byDevice[T any] map[string]map[string]T

func (b byDevice[T]) set(device peer, value T) {
	if b[device.user] == nil {
		b[device.user] = map[string]T{}
	}
	b[device.user][device.id] = value
}

// directory is the homeserver's word on some users' keys. It is asked each time, so no list can be stale.
type directory struct {
	Devices byDevice[json.RawMessage]  `json:"device_keys"`
	Masters map[string]json.RawMessage `json:"master_keys"`
	// Failures names the servers that did not answer.
	Failures map[string]json.RawMessage `json:"failures"`
}

func (d *Device) query(ctx context.Context, users ...string) (known directory, err error) {
	wanted := object{}
	for _, user := range users {
		wanted[user] = []string{}
	}
	err = d.Call(ctx, http.MethodPost, "/keys/query", object{"device_keys": wanted, "timeout": federationWait}, &known)
	return known, err
}

func (known directory) device(user, id string) (peer, bool) {
	var listed struct {
		User string            `json:"user_id"`
		ID   string            `json:"device_id"`
		Keys map[string]string `json:"keys"`
	}
	raw := known.Devices[user][id]
	if json.Unmarshal(raw, &listed) != nil || listed.User != user || listed.ID != id {
		return peer{}, false
	}
	device := peer{user: user, id: id, curve: listed.Keys["curve25519:"+id], signing: listed.Keys["ed25519:"+id]}
	return device, device.curve != "" && isSigned(raw, user, id, device.signing)
}

func (known directory) devicesOf(users ...string) (devices []peer) {
	for _, user := range users {
		for id := range known.Devices[user] {
			if device, valid := known.device(user, id); valid {
				devices = append(devices, device)
			}
		}
	}
	return devices
}

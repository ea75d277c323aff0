package e2ee

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"

	"maunium.net/go/mautrix/crypto/canonicaljson"
	"maunium.net/go/mautrix/crypto/goolm/account"
	"maunium.net/go/mautrix/crypto/signatures"
	"maunium.net/go/mautrix/id"
)

const (
	olmAlgorithm = "m.olm.v1.curve25519-aes-sha2"
	// Algorithm is the one for rooms.
	Algorithm = "m.megolm.v1.aes-sha2"
	// OneTimeKey is the kind of key that Stock counts.
	OneTimeKey = "signed_curve25519"
	// stocked is half of what an account remembers, which leaves room for keys that are claimed and not yet used.
	stocked = account.MaxOneTimeKeys / 2
)

// ErrForeignDevice means that the homeserver has other keys for this device. Replacing them would break both clients.
var ErrForeignDevice = errors.New("the device has another client's encryption keys")

type object = map[string]any

// Device is this account's device. It is safe for concurrent use, in several processes.
type Device struct {
	User, ID string
	Store    *Store
	Logger   *slog.Logger
	// Call makes a request under /_matrix/client/v3.
	Call func(ctx context.Context, method, path string, in, out any) error
}

// Stock is what the homeserver has left of the keys with which others start a session.
type Stock struct {
	OneTimeKeys  int
	FallbackUsed bool
}

func (d *Device) name(kind string, parts ...string) string {
	return Name(kind, append([]string{d.User, d.ID}, parts...)...)
}

// identity is the device's own keys.
type identity struct {
	*account.Account
	curve, signing string
}

func (d *Device) identity(ctx context.Context) (own identity, err error) {
	var pickle []byte
	if err := d.Store.Get(ctx, d.name("account"), &pickle); err != nil {
		return own, err
	}
	if pickle != nil {
		own.Account = new(account.Account)
		err = own.UnpickleLibOlm(pickle)
	} else if own.Account, err = account.NewAccount(); err == nil {
		err = d.save(ctx, own)
	}
	if err != nil {
		return own, err
	}
	signing, curve, err := own.IdentityKeys()
	own.curve, own.signing = string(curve), string(signing)
	return own, err
}

func (d *Device) save(ctx context.Context, own identity) error {
	return d.Store.Put(ctx, d.name("account"), own.PickleLibOlm())
}

// alone runs work with the lock held, and the device's keys as they then are.
func (d *Device) alone(ctx context.Context, work func(identity) error) error {
	return d.Store.Alone(ctx, func() error {
		own, err := d.identity(ctx)
		if err != nil {
			return err
		}
		return work(own)
	})
}

// signed adds this account's signature to an object that has none.
func (d *Device) signed(content object, keyID string, sign func([]byte) ([]byte, error)) (object, error) {
	canonical, err := canonicaljson.Marshal(content)
	if err != nil {
		return nil, err
	}
	signature, err := sign(canonical)
	content["signatures"] = object{d.User: object{"ed25519:" + keyID: string(signature)}}
	return content, err
}

func isSigned(content json.RawMessage, user, keyID, key string) bool {
	var valid bool
	err := safely(func() (err error) {
		valid, err = signatures.VerifySignatureJSON(content, id.UserID(user), keyID, id.Ed25519(key))
		return err
	})
	return err == nil && valid
}

func (d *Device) publicKeys(own identity) object {
	return object{
		"user_id": d.User, "device_id": d.ID, "algorithms": []string{olmAlgorithm, Algorithm},
		"keys": object{"curve25519:" + d.ID: own.curve, "ed25519:" + d.ID: own.signing},
	}
}

// Publish makes sure that the homeserver has the device's keys, and that the account vouches for them if it can.
func (d *Device) Publish(ctx context.Context) error {
	return d.alone(ctx, func(own identity) error {
		known, err := d.query(ctx, d.User)
		if err != nil {
			return err
		}
		listed, found := known.device(d.User, d.ID)
		if found && listed.signing != own.signing {
			return ErrForeignDevice
		}
		if !found {
			keys, err := d.signed(d.publicKeys(own), d.ID, own.Sign)
			if err != nil {
				return err
			}
			var answer struct {
				Counts map[string]int `json:"one_time_key_counts"`
			}
			if err := d.Call(ctx, http.MethodPost, "/keys/upload", object{"device_keys": keys}, &answer); err != nil {
				return err
			}
			if err := d.restock(ctx, own, Stock{OneTimeKeys: answer.Counts[OneTimeKey], FallbackUsed: true}); err != nil {
				return err
			}
		}
		if err := d.crossSign(ctx, own, known); err != nil && ctx.Err() == nil {
			d.Logger.Warn("the Matrix device is not cross-signed, so clients will show it as unverified", "error", err)
		}
		return nil
	})
}

// Restock tops up the homeserver's keys if they run low.
func (d *Device) Restock(ctx context.Context, left Stock) error {
	if left.OneTimeKeys > stocked/2 && !left.FallbackUsed {
		return nil
	}
	return d.alone(ctx, func(own identity) error { return d.restock(ctx, own, left) })
}

// restock saves keys before it publishes them. Those that a crash left unpublished go with the next lot.
func (d *Device) restock(ctx context.Context, own identity, left Stock) error {
	fresh, err := own.OneTimeKeys()
	if err == nil {
		err = own.GenOneTimeKeys(uint(max(0, stocked-left.OneTimeKeys-len(fresh))))
	}
	if err == nil && left.FallbackUsed && len(own.FallbackKeyUnpublished()) == 0 {
		err = own.GenFallbackKey()
	}
	if err == nil {
		fresh, err = own.OneTimeKeys()
	}
	if err != nil {
		return err
	}
	oneTime, fallback := object{}, object{}
	for name, key := range fresh {
		if oneTime[OneTimeKey+":"+name], err = d.signed(object{"key": key}, d.ID, own.Sign); err != nil {
			return err
		}
	}
	for name, key := range own.FallbackKeyUnpublished() {
		if fallback[OneTimeKey+":"+name], err = d.signed(object{"key": key, "fallback": true}, d.ID, own.Sign); err != nil {
			return err
		}
	}
	if err := d.save(ctx, own); err != nil {
		return err
	}
	if err := d.Call(ctx, http.MethodPost, "/keys/upload", object{"one_time_keys": oneTime, "fallback_keys": fallback}, nil); err != nil {
		return err
	}
	own.MarkKeysAsPublished()
	return d.save(ctx, own)
}

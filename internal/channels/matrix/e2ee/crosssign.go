package e2ee

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/http"
)

// signer is a cross-signing key's seed.
type signer [ed25519.SeedSize]byte

func (s signer) public() string {
	return base64.RawStdEncoding.EncodeToString(ed25519.NewKeyFromSeed(s[:]).Public().(ed25519.PublicKey))
}

func (s signer) sign(message []byte) ([]byte, error) {
	return base64.RawStdEncoding.AppendEncode(nil, ed25519.Sign(ed25519.NewKeyFromSeed(s[:]), message)), nil
}

// crossSign has the account vouch for the device, since some clients share keys with no other.
// It gives the account an identity only if it has none.
func (d *Device) crossSign(ctx context.Context, own identity, known directory) error {
	var keys struct{ Master, Self, Others signer }
	name := Name("cross-signing", d.User)
	if err := d.Store.Get(ctx, name, &keys); err != nil {
		return err
	}
	var master struct {
		Keys map[string]string `json:"keys"`
	}
	_ = json.Unmarshal(known.Masters[d.User], &master) // An account may have none.
	switch {
	case len(master.Keys) > 0 && (keys.Master == signer{} || master.Keys["ed25519:"+keys.Master.public()] == ""):
		return errors.New("another client holds the account's cross-signing keys")
	case len(master.Keys) == 0:
		for _, key := range []*signer{&keys.Master, &keys.Self, &keys.Others} {
			_, _ = rand.Read(key[:])
		}
		if err := d.Store.Put(ctx, name, keys); err != nil {
			return err
		}
		upload := object{}
		for usage, key := range map[string]signer{"master": keys.Master, "self_signing": keys.Self, "user_signing": keys.Others} {
			public := object{"user_id": d.User, "usage": []string{usage}, "keys": object{"ed25519:" + key.public(): key.public()}}
			signed, err := d.signed(public, keys.Master.public(), keys.Master.sign)
			if err != nil {
				return err
			}
			upload[usage+"_key"] = signed
		}
		if err := d.Call(ctx, http.MethodPost, "/keys/device_signing/upload", upload, nil); err != nil {
			return err
		}
	case isSigned(known.Devices[d.User][d.ID], d.User, keys.Self.public(), keys.Self.public()):
		return nil
	}
	device, err := d.signed(d.publicKeys(own), keys.Self.public(), keys.Self.sign)
	if err != nil {
		return err
	}
	var answer struct {
		Failures object `json:"failures"`
	}
	err = d.Call(ctx, http.MethodPost, "/keys/signatures/upload", object{d.User: object{d.ID: device}}, &answer)
	if err == nil && len(answer.Failures) > 0 {
		return errors.New("the homeserver refused the device's signature")
	}
	return err
}

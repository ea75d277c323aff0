package matrix

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"holdfast/internal/channels"
	"holdfast/internal/channels/matrix/e2ee"
)

// wrongPasswordPause keeps retries from using up the account's allowance of failed logins.
const wrongPasswordPause = time.Minute

// session is the account, signed in as one device.
type session struct {
	*account
	bearer string
	device *e2ee.Device
}

// login is what a password was exchanged for.
type login struct {
	User   string `json:"user_id"`
	Device string `json:"device_id"`
	Token  string `json:"access_token"`
	// Password is a digest of the one that was used, so that another is tried and not assumed right.
	Password string `json:"password_digest"`
}

// signIn returns the session, whose device's keys are published.
func (a *account) signIn(ctx context.Context) (*session, error) {
	select {
	case a.signingIn <- struct{}{}:
		defer func() { <-a.signingIn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if s := a.current.Load(); s != nil {
		return s, nil
	}
	store, err := e2ee.OpenStore(a.Env)
	if err != nil {
		return nil, err
	}
	s := &session{account: a, bearer: a.token}
	var who login
	if a.token != "" {
		err = s.identify(ctx, &who)
	} else {
		err = store.Alone(ctx, func() error { return s.logIn(ctx, store, &who) })
	}
	if err == nil {
		s.device = &e2ee.Device{User: who.User, ID: who.Device, Store: store, Logger: a.Logger, Call: s.call}
		err = s.device.Publish(ctx)
	}
	switch {
	case errors.Is(err, e2ee.ErrForeignDevice):
		return nil, &channels.Error{Reason: "channels.matrix.access_token belongs to a device whose encryption keys Holdfast does not have, as one copied from another client does. Set channels.matrix.password instead, or give the token of a new login."}
	case channels.IsPermanent(err):
		// A delivery should outlast whatever keeps the account from signing in.
		return nil, &channels.Error{Reason: "Holdfast cannot sign in at channels.matrix.homeserver. " + err.Error()}
	case err != nil:
		return nil, err
	}
	a.current.Store(s)
	return s, nil
}

func (s *session) identify(ctx context.Context, who *login) error {
	switch err := s.call(ctx, http.MethodGet, "/account/whoami", nil, who); {
	case err != nil:
		return err
	case who.User == "":
		return errNoHomeserver
	case strings.HasPrefix(s.user, "@") && !strings.EqualFold(s.user, who.User):
		return &channels.Error{Reason: fmt.Sprintf("channels.matrix.access_token belongs to %s, and channels.matrix.user_id is %s. Correct one of them.", who.User, s.user)}
	case who.Device == "":
		return &channels.Error{Reason: "channels.matrix.access_token has no device, which encryption needs. Set channels.matrix.password instead, or give the token of a login."}
	}
	return nil
}

// logIn uses the last login while it lasts. The device's id is saved first, so that no crash leaves a second device.
func (s *session) logIn(ctx context.Context, store *e2ee.Store, who *login) error {
	name, password := e2ee.Name("login", strings.ToLower(s.user)), e2ee.Name("password", s.homeserver, s.password)
	if err := store.Get(ctx, name, who); err != nil {
		return err
	}
	if who.Password == password {
		s.Hide(who.Token)
		s.bearer = who.Token
		if err := s.call(ctx, http.MethodGet, "/account/whoami", nil, nil); refusalOf(err).status != http.StatusUnauthorized {
			return err
		}
		s.bearer = ""
	}
	if who.Device == "" {
		who.Device = rand.Text()[:10]
		if err := store.Put(ctx, name, who); err != nil {
			return err
		}
	}
	who.Token = ""
	err := s.call(ctx, http.MethodPost, "/login", object{
		"type": "m.login.password", "identifier": object{"type": "m.id.user", "user": s.user}, "password": s.password,
		"device_id": who.Device, "initial_device_display_name": s.deviceName,
	}, who)
	switch {
	case refusalOf(err).Code == "M_FORBIDDEN":
		return &channels.Error{Reason: "The Matrix homeserver refuses channels.matrix.password for " + s.user + ". Check it, and channels.matrix.user_id.", RetryAfter: wrongPasswordPause}
	case err != nil:
		return err
	case who.Token == "":
		return errNoHomeserver
	}
	s.Hide(who.Token)
	s.bearer, who.Password = who.Token, password
	return store.Put(ctx, name, who)
}

// load reads a record of the account's, and save writes it. Unlike a device's keys, these outlast the home's key.
func (s *session) load(ctx context.Context, kind, about string, record any) error {
	saved, err := s.State.Get(ctx, e2ee.Name(kind, s.device.User, about))
	if err != nil || saved == nil {
		return err
	}
	return json.Unmarshal(saved, record)
}

func (s *session) save(ctx context.Context, kind, about string, record any) error {
	return s.State.Set(ctx, e2ee.Name(kind, s.device.User, about), encode(record))
}

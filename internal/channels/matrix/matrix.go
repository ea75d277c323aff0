// Package matrix is an account on a Matrix homeserver, with end-to-end encryption.
package matrix

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"holdfast/internal/channels"
	"holdfast/internal/config"
)

// Kind is Matrix.
var Kind = channels.Kind{Name: "matrix", Title: "Matrix", New: open}

// maxFileBytes is Synapse's default.
const maxFileBytes = 50 << 20

type account struct {
	channels.Env
	homeserver, user string
	password, token  string
	deviceName       string
	client           *http.Client

	current atomic.Pointer[session]
	// signingIn has room for one.
	signingIn chan struct{}
	// typingIn holds the rooms in which this process has shown the agent as typing.
	typingIn sync.Map
}

func open(settings *config.Config, env channels.Env) (channels.Adapter, error) {
	section := settings.Channels.Matrix
	a := &account{
		Env: env, homeserver: strings.TrimRight(section.Homeserver, "/"), user: strings.TrimSpace(section.UserID),
		deviceName: cmp.Or(section.DeviceName, "Holdfast"), signingIn: make(chan struct{}, 1),
		client: &http.Client{Transport: http.DefaultTransport.(*http.Transport).Clone()},
	}
	var err error
	if a.token, err = section.AccessToken.Resolve(); err != nil {
		return nil, fmt.Errorf("channels.matrix.access_token: %w", err)
	}
	if a.token == "" {
		if a.password, err = section.Password.Resolve(); err != nil {
			return nil, fmt.Errorf("channels.matrix.password: %w", err)
		}
	}
	switch {
	case a.homeserver == "":
		return nil, errors.New("channels.matrix.homeserver is not set; give its address, as in https://matrix.example.com")
	case a.token == "" && a.password == "":
		return nil, errors.New("neither channels.matrix.password nor channels.matrix.access_token is set; run `holdfast channels add matrix`")
	case a.token == "" && a.user == "":
		return nil, errors.New(`channels.matrix.user_id is not set; a password needs its account, as in "@agent:example.com"`)
	case strings.ContainsFunc(a.token, func(r rune) bool { return r <= ' ' || r > '~' }):
		return nil, errors.New("channels.matrix.access_token is not a token: it has a space or an odd character")
	}
	return a, nil
}

// Traits sets only a light pace: each homeserver has limits of its own, and says when they are met.
// It sets no Silence, since every request has a deadline.
func (a *account) Traits() channels.Traits {
	return channels.Traits{Format: Format, Choices: true, Streams: true, MaxFileBytes: maxFileBytes, Gap: time.Second / 10}
}

func (a *account) Check(ctx context.Context) (string, error) {
	s, err := a.signIn(ctx)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%s, device %s", s.device.User, s.device.ID), s.call(ctx, http.MethodGet, "/account/whoami", nil, nil)
}

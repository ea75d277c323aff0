package oauth

import (
	"context"
	"crypto/rand"
	"errors"
	"net/url"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"holdfast/internal/domain"
)

// signInWithin is how long a sign-in that was begun can be finished.
const signInWithin = 30 * time.Minute

type pending struct {
	Client   Client    `json:"client"`
	Expires  time.Time `json:"expires"`
	State    string    `json:"state,omitempty"`
	Verifier string    `json:"verifier,omitempty"`

	DeviceCode string `json:"device_code,omitempty"`
	Interval   int64  `json:"interval,omitempty"`
}

// Device is what a person needs to approve a sign-in on another machine.
type Device struct {
	URL     string    `json:"url"`
	Code    string    `json:"code"`
	Expires time.Time `json:"expires"`
}

// Begin returns the address to open in any browser. Give Finish the address at which that browser ends up.
func (a Account) Begin(ctx context.Context, client Client) (string, error) {
	if err := client.check(client.AuthURL); err != nil {
		return "", err
	}
	begun := &pending{Client: client, Expires: time.Now().Add(signInWithin), State: rand.Text(), Verifier: oauth2.GenerateVerifier()}
	options := []oauth2.AuthCodeOption{oauth2.S256ChallengeOption(begun.Verifier)}
	for name, value := range client.Params {
		options = append(options, oauth2.SetAuthURLParam(name, value))
	}
	if client.Resource != "" {
		options = append(options, oauth2.SetAuthURLParam("resource", client.Resource))
	}
	return client.config().AuthCodeURL(begun.State, options...), a.keep(ctx, begun)
}

// Finish trades the code in a pasted address for tokens. After a bad paste it can be called again.
func (a Account) Finish(ctx context.Context, pasted string) error {
	begun, err := a.begun(false)
	if err != nil {
		return err
	}
	code, err := a.codeIn(pasted, begun)
	if err != nil {
		return err
	}
	token, err := begun.Client.config().Exchange(a.through(ctx, begun.Client), code, oauth2.VerifierOption(begun.Verifier))
	return a.complete(ctx, begun, token, err)
}

func (a Account) codeIn(pasted string, begun *pending) (string, error) {
	_, query, _ := strings.Cut(strings.Trim(pasted, "\ufeff \t\r\n\"'<>"), "?")
	query, _, _ = strings.Cut(query, "#")
	values, _ := url.ParseQuery(query) // What can be read is checked below.
	switch issuer := values.Get("iss"); {
	case values.Get("code") == "" && values.Get("error") == "":
		return "", domain.Errorf(domain.Invalid, "that address has no code; paste all of the browser's address bar after you have approved, even if the page did not load")
	case values.Get("state") != begun.State:
		return "", domain.Errorf(domain.Invalid, "that address is from another sign-in; use the link that was shown last")
	case issuer != "" && begun.Client.Issuer != "" && issuer != begun.Client.Issuer:
		return "", domain.Errorf(domain.Invalid, "that address is from another provider than %s", begun.Client.Issuer)
	case values.Get("error") != "":
		return "", a.signInAgain("the provider answered " + describe(values.Get("error"), values.Get("error_description")))
	}
	return values.Get("code"), nil
}

// BeginDevice starts the device flow (RFC 8628). Show the result, then call FinishDevice.
func (a Account) BeginDevice(ctx context.Context, client Client) (Device, error) {
	if err := client.check(client.DeviceURL); err != nil {
		return Device{}, err
	}
	answer, err := client.config().DeviceAuth(a.through(ctx, client))
	if err != nil {
		return Device{}, a.explain(err)
	}
	begun := &pending{Client: client, Expires: time.Now().Add(signInWithin), DeviceCode: answer.DeviceCode, Interval: max(answer.Interval, 0)}
	if !answer.Expiry.IsZero() && answer.Expiry.Before(begun.Expires) {
		begun.Expires = answer.Expiry
	}
	return Device{URL: answer.VerificationURI, Code: answer.UserCode, Expires: begun.Expires}, a.keep(ctx, begun)
}

// FinishDevice waits until the person has approved or the code has expired.
// If the context ends first, it returns the context's error and can be called again.
func (a Account) FinishDevice(ctx context.Context) error {
	begun, err := a.begun(true)
	if err != nil {
		return err
	}
	token, err := begun.Client.config().DeviceAccessToken(a.through(ctx, begun.Client),
		&oauth2.DeviceAuthResponse{DeviceCode: begun.DeviceCode, Interval: begun.Interval, Expiry: begun.Expires})
	switch {
	case err != nil && ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, context.DeadlineExceeded) && time.Now().After(begun.Expires):
		return a.signInAgain("the code expired")
	}
	return a.complete(ctx, begun, token, err)
}

func (a Account) keep(ctx context.Context, begun *pending) error {
	return a.update(ctx, func(stored *record) error {
		stored.Pending = begun
		return nil
	})
}

func (a Account) begun(device bool) (*pending, error) {
	stored, err := a.load()
	if err != nil {
		return nil, err
	}
	if begun := stored.Pending; begun == nil || time.Now().After(begun.Expires) || device != (begun.DeviceCode != "") {
		return nil, a.signInAgain("no sign-in is under way, or it has expired")
	}
	return stored.Pending, nil
}

func (a Account) complete(ctx context.Context, begun *pending, token *oauth2.Token, err error) error {
	if err != nil {
		return a.explain(err)
	}
	return a.update(context.WithoutCancel(ctx), func(stored *record) error {
		*stored = record{Client: begun.Client, Token: token}
		return nil
	})
}

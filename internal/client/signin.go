package client

import (
	"context"
	"net/http"
	"net/url"
	"time"

	"holdfast/internal/domain"
)

// Access says whom a credential signs in, and what it allows.
type Access struct {
	User   string   `json:"user,omitempty" doc:"The caller, if left out"`
	Scopes []string `json:"scopes,omitempty" maxItems:"8" doc:"Some of read, write, approvals and admin"`
}

// NewToken asks for a token. Its scopes are read and write if left out.
type NewToken struct {
	Name string `json:"name" doc:"What it is for"`
	Access
	ExpiresIn string `json:"expires_in,omitempty" doc:"Such as 90d; never, if left out"`
}

// IssuedToken is a new token with its secret, which is shown this once.
type IssuedToken struct {
	domain.Token
	Secret string `json:"token"`
}

// NewPairingCode asks for a code. Its scopes are read, write and approvals if left out.
type NewPairingCode struct {
	Access
	ExpiresIn string `json:"expires_in,omitempty" doc:"At most 30d; 10m, if left out"`
}

// PairingCode can be traded once for a token at POST /pair.
type PairingCode struct {
	Code      string    `json:"code"`
	User      string    `json:"user"`
	Scopes    []string  `json:"scopes"`
	ExpiresAt time.Time `json:"expires_at"`
}

// NewPassword is the owner's.
type NewPassword struct {
	Password string `json:"password"`
}

// PasswordSet tells whether the new password signs in.
type PasswordSet struct {
	InUse bool `json:"in_use" doc:"False unless gateway.auth.mode is password"`
}

// DeviceName renames a device.
type DeviceName struct {
	Name string `json:"name"`
}

// Tokens lists the tokens that the caller manages, newest first.
func (c *Client) Tokens(ctx context.Context, paging Paging) (List[domain.Token], error) {
	return Call[List[domain.Token]](ctx, c, Request{Path: "/tokens", Query: paging.query(map[string]string{})})
}

// CreateToken issues a token.
func (c *Client) CreateToken(ctx context.Context, token NewToken) (IssuedToken, error) {
	return Call[IssuedToken](ctx, c, Request{Method: http.MethodPost, Path: "/tokens", Body: token})
}

// RevokeToken ends a token and its connections.
func (c *Client) RevokeToken(ctx context.Context, id string) (domain.Token, error) {
	return Call[domain.Token](ctx, c, Request{Method: http.MethodDelete, Path: "/tokens/" + url.PathEscape(id)})
}

// CreatePairingCode makes a code in place of the user's earlier one.
func (c *Client) CreatePairingCode(ctx context.Context, code NewPairingCode) (PairingCode, error) {
	return Call[PairingCode](ctx, c, Request{Method: http.MethodPost, Path: "/pairing-codes", Body: code})
}

// SetPassword changes the owner's password.
func (c *Client) SetPassword(ctx context.Context, password string) (PasswordSet, error) {
	return Call[PasswordSet](ctx, c, Request{Method: http.MethodPut, Path: "/password", Body: NewPassword{Password: password}})
}

// Devices lists the devices that wait for approval, then those that are paired.
func (c *Client) Devices(ctx context.Context, paging Paging) (List[domain.Device], error) {
	return Call[List[domain.Device]](ctx, c, Request{Path: "/devices", Query: paging.query(map[string]string{})})
}

// ApproveDevice pairs the device that made a request. Without scopes it gets those that it asked for.
func (c *Client) ApproveDevice(ctx context.Context, request string, access Access) (domain.Device, error) {
	return Call[domain.Device](ctx, c, Request{Method: http.MethodPost, Path: "/device-requests/" + url.PathEscape(request), Body: access})
}

// RejectDevice drops a request.
func (c *Client) RejectDevice(ctx context.Context, request string) (domain.Device, error) {
	return Call[domain.Device](ctx, c, Request{Method: http.MethodDelete, Path: "/device-requests/" + url.PathEscape(request)})
}

// RenameDevice changes the name by which a device is listed.
func (c *Client) RenameDevice(ctx context.Context, id, name string) (domain.Device, error) {
	return Call[domain.Device](ctx, c, Request{Method: http.MethodPatch, Path: "/devices/" + url.PathEscape(id), Body: DeviceName{Name: name}})
}

// RemoveDevice forgets a device, and ends its token and connections.
func (c *Client) RemoveDevice(ctx context.Context, id string) (domain.Device, error) {
	return Call[domain.Device](ctx, c, Request{Method: http.MethodDelete, Path: "/devices/" + url.PathEscape(id)})
}

// SignInLink returns a link that signs a browser in and opens the local path next, or the Temporal UI.
func (c *Client) SignInLink(ctx context.Context, next string) (SignInLink, error) {
	return Call[SignInLink](ctx, c, Request{Method: http.MethodPost, Path: "/sign-in-links", Body: NewSignInLink{Next: next}})
}

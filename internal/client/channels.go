package client

import (
	"context"
	"net/http"
	"net/url"

	"holdfast/internal/domain"
)

// PairedUser says whose account a sender is.
type PairedUser struct {
	User string `json:"user" minLength:"1" doc:"A user's id, such as owner"`
}

// Channels lists the chat channels.
func (c *Client) Channels(ctx context.Context) (List[domain.Channel], error) {
	return Call[List[domain.Channel]](ctx, c, Request{Path: "/channels"})
}

// AddChannel adds a chat channel, or changes its keys.
func (c *Client) AddChannel(ctx context.Context, added domain.NewChannel) (domain.Channel, error) {
	return Call[domain.Channel](ctx, c, Request{Method: http.MethodPost, Path: "/channels", Body: added})
}

// RemoveChannel switches a chat channel off, and deletes its secrets.
func (c *Client) RemoveChannel(ctx context.Context, name string) (domain.Channel, error) {
	return Call[domain.Channel](ctx, c, Request{Method: http.MethodDelete, Path: "/channels/" + url.PathEscape(name)})
}

// CheckChannels tries each channel's credentials and settings.
func (c *Client) CheckChannels(ctx context.Context) (List[domain.ChannelCheckup], error) {
	return Call[List[domain.ChannelCheckup]](ctx, c, Request{Method: http.MethodPost, Path: "/channels/doctor"})
}

// ChannelPairings lists the senders who ask to talk.
func (c *Client) ChannelPairings(ctx context.Context) (List[domain.ChannelPairing], error) {
	return Call[List[domain.ChannelPairing]](ctx, c, Request{Path: "/channels/pairings"})
}

// ApproveChannelPairing makes the sender who has a code one of a user's identities.
func (c *Client) ApproveChannelPairing(ctx context.Context, code, user string) (domain.ChannelPairing, error) {
	path := "/channels/pairings/" + url.PathEscape(code) + "/approve"
	return Call[domain.ChannelPairing](ctx, c, Request{Method: http.MethodPost, Path: path, Body: PairedUser{User: user}})
}

// RejectChannelPairing refuses the sender who has a code.
func (c *Client) RejectChannelPairing(ctx context.Context, code string) (domain.ChannelPairing, error) {
	return Call[domain.ChannelPairing](ctx, c, Request{Method: http.MethodPost, Path: "/channels/pairings/" + url.PathEscape(code) + "/reject"})
}

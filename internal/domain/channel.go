package domain

import "time"

// FromChat reports whether a person sent the run's message from the chat that gets its reply.
func (r Run) FromChat() bool {
	return r.Source == "" && r.Options.Deliver != nil && r.Options.Deliver.Chat != "" && r.Options.Deliver.Channel == string(r.Origin)
}

// ChannelState is how a chat service's connection stands.
type ChannelState string

// The states of a channel.
const (
	ChannelOff        ChannelState = "off"
	ChannelConnecting ChannelState = "connecting"
	ChannelConnected  ChannelState = "connected"
	ChannelDegraded   ChannelState = "degraded"
)

// Channel is a chat service that is configured.
type Channel struct {
	Name  string       `json:"name"`
	Title string       `json:"title"`
	State ChannelState `json:"state" enum:"off,connecting,connected,degraded"`
	Since time.Time    `json:"since,omitzero"`
	// Problem says what to do, and Detail what the last failure was.
	Problem string `json:"problem,omitempty"`
	Detail  string `json:"detail,omitempty"`
	// Elsewhere is true when another gateway holds the connection.
	Elsewhere bool `json:"elsewhere,omitempty"`
}

// ChannelCheckup is what trying a channel's credentials and settings found.
type ChannelCheckup struct {
	Channel
	Account  string   `json:"account,omitempty"`
	Findings []string `json:"findings" doc:"Empty when all is well"`
}

// ChannelPairing is a sender who waits for an admin to say whose account theirs is.
type ChannelPairing struct {
	Code    string `json:"code"`
	Channel string `json:"channel"`
	Sender  string `json:"sender"`
	// Name is what the sender calls themselves, and proves nothing.
	Name      string    `json:"name"`
	ExpiresAt time.Time `json:"expires_at"`
	Target    Target    `json:"-"`
}

// NewChannel adds a chat service to the config, or changes its keys.
type NewChannel struct {
	Name     string            `json:"name"`
	Settings map[string]any    `json:"settings,omitempty" doc:"Keys of channels.NAME"`
	Secrets  map[string]string `json:"secrets,omitempty" doc:"Keys whose values go to the vault, such as bot_token"`
}

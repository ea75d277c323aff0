// Package channeltest is the contract that every adapter passes: channeltest.Run(t, Kind, start).
// It drives the real hub, intake, delivery step and database against the adapter's server or fake.
package channeltest

// Service is the far side of an adapter, with one person on it. The suite tests
// more of an adapter whose service also has the optional interfaces below.
type Service interface {
	// Config returns the keys of the channel's section as a YAML flow mapping, with Person as its sole allowed user.
	Config() string
	Person() string
	// Say has the person write to the agent directly, whether or not it is connected.
	Say(text string)
	// Seen returns what the agent has sent to anyone, oldest first, with edits applied.
	Seen() []Seen
}

// Seen is a message as its reader has it.
type Seen struct {
	ID string
	// Text is what shows, with markup and escapes resolved as far as the fake can.
	Text string
	// AlertsAll is true if the message would notify a whole room.
	AlertsAll bool
	// Choices are the buttons or reactions on offer, in order.
	Choices []string
	// FileName and File are set for an attachment.
	FileName string
	File     []byte
}

// Strangers is a service on which someone who is not allowed can write to the agent directly.
type Strangers interface{ SayAsStranger(text string) }

// Replays is a service that can hand over every earlier message again.
type Replays interface{ Replay() }

// Presses is a service on which the person can pick one of a message's Choices.
type Presses interface {
	Press(message Seen, choice int)
}

// Groups is a service with a group that holds the agent, the person and a stranger.
type Groups interface {
	SayInGroup(text string, stranger, mention bool)
}

// Files is a service on which the person can send a file.
type Files interface {
	SendFile(name string, data []byte)
}

// Oddities is a service on which the person can send a kind of message that the adapter cannot read.
type Oddities interface{ SendUnsupported() }

// Outages is a service that can fail the next sends with a passing error, such as 502.
type Outages interface{ FailSends(count int) }

// Credentials is a service that can give a Config whose secret it refuses.
type Credentials interface {
	WrongConfig() (config, secret string)
}

// Posts is a service that posts to a channels.Webhook. It is told the address before anything is said.
type Posts interface{ PostTo(url string) }

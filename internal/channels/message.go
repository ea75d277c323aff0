package channels

import (
	"context"
	"io"

	"holdfast/internal/channels/markup"
	"holdfast/internal/domain"
)

// Chat is a place on a service.
type Chat struct {
	// ID is the service's own. It is empty when all that is known is User, as for
	// a job's target, and the adapter then finds or opens the direct chat.
	ID string
	// User is the other person in a direct chat. It is empty for a group.
	User string
	// Thread, if set, is a part of the chat with a conversation of its own.
	Thread string
}

// IsGroup reports whether several people may read the chat.
func (c Chat) IsGroup() bool { return c.User == "" }

// Sender is who wrote or pressed.
type Sender struct {
	// ID is what allowed_users holds, and cannot be chosen by its bearer. Name is only shown.
	ID, Name string
	// Unverified means that nothing proves the ID, as with a bare From line.
	// Such a sender is nobody: they get no answer, and can only set off a Trigger.
	Unverified bool
}

// Incoming is a message from a person. Adapters drop their own, other bots' and auto-replies.
type Incoming struct {
	// Key is the same for every redelivery, and unique on the channel.
	Key string
	// ID is what a reply passes as Outgoing.ReplyTo.
	ID     string
	Chat   Chat
	Sender Sender
	// Text is the sender's own words, without the mention of the agent. Commands start with a slash.
	Text string
	// Quoted is what someone else wrote: a forwarded message, or the one replied to. It is untrusted.
	Quoted string
	// Mentioned is true if a group's message names the agent or replies to it.
	Mentioned bool
	Files     []File
	// Unsupported names a kind of message that cannot be read, in the plural, as in "stickers".
	Unsupported string
	// Trigger, if set, makes the message the data of an unattended run and not a chat.
	Trigger *Trigger
}

// File is an attachment, which is fetched only if its sender may talk.
type File struct {
	Name string
	// Size is what the service claims, or 0.
	Size int64
	// Voice marks speech, which is transcribed. Its Name has the format's extension.
	Voice bool
	Open  func(context.Context) (io.ReadCloser, error)
}

// Trigger is an automation that a message sets off, whoever sent it. It runs for the owner in a
// conversation of its own and without private memory, and the sender hears nothing.
type Trigger struct {
	Name, Instructions string
	// Options gives the run's Model, Tools, Deliver and ApprovalTarget.
	Options domain.RunOptions
}

// Press is a button pressed or a reaction added.
type Press struct {
	// Key is as in Incoming.
	Key    string
	Chat   Chat
	Sender Sender
	// Value is that of a button's Choice. A reaction has Emoji, and the id of the Message it is on.
	Value          string
	Emoji, Message string
	// Answer, if set, shows the presser a short plain text. Without it a refusal is sent as a message.
	Answer func(ctx context.Context, text string) error
}

// Choice is an answer on offer. Value is at most 64 bytes of ASCII, and Label 20 characters.
type Choice struct {
	Label, Value, Emoji string
}

// Outgoing is one message within the service's limits: a Piece, or a File with no text.
type Outgoing struct {
	// Key is the same for every try at this message. It is at most 25 letters and digits,
	// for use as a transaction id, nonce or Message-ID.
	Key  string
	Chat Chat
	// ReplyTo is the Incoming.ID that this answers, if any. The adapter decides whether to show that.
	ReplyTo string
	markup.Piece
	Choices []Choice
	File    *Upload
}

// Upload is a file to send.
type Upload struct {
	Name string
	// Type is read from the bytes, as in image/png.
	Type string
	Data []byte
}

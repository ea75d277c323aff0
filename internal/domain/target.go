package domain

import (
	"strings"
	"unicode"
)

// Target is a place to which messages are delivered. At most one of
// Conversation, Channel and Webhook is set; the zero value is the owner's home chat.
type Target struct {
	Conversation string `json:"conversation,omitempty"`
	// Channel names a chat service, with DM or Room saying where on it.
	Channel string `json:"channel,omitempty"`
	DM      string `json:"dm,omitempty"`
	Room    string `json:"room,omitempty"`
	// Chat, Thread and ReplyTo are the service's own ids, on a target that a message from there gave.
	Chat    string `json:"chat,omitempty"`
	Thread  string `json:"thread,omitempty"`
	ReplyTo string `json:"reply_to,omitempty"`
	// Webhook names an entry of webhooks.outbound, which keeps its URL and secret out of the database.
	Webhook string `json:"webhook,omitempty"`
}

// maxTargetPart is also the limit on a conversation's name.
const maxTargetPart = 256

const targetForms = "home, none, conversation:NAME, webhook:NAME, channel:NAME:dm:ID or channel:NAME:room:ID"

// ParseTarget reads what Target.String writes. It returns nil for "none".
func ParseTarget(text string) (*Target, error) {
	kind, name, _ := strings.Cut(text, ":")
	kind, name = strings.ToLower(strings.TrimSpace(kind)), strings.TrimSpace(name)
	var target Target
	switch {
	case kind == "none" && name == "":
		return nil, nil
	case kind == "home" && name == "":
		return &target, nil
	case kind == "conversation":
		target.Conversation = name
	case kind == "webhook":
		target.Webhook = name
	case kind == "channel":
		target = parseChannel(name)
	}
	if target == (Target{}) {
		// The text is not quoted, since it may be a URL with a token in it.
		return nil, Errorf(Invalid, "That is not a target. Write %s.", targetForms)
	}
	if err := target.Check(); err != nil {
		return nil, err
	}
	return &target, nil
}

// parseChannel returns the zero Target for text that it cannot read.
func parseChannel(text string) Target {
	channel, place, hasPlace := strings.Cut(text, ":")
	kind, id, _ := strings.Cut(place, ":")
	target := Target{Channel: strings.ToLower(strings.TrimSpace(channel))}
	switch {
	case !hasPlace:
	case id != "" && strings.EqualFold(kind, "dm"):
		target.DM = id
	case id != "" && strings.EqualFold(kind, "room"):
		target.Room = id
	default:
		return Target{}
	}
	return target
}

// Check refuses a target that names several places, or could not be stored and shown as it is.
func (t Target) Check() error {
	for _, part := range []string{t.Conversation, t.Channel, t.DM, t.Room, t.Webhook} {
		if len(part) > maxTargetPart || CleanText(part) != part || strings.ContainsFunc(part, unicode.IsControl) {
			return Errorf(Invalid, "A name in a target must be UTF-8 of at most %d bytes, without control characters.", maxTargetPart)
		}
	}
	switch {
	case t.Conversation != "" && t.Channel+t.Webhook != "", t.Channel != "" && t.Webhook != "":
		return Errorf(Invalid, "A target is one conversation, channel or webhook. Keep one.")
	case t.DM != "" && t.Room != "":
		return Errorf(Invalid, "A target has a dm or a room. Keep one.")
	case t.Channel == "" && t.DM+t.Room != "":
		return Errorf(Invalid, "A dm or a room needs its channel.")
	}
	return nil
}

// String writes the target as people type it. A nil target is "none".
func (t *Target) String() string {
	switch {
	case t == nil:
		return "none"
	case t.Conversation != "":
		return "conversation:" + t.Conversation
	case t.Webhook != "":
		return "webhook:" + t.Webhook
	case t.DM != "":
		return "channel:" + t.Channel + ":dm:" + t.DM
	case t.Room != "":
		return "channel:" + t.Channel + ":room:" + t.Room
	case t.Channel != "":
		return "channel:" + t.Channel
	}
	return "home"
}

// AllClear is the reply with which an unattended run says that it has nothing to report.
const AllClear = "HEARTBEAT_OK"

// IsAllClear reports whether a reply asks not to be shown. Models tend to dress the word up a little.
func IsAllClear(reply string) bool {
	return strings.EqualFold(strings.Trim(reply, " \t\r\n.!*`\"'"), AllClear)
}

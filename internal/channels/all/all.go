// Package all lists the chat services that this build can join.
package all

import (
	"holdfast/internal/channels"
	"holdfast/internal/channels/email"
	"holdfast/internal/channels/telegram"
)

// Kinds has a line for each adapter.
var Kinds = []channels.Kind{
	telegram.Kind,
	email.Kind,
}

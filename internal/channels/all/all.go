// Package all lists the chat services that this build can join.
package all

import (
	"holdfast/internal/channels"
)

// Kinds has a line for each adapter.
var Kinds = []channels.Kind{}

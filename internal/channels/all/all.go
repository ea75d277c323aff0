// Package all lists the chat services that this build can join.
package all

import (
	"holdfast/internal/channels"
	"holdfast/internal/channels/discord"
	"holdfast/internal/channels/email"
	"holdfast/internal/channels/imessage"
	"holdfast/internal/channels/matrix"
	"holdfast/internal/channels/slack"
	"holdfast/internal/channels/telegram"
	"holdfast/internal/channels/whatsapp"
)

// Kinds has a line for each adapter.
var Kinds = []channels.Kind{
	telegram.Kind,
	matrix.Kind,
	email.Kind,
	slack.Kind,
	discord.Kind,
	whatsapp.Kind,
	imessage.Kind,
}

package channels

import "context"

// Host is an Inbox that also judges invitations, for a service on which the agent chooses what to join. The hub's is one.
type Host interface {
	// Welcomes reports whether the agent should join a chat at someone's invitation.
	Welcomes(ctx context.Context, inviter Sender, chat Chat) (bool, error)
}

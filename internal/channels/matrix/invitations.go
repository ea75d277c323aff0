package matrix

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"holdfast/internal/channels"
)

const maxJoinTries = 30

// invitation is kept while it cannot be accepted: a sync tells of it once, and the inviter's homeserver may be down.
type invitation struct {
	Room, From string
	Direct     bool
	Tries      int
}

// answerInvitations answers the new ones, and those that failed if a retry is due.
func (l *listener) answerInvitations(ctx context.Context, news batch, due bool) error {
	for id, invited := range news.Rooms.Invited {
		l.at.Invitations = slices.DeleteFunc(l.at.Invitations, func(old invitation) bool { return old.Room == id })
		// The inviter's homeserver chooses the other events. Ours adds the real invitation after them.
		for _, e := range slices.Backward(invited.State.Events) {
			if e.membershipOf(l.device.User) == "invite" {
				l.at.Invitations = append(l.at.Invitations, invitation{Room: id, From: e.Sender, Direct: contentOf[stateContent](e.Content).Direct})
				break
			}
		}
	}
	var unanswered []invitation
	for _, invited := range l.at.Invitations {
		if invited.Tries == 0 || due {
			again, err := l.answer(ctx, invited)
			if err != nil {
				return err
			}
			if invited.Tries++; !again || invited.Tries == maxJoinTries {
				continue
			}
		}
		unanswered = append(unanswered, invited)
	}
	l.at.Invitations = unanswered
	return nil
}

func (l *listener) answer(ctx context.Context, invited invitation) (again bool, err error) {
	host, ok := l.inbox.(channels.Host)
	if !ok {
		return false, errors.New("the inbox cannot judge invitations")
	}
	chat := channels.Chat{ID: invited.Room}
	if invited.Direct {
		chat.User = invited.From
	}
	welcome, err := host.Welcomes(ctx, channels.Sender{ID: invited.From}, chat)
	if err != nil {
		return false, err
	}
	if !welcome {
		l.Logger.Info("declined an invitation that the channel's settings do not allow", "sender", invited.From, "room", invited.Room)
		_ = l.call(ctx, http.MethodPost, route("/rooms/%s/leave", invited.Room), object{}, nil) // Unanswered is as good.
		return false, ctx.Err()
	}
	if err = l.call(ctx, http.MethodPost, route("/rooms/%s/join", invited.Room), object{}, nil); err != nil && ctx.Err() == nil {
		l.Logger.Warn("could not join a Matrix room", "room", invited.Room, "error", err)
	}
	return err != nil && !channels.IsPermanent(err), ctx.Err()
}

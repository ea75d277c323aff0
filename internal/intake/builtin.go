package intake

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"holdfast/internal/domain"
)

func (in *Intake) builtinCommands() []Command {
	return append(approvalCommands(),
		Command{Name: "stop", Help: "Stop the reply in progress and drop queued messages", Run: in.stopCommand},
		Command{Name: "cancel", Help: "The same as /stop", Run: in.stopCommand},
		Command{Name: "new", Help: "Start this conversation afresh; the old history is kept for audit", Run: in.resetCommand},
		Command{Name: "reset", Help: "The same as /new", Run: in.resetCommand},
		Command{Name: "help", Help: "List the commands", Run: in.helpCommand},
	)
}

func (in *Intake) stopCommand(ctx context.Context, call Invocation) (string, error) {
	sleeps, err := call.Tx.EndSleepsIn(ctx, call.Tx.Run().ConversationID)
	if err != nil {
		return "", err
	}
	stopped, err := in.stopTurns(ctx, call.Tx.Tx, call.Tx.Run().ConversationID)
	switch {
	case len(stopped) == 0 && sleeps == 0:
		return "Nothing is running.", err
	case sleeps > 0 || slices.ContainsFunc(stopped, domain.Run.Derived):
		return "Stopped, along with what was going on in the background or was to follow later.", err
	case len(stopped) == 1:
		return "Stopped.", err
	default:
		return fmt.Sprintf("Stopped, along with the queued messages (%d).", len(stopped)-1), err
	}
}

func (in *Intake) resetCommand(ctx context.Context, call Invocation) (string, error) {
	stopped, err := in.stopTurns(ctx, call.Tx.Tx, call.Tx.Run().ConversationID)
	if err != nil {
		return "", err
	}
	reply := "This is a fresh conversation."
	if len(stopped) > 0 {
		reply += " What was in progress has been stopped."
	}
	return reply, call.Tx.RetireConversation(ctx)
}

func (in *Intake) helpCommand(_ context.Context, call Invocation) (string, error) {
	var lines []string
	for _, command := range in.commands {
		if call.Who.Admin || !command.Admin {
			lines = append(lines, fmt.Sprintf("- `%s`: %s", strings.TrimSpace("/"+command.Name+" "+command.Args), command.Help))
		}
	}
	return strings.Join(lines, "\n"), nil
}

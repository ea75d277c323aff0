package intake

import (
	"cmp"
	"context"
	"slices"

	"holdfast/db"
	"holdfast/internal/domain"
)

var errNoAccess = domain.Errorf(domain.Forbidden, "This user has been suspended or removed.")

// CommandsFor is Commands without those that who may not use.
func (in *Intake) CommandsFor(ctx context.Context, who domain.Principal) ([]Command, error) {
	user, err := in.store.User(ctx, who.ID)
	return slices.DeleteFunc(in.Commands(), func(command Command) bool {
		return command.Admin && !who.Admin || command.Skill != "" && !user.HasSkill(command.Skill)
	}), err
}

// commandFor finds a command as who may use it. A refusal is a command that fails.
func (in *Intake) commandFor(ctx context.Context, who domain.Principal, name string) (Command, error) {
	command := in.command(name)
	if command.Admin && !who.Admin {
		return failing(domain.Errorf(domain.Forbidden, "Only an admin may use /%s.", name)), nil
	}
	if command.Skill == "" {
		return command, nil
	}
	user, err := in.store.User(ctx, who.ID)
	if err == nil && !user.HasSkill(command.Skill) {
		command = unknownCommand(name)
	}
	return command, err
}

func unknownCommand(name string) Command {
	return failing(domain.Errorf(domain.NotFound, "There is no command /%s. /help lists them.", name))
}

func failing(err error) Command {
	return Command{Run: func(context.Context, Invocation) (string, error) { return "", err }}
}

// mayDecide refuses the answers that are an admin's to give.
func mayDecide(who domain.Principal, approval domain.Approval, decision domain.Decision) error {
	switch {
	case who.Admin:
		return nil
	case approval.Question.ForAdmin:
		return domain.Errorf(domain.Forbidden, "Only an admin can answer this, and they have been asked. /stop withdraws the request.")
	case decision.Approve && decision.Scope == domain.ScopeAlways:
		return domain.Errorf(domain.Forbidden, "Nothing was decided. Only an admin may approve for always. Choose once, conversation or a time.")
	}
	return nil
}

// needsID refuses a bare answer in an admin's home chat while it shows another user's question,
// which is never answered by chance, nor mistaken for one of their own.
func needsID(ctx context.Context, call Invocation) error {
	if !call.Who.Admin {
		return nil
	}
	home, err := call.Tx.HomeChat(ctx, call.Who)
	if err != nil || cmp.Or(home, DefaultConversation) != call.Tx.Run().Conversation {
		return err
	}
	pending, err := call.Tx.Approvals(ctx, call.Who, db.ApprovalFilter{State: domain.ApprovalPending}, db.Paging{Limit: db.MaxPageSize})
	if i := slices.IndexFunc(pending.Items, func(approval domain.Approval) bool { return approval.Owner != call.Who.ID }); i >= 0 {
		return domain.Errorf(domain.Invalid, "A request from the user %s is waiting here. Add the id from the prompt you mean.", pending.Items[i].Owner)
	}
	return err
}

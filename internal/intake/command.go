package intake

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"holdfast/db"
	"holdfast/internal/domain"
)

// Command is a slash command. It skips the queue, and the model never sees it.
type Command struct {
	// Name is lower case, without the slash.
	Name string
	// Args shows what may follow the name.
	Args string
	Help string
	// Admin keeps the command from everyone else, and Skill from those who lack the skill in that folder.
	Admin bool
	Skill string
	// Run returns the reply. Its writes commit together with the command's own
	// run, so a resent command takes effect once. A domain error undoes them
	// and becomes the run's error.
	Run func(context.Context, Invocation) (string, error)
	// Turn, set instead of Run, makes the message an ordinary turn after amending it.
	Turn func(*Submission)
	// Prepare, set instead of Run, is a Turn that may read the store. A domain error refuses the command.
	Prepare func(ctx context.Context, who domain.Principal, args string, sub *Submission) error
}

// Invocation is one use of a command.
type Invocation struct {
	Who  domain.Principal
	Args string
	// Labels are those that the message came with.
	Labels []domain.Label
	// Tx holds the command's own run, and the lock on its conversation.
	Tx *db.RunTx
}

// Register adds commands. Call it before the intake is shared.
func (in *Intake) Register(commands ...Command) { in.commands = append(in.commands, commands...) }

// Commands lists the slash commands: those registered, then the passing ones whose names are free.
func (in *Intake) Commands() []Command {
	all := slices.Clone(in.commands)
	if in.Passing == nil {
		return all
	}
	taken := map[string]bool{}
	for _, command := range all {
		taken[command.Name] = true
	}
	for _, command := range in.Passing() {
		if name, _, ok := parseCommand("/" + command.Name); ok && !taken[name] {
			taken[name], all = true, append(all, command)
		}
	}
	return all
}

// A second slash, as in "/workspace/a.txt is empty", makes it an ordinary message.
var commandPattern = regexp.MustCompile(`^/([A-Za-z][A-Za-z0-9_-]{0,63})(?:\s|$)`)

// IsCommand reports whether a person's message would be read as a slash command.
func IsCommand(message string) bool { return commandPattern.MatchString(strings.TrimSpace(message)) }

func parseCommand(message string) (name, args string, ok bool) {
	message = strings.TrimSpace(message)
	match := commandPattern.FindStringSubmatch(message)
	if match == nil {
		return "", "", false
	}
	return strings.ToLower(match[1]), strings.TrimSpace(message[len(match[0]):]), true
}

func (in *Intake) runCommand(ctx context.Context, who domain.Principal, sub Submission, command Command, args string) (Receipt, error) {
	record := func(finish func(*db.RunTx) error) (Receipt, error) {
		return in.create(ctx, who, sub, domain.KindCommand, func(run *db.RunTx) error {
			_, err := run.Append(ctx, db.NewStep{
				Type: domain.StepReceived, Audience: domain.People,
				Data: domain.Received{Message: domain.TextMessage(domain.RoleUser, sub.Message)},
			})
			if err != nil {
				return err
			}
			return finish(run)
		})
	}
	var refusal error
	receipt, err := record(func(run *db.RunTx) error {
		reply, err := command.Run(ctx, Invocation{Who: who, Args: args, Labels: sub.Labels, Tx: run})
		if err != nil {
			if domain.CodeOf(err) != domain.Internal {
				refusal = err
			}
			return err
		}
		return run.Answer(ctx, reply)
	})
	if refusal != nil {
		return record(func(run *db.RunTx) error { return run.Fail(ctx, domain.MessageOf(refusal)) })
	}
	return receipt, err
}

func (in *Intake) command(name string) Command {
	named := func(command Command) bool { return command.Name == name }
	if i := slices.IndexFunc(in.commands, named); i >= 0 {
		return in.commands[i]
	}
	all := in.Commands()
	if i := slices.IndexFunc(all, named); i >= 0 {
		return all[i]
	}
	return unknownCommand(name)
}

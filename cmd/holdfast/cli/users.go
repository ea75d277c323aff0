package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"holdfast/internal/client"
	"holdfast/internal/domain"
	"holdfast/internal/usage"
)

func usersCommand(g *Globals) *cobra.Command {
	list := &cobra.Command{
		Use: "list", Short: "List the users, newest first", Args: cobra.NoArgs,
		RunE: query(g, func(ctx context.Context, gateway *client.Client, _ []string) (client.List[domain.User], error) {
			return gateway.Users(ctx)
		}, func(p *printer, list client.List[domain.User]) {
			rows := [][]string{{"ID", "NAME", "ROLE", "MAY", "DAILY BUDGET"}}
			for _, user := range list.Items {
				rows = append(rows, []string{user.ID, user.Name, roleOf(user), abilitiesOf(user), budgetOf(user)})
			}
			p.table(rows)
		}),
	}
	show := &cobra.Command{
		Use: "show ID", Short: "Show a user's rights, identities and use today", Args: oneID,
		RunE: query(g, func(ctx context.Context, gateway *client.Client, args []string) (domain.UserDetails, error) {
			return gateway.User(ctx, args[0])
		}, printUser),
	}
	remove := &cobra.Command{
		Use: "remove ID", Short: "Remove a user for good, and stop their runs and jobs", Args: oneID,
		RunE: query(g, func(ctx context.Context, gateway *client.Client, args []string) (domain.UserDetails, error) {
			return gateway.RemoveUser(ctx, args[0])
		}, func(p *printer, user domain.UserDetails) {
			p.line("Removed %s. Their files stay in users/%[1]s in the home.", user.ID)
		}),
	}
	invite := &cobra.Command{
		Use: "invite ID", Short: "Make a one-time invitation that gives a user their token", Args: oneID,
		RunE: query(g, func(ctx context.Context, gateway *client.Client, args []string) (client.Invitation, error) {
			return gateway.InviteUser(ctx, args[0])
		}, func(p *printer, invitation client.Invitation) {
			p.line("Give this to %s, with the address at which they reach the gateway. It works once, until %s.", invitation.User, localTime(invitation.ExpiresAt))
			p.line("  curl -X POST -H 'X-Pairing-Code: %s' ADDRESS/pair", invitation.Code)
			p.line("It answers with their token, which signs them in from any client.")
		}),
	}
	return group("users", "Manage the household's users", list, show, invite, addUserCommand(g), setUserCommand(g), remove,
		identityCommand(g, "link", "Make an identity on a channel or at a proxy stand for a user", (*client.Client).LinkIdentity),
		identityCommand(g, "unlink", "Take an identity from a user", (*client.Client).UnlinkIdentity),
	)
}

func addUserCommand(g *Globals) *cobra.Command {
	add := &cobra.Command{
		Use: "add ID", Short: "Add a user, who at first may run no commands and has no skills or folders", Args: asInUse,
		Example: "  holdfast users add partner --can-exec-commands --skills mail,trains\n  holdfast users add kid --role child --max-tokens-per-day 200000",
	}
	change := userFlags(add)
	add.RunE = query(g, func(ctx context.Context, gateway *client.Client, args []string) (domain.UserDetails, error) {
		return gateway.AddUser(ctx, client.NewUser{ID: args[0], UserChange: change()})
	}, func(p *printer, user domain.UserDetails) {
		printUser(p, user)
		p.line("To let them in: holdfast users invite %s", user.ID)
	})
	return add
}

func setUserCommand(g *Globals) *cobra.Command {
	set := &cobra.Command{
		Use: "set ID", Short: "Change the settings that are given", Args: oneID,
		Example: "  holdfast users set partner --can-exec-commands=false --folders \"\"\n  holdfast users set kid --suspended",
	}
	change := userFlags(set)
	set.RunE = query(g, func(ctx context.Context, gateway *client.Client, args []string) (domain.UserDetails, error) {
		if change() == (domain.UserChange{}) {
			return domain.UserDetails{}, usageError(set, errors.New("give a setting to change"))
		}
		return gateway.EditUser(ctx, args[0], change())
	}, printUser)
	return set
}

// userFlags declares a user's settings, and returns a way to read those that were given.
func userFlags(cmd *cobra.Command) func() domain.UserChange {
	flags := cmd.Flags()
	var (
		role      = ifGiven(cmd, flags.String, "role", "admin, user or child")
		name      = ifGiven(cmd, flags.String, "name", "what to call them")
		zone      = ifGiven(cmd, flags.String, "timezone", "their time zone, such as Europe/Berlin")
		suspended = ifGiven(cmd, flags.Bool, "suspended", "lock them out and stop their runs, until set to false")
		exec      = ifGiven(cmd, flags.Bool, "can-exec-commands", "let their agent run commands")
		install   = ifGiven(cmd, flags.Bool, "can-install-software", "let those commands use package managers")
		browse    = ifGiven(cmd, flags.Bool, "can-use-browser", "let their agent use web and browser tools")
		approval  = ifGiven(cmd, flags.Bool, "requires-admin-approval", "ask an admin before each command, skill run or change to a job")
		tokens    = ifGiven(cmd, flags.Int64, "max-tokens-per-day", "their daily budget in tokens; 0 for none")
		cost      = ifGiven(cmd, flags.Float64, "max-cost-per-day", "their daily budget in US dollars; 0 for none")
		skills    = ifGiven(cmd, flags.StringSlice, "skills", "all the skills that they may use")
		folders   = ifGiven(cmd, flags.StringSlice, "folders", "all the folders that they may reach")
	)
	return func() domain.UserChange {
		return domain.UserChange{
			Role: (*domain.UserRole)(role()), Suspended: suspended(), Profile: domain.Profile{Name: name(), Timezone: zone()},
			CanExecCommands: exec(), CanInstallSoftware: install(), CanUseBrowser: browse(), RequiresAdminApproval: approval(),
			MaxTokensPerDay: tokens(), MaxCostPerDay: cost(), Skills: skills(), Folders: folders(),
		}
	}
}

// ifGiven declares a flag whose value is nil unless it is on the command line.
func ifGiven[T any](cmd *cobra.Command, declare func(string, T, string) *T, name, help string) func() *T {
	var zero T
	value := declare(name, zero, help)
	return func() *T {
		if !cmd.Flags().Changed(name) {
			return nil
		}
		return value
	}
}

func identityCommand(g *Globals, name, short string, act func(*client.Client, context.Context, string, domain.Identity) (domain.UserDetails, error)) *cobra.Command {
	return &cobra.Command{
		Use: name + " ID CHANNEL IDENTIFIER", Short: short, Args: asInUse,
		Example: "  holdfast users " + name + " partner tailscale partner@example.com",
		RunE: query(g, func(ctx context.Context, gateway *client.Client, args []string) (domain.UserDetails, error) {
			return act(gateway, ctx, args[0], domain.Identity{Channel: strings.ToLower(args[1]), Identifier: args[2]})
		}, printUser),
	}
}

func printUser(p *printer, user domain.UserDetails) {
	identities := make([]string, len(user.Identities))
	for i, identity := range user.Identities {
		identities[i] = identity.Channel + " " + identity.Identifier
	}
	p.fields(
		"User", user.ID, "Name", user.Name, "Role", roleOf(user.User), "Time zone", user.Timezone, "May", abilitiesOf(user.User),
		"Skills", strings.Join(user.Skills, ", "), "Folders", strings.Join(user.Folders, ", "), "Identities", strings.Join(identities, ", "),
		"Daily budget", budgetOf(user.User), "Used today", fmt.Sprintf("%d tokens, %s", user.Today.Tokens(), costOf(user.Today)),
	)
}

func roleOf(user domain.User) string {
	if user.Suspended {
		return string(user.Role) + " (suspended)"
	}
	return string(user.Role)
}

func abilitiesOf(user domain.User) string {
	switch user.Role {
	case domain.AdminRole:
		return "everything"
	case domain.ChildRole:
		return "chat, memory, files"
	}
	text := "chat, memory, files, jobs"
	for _, extra := range []struct {
		has  bool
		text string
	}{
		{user.CanExecCommands, ", commands"}, {user.CanInstallSoftware, ", installs"}, {user.CanUseBrowser, ", web"},
		{user.RequiresAdminApproval, " (with an admin's approval)"},
	} {
		if extra.has {
			text += extra.text
		}
	}
	return text
}

func budgetOf(user domain.User) string {
	var limits []string
	if user.MaxTokensPerDay > 0 {
		limits = append(limits, fmt.Sprintf("%d tokens", user.MaxTokensPerDay))
	}
	if user.MaxCostPerDay > 0 {
		limits = append(limits, usage.Dollars(user.MaxCostPerDay))
	}
	return cmp.Or(strings.Join(limits, ", "), "none")
}

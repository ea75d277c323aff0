package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"holdfast/internal/client"
)

func accountsCommand(g *Globals) *cobra.Command {
	list := &cobra.Command{
		Use: "list", Short: "List the accounts", Args: cobra.NoArgs,
		RunE: query(g, func(ctx context.Context, gateway *client.Client, _ []string) (client.List[client.Account], error) {
			return gateway.Accounts(ctx)
		}, printAccounts),
	}
	remove := &cobra.Command{
		Use: "remove NAME", Short: "Turn an account off and delete its secrets", Args: asInUse,
		RunE: query(g, func(ctx context.Context, gateway *client.Client, args []string) (client.Account, error) {
			return gateway.RemoveAccount(ctx, args[0])
		}, func(p *printer, account client.Account) { p.line("Removed %s.", account.Name) }),
	}
	test := &cobra.Command{Use: "test NAME", Short: "Sign in to each of an account's servers", Args: asInUse, RunE: onAccount(g, accountSession.test)}
	var redirect string
	login := &cobra.Command{
		Use: "login NAME", Short: "Sign in with OAuth, using a browser on any machine", Args: asInUse,
		RunE: onAccount(g, func(s accountSession) error { return s.login(redirect) }),
	}
	login.Flags().StringVar(&redirect, "redirect", "", "finish a sign-in with the `address` at which the browser ended up")
	return group("accounts", "Add and test mail and calendar accounts", list, addAccountCommand(g), test, login, remove)
}

func printAccounts(p *printer, list client.List[client.Account]) {
	if len(list.Items) == 0 {
		p.line("There are no accounts. Add one with: holdfast accounts add NAME --address ADDRESS")
		return
	}
	rows := [][]string{{"NAME", "USER", "ADDRESS", "CAN", "SIGN-IN"}}
	for _, account := range list.Items {
		var can []string
		for i, has := range []bool{account.IMAP != "", account.SMTP != "", account.CalDAV != "" || account.HasICS} {
			if has {
				can = append(can, []string{"read", "send", "calendar"}[i])
			}
		}
		if account.NeedsSignIn {
			account.Auth += " (not signed in)"
		}
		rows = append(rows, []string{account.Name, account.User, account.Address, strings.Join(can, ", "), account.Auth})
	}
	p.table(rows)
}

func addAccountCommand(g *Globals) *cobra.Command {
	var wanted client.NewAccount
	var application client.AccountOAuth
	var ics, clientSecret, noPassword bool
	add := &cobra.Command{
		Use: "add NAME", Short: "Add or replace an account, and test it", Args: asInUse,
		Long: "Add or replace an account, and test it. Its secret is asked for or read from standard input, and goes to the vault.",
		Example: "  holdfast accounts add home --address ada@fastmail.com\n" +
			"  holdfast accounts add work --address ada@example.org --imap mail.example.org --smtp mail.example.org:587\n" +
			"  holdfast accounts add office --address ada@example.com --provider outlook --client-id ID\n  holdfast accounts add school --ics",
		RunE: onAccount(g, func(s accountSession) (err error) {
			switch {
			case application.ClientID != "":
				if wanted.OAuth = &application; clientSecret {
					application.ClientSecret, err = s.ask("OAuth client secret")
				}
			case ics:
				wanted.ICS, err = s.ask("Address of the .ics file")
			case wanted.Address+wanted.Username == "" && !noPassword:
				return usageError(s.cmd, errors.New("give --address for mail or CalDAV, or --ics for a calendar file"))
			case !noPassword:
				wanted.Password, err = s.ask("App password")
			}
			if err != nil {
				return err
			}
			return s.add(wanted)
		}),
	}
	flags := add.Flags()
	flags.StringVar(&wanted.Address, "address", "", "the mail address")
	flags.StringVar(&wanted.Name, "name", "", "the name on outgoing mail")
	flags.StringVar(&wanted.Provider, "provider", "", "fastmail, gmail, icloud or outlook, if the address does not say")
	flags.StringVar(&wanted.IMAP, "imap", "", "the IMAP `server`, or none")
	flags.StringVar(&wanted.SMTP, "smtp", "", "the SMTP `server`, or none")
	flags.StringVar(&wanted.CalDAV, "caldav", "", "the CalDAV `URL`, or none")
	flags.StringVar(&wanted.Username, "username", "", "the name to sign in with, if not the address")
	flags.StringVar(&wanted.User, "user", "", "whose account it is (default owner)")
	flags.StringVar(&wanted.CAFile, "ca-file", "", "certificates to trust instead of the system's: a `file` of the gateway, relative to its home")
	flags.BoolVar(&ics, "ics", false, "ask for the address of an iCalendar file")
	flags.BoolVar(&noPassword, "no-password", false, "the servers need no sign-in")
	flags.StringVar(&application.ClientID, "client-id", "", "sign in with OAuth, as this application")
	flags.BoolVar(&clientSecret, "ask-client-secret", false, "ask for the application's secret")
	flags.StringVar(&application.AuthURL, "auth-url", "", "OAuth's authorization endpoint, if the provider is not a known one")
	flags.StringVar(&application.TokenURL, "token-url", "", "OAuth's token endpoint")
	flags.StringVar(&application.DeviceURL, "device-url", "", "OAuth's device endpoint")
	flags.StringSliceVar(&application.Scopes, "scope", nil, "OAuth's scopes")
	add.MarkFlagsMutuallyExclusive("ics", "client-id", "no-password")
	return add
}

// accountSession is one command's work on one account.
type accountSession struct {
	*Globals
	cmd     *cobra.Command
	gateway *client.Client
	name    string
}

func onAccount(g *Globals, work func(accountSession) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		gateway, err := g.Client()
		if err != nil {
			return err
		}
		return work(accountSession{g, cmd, gateway, args[0]})
	}
}

func (s accountSession) ask(what string) (string, error) {
	secret, err := s.readUnseen(s.cmd, what+" (not shown): ")
	if secret = strings.TrimSpace(secret); err == nil && secret == "" {
		err = fmt.Errorf("%s: nothing was given; type it when asked, or pass it on standard input", what)
	}
	return secret, err
}

func (s accountSession) add(wanted client.NewAccount) error {
	account, err := s.gateway.SetAccount(s.cmd.Context(), s.name, wanted)
	if err != nil {
		return err
	}
	printTo(s.cmd.ErrOrStderr()).line("Saved the account %s.", account.Name)
	if account.NeedsSignIn {
		return s.login("")
	}
	return s.test()
}

func (s accountSession) test() error {
	result, err := s.gateway.TestAccount(s.cmd.Context(), s.name)
	if err != nil {
		return err
	}
	err = show(s.Globals, s.cmd, result, func(p *printer) {
		for _, check := range result.Checks {
			p.line("%-6s  %-6s  %s", check.Service, map[bool]string{true: "ok", false: "FAILED"}[check.OK], check.Detail)
		}
	})
	if err == nil && !result.OK {
		err = fmt.Errorf("the account %s does not work yet; `holdfast accounts add %[1]s` replaces its settings", s.name)
	}
	return err
}

func (s accountSession) login(redirect string) error {
	if redirect == "" {
		begun, err := s.gateway.BeginAccountSignIn(s.cmd.Context(), s.name)
		if err != nil {
			return err
		}
		notes := printTo(s.cmd.ErrOrStderr())
		switch {
		case begun.Code != "":
			notes.line("Open %s in any browser, and enter the code %s", begun.URL, begun.Code)
		case !s.terminal:
			return show(s.Globals, s.cmd, begun, func(p *printer) {
				p.line("Open this in any browser:\n%s\nThen run: holdfast accounts login %s --redirect 'THE ADDRESS AT WHICH IT ENDS UP'", begun.URL, s.name)
			})
		default:
			notes.text("Open this in any browser:\n\n" + begun.URL + "\n\nIt ends on a page that does not load. Paste that page's address: ")
			if redirect, _ = bufio.NewReader(s.cmd.InOrStdin()).ReadString('\n'); strings.TrimSpace(redirect) == "" {
				return errors.New("nothing was entered")
			}
		}
	}
	for {
		state, err := s.gateway.FinishAccountSignIn(s.cmd.Context(), s.name, redirect)
		if err != nil {
			return err
		}
		if state.Done {
			return s.test()
		}
	}
}

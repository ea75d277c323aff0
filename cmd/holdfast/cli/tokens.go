package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"holdfast/internal/client"
	"holdfast/internal/domain"
)

func accessFlags(cmd *cobra.Command, access *client.Access, otherwise string) {
	cmd.Flags().StringVar(&access.User, "user", "", "the `user` whom it signs in (default the owner)")
	cmd.Flags().StringSliceVar(&access.Scopes, "scope", nil, "what it allows: some of read, write, approvals, admin (default "+otherwise+")")
}

func scopeList(scopes []string) string {
	if len(scopes) == 0 {
		return "none"
	}
	return strings.Join(scopes, ",")
}

func tokensCommand(g *Globals) *cobra.Command {
	var paging client.Paging
	list := &cobra.Command{
		Use: "list", Short: "List tokens, newest first", Args: cobra.NoArgs,
		RunE: query(g, func(ctx context.Context, gateway *client.Client, _ []string) (client.List[domain.Token], error) {
			return gateway.Tokens(ctx, paging)
		}, printTokens),
	}
	pagingFlags(list, &paging)

	var wanted client.NewToken
	create := &cobra.Command{
		Use: "create NAME", Short: "Issue a token, and show it once", Args: asInUse,
		Example: "  holdfast tokens create dashboard --scope read --expires 90d",
		RunE: query(g, func(ctx context.Context, gateway *client.Client, args []string) (client.IssuedToken, error) {
			wanted.Name = args[0]
			return gateway.CreateToken(ctx, wanted)
		}, func(p *printer, token client.IssuedToken) {
			p.line("Token %s signs in as %s, with the scopes %s. Copy it now: it is not shown again.", token.ID, token.User, scopeList(token.Scopes))
			p.line("%s", token.Secret)
		}),
	}
	accessFlags(create, &wanted.Access, "read,write")
	create.Flags().StringVar(&wanted.ExpiresIn, "expires", "", "how long it lasts, such as 90d (default for ever)")

	revoke := &cobra.Command{
		Use: "revoke ID", Short: "Revoke a token and end its connections", Args: oneID,
		RunE: query(g, func(ctx context.Context, gateway *client.Client, args []string) (domain.Token, error) {
			return gateway.RevokeToken(ctx, args[0])
		}, func(p *printer, token domain.Token) { p.line("Revoked %s (%s).", token.ID, token.Name) }),
	}
	return group("tokens", "Issue, list and revoke tokens", list, create, revoke)
}

func printTokens(p *printer, list client.List[domain.Token]) {
	if len(list.Items) == 0 {
		p.line("There are no tokens besides the owner's. `holdfast tokens create NAME` makes one.")
		return
	}
	rows := [][]string{{"ID", "NAME", "USER", "SCOPES", "CREATED", "EXPIRES"}}
	for _, token := range list.Items {
		expires := "never"
		if token.ExpiresAt != nil {
			expires = localTime(*token.ExpiresAt)
		}
		rows = append(rows, []string{token.ID, oneLine(token.Name, 40), token.User, scopeList(token.Scopes), localTime(token.CreatedAt), expires})
	}
	p.table(rows)
	p.more(list.Next)
}

func pairCommand(g *Globals) *cobra.Command {
	var wanted client.NewPairingCode
	cmd := &cobra.Command{
		Use: "pair", Short: "Print a one-time code that a client trades for a token", Args: cobra.NoArgs,
		RunE: query(g, func(ctx context.Context, gateway *client.Client, _ []string) (client.PairingCode, error) {
			return gateway.CreatePairingCode(ctx, wanted)
		}, func(p *printer, code client.PairingCode) {
			p.line("Pairing code: %s", code.Code)
			p.line("It works once, until %s, for %s with the scopes %s.", localTime(code.ExpiresAt), code.User, scopeList(code.Scopes))
			p.line("Send it to the gateway as POST /pair, in the header X-Pairing-Code.")
		}),
	}
	accessFlags(cmd, &wanted.Access, "read,write,approvals")
	cmd.Flags().StringVar(&wanted.ExpiresIn, "expires", "", "how long the code lasts, up to 30d (default 10m)")
	return cmd
}

func passwordCommand(g *Globals) *cobra.Command {
	cmd := &cobra.Command{Use: "password", Short: "Set the owner's password, from the terminal or standard input"}
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if len(args) > 0 {
			return errors.New("a password on the command line stays in the shell's history; run `holdfast password` alone and type it")
		}
		return nil
	}
	cmd.RunE = query(g, func(ctx context.Context, gateway *client.Client, _ []string) (client.PasswordSet, error) {
		password, err := g.readNewPassword(cmd)
		if err != nil {
			return client.PasswordSet{}, err
		}
		return gateway.SetPassword(ctx, password)
	}, func(p *printer, set client.PasswordSet) {
		if set.InUse {
			p.line("The password is set. Whoever used the old one is signed out.")
		} else {
			p.line("The password is set. To sign in with it, set gateway.auth.mode to password and restart.")
		}
	})
	return cmd
}

func (g *Globals) readNewPassword(cmd *cobra.Command) (string, error) {
	password, err := g.readUnseen(cmd, "New password: ")
	if err != nil || !g.terminal {
		return password, err
	}
	again, err := g.readUnseen(cmd, "Once more: ")
	if err == nil && again != password {
		err = errors.New("the two differ, so nothing was changed")
	}
	return password, err
}

package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"holdfast/internal/client"
	"holdfast/internal/config"
	"holdfast/internal/domain"
)

const noChannels = "No channel is set up. Try `holdfast channels add telegram`."

func channelsCommand(g *Globals) *cobra.Command {
	list := &cobra.Command{
		Use: "list", Short: "List the channels and their health", Args: cobra.NoArgs,
		RunE: query(g, func(ctx context.Context, gateway *client.Client, _ []string) (client.List[domain.Channel], error) {
			return gateway.Channels(ctx)
		}, printChannels),
	}
	pairings := &cobra.Command{
		Use: "pairings", Short: "List the senders who ask to talk", Args: cobra.NoArgs,
		RunE: query(g, func(ctx context.Context, gateway *client.Client, _ []string) (client.List[domain.ChannelPairing], error) {
			return gateway.ChannelPairings(ctx)
		}, printChannelPairings),
	}
	var user string
	oneCode := oneOf("code", "holdfast channels pairings")
	approve := &cobra.Command{
		Use: "approve CODE --user USER", Short: "Let the sender who got a code talk, as a user", Args: oneCode,
		RunE: query(g, func(ctx context.Context, gateway *client.Client, args []string) (domain.ChannelPairing, error) {
			if strings.TrimSpace(user) == "" {
				return domain.ChannelPairing{}, errors.New("say whose account it is: --user owner for your own, or an id from `holdfast users list`")
			}
			return gateway.ApproveChannelPairing(ctx, args[0], user)
		}, func(p *printer, paired domain.ChannelPairing) {
			p.line("%s on %s now talks as %s. `holdfast users unlink` undoes that.", paired.Sender, paired.Channel, user)
		}),
	}
	approve.Flags().StringVar(&user, "user", "", "whose account it is; they act with that user's rights")
	reject := &cobra.Command{
		Use: "reject CODE", Short: "Refuse the sender who got a code", Args: oneCode,
		RunE: query(g, func(ctx context.Context, gateway *client.Client, args []string) (domain.ChannelPairing, error) {
			return gateway.RejectChannelPairing(ctx, args[0])
		}, func(p *printer, refused domain.ChannelPairing) {
			p.line("Rejected %s on %s.", refused.Sender, refused.Channel)
		}),
	}
	remove := &cobra.Command{
		Use: "remove NAME", Short: "Switch a channel off, and delete the secrets that adding it stored", Args: oneID,
		RunE: query(g, func(ctx context.Context, gateway *client.Client, args []string) (domain.Channel, error) {
			return gateway.RemoveChannel(ctx, args[0])
		}, func(p *printer, channel domain.Channel) {
			p.line("%s is off. Its conversations and paired senders stay, and `holdfast channels add %s` brings it back.", channel.Title, channel.Name)
		}),
	}
	return group("channels", "Reach the agent from chat apps and mail", list, addChannelCommand(g), remove, channelDoctorCommand(g), pairings, approve, reject)
}

func printChannels(p *printer, list client.List[domain.Channel]) {
	if len(list.Items) == 0 {
		p.line(noChannels)
		return
	}
	rows := [][]string{{"CHANNEL", "STATE", "SINCE", "NOTE"}}
	for _, channel := range list.Items {
		since, note := "-", channel.Problem
		if !channel.Since.IsZero() {
			since = localTime(channel.Since)
		}
		if channel.Elsewhere {
			note = cmp.Or(note, "Another gateway holds it.")
		}
		rows = append(rows, []string{channel.Name, string(channel.State), since, note})
	}
	p.table(rows)
}

func printChannelPairings(p *printer, list client.List[domain.ChannelPairing]) {
	if len(list.Items) == 0 {
		p.line("Nobody is waiting.")
		return
	}
	rows := [][]string{{"CODE", "CHANNEL", "SENDER", "EXPIRES", "GOES BY"}}
	for _, request := range list.Items {
		rows = append(rows, []string{request.Code, request.Channel, request.Sender, localTime(request.ExpiresAt), oneLine(request.Name, 40)})
	}
	p.table(rows)
}

func channelDoctorCommand(g *Globals) *cobra.Command {
	var unwell bool
	report := query(g, func(ctx context.Context, gateway *client.Client, _ []string) (client.List[domain.ChannelCheckup], error) {
		list, err := gateway.CheckChannels(ctx)
		unwell = slices.ContainsFunc(list.Items, func(checkup domain.ChannelCheckup) bool { return len(checkup.Findings) > 0 })
		return list, err
	}, func(p *printer, list client.List[domain.ChannelCheckup]) {
		if len(list.Items) == 0 {
			p.line(noChannels)
		}
		for _, checkup := range list.Items {
			if checkup.Account != "" {
				p.line("%s: %s, as %s", checkup.Name, checkup.State, checkup.Account)
			} else {
				p.line("%s: %s", checkup.Name, checkup.State)
			}
			for _, finding := range checkup.Findings {
				p.indented("  ", finding)
			}
		}
	})
	return &cobra.Command{
		Use: "doctor", Short: "Try each channel's credentials and settings", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := report(cmd, args); err != nil || !unwell {
				return err
			}
			return errors.New("a channel needs attention")
		},
	}
}

func addChannelCommand(g *Globals) *cobra.Command {
	var allow, settings []string
	cmd := &cobra.Command{
		Use: "add NAME", Short: "Add a channel, or change its keys", Args: asInUse,
		Long: "Add a channel, or change its keys. It asks for each secret that --set does not name, and keeps those in the vault.\n" +
			"Without a terminal, the first such secret is read from standard input.",
		Example: "  holdfast channels add telegram --allow 1001\n  holdfast channels add telegram --set bot_token=env:BOT_TOKEN",
	}
	cmd.RunE = query(g, func(ctx context.Context, gateway *client.Client, args []string) (domain.Channel, error) {
		added, err := newChannel(args[0], allow, settings)
		if err != nil {
			return domain.Channel{}, err
		}
		secrets, _ := config.ChatSecrets(added.Name)
		for _, key := range secrets {
			if added.Settings[key] != nil || added.Secrets[key] != "" {
				continue
			}
			value, err := g.readUnseen(cmd, fmt.Sprintf("%s (empty to leave it as it is): ", key))
			if err != nil {
				return domain.Channel{}, err
			}
			if strings.TrimSpace(value) != "" {
				added.Secrets[key] = value
			}
			if !g.terminal {
				break
			}
		}
		return gateway.AddChannel(ctx, added)
	}, func(p *printer, channel domain.Channel) {
		p.line("Saved %s. %s", channel.Name, cmp.Or(channel.Problem, "It connects by itself; `holdfast channels doctor` shows whether that worked."))
	})
	cmd.Flags().StringSliceVar(&allow, "allow", nil, "the senders who may talk; without any, whoever writes gets a pairing code")
	cmd.Flags().StringArrayVar(&settings, "set", nil, "a key of the channel's section, as KEY=VALUE")
	return cmd
}

// newChannel reads the values of --allow and --set.
func newChannel(name string, allow, settings []string) (domain.NewChannel, error) {
	added := domain.NewChannel{Name: strings.ToLower(strings.TrimSpace(name)), Settings: map[string]any{}, Secrets: map[string]string{}}
	secrets, _ := config.ChatSecrets(added.Name) // The gateway names the channels that there are.
	if len(allow) > 0 {
		added.Settings["allowed_users"] = allow
	}
	for _, setting := range settings {
		key, value, found := strings.Cut(setting, "=")
		switch key = strings.ToLower(strings.TrimSpace(key)); {
		case !found || key == "":
			return added, errors.New("--set takes KEY=VALUE")
		case value == "true" || value == "false":
			added.Settings[key] = value == "true"
		case slices.Contains(secrets, key) && !slices.Contains([]string{"env", "file", "vault"}, strings.Split(value, ":")[0]):
			added.Secrets[key] = value
		default:
			added.Settings[key] = value
		}
	}
	return added, nil
}

package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"net/url"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"holdfast/internal/client"
	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/textfile"
)

// Limits on the files that these commands read. The gateway applies its own to a sample.
const (
	maxSecretFile = 16 << 10
	maxSampleFile = 8 << 20
)

func webhooksCommand(g *Globals) *cobra.Command {
	remove := &cobra.Command{
		Use: "remove NAME", Short: "Remove a source and its secret", Args: oneWebhookName,
		RunE: query(g, func(ctx context.Context, gateway *client.Client, args []string) (client.Webhook, error) {
			return gateway.RemoveWebhook(ctx, args[0])
		}, func(p *printer, source client.Webhook) {
			p.line("Removed the webhook %s. Remove it at the sender too.", source.Name)
		}),
	}
	replay := &cobra.Command{
		Use: "replay RUN", Short: "Run the delivery that started a run again, as a new run", Args: oneID,
		RunE: query(g, func(ctx context.Context, gateway *client.Client, args []string) (domain.WebhookDelivery, error) {
			return gateway.ReplayWebhook(ctx, domain.RunID(args[0]))
		}, printWebhookDelivery),
	}
	return group("webhooks", "Let other services start runs", listWebhooksCommand(g), addWebhookCommand(g), testWebhookCommand(g), replay, remove)
}

func oneWebhookName(cmd *cobra.Command, args []string) error {
	if len(args) != 1 || strings.TrimSpace(args[0]) == "" {
		return fmt.Errorf("give the source's name, as in `%s github`", cmd.CommandPath())
	}
	return nil
}

// webhookAt is a source with its whole address.
type webhookAt struct {
	client.Webhook
	URL string `json:"url"`
}

func locateWebhook(gateway *client.Client, source client.Webhook) webhookAt {
	address, _ := gateway.Address()
	return webhookAt{source, cmp.Or(source.PublicURL, address+source.Path)}
}

type webhookOverview struct {
	Sources    []webhookAt                         `json:"sources"`
	Deliveries client.List[domain.WebhookDelivery] `json:"deliveries"`
}

func listWebhooksCommand(g *Globals) *cobra.Command {
	var filter client.WebhookDeliveryFilter
	cmd := &cobra.Command{
		Use: "list", Short: "List the sources, and recent deliveries with what became of them", Args: cobra.NoArgs,
		RunE: query(g, func(ctx context.Context, gateway *client.Client, _ []string) (webhookOverview, error) {
			overview := webhookOverview{Sources: []webhookAt{}}
			sources, err := gateway.Webhooks(ctx)
			if err != nil {
				return overview, err
			}
			for _, source := range sources.Items {
				overview.Sources = append(overview.Sources, locateWebhook(gateway, source))
			}
			overview.Deliveries, err = gateway.WebhookDeliveries(ctx, filter)
			return overview, err
		}, printWebhooks),
	}
	cmd.Flags().StringVar(&filter.Source, "source", "", "only the deliveries to this source")
	cmd.Flags().StringVar(&filter.Outcome, "outcome", "", "only those accepted, duplicate, filtered or refused")
	pagingFlags(cmd, &filter.Paging)
	return cmd
}

func printWebhooks(p *printer, overview webhookOverview) {
	rows := [][]string{{"SOURCE", "AUTH", "URL", "STATE"}}
	for _, source := range overview.Sources {
		state := "on"
		if !source.Enabled {
			state = "off"
		} else if source.Problem != "" {
			state = "refusing: " + source.Problem
		}
		rows = append(rows, []string{source.Name, source.Auth, source.URL, state})
	}
	if len(rows) == 1 {
		p.line("No webhook sources. Add one with `holdfast webhooks add NAME`.")
	} else {
		p.table(rows)
	}
	if len(overview.Deliveries.Items) == 0 {
		p.line("\nNo deliveries.")
		return
	}
	rows = [][]string{{"RECEIVED", "SOURCE", "EVENT", "OUTCOME", "RUN OR REASON"}}
	for _, d := range overview.Deliveries.Items {
		rows = append(rows, []string{localTime(d.At), cmp.Or(d.Source, "-"), oneLine(cmp.Or(d.Event, "-"), 40), string(d.Outcome), string(d.Run) + " " + d.Reason})
	}
	p.text("\n")
	p.table(rows)
	p.more(overview.Deliveries.Next)
}

func addWebhookCommand(g *Globals) *cobra.Command {
	var source client.NewWebhook
	var secretFile string
	cmd := &cobra.Command{
		Use: "add NAME", Short: "Add a source, and print its URL and secret", Args: oneWebhookName,
		Example: `  holdfast webhooks add github --event issues.opened --instructions "Triage this issue."`,
	}
	cmd.RunE = query(g, func(ctx context.Context, gateway *client.Client, args []string) (webhookAt, error) {
		source.Name = args[0]
		if secretFile != "" {
			secret, err := readWebhookFile(cmd, secretFile, maxSecretFile)
			if err != nil {
				return webhookAt{}, err
			}
			source.Secret = textfile.Decode(secret)
		}
		added, err := gateway.AddWebhook(ctx, source)
		if err != nil {
			return webhookAt{}, err
		}
		return locateWebhook(gateway, added), nil
	}, printNewWebhook)
	flags := cmd.Flags()
	flags.StringVar(&source.Auth, "auth", "", "hmac-sha256 (the default; GitHub, Gitea), stripe, gitlab, standard-webhooks, bearer-token or none")
	flags.StringVar(&secretFile, "secret-file", "", "read a secret that the sender issued from this `file`, or - for standard input")
	flags.StringVar(&source.Instructions, "instructions", "", "what the agent is to do with each delivery")
	flags.StringSliceVar(&source.Events, "event", nil, "act only on these events, such as issues.opened")
	flags.StringArrayVar(&source.Exclude, "exclude", nil, "drop deliveries with this `path=value`, such as sender.login=my-bot")
	flags.StringVar(&source.Conversation, "conversation", "", "keep related deliveries together, by a `key` such as '{{issue.number}}'")
	flags.StringSliceVar(&source.Tools, "tools", nil, "the tools that its runs may call (default webhooks.tools)")
	return cmd
}

// atTheSender says, for each auth, where the URL and the secret go.
var atTheSender = map[string]string{
	config.AuthHMAC: "At GitHub or Gitea, open Settings > Webhooks and paste the URL and the secret.\n" +
		"Other senders put sha256=<the body's HMAC-SHA256, in hex> in X-Hub-Signature-256.",
	config.AuthStripe:   "At Stripe, make sure that the endpoint with this secret has this URL.",
	config.AuthGitLab:   "At GitLab, open Settings > Webhooks and paste the URL, and the secret as the secret token.",
	config.AuthStandard: "At the sender, paste the URL, and the secret as its signing secret.",
	config.AuthBearer:   "Have the sender post to the URL with the header `Authorization: Bearer <secret>`.",
	config.AuthNone:     "Anyone who can reach the URL can start runs with it.",
}

func printNewWebhook(p *printer, source webhookAt) {
	p.line("Added the webhook %s.", source.Name)
	p.fields("URL", source.URL, "Secret", source.Secret, "Auth", source.Auth, "Defined in", source.File)
	p.line("\n%s", atTheSender[source.Auth])
	if address, err := url.Parse(source.URL); err == nil {
		if ip, err := netip.ParseAddr(address.Hostname()); err == nil && ip.IsLoopback() {
			p.line("Only this machine can reach that address. For a sender elsewhere, set tunnel.provider, or use your proxy's address with the same path.")
		}
	}
	p.line("Try it with `holdfast webhooks test %s`.", source.Name)
}

func testWebhookCommand(g *Globals) *cobra.Command {
	var sample client.WebhookSample
	var file string
	cmd := &cobra.Command{Use: "test NAME", Short: "Send a source a correctly signed sample", Args: oneWebhookName}
	cmd.RunE = query(g, func(ctx context.Context, gateway *client.Client, args []string) (_ domain.WebhookDelivery, err error) {
		if file != "" {
			if sample.Body, err = readWebhookFile(cmd, file, maxSampleFile); err != nil {
				return domain.WebhookDelivery{}, err
			}
		}
		return gateway.TestWebhook(ctx, args[0], sample)
	}, printWebhookDelivery)
	cmd.Flags().StringVar(&file, "file", "", "send this `file` as the body, or - for standard input")
	cmd.Flags().StringVar(&sample.Event, "event", "", "the event's `name`, as the sender's header would give it")
	cmd.Flags().StringVar(&sample.ContentType, "content-type", "", "the body's `type` (default application/json)")
	return cmd
}

func printWebhookDelivery(p *printer, delivery domain.WebhookDelivery) {
	switch delivery.Outcome {
	case domain.WebhookFiltered:
		p.line("The event %q was filtered, and started no run. %s", delivery.Event, delivery.Reason)
	case domain.WebhookDuplicate:
		p.line("The delivery %s came before, and started no new run. To run it again: `holdfast webhooks replay %s`.", delivery.DeliveryID, delivery.Run)
	default:
		p.line("Accepted. See what the agent makes of it with `holdfast runs show %s`.", delivery.Run)
	}
}

// readWebhookFile reads a file that is not empty, or standard input for "-".
func readWebhookFile(cmd *cobra.Command, path string, limit int64) ([]byte, error) {
	from, name := cmd.InOrStdin(), "standard input"
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer func() { _ = file.Close() }()
		from, name = file, path
	}
	content, err := io.ReadAll(io.LimitReader(from, limit+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("read %s: %w", name, err)
	case int64(len(content)) > limit:
		return nil, fmt.Errorf("%s is larger than the limit of %d bytes", name, limit)
	case strings.TrimSpace(string(content)) == "":
		return nil, errors.New(name + " is empty")
	}
	return content, nil
}

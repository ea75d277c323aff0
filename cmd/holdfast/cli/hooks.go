package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"holdfast/internal/client"
	"holdfast/internal/domain"
)

func hooksCommand(g *Globals) *cobra.Command {
	list := &cobra.Command{
		Use: "list", Short: "List the hooks, and say which are failing", Args: cobra.NoArgs,
		RunE: query(g, func(ctx context.Context, gateway *client.Client, _ []string) (client.List[domain.HookStatus], error) {
			return gateway.Hooks(ctx)
		}, printHooks),
	}
	return group("hooks", "List and test the hooks in the config", list, testHookCommand(g))
}

func printHooks(p *printer, list client.List[domain.HookStatus]) {
	if len(list.Items) == 0 {
		p.line("No hooks. Add them under `hooks:` in config.yaml.")
		return
	}
	rows := [][]string{{"NAME", "TIMING", "EVENT", "PRIORITY", "TOOLS", "RUNS", "FAILING"}}
	for _, hook := range list.Items {
		rows = append(rows, []string{
			hook.Name, hook.Timing, string(hook.Event), strconv.Itoa(hook.Priority), strings.Join(hook.Tools, ","), oneLine(hook.Runs, 40), oneLine(hook.Failure, 80),
		})
	}
	p.table(rows)
}

func testHookCommand(g *Globals) *cobra.Command {
	var data string
	cmd := &cobra.Command{Use: "test NAME", Short: "Really run a hook, on a sample event", Args: oneID}
	cmd.Flags().StringVar(&data, "data", "{}", "a JSON `object` to lay over the sample's data")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var trial domain.HookTrial
		if json.Unmarshal([]byte(data), &trial.Data) != nil {
			return fmt.Errorf("--data is not a JSON object, such as '%s'", `{"text": "Hello."}`)
		}
		gateway, err := g.Client()
		if err != nil {
			return err
		}
		outcome, err := gateway.TestHook(cmd.Context(), args[0], trial)
		if err != nil {
			return err
		}
		err = show(g, cmd, outcome, func(p *printer) {
			p.fields("Hook", outcome.Hook, "Event", string(outcome.Event), "Outcome", string(outcome.Action), "Reason", outcome.Reason, "Changed to", string(outcome.Value))
		})
		if err == nil && outcome.Error != "" {
			return fmt.Errorf("the hook %s failed: %s", outcome.Hook, outcome.Error)
		}
		return err
	}
	return cmd
}

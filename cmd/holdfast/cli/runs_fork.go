package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"holdfast/internal/client"
	"holdfast/internal/domain"
	"holdfast/internal/replay"
	"holdfast/workflows"
)

func replayRunCommand(g *Globals) *cobra.Command {
	var file string
	cmd := &cobra.Command{
		Use: "replay ID", Short: "Replay a run's history against today's code; nothing runs",
		Args: func(cmd *cobra.Command, args []string) error {
			if file != "" {
				return cobra.NoArgs(cmd, args)
			}
			return oneID(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var result domain.Replay
			if file != "" {
				result, err = replayFile(file)
			} else if gateway, unreachable := g.Client(); unreachable != nil {
				return unreachable
			} else {
				result, err = gateway.Replay(cmd.Context(), domain.RunID(args[0]))
			}
			if err == nil {
				err = show(g, cmd, result, func(p *printer) { printReplay(p, result) })
			}
			if err == nil && result.Diverged {
				return errors.New("today's code diverges from this history")
			}
			return err
		},
	}
	cmd.Flags().StringVar(&file, "history", "", "replay this JSON file from the Temporal UI instead, with this binary and no gateway")
	return cmd
}

func replayFile(name string) (domain.Replay, error) {
	file, err := os.Open(name)
	if err != nil {
		return domain.Replay{}, err
	}
	defer func() { _ = file.Close() }() // It was only read.
	result, err := replay.Code(workflows.RegisterForReplay).JSON(file)
	if err != nil {
		return result, fmt.Errorf("%s: %w", name, err)
	}
	return result, nil
}

func printReplay(p *printer, result domain.Replay) {
	if !result.Diverged {
		p.line("No divergence: today's code makes the same decisions through all %d events.", result.Events)
		return
	}
	p.line("Diverged, in a history of %d events:", result.Events)
	p.indented("  ", result.Divergence)
}

func forkRunCommand(g *Globals) *cobra.Command {
	var asked domain.NewFork
	cmd := &cobra.Command{
		Use: "fork ID --at STEP", Short: "Run a turn again from a model step, in a new conversation", Args: oneID,
		RunE: query(g, func(ctx context.Context, gateway *client.Client, args []string) (client.Run, error) {
			if asked.At < 1 {
				return client.Run{}, errors.New("give --at the model step to ask anew, counted from 1; `holdfast runs show` numbers them")
			}
			return gateway.Fork(ctx, domain.RunID(args[0]), asked)
		}, func(p *printer, fork client.Run) {
			p.line("Forked at step %d as run %s, in the conversation %s.", asked.At, fork.ID, fork.Conversation)
			p.line("Identical calls get their recorded results. Any other that acts waits in `holdfast approvals`.")
			p.line("To read it: holdfast runs show %s", fork.ID)
		}),
	}
	cmd.Flags().IntVar(&asked.At, "at", 0, "the first model step to ask anew, from 1")
	cmd.Flags().StringVar(&asked.Model, "model", "", "ask this model, as provider:model")
	return cmd
}

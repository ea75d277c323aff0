package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"github.com/spf13/cobra"

	"holdfast/internal/client"
	"holdfast/internal/domain"
)

func runsCommand(g *Globals) *cobra.Command {
	cancel := &cobra.Command{
		Use: "cancel ID", Short: "Stop a run", Args: oneID,
		RunE: query(g, func(ctx context.Context, gateway *client.Client, args []string) (client.Run, error) {
			return gateway.Cancel(ctx, domain.RunID(args[0]))
		}, func(p *printer, run client.Run) {
			if run.State == domain.RunCancelled {
				p.line("Run %s is cancelled.", run.ID)
			} else {
				p.line("Run %s had already %s.", run.ID, run.State)
			}
		}),
	}
	return group("runs", "List, read, stop, replay and fork runs", listRunsCommand(g), showRunCommand(g), runRequestCommand(g), replayRunCommand(g), forkRunCommand(g), cancel)
}

func listRunsCommand(g *Globals) *cobra.Command {
	var filter client.RunFilter
	cmd := &cobra.Command{
		Use: "list", Short: "List runs, newest first", Args: cobra.NoArgs,
		RunE: query(g, func(ctx context.Context, gateway *client.Client, _ []string) (client.List[client.Run], error) {
			filter.State, filter.Kind = lower(filter.State), lower(filter.Kind)
			return gateway.Runs(ctx, filter)
		}, func(p *printer, list client.List[client.Run]) {
			if len(list.Items) == 0 {
				p.line("No runs.")
				return
			}
			rows := [][]string{{"ID", "STATE", "RECEIVED", "CONVERSATION", "RESULT"}}
			for _, run := range list.Items {
				rows = append(rows, []string{
					string(run.ID), string(run.State), localTime(run.CreatedAt), oneLine(run.Conversation, 30), oneLine(cmp.Or(run.Error, run.Reply), 50),
				})
			}
			p.table(rows)
			p.more(list.Next)
		}),
	}
	flags := cmd.Flags()
	flags.StringVar((*string)(&filter.State), "state", "", "pending, running, awaiting_approval, completed, failed or cancelled")
	flags.StringVar((*string)(&filter.Kind), "kind", string(domain.KindTurn), "turn, command or notice")
	flags.StringVarP(&filter.Conversation, "conversation", "c", "", "only this conversation's")
	flags.StringVar(&filter.Source, "source", "", "only those started by this job or webhook, such as job:mail")
	pagingFlags(cmd, &filter.Paging)
	return cmd
}

type runWithTape struct {
	client.Run
	Tape []domain.Step `json:"tape"`
}

func showRunCommand(g *Globals) *cobra.Command {
	var full bool
	cmd := &cobra.Command{
		Use: "show ID", Short: "Show a run step by step", Args: oneID,
		RunE: query(g, func(ctx context.Context, gateway *client.Client, args []string) (run runWithTape, err error) {
			if run.Run, err = gateway.Run(ctx, domain.RunID(args[0])); err == nil {
				run.Tape, err = gateway.Tape(ctx, run.ID)
			}
			return run, err
		}, func(p *printer, run runWithTape) {
			p.fields("Run", string(run.ID), "State", string(run.State), "Conversation", run.Conversation, "Origin", string(run.Origin),
				"Source", run.Source, "Received", localTime(run.CreatedAt), "Workflow", run.WorkflowID, "Delivery", deliverySummary(run.Delivery))
			p.text("\n")
			printTape(p, run.Tape, full)
		}),
	}
	cmd.Flags().BoolVar(&full, "full", false, "do not shorten long texts")
	return cmd
}

// unescapeHTML undoes what JSON does for the sake of web pages, and passes over an escaped backslash.
var unescapeHTML = strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&")

func runRequestCommand(g *Globals) *cobra.Command {
	var step int
	cmd := &cobra.Command{
		Use: "request ID", Short: "Show what the model was sent", Args: oneID,
		RunE: query(g, func(ctx context.Context, gateway *client.Client, args []string) (json.RawMessage, error) {
			return gateway.ModelRequest(ctx, domain.RunID(args[0]), step)
		}, func(p *printer, sent json.RawMessage) {
			indented, _ := json.MarshalIndent(sent, "", "  ") // It has just been decoded.
			p.indented("", unescapeHTML.Replace(string(indented)))
		}),
	}
	cmd.Flags().IntVar(&step, "step", 1, "the model step, from 1")
	return cmd
}

package cli

import (
	"context"
	"net/http"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"holdfast/activities/importer"
	"holdfast/activities/sandbox/survey"
	"holdfast/internal/client"
	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/skills"
)

func importCommand(g *Globals) *cobra.Command {
	cmd := &cobra.Command{
		Use: "import", Short: "Move in from OpenClaw, Carapace, ZeroClaw, Skynet or OpenViber", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	for _, source := range importer.Sources() {
		cmd.AddCommand(importFromCommand(g, source))
	}
	var force bool
	resume := &cobra.Command{
		Use: "resume", Short: "Start the jobs, heartbeat and channels that an import left paused", Args: cobra.NoArgs,
		RunE: query(g, func(ctx context.Context, gateway *client.Client, _ []string) (importer.ImportReport, error) {
			return client.CallSlow[importer.ImportReport](ctx, gateway, client.Request{
				Method: http.MethodPost, Path: "/imports/resume", Query: map[string]string{"force": strconv.FormatBool(force)},
			})
		}, func(p *printer, report importer.ImportReport) {
			if printImported(p, report.Items); len(report.Items) == 0 {
				p.line("No import has left anything paused.")
			}
		}),
	}
	resume.Flags().BoolVar(&force, "force", false, "resume even though OpenClaw is still running")
	cmd.AddCommand(resume)
	return cmd
}

func importFromCommand(g *Globals, source importer.Source) *cobra.Command {
	request, configFile := importer.ImportRequest{Source: source.Name}, ""
	cmd := &cobra.Command{
		Use: source.Name, Short: "Import " + source.Title + "'s home, and leave it unchanged", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, err := g.Home()
			if err != nil {
				return err
			}
			// Ctrl-C ends the import between its steps, so that its copies of the source's databases are removed.
			ctx, restoreSignals := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer restoreSignals()
			context.AfterFunc(ctx, restoreSignals)
			report, err := importer.Run(ctx, importer.Target{
				Options: config.Options{Home: dir, File: configFile, Environ: os.Environ()},
				Survey: func(ctx context.Context, place skills.Place, programs []string) (skills.Survey, error) {
					return survey.LookOnce(ctx, cmd.ErrOrStderr(), place, programs)
				},
			}, request)
			if err != nil {
				return err
			}
			unfinished := finishImport(ctx, g, &report)
			if err := show(g, cmd, report, func(p *printer) { printImport(p, source.Title, report) }); err != nil {
				return err
			}
			return unfinished
		},
	}
	cmd.Flags().StringVar(&request.From, "from", "", "the `folder` to import, if it is not "+source.Title+"'s usual one")
	cmd.Flags().BoolVar(&request.DryRun, "dry-run", false, "show what would happen, and change nothing")
	cmd.Flags().StringVar(&configFile, "config", "", "edit this `file` instead of the home's config.yaml")
	return cmd
}

// finishImport has a running gateway take the jobs and conversations. Without one they wait for its start.
func finishImport(ctx context.Context, g *Globals, report *importer.ImportReport) error {
	if !report.Has(importer.Waiting) {
		return nil
	}
	gateway, err := g.Client()
	if err == nil {
		var finished importer.ImportReport
		finished, err = client.CallSlow[importer.ImportReport](ctx, gateway, client.Request{Method: http.MethodPost, Path: "/imports/finish"})
		report.Settle(finished)
	}
	if domain.CodeOf(err) == domain.Unavailable {
		return nil
	}
	return err
}

func printImport(p *printer, title string, report importer.ImportReport) {
	if report.DryRun {
		p.line("A dry run: nothing was changed. From %s's home at %s, an import would do this.", title, report.From)
	} else {
		p.line("From %s's home at %s:", title, report.From)
	}
	var carried, left []importer.ImportItem
	for _, item := range report.Items {
		if item.Outcome == importer.NotCarried {
			left = append(left, item)
		} else {
			carried = append(carried, item)
		}
	}
	p.line("")
	printImported(p, carried)
	if len(left) > 0 {
		p.line("\nNot carried:")
	}
	for _, item := range left {
		p.line("  %s %s: %s", item.Kind, oneLine(item.Name, 200), oneLine(item.Detail, 600))
	}
	var next []string
	if report.Has(importer.Waiting) {
		next = append(next, "Start Holdfast with `holdfast serve`. It adds what is waiting, with every job paused.")
	}
	if report.Has(importer.Held) || report.Has(importer.Waiting) {
		next = append(next, "Stop "+title+", so that nothing happens twice. Then `holdfast import resume` starts all that is paused.")
	}
	if report.HasConversations() {
		next = append(next, "In an imported conversation, writes and outside calls ask first. `/vouch all` there lifts that, and `/new` starts afresh.")
	}
	if len(next) > 0 && !report.DryRun {
		p.line("\nNext:")
		p.indented("  ", strings.Join(next, "\n"))
	}
}

func printImported(p *printer, items []importer.ImportItem) {
	var rows [][]string
	for _, item := range items {
		rows = append(rows, []string{string(item.Outcome), item.Kind, oneLine(item.Name, 60), item.Detail})
	}
	p.table(rows)
}

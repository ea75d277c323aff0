package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"holdfast/internal/client"
	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/narrate"
)

func journalCommand(g *Globals) *cobra.Command {
	checkpoint := &cobra.Command{
		Use: "checkpoint", Short: "Sign what has changed since the last checkpoint", Args: cobra.NoArgs,
		RunE: query(g, func(ctx context.Context, gateway *client.Client, _ []string) (domain.Checkpointed, error) {
			return gateway.Checkpoint(ctx)
		}, func(p *printer, done domain.Checkpointed) {
			switch {
			case done.Number == 0:
				p.line("There is nothing to sign yet.")
			case done.Runs == 0:
				p.line("Nothing has changed since checkpoint %d, SHA-256 %s.", done.Number, done.Hash)
			default:
				p.line("Signed %s. The newest checkpoint is %d, SHA-256 %s.", domain.Count(done.Runs, "run"), done.Number, done.Hash)
			}
		}),
	}
	return group("journal", "Prove that the record is unchanged, or erase its content", verifyCommand(g), checkpoint, eraseCommand(g))
}

func verifyCommand(g *Globals) *cobra.Command {
	var report domain.JournalReport
	verify := query(g, func(ctx context.Context, gateway *client.Client, _ []string) (_ domain.JournalReport, err error) {
		report, err = gateway.VerifyJournal(ctx)
		return report, err
	}, printJournalReport)
	return &cobra.Command{
		Use: "verify", Short: "Name the first changed, missing or cut-off entry of each run", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := verify(cmd, args); err != nil || report.OK {
				return err
			}
			return errors.New("the journal is not as it was written; keep a copy of the home and compare it with a backup")
		},
	}
}

func printJournalReport(p *printer, report domain.JournalReport) {
	for _, damage := range report.Damage {
		p.line("%s", narrate.Damage(damage))
	}
	if report.More {
		p.line("There is more damage than is listed. If every run is damaged, state/journal.key may not be this database's.")
	}
	if !report.OK {
		return
	}
	p.line("The journal is intact: %s in %s (%d erased), and %s.",
		domain.Count(report.Steps, "step"), domain.Count(report.Runs, "run"), report.ErasedRuns, domain.Count(report.Checkpoints, "checkpoint"))
	if report.Uncovered > 0 {
		p.line("The next checkpoint will cover the newest steps of %s.", domain.Count(report.Uncovered, "run"))
	}
}

func eraseCommand(g *Globals) *cobra.Command {
	var request domain.EraseRequest
	var before string
	cmd := &cobra.Command{Use: "erase", Short: "Erase the content of closed runs, for good; the journal stays valid", Args: cobra.NoArgs}
	cmd.RunE = query(g, func(ctx context.Context, gateway *client.Client, _ []string) (domain.Erased, error) {
		// An unset shell variable must not widen what is erased.
		if cmd.Flags().Changed("conversation") && request.Conversation == "" {
			return domain.Erased{}, errors.New("--conversation is empty; give a name")
		}
		if cmd.Flags().Changed("before") {
			at, err := pastTime(before)
			if err != nil {
				return domain.Erased{}, err
			}
			request.Before = &at
		}
		return gateway.Erase(ctx, request)
	}, func(p *printer, erased domain.Erased) {
		verb := "Erased"
		if request.DryRun {
			verb = "Would erase"
		}
		p.line("%s the content of %s.", verb, domain.Count(erased.Runs, "run"))
		if erased.Busy > 0 {
			p.line("Left %s still at work or being delivered; repeat this afterwards.", domain.Count(erased.Busy, "run"))
		}
	})
	cmd.Flags().StringVar(&before, "before", "", "only runs that ended before this `time`: an age such as 90d, or a date such as 2026-01-31")
	cmd.Flags().StringVarP(&request.Conversation, "conversation", "c", "", "only the runs of this conversation, also from before a reset")
	cmd.Flags().BoolVar(&request.DryRun, "dry-run", false, "count the runs and erase nothing")
	cmd.MarkFlagsOneRequired("before", "conversation")
	return cmd
}

func pastTime(text string) (time.Time, error) {
	for _, layout := range []string{time.DateOnly, time.DateTime, time.RFC3339} {
		if at, err := time.ParseInLocation(layout, strings.TrimSpace(text), time.Local); err == nil {
			return at, nil
		}
	}
	var age config.Duration
	// 6M may mean six months to its writer, and is six minutes to the parser.
	if strings.Contains(text, "M") || age.UnmarshalText([]byte(text)) != nil {
		return time.Time{}, fmt.Errorf("--before %q is not an age such as 12h, 90d or 2w, or a date such as 2026-01-31", oneLine(text, 40))
	}
	return time.Now().Add(-age.Std()), nil
}

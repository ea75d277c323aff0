package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"holdfast/activities/guard/rules"
	"holdfast/internal/client"
	"holdfast/internal/domain"
	"holdfast/internal/duration"
	"holdfast/internal/textfile"
)

const maxCandidateBytes = 1 << 20

func backtestCommand(g *Globals) *cobra.Command {
	var asked domain.Backtest
	var since string
	cmd := &cobra.Command{
		Use: "backtest [FILE...]", Short: "Show which past calls changed rules or policies would have treated differently",
		Long:    "Each FILE is a rules file or a .cedar policy. With none, the files in force are tried. No tool runs.",
		Example: "  holdfast rules backtest new-rules.yaml --since 7d --judge 20\n  holdfast rules backtest no-shell.cedar",
		RunE: query(g, func(ctx context.Context, gateway *client.Client, files []string) (none domain.BacktestReport, err error) {
			if since != "" {
				span, err := duration.Parse(since)
				if err != nil {
					return none, fmt.Errorf("--since: %w", err)
				}
				asked.Since = time.Now().Add(-span)
			}
			if err := readCandidates(&asked, files); err != nil {
				return none, err
			}
			return gateway.Backtest(ctx, asked)
		}, printBacktest),
	}
	flags := cmd.Flags()
	flags.StringVar(&since, "since", "", "only runs this recent, such as 7d")
	flags.StringVarP(&asked.Conversation, "conversation", "c", "", "only this conversation's calls")
	flags.IntVar(&asked.Limit, "limit", 500, "how many of the newest calls to try, up to 5000")
	flags.IntVar(&asked.JudgeCalls, "judge", 0, "how often the judge may be called, up to 200")
	return cmd
}

func readCandidates(asked *domain.Backtest, files []string) error {
	for _, name := range files {
		text, err := textfile.Read(name, maxCandidateBytes)
		switch {
		case err != nil:
			return err
		case strings.EqualFold(filepath.Ext(name), ".cedar"):
			asked.Policies = append(asked.Policies, domain.PolicyFile{Name: filepath.Base(name), Text: text})
		case asked.Rules != nil:
			return fmt.Errorf("%s is a second rules file; give one, and any number of .cedar files", name)
		default:
			// The gateway would name a mistake as one of its own rules.yaml.
			if _, err := rules.Parse(text); err != nil {
				return errors.New(strings.ReplaceAll(err.Error(), rules.File+":", name+":"))
			}
			asked.Rules = &text
		}
	}
	return nil
}

func printBacktest(p *printer, report domain.BacktestReport) {
	p.line("Past calls tried: %d. Treated differently: %d. Left to the judge: %d. Calls to the judge: %d.",
		report.Calls, len(report.Changed), len(report.Undecided), report.JudgeCalls)
	list := func(calls []domain.PastCall, heading string, outcome func(domain.PastCall) string) {
		if len(calls) == 0 {
			return
		}
		rows := [][]string{{"RUN", "WHEN", "CALL", "WAS", heading}}
		for _, call := range calls {
			rows = append(rows, []string{string(call.Run), localTime(call.At), oneLine(call.Summary, 50), verdictBy(call.Was, call.WasRules), outcome(call)})
		}
		p.text("\n")
		p.table(rows)
	}
	list(report.Changed, "WOULD BE", func(call domain.PastCall) string { return verdictBy(call.Now, call.NowRules) })
	list(report.Undecided, "NEEDS THE JUDGE FOR", func(call domain.PastCall) string { return strings.Join(call.NeedsJudge, ", ") })
	if report.JudgeFailure != "" {
		p.line("\nThe judge gave no answer: %s", report.JudgeFailure)
	} else if len(report.Undecided) > 0 {
		p.line("\nOnly a model can settle these. --judge N allows N calls to it, and its answers are kept for the next backtest.")
	}
	if report.More {
		p.line("Older calls were left out. --limit takes in more.")
	}
}

func verdictBy(verdict domain.Verdict, ids []string) string {
	if len(ids) == 0 {
		return string(verdict)
	}
	return fmt.Sprintf("%s (%s)", verdict, strings.Join(ids, ", "))
}

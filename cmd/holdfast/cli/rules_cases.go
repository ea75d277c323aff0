package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"holdfast/internal/domain"
	"holdfast/internal/rulecases"
)

type caseResult struct {
	Name    string         `json:"name"`
	Line    int            `json:"line"`
	Verdict domain.Verdict `json:"verdict,omitempty"`
	Failure string         `json:"failure,omitempty"`
}

func testRulesCommand(g *Globals) *cobra.Command {
	return &cobra.Command{
		Use: "test [FILE]", Short: "Check your example calls against the rules; nothing runs", Args: asInUse,
		Long: "Check the cases in FILE, or in " + rulecases.File + " in the home, against the running gateway's rules:\n\n" + rulecases.Example,
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, err := g.Home()
			if err != nil {
				return err
			}
			file := dir.Path(rulecases.File)
			if len(args) == 1 {
				file = args[0]
			}
			cases, err := rulecases.Load(file)
			if err != nil {
				return err
			}
			return testRules(g, cmd, cases)
		},
	}
}

func testRules(g *Globals, cmd *cobra.Command, cases []rulecases.Case) error {
	gateway, err := g.Client()
	if err != nil {
		return err
	}
	results, failed := make([]caseResult, len(cases)), 0
	for i, example := range cases {
		explanation, err := explainLast(cmd.Context(), gateway, example.Scenario)
		results[i] = caseResult{Name: example.Name, Line: example.Line, Verdict: explanation.Verdict}
		switch domain.CodeOf(err) {
		case "":
			results[i].Failure = example.Failure(explanation)
		case domain.Invalid, domain.NotFound, domain.Forbidden, domain.TooLarge:
			results[i].Failure = domain.MessageOf(err)
		default:
			return err
		}
		if results[i].Failure != "" {
			failed++
		}
	}
	err = show(g, cmd, map[string]any{"cases": results, "failed": failed}, func(p *printer) {
		for _, result := range results {
			if result.Failure == "" {
				p.line("ok    %s (%s)", oneLine(result.Name, 100), result.Verdict)
			} else {
				p.line("FAIL  %s (line %d): %s", oneLine(result.Name, 100), result.Line, result.Failure)
			}
		}
	})
	if err == nil && failed > 0 {
		return fmt.Errorf("%d of %d cases failed", failed, len(cases))
	}
	return err
}

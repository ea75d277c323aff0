package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"holdfast/cmd/holdfast/doctor"
)

func doctorCommand(g *Globals) *cobra.Command {
	var file string
	cmd := &cobra.Command{
		Use: "doctor", Short: "Try each part, and say how to mend what fails", Args: cobra.NoArgs,
		Long: "Tries each part, with or without a running gateway, and changes nothing. It makes one short, real call to each model in use.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			files, err := g.configFiles(file)
			if err != nil {
				return err
			}
			findings := doctor.Begin(cmd.Context(), files).Run(cmd.Context())
			if err := show(g, cmd, map[string]any{"findings": findings}, func(p *printer) { printFindings(p, findings) }); err != nil {
				return err
			}
			return failedFindings(findings)
		},
	}
	configFlag(cmd, &file)
	return cmd
}

func printFindings(p *printer, findings []doctor.Finding) {
	const margin = "                 "
	for _, finding := range findings {
		first, rest, _ := strings.Cut(finding.Message, "\n")
		level := string(finding.Level)
		if finding.Level != doctor.OK {
			level = strings.ToUpper(level)
		}
		p.line("%-5s %-10s %s", level, finding.Part, first)
		p.indented(margin, rest)
		if finding.Fix != "" {
			p.line("%sFix: %s", margin, finding.Fix)
		}
	}
}

func failedFindings(findings []doctor.Finding) error {
	failed := 0
	for _, finding := range findings {
		if finding.Level == doctor.Fail {
			failed++
		}
	}
	if failed == 0 {
		return nil
	}
	return fmt.Errorf("%d of %d checks failed", failed, len(findings))
}

package cli

import (
	"fmt"
	"strings"
	"time"

	"holdfast/internal/domain"
	"holdfast/internal/narrate"
)

const maxStepText = 1000

func printTape(p *printer, tape []domain.Step, full bool) {
	for _, step := range tape {
		headline, texts := narrate.Step(step)
		p.line("%s", strings.TrimRight(fmt.Sprintf("%3d  %s  %-19s  %s",
			step.Seq, step.At.Local().Format(time.TimeOnly), step.Type, oneLine(headline, 200)), " "))
		for _, text := range texts {
			if !full {
				text = domain.Clip(text, maxStepText)
			}
			// The margin keeps a text from passing for a step.
			p.indented("     │ ", text)
		}
	}
}

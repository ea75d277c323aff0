package doctor

import (
	"context"
	"strings"

	"holdfast/activities/importer"
)

// Imports names what an import has left paused, which would otherwise just seem not to work.
func (e Exam) Imports(context.Context) []Finding {
	paused, err := importer.Paused(e.Files.Home)
	switch {
	case err != nil:
		return []Finding{{"import", Warn, err.Error(), "Delete that file, and switch on by hand what an import left off."}}
	case len(paused) == 0:
		return nil
	}
	return []Finding{{"import", Warn, "Paused since the import: " + strings.Join(paused, ", ") + ".",
		"Stop the agent that they came from, so that nothing happens twice. With Holdfast running, `holdfast import resume` then starts them."}}
}

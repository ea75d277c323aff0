package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"holdfast/internal/config"
	"holdfast/internal/neighbour"
)

// openClawOffered, in state/, makes no the default once the import has been offered.
const openClawOffered = "openclaw-offered"

// offerImport comes first, since the import may answer the other questions.
func (o *onboarding) offerImport(ctx context.Context, _ *config.Config) error {
	other, found := neighbour.FindOpenClaw(os.Getenv)
	if !found {
		if o.importOpenClaw {
			return errors.New("found no OpenClaw home; name it in OPENCLAW_STATE_DIR")
		}
		return nil
	}
	o.out.line("Found OpenClaw in %s.", other.Dir)
	importer, _, err := o.cmd.Root().Find([]string{"import", "openclaw"})
	if err != nil || importer.Name() != "openclaw" || importer.RunE == nil {
		if o.importOpenClaw {
			return errors.New("this build has no `holdfast import openclaw`")
		}
		return nil
	}
	wanted := o.importOpenClaw
	if !wanted && o.interactive() {
		byDefault := "yes"
		if _, err := os.Stat(o.files.Home.State(openClawOffered)); err == nil {
			byDefault = "no"
		}
		answer, err := o.question("Import its persona, memory, skills and settings? OpenClaw's files stay as they are", byDefault)
		if err != nil {
			return err
		}
		wanted = strings.HasPrefix(strings.ToLower(answer), "y")
	}
	if wanted {
		importer.SetContext(ctx)
		importer.SetOut(o.out.w)
		if err := importer.ParseFlags([]string{"--from", other.Dir}); err != nil {
			return err
		}
		if err := importer.RunE(importer, nil); err != nil {
			return fmt.Errorf("import from OpenClaw: %w", err)
		}
	} else {
		o.out.line("`holdfast import openclaw --from %s` brings it over at any time.", other.Dir)
	}
	if !wanted && !o.interactive() {
		return nil
	}
	return o.files.Home.WriteState(openClawOffered, nil)
}

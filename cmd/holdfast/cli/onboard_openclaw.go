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
		if err := o.importFrom(ctx, other.Dir); err != nil {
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

// importFrom runs `holdfast import openclaw`.
func (o *onboarding) importFrom(ctx context.Context, folder string) error {
	cmd := importCommand(o.Globals)
	cmd.SilenceErrors, cmd.SilenceUsage = true, true
	cmd.SetArgs([]string{"openclaw", "--from", folder})
	cmd.SetOut(o.out.w)
	cmd.SetErr(o.cmd.ErrOrStderr())
	return cmd.ExecuteContext(ctx)
}

package importer

import (
	"context"

	"holdfast/internal/domain"
	"holdfast/internal/home"
	"holdfast/internal/neighbour"
)

// CheckSourceStopped is a Conflict while something is paused and the OpenClaw that it came from still answers on this machine.
func CheckSourceStopped(ctx context.Context, dir home.Dir) error {
	paused, err := Paused(dir)
	if err != nil || len(paused) == 0 {
		return err
	}
	l, err := readLedger(dir)
	if err != nil || l.OpenClaw == "" {
		return err
	}
	source, found := neighbour.FindOpenClaw(func(name string) string { return map[string]string{"OPENCLAW_STATE_DIR": l.OpenClaw}[name] })
	if !found || neighbour.Identify(ctx, source.Address) != neighbour.IsOpenClaw {
		return nil
	}
	return domain.Errorf(domain.Conflict, "Nothing was resumed: OpenClaw still answers at %s, so jobs would run twice and both would read your channels. "+
		"Stop it and try again, or run `holdfast import resume --force`.", source.Address)
}

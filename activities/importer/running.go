package importer

import (
	"cmp"
	"context"
	"net"

	"holdfast/internal/domain"
	"holdfast/internal/home"
	"holdfast/internal/neighbour"
	"holdfast/internal/redact"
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
	address, found := addressOfOpenClaw(l.OpenClaw)
	if !found || neighbour.Identify(ctx, address) != neighbour.IsOpenClaw {
		return nil
	}
	return domain.Errorf(domain.Conflict, "Nothing was resumed: OpenClaw still answers at %s, so jobs would run twice and both would read your channels. "+
		"Stop it and try again, or run `holdfast import resume --force`.", address)
}

// addressOfOpenClaw reads the home anew, since its owner may have moved OpenClaw off the port that both want.
func addressOfOpenClaw(root string) (address string, found bool) {
	o := &openClaw{plan: &plan{root: root, scrubber: new(redact.Scrubber), used: map[string]bool{}}}
	if !exists(root) || o.readConfig() != nil {
		return "", false
	}
	return net.JoinHostPort("127.0.0.1", cmp.Or(o.variable("OPENCLAW_GATEWAY_PORT"), o.config.at("gateway", "port").text(), neighbour.DefaultPort)), true
}

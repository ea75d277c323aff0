package gateway

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"holdfast/activities/guard"
	"holdfast/activities/sandbox"
	"holdfast/activities/sandbox/tiers"
	"holdfast/activities/tools"
	"holdfast/activities/tools/commands"
	"holdfast/api/rest"
	"holdfast/db"
	"holdfast/internal/client"
	"holdfast/internal/domain"
	"holdfast/internal/folders"
	"holdfast/internal/folders/autorun"
	"holdfast/internal/home"
)

// ruleAutorun is the id under which a write to something that the host would run asks.
const ruleAutorun = "host-would-run"

func (g *Gateway) openSandbox() (_ *tiers.Sandbox, err error) {
	g.tiers, err = tiers.New(tiers.Options{
		Home: g.Home, Host: g.HostID, Logger: g.logger, Terminal: g.scrubber.Writer(os.Stderr),
		HostHome:    func() string { return g.currentConfig().Sandbox.HostHome },
		IdleTimeout: func() time.Duration { return time.Duration(g.currentConfig().Sandbox.IdleTimeoutMinutes) * time.Minute },
	})
	if err != nil {
		return nil, err
	}
	g.onClose(g.tiers.Close)
	g.everyOnWorkers(time.Minute, "remove idle sandboxes", g.tiers.Reap)
	g.checks = append(g.checks, func(context.Context) []domain.Problem { return folders.Problems(g.Home, g.currentConfig()) })
	return g.tiers, nil
}

// checkHostHome stops the start if sandbox.host_home leads to another folder.
// An engine that is away for now does not: commands will say so.
func (g *Gateway) checkHostHome(ctx context.Context) error {
	if g.currentConfig().Sandbox.HostHome == "" || !g.works() {
		return nil
	}
	box := commands.Options{Config: g.currentConfig, Skills: g.skills}.Confinement("")
	box.Conversation = "start-up"
	_, err := g.tiers.Open(ctx, box)
	if unseen, wrong := errors.AsType[sandbox.UnseenMountError](err); wrong {
		return unseen
	}
	return nil
}

// reportPreparing puts a line of progress on the run's tape. Losing one harms nothing.
func (g *Gateway) reportPreparing(ctx context.Context, id domain.RunID, text string) {
	_, err := g.store.Advance(ctx, id, func(run *db.RunTx) (domain.Progress, error) {
		_, err := run.Append(ctx, db.NewStep{Type: domain.StepPreparing, Data: domain.Preparing{Progress: g.scrubber.String(text)}})
		return domain.Progress{}, err
	})
	if err != nil && ctx.Err() == nil {
		g.logger.Warn("could not record the sandbox's progress", "run", id, "error", err)
	}
}

// checkAutorun asks, every time, before a tool writes what the host would later run unasked.
func (g *Gateway) checkAutorun(_ context.Context, call guard.Case) ([]domain.Finding, error) {
	if call.Action.PriorHash == "" {
		return nil, nil
	}
	at, outOfReach := home.Resolve(tools.Reach(g.Home, g.currentConfig(), call.Run), call.Action.Path)
	tree, watched := autorun.TreeOf(at.Mount)
	if watched = watched && outOfReach == nil; !watched || !autorun.Covers(filepath.Join(tree.Host, at.Rel), tree.GitOnly) {
		return nil, nil
	}
	return []domain.Finding{{
		Check: "folders", Rule: ruleAutorun, Verdict: domain.Ask,
		Reason: "Programs on your machine may later run what " + at.Virtual + " says, outside the sandbox and without asking.",
	}}, nil
}

func (g *Gateway) sandboxAPI() rest.Sandbox {
	return rest.Sandbox{Home: g.Home, Config: g.currentConfig, Status: g.sandboxStatus}
}

func (g *Gateway) sandboxStatus(ctx context.Context) client.SandboxStatus {
	options := commands.Options{Config: g.currentConfig, Skills: g.skills}
	base := options.Confinement("")
	status := client.SandboxStatus{SandboxTier: g.tierOf(ctx, base), Skills: []client.SandboxTier{}}
	for _, skill := range g.skills.List() {
		if _, isWASM := g.wasmSkill(skill.Name); isWASM {
			status.Skills = append(status.Skills, client.SandboxTier{Skill: skill.Name, Tier: "wasm", Reason: "set in the config or by the skill"})
		} else if box := options.Confinement(skill.Name); box.Tier != base.Tier || box.Image != base.Image || box.Build != "" {
			status.Skills = append(status.Skills, g.tierOf(ctx, box))
		}
	}
	return status
}

func (g *Gateway) tierOf(ctx context.Context, box sandbox.Box) client.SandboxTier {
	choice, err := g.tiers.Status(ctx, box)
	tier := client.SandboxTier{Skill: box.Skill, Tier: choice.Tier, Reason: choice.Reason}
	if choice.Tier == sandbox.TierDocker && box.Build == "" {
		tier.Image = box.Image
	}
	if err != nil {
		tier.Problem = g.scrubber.String(domain.MessageOf(err))
	}
	return tier
}

// sandboxLine is for the start-up lines.
func sandboxLine(tier client.SandboxTier) string {
	line := tier.Tier + " (" + tier.Reason + ")"
	switch {
	case tier.Problem != "":
		return line + ", but commands cannot run: " + tier.Problem
	case tier.Tier == sandbox.TierRlimits:
		return line + "; commands are NOT confined"
	}
	return line
}

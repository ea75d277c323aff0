package doctor

import (
	"context"
	"strings"

	"holdfast/activities/sandbox"
	"holdfast/activities/sandbox/tiers"
	"holdfast/internal/client"
	"holdfast/internal/domain"
)

// Sandbox asks the Docker engine, or has bubblewrap make its namespaces.
func (e Exam) Sandbox(ctx context.Context) (findings []Finding) {
	var status client.SandboxStatus
	if e.Gateway != nil {
		var err error
		if status, err = e.Gateway.Sandbox(ctx); err != nil {
			status.Problem = err.Error()
		}
	} else {
		choice, err := tiers.Inspect(ctx, e.Files.Home, sandbox.Box{Tier: e.Settings.Sandbox.Tier, Image: e.Settings.Sandbox.BaseImage})
		if status.Tier, status.Reason = choice.Tier, choice.Reason; err != nil {
			status.Problem = domain.MessageOf(err)
		}
	}
	switch {
	case status.Problem != "":
		findings = append(findings, Finding{"sandbox", Fail, "Commands cannot run: " + status.Problem, "Do that, or choose another tier with `holdfast config set sandbox.tier TIER`."})
	case status.Tier == sandbox.TierRlimits:
		findings = append(findings, Finding{"sandbox", Warn, "With rlimits, commands are not confined.", "Install Docker or bubblewrap, and run `holdfast config set sandbox.tier auto`."})
	default:
		findings = append(findings, fine("sandbox", "%s works (%s)", status.Tier, status.Reason))
		if status.Tier != sandbox.TierDocker && e.Settings.Sandbox.Tier == sandbox.TierAuto {
			findings = append(findings, e.dockerPermission(ctx)...)
		}
	}
	for _, skill := range status.Skills {
		if skill.Problem != "" {
			findings = append(findings, Finding{"sandbox", Warn, skill.Skill + " cannot run: " + skill.Problem, "Do that, or change skills.entries." + skill.Skill + ".tier."})
		}
	}
	return findings
}

// dockerPermission tells an engine that refuses this user from none at all, since auto passes over both.
func (e Exam) dockerPermission(ctx context.Context) []Finding {
	if _, err := tiers.Inspect(ctx, e.Files.Home, sandbox.Box{Tier: sandbox.TierDocker}); err != nil && strings.Contains(err.Error(), "no permission") {
		return []Finding{{"docker", Warn, domain.MessageOf(err), "Run `sudo usermod -aG docker $USER` and log in again, or name the tier in use in sandbox.tier."}}
	}
	return nil
}

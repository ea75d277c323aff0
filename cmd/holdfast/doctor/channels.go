package doctor

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"

	"holdfast/internal/channels/all"
	"holdfast/internal/channels/hub"
	"holdfast/internal/domain"
	"holdfast/internal/neighbour"
)

func (e Exam) channels(ctx context.Context) (findings []Finding) {
	report := func(name, account string, problems ...string) {
		if len(problems) == 0 {
			findings = append(findings, fine("channels."+name, "signs in as %s", account))
		}
		for _, problem := range problems {
			findings = append(findings, Finding{"channels." + name, Fail, problem, "Correct its section, or enter its secrets again with `holdfast onboard --channel " + name + "`."})
		}
	}
	if e.Gateway != nil {
		checkups, err := e.Gateway.CheckChannels(ctx)
		if err != nil {
			return []Finding{{"channels", Fail, err.Error(), "See `holdfast logs`."}}
		}
		for _, checkup := range checkups.Items {
			if checkup.State != domain.ChannelOff {
				report(checkup.Name, checkup.Account, checkup.Findings...)
			}
		}
		return findings
	}
	sections := e.Settings.Channels.Chats()
	for _, kind := range all.Kinds {
		if !sections[kind.Name].Enabled {
			continue
		}
		switch account, err := hub.TryAlone(ctx, kind, e.Settings, e.Files.Home); {
		case errors.Is(err, hub.ErrNeedsGateway):
			findings = append(findings, Finding{"channels." + kind.Name, Warn, "Not tried: " + err.Error() + ".", "Start Holdfast, and run this again."})
		case err != nil:
			report(kind.Name, "", err.Error())
		default:
			report(kind.Name, account)
		}
	}
	return findings
}

// SharedBots finds the channels whose token an OpenClaw on this machine has too.
func (e Exam) SharedBots(ctx context.Context) (findings []Finding) {
	other, found := neighbour.FindOpenClaw(os.Getenv)
	if !found {
		return nil
	}
	sections := e.Settings.Channels.Chats()
	for _, name := range slices.Sorted(maps.Keys(sections)) {
		if !sections[name].Enabled || !other.Uses(sections[name].SecretValues()...) {
			continue
		}
		if neighbour.Identify(ctx, other.Address) == neighbour.IsOpenClaw {
			findings = append(findings, Finding{"openclaw", Fail, "OpenClaw is running with the same " + name + " token, so the two would take each other's messages.",
				"Run `openclaw gateway stop` and `openclaw gateway uninstall`, or give Holdfast a bot of its own."})
		} else {
			findings = append(findings, Finding{"openclaw", Warn, "OpenClaw is not running, but " + other.Dir + " has the same " + name + " token.",
				"Keep it from starting at the next boot with `openclaw gateway uninstall`, and take the token out of its config."})
		}
	}
	return findings
}

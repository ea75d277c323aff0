package openclaw

import (
	"context"
	"maps"
	"runtime"
	"slices"
	"time"

	"holdfast/internal/domain"
	"holdfast/internal/skills"
	"holdfast/internal/usage"
)

const maxPresence = 200

func overviewMethods() []method {
	return []method{
		handle("usage.cost", scopeRead, usageCost),
		handle("usage.status", scopeRead, usageStatus),
		handle("channels.status", scopeRead, channelsStatus),
		handle("skills.status", scopeRead, skillsStatus),
		handle("system-presence", scopeRead, systemPresence),
	}
}

type costParams struct {
	Days      int    `json:"days"`
	StartDate string `json:"startDate"`
	EndDate   string `json:"endDate"`
}

func usageCost(ctx context.Context, c *call, p costParams) (any, error) {
	query := usage.Query{From: p.StartDate, To: p.EndDate, Days: bounded(p.Days, 30, usage.MaxDays), By: "day"}
	report, err := usage.Report(ctx, c.Store.Reader, c.Config(), c.who, query)
	daily := make([]object, len(report.Rows))
	for i, row := range report.Rows {
		daily[i] = spendView(row.Spend)
		daily[i]["date"] = row.Key
	}
	// The report wrote both days.
	first, _ := time.Parse(time.DateOnly, report.From)
	last, _ := time.Parse(time.DateOnly, report.To)
	return object{"updatedAt": time.Now().UnixMilli(), "days": int(last.Sub(first).Hours()/24) + 1, "daily": daily, "totals": spendView(report.Total)}, err
}

func spendView(spend domain.Spend) object {
	return object{
		"input": spend.InputTokens, "output": spend.OutputTokens, "cacheRead": spend.CacheReadTokens, "cacheWrite": spend.CacheWriteTokens,
		"totalTokens": spend.Tokens(), "totalCost": spend.Cost, "missingCostEntries": spend.UnpricedCalls,
	}
}

// usageStatus shows quotas. Holdfast asks no provider for its own, so these are the caller's daily budgets.
func usageStatus(ctx context.Context, c *call, _ struct{}) (any, error) {
	user, err := c.Store.User(ctx, c.who.ID)
	if err != nil {
		return nil, err
	}
	spent, err := usage.Today(ctx, c.Store.Reader, c.Config(), user)
	windows, providers := []object{}, []object{}
	if user.MaxTokensPerDay > 0 {
		windows = append(windows, object{"label": "Tokens today", "usedPercent": min(100, 100*float64(spent.Tokens())/float64(user.MaxTokensPerDay))})
	}
	if user.MaxCostPerDay > 0 {
		windows = append(windows, object{"label": "Money today", "usedPercent": min(100, 100*spent.Cost/user.MaxCostPerDay)})
	}
	if len(windows) > 0 {
		providers = append(providers, object{"provider": "holdfast", "displayName": agentName, "windows": windows})
	}
	return object{"updatedAt": time.Now().UnixMilli(), "providers": providers}, err
}

// channelsStatus calls a channel running when it is switched on and the gateway reports no problem with it.
func channelsStatus(ctx context.Context, c *call, _ struct{}) (any, error) {
	configured := c.Config().Channels.Chats()
	labels, channels, accounts, defaults, problems := object{}, object{}, object{}, object{}, c.Problems(ctx)
	for name, section := range configured {
		account := object{"accountId": "default", "enabled": section.Enabled, "configured": true, "running": section.Enabled}
		for _, problem := range problems {
			if problem.Component == "channels."+name {
				if account["running"] = false; c.who.Admin {
					account["lastError"] = problem.Message
				}
			}
		}
		labels[name], channels[name], accounts[name], defaults[name] = name, account, []object{account}, "default"
	}
	return object{
		"ts": time.Now().UnixMilli(), "channelOrder": append([]string{}, slices.Sorted(maps.Keys(configured))...), "channelLabels": labels,
		"channels": channels, "channelAccounts": accounts, "channelDefaultAccountId": defaults,
	}, nil
}

func skillsStatus(ctx context.Context, c *call, _ struct{}) (any, error) {
	user, err := c.Store.User(ctx, c.who.ID)
	if err != nil {
		return nil, err
	}
	settings, listed := c.Config(), []object{}
	for _, skill := range c.Skills.RecentFor(user) {
		lacks := func(one skills.Requirements) bool {
			probe := skill
			probe.Requires, probe.Requires.Always = one, skill.Requires.Always
			return len(c.Skills.Missing(probe, settings)) > 0
		}
		enabled := skill.Entry(settings).IsEnabled()
		listed = append(listed, object{
			"name": skill.Name, "description": skill.Description, "source": "openclaw-managed", "bundled": false,
			"filePath": skill.Path + "/SKILL.md", "baseDir": skill.Path, "skillKey": skill.Key, "always": skill.Requires.Always,
			"disabled": !enabled, "blockedByAllowlist": false, "eligible": skill.Loadable && enabled && !lacks(skill.Requires),
			"requirements": requirementsView(skill.Requires, func(skills.Requirements) bool { return true }),
			"missing":      requirementsView(skill.Requires, lacks), "configChecks": []object{}, "install": []object{},
		})
	}
	return object{"workspaceDir": "/workspace", "managedSkillsDir": "/skills", "skills": listed}, nil
}

// requirementsView shows the requirements that keep accepts. Alternatives stand or fall together.
func requirementsView(all skills.Requirements, keep func(skills.Requirements) bool) object {
	type needs = skills.Requirements
	pick := func(names []string, alone func(name string) needs) []string {
		return slices.DeleteFunc(append([]string{}, names...), func(name string) bool { return !keep(alone(name)) })
	}
	return object{
		"bins":    pick(all.Bins, func(name string) needs { return needs{Bins: []string{name}} }),
		"env":     pick(all.Env, func(name string) needs { return needs{Env: []string{name}} }),
		"config":  pick(all.Config, func(name string) needs { return needs{Config: []string{name}} }),
		"anyBins": pick(all.AnyBins, func(string) needs { return needs{AnyBins: all.AnyBins} }),
		"os":      pick(all.OS, func(string) needs { return needs{OS: all.OS} }),
	}
}

// systemPresence lists the gateway and the caller's own connections.
func systemPresence(_ context.Context, c *call, _ struct{}) (any, error) {
	entries := []object{{
		"host": agentName, "version": c.Version, "platform": runtime.GOOS, "mode": "gateway", "reason": "self",
		"text": "Gateway: " + agentName + " " + c.Version, "ts": time.Now().UnixMilli(),
	}}
	own := c.conn.server.signedIn(c.who)
	for _, other := range own[:min(len(own), maxPresence)] {
		mode := "cli"
		if other.peer.screen {
			mode = "ui"
		}
		entries = append(entries, object{"instanceId": other.id, "mode": mode, "reason": "connect", "text": "Client: " + mode, "ts": other.since.Load()})
	}
	return entries, nil
}

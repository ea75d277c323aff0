package gateway

import (
	"context"
	"slices"
	"time"

	browsertools "holdfast/activities/tools/browser"
	"holdfast/activities/tools/web"
	"holdfast/internal/browser"
	"holdfast/internal/config"
	"holdfast/internal/domain"
)

func (g *Gateway) wireWeb(context.Context) error {
	settings := func() config.Browser { return g.currentConfig().Browser }
	pool := browser.NewPool(browser.Options{
		Dir: g.Home.BrowserProfiles(), Settings: settings, Dialer: g.dialer(), Live: g.store.LiveConversations, Logger: g.logger,
	})
	g.onClose(pool.Close)
	g.journal.OnPurge(pool.Forget)
	g.everyOnWorkers(30*time.Second, "look after the browsers", pool.Upkeep)
	g.checks = append(g.checks, func(context.Context) []domain.Problem {
		if len(settings().AllowedDomains) == 0 {
			return nil
		}
		if _, err := browser.Find(settings()); err != nil {
			return []domain.Problem{{Component: "browser", Message: domain.MessageOf(err)}}
		}
		return nil
	})
	return g.tools.Add(slices.Concat(
		web.Tools(web.Options{Config: g.currentConfig, Dialer: g.dialer(), Scrubber: g.scrubber, Labels: g.store.Labels}),
		browsertools.Tools(pool, settings, g.scrubber),
	)...)
}

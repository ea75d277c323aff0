package gateway

import (
	"context"
	"os"

	calendartool "holdfast/activities/tools/calendar"
	"holdfast/activities/tools/files"
	mailtools "holdfast/activities/tools/mail"
	"holdfast/internal/accounts"
	"holdfast/internal/config"
)

func (g *Gateway) accounts() *accounts.Service {
	return &accounts.Service{
		Source: config.Options{Home: g.Home, File: g.ConfigFile, Environ: os.Environ()}, Config: g.currentConfig, Dialer: g.dialer(), Scrubber: g.scrubber,
	}
}

func (g *Gateway) attachments() files.Attachments {
	return files.NewAttachments(g.Home, g.currentConfig, g.scrubber)
}

func (g *Gateway) wireAccounts(context.Context) error {
	service := g.accounts()
	g.checks = append(g.checks, service.Problems)
	g.guard.AddCheck(mailtools.Check{})
	return g.tools.Add(append(mailtools.Tools(service, g.attachments(), g.scrubber), calendartool.Events{Accounts: service})...)
}

package gateway

import (
	"context"
	"os"

	"holdfast/activities/tools/message"
	"holdfast/internal/channels/all"
	"holdfast/internal/channels/hub"
	"holdfast/internal/config"
	"holdfast/internal/domain"
)

func (g *Gateway) wireChannels(context.Context) error {
	g.channels = hub.New(hub.Options{
		Kinds: all.Kinds, Store: g.store, Intake: g.intake, Bus: g.bus, Config: g.currentConfig, Home: g.Home, Scrubber: g.scrubber, Logger: g.logger,
	})
	g.routes[hub.WebhookPattern] = g.channels
	g.checks = append(g.checks, g.channels.Problems)
	if g.servesClients() {
		g.loops = append(g.loops, g.channels.Run)
	}
	return g.tools.Add(message.Tool{Hub: g.channels, Files: g.attachments()})
}

func (g *Gateway) addChannel(added domain.NewChannel) (domain.Channel, error) {
	return g.channels.Add(config.Options{Home: g.Home, File: g.ConfigFile, Environ: os.Environ()}, g.broker.Vault(), added)
}

func (g *Gateway) removeChannel(name string) (domain.Channel, error) {
	return g.channels.Remove(config.Options{Home: g.Home, File: g.ConfigFile, Environ: os.Environ()}, g.broker.Vault(), name)
}

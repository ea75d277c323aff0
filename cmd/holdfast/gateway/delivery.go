package gateway

import (
	"context"

	"holdfast/activities/deliver"
	"holdfast/internal/delivery"
)

func (g *Gateway) wireDelivery(context.Context) error {
	delivery.Install(g.store, g.intake, g.currentConfig)
	courier := &deliver.Courier{Store: g.store, Intake: g.intake, Scrubber: g.scrubber, Webhooks: deliver.NewWebhooks(g.currentConfig)}
	courier.Connect(g.channels)
	courier.Register(g.host)
	return nil
}

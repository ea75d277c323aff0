package gateway

import (
	"context"

	"holdfast/internal/domain"
)

// lowOnRoom is the free space at which the gateway says so, a little before writes fail.
const lowOnRoom = 64 << 20

func (g *Gateway) watchDisk(context.Context) error {
	g.checks = append(g.checks, func(context.Context) []domain.Problem {
		if err := g.Home.NeedRoom(lowOnRoom); err != nil {
			return []domain.Problem{{Component: "disk", Message: err.Error() + "."}}
		}
		return nil
	})
	return nil
}

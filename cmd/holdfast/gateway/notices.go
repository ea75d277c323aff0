package gateway

import (
	"context"
	"slices"
	"time"

	"holdfast/db"
	"holdfast/internal/delivery"
	"holdfast/internal/domain"
)

const lookForProblemsEvery = 2 * time.Second

// wireNotices tells the owner, in the home chat, of each problem that arises
// after the start, such as an edit that broke rules.yaml. Earlier ones were printed.
func (g *Gateway) wireNotices(ctx context.Context) error {
	known := g.problems(ctx)
	var lastSeen []domain.Problem
	g.leading = append(g.leading, g.repeating(lookForProblemsEvery, "report a problem", func(ctx context.Context) error {
		current := g.problems(ctx)
		known = slices.DeleteFunc(known, func(problem domain.Problem) bool { return !slices.Contains(current, problem) })
		for _, problem := range current {
			// Waiting for a second sighting spares the owner a file that was only half saved.
			if slices.Contains(known, problem) || !slices.Contains(lastSeen, problem) {
				continue
			}
			err := g.store.Tx(ctx, func(tx *db.Tx) error {
				return delivery.Notify(ctx, tx, delivery.Notice{
					Owner: domain.Owner.ID, Key: "problem/" + domain.NewID(), Text: "There is a problem with " + problem.Component + ". " + problem.Message,
				})
			})
			if err != nil {
				return err
			}
			known = append(known, problem)
		}
		lastSeen = current
		return nil
	}))
	return nil
}

package usage

import (
	"cmp"
	"context"
	"time"

	"holdfast/db"
	"holdfast/internal/domain"
)

// OfTurn sums the model calls of a run in progress, the judge's included.
// A conversation has one turn at a time, so they are its calls since the run began.
// The cost is that of all the work that its message led to, so neither delegating nor sleeping buys a further budget.
func OfTurn(ctx context.Context, store db.Reader, run domain.Run) (domain.Spend, error) {
	spent, err := total(ctx, store, db.SpendFilter{
		User: run.By().ID, ConversationID: run.ConversationID, Since: *cmp.Or(run.StartedAt, &run.CreatedAt), Until: time.Now().Add(time.Hour),
	})
	if err != nil {
		return spent, err
	}
	relatives, err := store.CostOfRelatives(ctx, run)
	spent.Cost += relatives
	return spent, err
}

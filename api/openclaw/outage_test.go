package openclaw

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"

	"holdfast/internal/domain"
)

func TestOutageIsWorthRetrying(t *testing.T) {
	t.Parallel()
	wire, _ := wireErrorOf(fmt.Errorf("read the history: %w", &pgconn.PgError{Code: "57P01"}))
	require.Equal(t, &wireError{Code: codeUnavailable, Message: "The database is not answering. Try again in a moment.", Retryable: true}, wire)
	wire, _ = wireErrorOf(errors.New("a fault of ours"))
	require.False(t, wire.Retryable)
}

func TestWaitLooksAgainAfterEventsWereMissed(t *testing.T) {
	t.Parallel()
	g, looks := newGateway(t), 0
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	waiting := &call{Options: g.Options, who: domain.Owner}
	require.NoError(t, waiting.await(ctx, "run", domain.Step.Closes, func() (bool, error) {
		looks++
		g.Bus.Interrupt()
		return looks == 2, nil
	}))
}

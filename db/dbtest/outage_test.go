package dbtest

import (
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"

	"holdfast/db"
	"holdfast/internal/domain"
)

func TestAFullDiskIsNotCalledAnOutage(t *testing.T) {
	explained := func(code string) error {
		return db.ExplainOutage(fmt.Errorf("add a run: %w", &pgconn.PgError{Code: code}))
	}
	require.Contains(t, domain.MessageOf(explained("53100")), "disk is full")
	require.Contains(t, domain.MessageOf(explained("57P01")), "not answering")
	require.Equal(t, domain.Internal, domain.CodeOf(explained("23505")))
}

package domain_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/internal/domain"
)

func TestStoredHashesKeepTheirForm(t *testing.T) {
	t.Parallel()
	require.Equal(t, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad", domain.Hash("abc"))
	require.Equal(t, "ba7816bf8f01cfea414140de", domain.ShortHash("abc"))
	require.Equal(t, "ba7816bf8f01", domain.ShortID("abc"))
}

package composio

import (
	"errors"
	"os"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/internal/composio/composiotest"
	"holdfast/internal/config"
	"holdfast/internal/home"
)

func TestAnOutcomeIsUnknownOnlyIfTheActionWasSent(t *testing.T) {
	t.Parallel()
	fake := composiotest.New(t)
	fake.Authorize()
	// No request can carry the second key.
	for key, sent := range map[string]bool{composiotest.Key: true, "two\nlines": false} {
		dir := home.Dir(t.TempDir())
		require.NoError(t, os.WriteFile(dir.Path("config.yaml"), []byte("composio: {base_url: "+fake.URL+", api_key: "+strconv.Quote(key)+"}"), 0o600))
		settings, err := config.Load(config.Options{Home: dir})
		require.NoError(t, err)
		_, err = Client{settings.Composio}.Execute(t.Context(), "GMAIL_DELETE_MESSAGE", nil)
		require.Error(t, err)
		require.Equal(t, sent, errors.Is(err, ErrNoAnswer), err)
	}
	require.Len(t, fake.Executed(), 1)
}

package webhook_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"holdfast/db"
	"holdfast/internal/domain"
)

func TestOnlyTheAgentsOwnCommentIsAnEcho(t *testing.T) {
	t.Parallel()
	f := start(t, `webhooks: {sources: [{name: github, auth: github, secret: "env:SECRET"}]}`, 0)
	run := f.runOf(f.signed("github", `{"action": "opened"}`))
	for arguments, age := range map[string]time.Duration{
		`{"method": "POST", "url": "https://git.test/repos/ada/shop/issues/7/comments", "body": "{\"body\": \"One\\ntwo\\n\"}"}`: 0,
		`{"arguments": {"owner": "ada", "repo": "shop", "issue_number": 8, "body": "By a tool"}}`:                                0,
		`{"owner": "ada", "repo": "shop", "issue_number": 7, "body": "Long ago"}`:                                                25 * time.Hour,
	} {
		require.NoError(t, f.Store.InRun(t.Context(), run.ID, func(run *db.RunTx) error {
			_, err := run.ClaimEffect(t.Context(), domain.Effect{ID: domain.NewID(), ClaimedAt: time.Now().Add(-age)}, domain.ToolCall{Arguments: json.RawMessage(arguments)})
			return err
		}))
	}
	for _, c := range []struct {
		action, repository, text string
		number                   int
		echo                     bool
	}{
		{"created", "Ada/Shop", "One\r\ntwo", 7, true}, {"created", "ada/shop", "By a tool", 8, true},
		{"created", "ada/shop", "By a tool", 7, false}, {"created", "bob/shop", "By a tool", 8, false}, {"deleted", "ada/shop", "By a tool", 8, false},
		{"created", "ada/shop", "> By a tool", 8, false}, {"created", "ada/shop", "Long ago", 7, false},
	} {
		answer := f.signed("github", fmt.Sprintf(`{"action": %q, "repository": {"full_name": %q}, "issue": {"number": %d}, "comment": {"body": %q}}`, c.action, c.repository, c.number, c.text))
		require.Equal(t, http.StatusAccepted, answer.status)
		require.Equal(t, c.echo, answer.field("run_id") == "", "%+v", c)
	}
}

package rest_test

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/api/auth"
	"holdfast/api/rest/resttest"
	"holdfast/db"
	"holdfast/internal/a2ui"
	"holdfast/internal/client"
	"holdfast/internal/domain"
)

func TestACookieCountsOnlyFromTheConsolesOwnPage(t *testing.T) {
	t.Parallel()
	g := resttest.New(t, resttest.Options{})
	require.Equal(t, http.StatusForbidden, ask(t, g, "POST", "/session", "", "Authorization", "Bearer "+g.Token).status)
	signIn := func() http.Header {
		return ask(t, g, "POST", "/session", "", "Authorization", "Bearer "+g.Token, auth.ConsoleHeader, "1").header
	}
	session := signIn()
	given, key := session.Get("Set-Cookie"), session.Get(auth.ConsoleHeader)
	require.Contains(t, given, "HttpOnly; SameSite=Lax")
	require.NotContains(t, given, g.Token)
	cookie, _, _ := strings.Cut(given, ";")
	send := func(cookie string, headers ...string) int {
		return ask(t, g, "POST", "/api/v1/runs", `{"message": "Hi"}`, append(headers, "Authorization", "", "Cookie", cookie)...).status
	}
	require.Equal(t, http.StatusAccepted, send(cookie, auth.ConsoleHeader, key, "Sec-Fetch-Site", "same-origin"))
	require.Equal(t, http.StatusUnauthorized, send(cookie))
	require.Equal(t, http.StatusUnauthorized, send(cookie, auth.ConsoleHeader, "1"), "all that a server on another port has")
	require.Equal(t, http.StatusUnauthorized, send(cookie, auth.ConsoleHeader, signIn().Get(auth.ConsoleHeader)), "another sign-in's key")
	require.Equal(t, http.StatusUnauthorized, send("", auth.ConsoleHeader, key))
	require.Empty(t, ask(t, g, "POST", "/session", "", "Authorization", "", "Cookie", cookie, auth.ConsoleHeader, "1").header.Get(auth.ConsoleHeader))
	require.Equal(t, http.StatusUnauthorized, send(cookie, auth.ConsoleHeader, key, "Sec-Fetch-Site", "same-site"))
	require.Equal(t, http.StatusForbidden, send(cookie, auth.ConsoleHeader, key, "Origin", "http://localhost:1"))
	require.Equal(t, http.StatusUnauthorized, send(strings.Replace(cookie, "=", "=9", 1), auth.ConsoleHeader, key), "its time was moved on")
}

func TestConversationsAreFoundByLabelMessageAndReply(t *testing.T) {
	t.Parallel()
	g := resttest.New(t, resttest.Options{})
	g.Send("Is 50% a lot?\x00").Finish(1, "It is half.")
	_, err := g.Client.EditConversation(t.Context(), "other", client.ConversationChange{Label: new(" Taxes ")})
	require.NoError(t, err)
	for text, want := range map[string]string{"": "other=Taxes main=", "TAX": "other=Taxes", "%": "main=", "HALF": "main=", "role": "", `_\`: ""} {
		found, err := g.Client.FindConversations(t.Context(), text, client.Paging{})
		require.NoError(t, err)
		var got []string
		for _, conversation := range found.Items {
			got = append(got, conversation.Name+"="+conversation.Label)
		}
		require.Equal(t, want, strings.Join(got, " "), text)
	}
}

func TestAFormTakesOneAnswerUntilItChanges(t *testing.T) {
	t.Parallel()
	g := resttest.New(t, resttest.Options{})
	turn := g.Send("Ask me")
	patch := func(step int, revision, path, value string) {
		turn.Do(func(ctx context.Context, run *db.RunTx) error {
			_, err := run.PatchSurface(ctx, domain.CallRef{Run: turn.ID, Step: step}, "trip", func(before domain.Surface) (domain.Surface, error) {
				return a2ui.Patch(before, []a2ui.Op{{Op: "add", Path: path, Value: json.RawMessage(value)}}, revision)
			})
			return err
		})
	}
	answer := func(revision string) (client.Run, error) {
		return client.Call[client.Run](t.Context(), g.Client, client.Request{Method: "POST", Path: "/form-answers", Body: client.FormAnswer{
			Conversation: "main", Surface: "trip", Form: "f", Revision: revision, Values: map[string]any{"to": "Bern"},
		}})
	}
	for range 2 { // The second is the retry of an activity.
		patch(1, "one", "/components/-", `{"id": "f", "type": "form", "props": {"fields": [{"id": "to"}]}}`)
	}
	first, err := answer("one")
	require.NoError(t, err)
	repeat, err := answer("one")
	require.NoError(t, err)
	require.Equal(t, first.ID, repeat.ID)

	patch(2, "two", "/components/0/props/title", `"And back?"`)
	_, err = answer("one")
	require.ErrorContains(t, err, "has changed this form")
	second, err := answer("two")
	require.NoError(t, err)
	require.NotEqual(t, first.ID, second.ID)
}

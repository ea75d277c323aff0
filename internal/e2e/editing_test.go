package e2e

import (
	"encoding/json"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/db"
	"holdfast/internal/client"
	"holdfast/internal/domain"
	"holdfast/internal/gatewaytest"
	"holdfast/internal/scripted"
)

// answerTo calls the API as whoever holds the token, and decodes an answer that has the wanted status.
func answerTo[T any](t *testing.T, gw *gatewaytest.Gateway, token, route string, body any, want int) (decoded T) {
	t.Helper()
	method, path, _ := strings.Cut(route, " ")
	encoded, err := json.Marshal(body)
	require.NoError(t, err)
	status, answer := gw.HTTP(method, "/api/v1"+path, strings.TrimPrefix(string(encoded), "null"), "Authorization", "Bearer "+token, "Content-Type", "application/json")
	require.Equal(t, want, status, answer)
	require.NoError(t, json.Unmarshal([]byte(answer), &decoded))
	return decoded
}

type refusalDetail struct{ Detail string }

func TestTheOwnerInspectsRunsAndEditsTheHomeOverTheAPI(t *testing.T) {
	t.Parallel()
	const owner = gatewaytest.Token
	gw := gatewaytest.New(t, gatewaytest.Options{
		Model:  scripted.Steps(scripted.Call("read_file", args{"path": "plan.txt"}), scripted.Say("Read it.")),
		Config: "prices: [{model: \"lab:*\", input: 1, output: 2}]\nwebhooks: {sources: [{name: shop, auth: bearer-token, secret: literal-of-the-shop, instructions: Look.}]}\n",
		Files: map[string]string{
			"rules.yaml": "rules: []\n", "SOUL.md": "Be kind.\r\n", "workspace/plan.txt": "Leave at dawn.\n",
			"skills/trains/SKILL.md": "---\nname: trains\ndescription: Finds trains.\n---\n`curl https://api.trains.dev/next?k=$TRAINS_API_KEY`\n",
		},
	})

	t.Run("a timeline, and the request as it was then", func(t *testing.T) { runIsShownAsItWas(t, gw.In(t)) })

	t.Run("notes are one's own", func(t *testing.T) {
		gw := gw.In(t)
		ada, fresh := gw.Join("ada").Token, client.FileEdit{Text: "Likes trains.\n", Version: "absent"}
		answerTo[client.EditedFile](t, gw, ada, "PUT /notes/file?path=/memory/topics/ada.md", fresh, http.StatusOK)
		require.Equal(t, fresh.Text, gw.Read("users/ada/memory/topics/ada.md"))
		for token, has := range map[string]bool{ada: true, owner: false} {
			notes := answerTo[client.List[client.Note]](t, gw, token, "GET /notes", nil, http.StatusOK).Items
			require.Equal(t, has, slices.ContainsFunc(notes, func(note client.Note) bool { return note.Path == "/memory/topics/ada.md" }))
		}
		for _, name := range []string{"topics/b.md", "topics/c.txt", "topics/d.md", "z.md"} {
			gw.Write("users/ada/memory/"+name, "Text")
		}
		whole := answerTo[client.List[client.Note]](t, gw, ada, "GET /notes", nil, http.StatusOK).Items
		var paged []client.Note
		for cursor := new(""); cursor != nil; {
			page := answerTo[client.List[client.Note]](t, gw, ada, "GET /notes?limit=2&cursor="+*cursor, nil, http.StatusOK)
			paged, cursor = append(paged, page.Items...), page.Next
		}
		require.Equal(t, whole, paged)
		for i, name := range []string{"z.md", "topics/ada.md", "topics/b.md", "topics/d.md"} {
			require.Equal(t, "/memory/"+name, whole[len(whole)-4+i].Path)
		}
		answerTo[refusalDetail](t, gw, ada, "PUT /notes/file?path=/persona/SOUL.md", fresh, http.StatusForbidden)
		require.NoError(t, os.Symlink(gw.Home.Path(), gw.Home.Path("users", "ada", "memory", "up")))
		for _, path := range []string{"/persona/config.yaml", "/memory/../USER.md", "/memory", "/workspace/a.md", "/memory/up/SOUL.md"} {
			answerTo[refusalDetail](t, gw, ada, "GET /notes/file?path="+path, nil, http.StatusBadRequest)
		}
	})

	t.Run("rules", func(t *testing.T) {
		gw := gw.In(t)
		file := answerTo[client.EditedFile](t, gw, owner, "GET /rules/file", nil, http.StatusOK)
		edit := client.FileEdit{Text: "rules:\n  - {id: calm, trigger: always, effect: any write, mode: blok}\n", Version: file.Version}
		require.Contains(t, answerTo[refusalDetail](t, gw, owner, "PUT /rules/file", edit, http.StatusBadRequest).Detail, "rules.yaml:2")
		edit.Text = strings.Replace(edit.Text, "blok", "block", 1)
		answerTo[client.EditedFile](t, gw, owner, "PUT /rules/file", edit, http.StatusOK)
		require.Equal(t, "calm", answerTo[client.List[domain.RuleStatus]](t, gw, owner, "GET /rules", nil, http.StatusOK).Items[0].ID)
	})

	t.Run("a skill, then the config", func(t *testing.T) {
		gw := gw.In(t)
		before, err := gw.Client.ConfigFile(t.Context())
		require.NoError(t, err)
		skill := answerTo[client.SkillSetup](t, gw, owner, "GET /skills/trains/setup", nil, http.StatusOK)
		require.Equal(t, []string{"api.trains.dev"}, skill.ProposedHosts)
		answerTo[any](t, gw, owner, "PUT /vault/"+skill.Secrets[0].Ref, args{"value": "key-of-the-trains"}, http.StatusOK)
		answerTo[refusalDetail](t, gw, owner, "PUT /skills/trains/setup", client.SkillSettings{Hosts: []string{"not a host"}}, http.StatusBadRequest)
		skill = answerTo[client.SkillSetup](t, gw, owner, "PUT /skills/trains/setup", client.SkillSettings{Hosts: skill.ProposedHosts, Secrets: []string{"TRAINS_API_KEY"}}, http.StatusOK)
		require.True(t, skill.Secrets[0].Stored && skill.Secrets[0].Given)
		answerTo[refusalDetail](t, gw, owner, "POST /skills/trains/trust", client.SkillContent{Hash: "older"}, http.StatusConflict)
		require.Equal(t, "trusted", answerTo[client.SkillSetup](t, gw, owner, "POST /skills/trains/trust", client.SkillContent{Hash: skill.Hash}, http.StatusOK).Trust)

		_, err = gw.Client.SaveConfigFile(t.Context(), client.FileEdit{Text: before.Text, Version: before.Version})
		require.ErrorContains(t, err, "has changed since")
		file, err := gw.Client.ConfigFile(t.Context())
		require.NoError(t, err)
		require.NotContains(t, file.Text, "literal-of-the-shop")
		_, err = gw.Client.SaveConfigFile(t.Context(), client.FileEdit{Text: "# Mine.\n" + file.Text, Version: file.Version})
		require.NoError(t, err)
		require.Contains(t, gw.Read("config.yaml"), "literal-of-the-shop")
		require.Contains(t, gw.Read("config.yaml"), "# Mine.")
	})
}

func runIsShownAsItWas(t *testing.T, gw *gatewaytest.Gateway) {
	const owner = gatewaytest.Token
	run := gw.Finish(gw.Send("trip", "Read the plan").ID)
	soul := answerTo[client.EditedFile](t, gw, owner, "GET /notes/file?path=/persona/SOUL.md", nil, http.StatusOK)
	answerTo[client.EditedFile](t, gw, owner, "PUT /notes/file?path=/persona/SOUL.md", client.FileEdit{Text: "Be brief.\n", Version: soul.Version}, http.StatusOK)
	answerTo[refusalDetail](t, gw, owner, "PUT /notes/file?path=/persona/SOUL.md", client.FileEdit{Text: "Stale.\n", Version: soul.Version}, http.StatusConflict)
	require.Equal(t, "Be brief.\r\n", gw.Read("SOUL.md"))

	line := answerTo[client.Timeline](t, gw, owner, "GET /runs/"+string(run.ID)+"/timeline", nil, http.StatusOK)
	require.Equal(t, []int{1, 2}, line.Requests)
	require.True(t, slices.ContainsFunc(line.Entries, func(entry client.TimelineEntry) bool { return entry.Verdict == domain.Allow }))
	var cost float64
	for _, entry := range line.Entries {
		if entry.Type == domain.StepModelReply {
			require.Positive(t, entry.Usage.Cost)
			cost += entry.Usage.Cost
		}
	}
	require.InDelta(t, line.Usage.Cost, cost, 1e-12)

	request := "GET /runs/" + string(run.ID) + "/request?step=2"
	sent, received := answerTo[db.SentRequest](t, gw, owner, request, nil, http.StatusOK), gw.Chats("Read the plan")[1]
	require.Contains(t, sent.System[0], "Be kind.")
	require.Len(t, sent.Tools, len(received.Tools))
	require.Len(t, sent.Messages, len(received.Messages))
	for i, message := range received.Messages {
		require.Equal(t, message.Text(), domain.Message(sent.Messages[i]).Text())
	}
	printed, complaint, err := gw.CLI("runs", "request", string(run.ID), "--step", "2")
	require.NoError(t, err, complaint)
	require.Contains(t, printed, "Leave at dawn.")
	require.Contains(t, printed, "<file path=")

	listed := answerTo[client.List[client.Run]](t, gw, owner, "GET /runs?details=true&origin=rest", nil, http.StatusOK)
	require.Equal(t, "Read the plan", listed.Items[0].Message)
	require.Equal(t, line.Usage, *listed.Items[0].Usage)
	for _, query := range []string{"origin=webhook", "since=2999-01-01T00:00:00Z"} {
		require.Empty(t, answerTo[client.List[client.Run]](t, gw, owner, "GET /runs?"+query, nil, http.StatusOK).Items)
	}

	later := gw.Finish(gw.Send("trip", "Once more").ID)
	_, complaint, err = gw.CLI("journal", "erase", "--conversation", "trip")
	require.NoError(t, err, complaint)
	answerTo[refusalDetail](t, gw, owner, request, nil, http.StatusNotFound)
	require.Empty(t, answerTo[client.Timeline](t, gw, owner, "GET /runs/"+string(later.ID)+"/timeline", nil, http.StatusOK).Requests)
}

package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"holdfast/db"
	"holdfast/db/dbtest"
	"holdfast/internal/gatewaytest"
)

var seededTurns = flag.Int("turns", 10_000, "how many turns the smaller home of BenchmarkLists holds, at least 1,000")

// listPage is the size of every page that is asked for. Even the shortest seeded list fills it.
const listPage = 10

// listQueries holds what is asked of each route, over dbtest's history. A list with no entry is asked without
// parameters. A query parameter that no entry uses fails the benchmark, so that a new filter is measured too.
var listQueries = map[string][]string{
	"/runs": {
		"", "state=failed", "state=awaiting_approval", "state=completed", "kind=command", "conversation=rare", "conversation=main",
		"source=job:rare", "source=webhook:github", "origin=cron", "origin=rest", "since=LATELY", "details=true",
	},
	"/approvals":          {"", "state=pending", "state=denied", "conversation=rare", "conversation=main"},
	"/conversations":      {"", "hide_delegated=true", "q=zeppelin", "q=harbour", "q=garden", "q=airships", "q=ze", "q=ga"},
	"/conversations/view": {"conversation=main"},
	"/deliveries":         {"", "state=dead", "state=delivered"},
	"/webhook-deliveries": {"", "source=rare", "source=source-5", "outcome=refused"},
	"/messages":           {"conversation=main", "conversation=rare"},
	"/labels":             {"conversation=main"},
	"/rules":              {"conversation=main"},
	"/nodes":              {"", "revoked=true"},
	"/integrations":       {"", "q=mail"},
	"/memory/search":      {"q=zeppelin", "q=garden", "q=harbour&conversations=true", "q=garden&conversations=true"},
	"/usage":              {"days=3&by=day", "days=3&by=conversation", "user=*&from=TODAY&to=TODAY&by=user"},
}

// unseeded lists come from the config, a file or a process, and do not grow with use. Any other must not be empty.
var unseeded = []string{
	"/accounts", "/channels", "/channels/pairings", "/folders", "/hooks", "/mcp/servers", "/rules", "/skills", "/vault", "/webhooks",
}

var listMethods = []string{
	`sessions.list {"limit":10}`, `sessions.list {"limit":50}`, `sessions.list {"limit":50,"offset":50}`, `sessions.list {"limit":50,"search":"airships"}`,
	`sessions.list {"limit":50,"label":"Airships"}`, `sessions.list {"limit":10,"activeMinutes":1440}`,
	`chat.history {"sessionKey":"main"}`, `chat.history {"sessionKey":"main","limit":10}`,
	`chat.history {"sessionKey":"main","limit":50,"offset":300}`, `chat.history {"sessionKey":"rare"}`,
}

// BenchmarkLists asks two gateways, one with ten times the other's data, for every list and search in turn.
func BenchmarkLists(b *testing.B) {
	homes := [2]*gatewaytest.Gateway{seededGateway(b, *seededTurns), seededGateway(b, 10**seededTurns)}
	compare := func(name string, mayBeEmpty bool, ask func(b *testing.B, home int) (items int)) {
		b.Run(strings.NewReplacer("/", ".", " ", "", `"`, "").Replace(strings.TrimPrefix(name, "/")), func(b *testing.B) {
			items := ask(b, 0)
			require.True(b, items > 0 || mayBeEmpty, "the list is empty: seed it, or declare it unseeded")
			require.Equal(b, items, ask(b, 1), "the two pages differ in length")
			var took [2][]time.Duration
			for b.Loop() {
				for home := range homes {
					began := time.Now()
					require.Equal(b, items, ask(b, home))
					took[home] = append(took[home], time.Since(began))
				}
			}
			b.ReportMetric(inMillis(medianOf(took[0])), "1x-ms")
			b.ReportMetric(inMillis(medianOf(took[1])), "10x-ms")
			b.ReportMetric(float64(medianOf(took[1]))/float64(medianOf(took[0])), "times")
			b.ReportMetric(0, "ns/op")
		})
	}
	fill := strings.NewReplacer(
		"runs/{id}", "runs/run-30", "jobs/{id}", "jobs/job-10",
		"LATELY", time.Now().UTC().Add(-22*time.Minute).Format(time.RFC3339), "TODAY", time.Now().UTC().Add(-time.Hour).Format(time.DateOnly),
	)
	routes := listRoutes(b, homes[0])
	for _, path := range slices.Sorted(maps.Keys(routes)) {
		queries, limit := listQueries[path], ""
		if queries == nil {
			queries = []string{""}
		}
		for _, parameter := range routes[path] {
			if parameter == "limit" {
				limit = fmt.Sprint("&limit=", listPage)
			} else if parameter != "cursor" {
				require.Contains(b, strings.Join(queries, "&"), parameter+"=", "%s has a filter that listQueries lacks", path)
			}
		}
		for _, query := range queries {
			compare(path+" ?"+query, slices.Contains(unseeded, path), func(b *testing.B, home int) int {
				items, _ := readList(b, homes[home], fill.Replace(path+"?"+query)+limit)
				return items
			})
		}
		if first := fill.Replace(path + "?" + queries[0]); slices.Contains(routes[path], "cursor") && !slices.Contains(unseeded, path) {
			var cursors [2]*string
			compare(path+" ?last page", false, func(b *testing.B, home int) int {
				if cursors[home] == nil {
					cursors[home] = new(lastCursor(b, homes[home], first))
				}
				items, next := readList(b, homes[home], first+limit+"&cursor="+url.QueryEscape(*cursors[home]))
				require.Empty(b, next)
				return items
			})
		}
	}
	for _, address := range []string{"/memory/search?q=zeppelin&", "/notes?"} {
		compare(address+"after an edit", false, func(b *testing.B, home int) int {
			require.NoError(b, os.WriteFile(homes[home].Home.Path("memory/daily/edited.md"), []byte(time.Now().String()), 0o600))
			items, _ := readList(b, homes[home], fmt.Sprint(address, "limit=", listPage))
			return items
		})
	}
	sockets := [2]openClawClient{dialOpenClaw(b, homes[0]), dialOpenClaw(b, homes[1])}
	for _, call := range listMethods {
		method, params, _ := strings.Cut(call, " ")
		compare(call, false, func(b *testing.B, home int) int {
			var answer struct{ Sessions, Messages []json.RawMessage }
			require.NoError(b, json.Unmarshal(openClawClient{t: b, socket: sockets[home].socket}.call(method, params), &answer))
			return len(answer.Sessions) + len(answer.Messages)
		})
	}
}

// seededGateway has a daily note for every hundred turns. The oldest ten have a word of their own.
func seededGateway(b *testing.B, turns int) *gatewaytest.Gateway {
	database := gatewaytest.NewDatabase(b)
	dbtest.FillHistory(b, database.URL, turns)
	g := gatewaytest.Prepare(b, gatewaytest.Options{
		Config: "sessions: {history_retention_days: 0}", Env: []string{"HOLDFAST_DATABASE__URL=" + database.URL}, Files: gatewaytest.NoRules(),
	})
	for age := range turns / 100 {
		day, text := time.Now().AddDate(0, 0, -1-age), "We worked in the garden.\n"
		if age >= turns/100-10 {
			text += "A zeppelin passed.\n"
		}
		name := "memory/daily/" + day.Format(time.DateOnly) + ".md"
		g.Write(name, text)
		require.NoError(b, os.Chtimes(g.Home.Path(name), day, day))
	}
	g.Start()
	return g
}

// listRoutes returns the query parameters of each GET in the OpenAPI document that answers with items, or is in listQueries.
func listRoutes(b *testing.B, g *gatewaytest.Gateway) map[string][]string {
	var document struct {
		Paths map[string]struct {
			Get struct {
				Parameters []struct{ Name, In string }
				Responses  map[string]struct {
					Content map[string]struct {
						Schema struct {
							Ref string `json:"$ref"`
						}
					}
				}
			}
		}
		Components struct {
			Schemas map[string]struct{ Properties map[string]json.RawMessage }
		}
	}
	_, spec := g.HTTP(http.MethodGet, "/openapi.json", "", "Authorization", "Bearer "+gatewaytest.Token)
	require.NoError(b, json.Unmarshal([]byte(spec), &document))
	routes := map[string][]string{}
	for path, methods := range document.Paths {
		path = strings.TrimPrefix(path, "/api/v1")
		schema := strings.TrimPrefix(methods.Get.Responses["200"].Content["application/json"].Schema.Ref, "#/components/schemas/")
		if document.Components.Schemas[schema].Properties["items"] == nil && listQueries[path] == nil {
			continue
		}
		routes[path] = nil
		for _, parameter := range methods.Get.Parameters {
			if parameter.In == "query" {
				routes[path] = append(routes[path], parameter.Name)
			}
		}
	}
	require.Subset(b, slices.Collect(maps.Keys(routes)), slices.Concat(slices.Collect(maps.Keys(listQueries)), unseeded))
	return routes
}

// readList counts an answer that is no list as one item.
func readList(b *testing.B, g *gatewaytest.Gateway, address string) (items int, next string) {
	status, answer := g.HTTP(http.MethodGet, "/api/v1"+address, "", "Authorization", "Bearer "+gatewaytest.Token)
	require.Equal(b, http.StatusOK, status, answer)
	page := struct {
		Items []json.RawMessage
		Next  string
	}{Items: make([]json.RawMessage, 1)}
	require.NoError(b, json.Unmarshal([]byte(answer), &page))
	return len(page.Items), page.Next
}

// lastCursor pages through a list, and returns the cursor after which one page is left.
func lastCursor(b *testing.B, g *gatewaytest.Gateway, address string) string {
	read := func(cursor string, limit int) (int, string) {
		return readList(b, g, fmt.Sprintf("%s&limit=%d&cursor=%s", address, limit, url.QueryEscape(cursor)))
	}
	cursors, total := []string{""}, 0
	for {
		items, next := read(cursors[len(cursors)-1], db.MaxPageSize)
		if total += items; next == "" {
			break
		}
		cursors = append(cursors, next)
	}
	skip := max(total-listPage, 0)
	cursor := cursors[skip/db.MaxPageSize]
	if rest := skip % db.MaxPageSize; rest > 0 {
		_, cursor = read(cursor, rest)
	}
	return cursor
}

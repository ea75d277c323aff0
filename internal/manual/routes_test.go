package manual

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/api/rest"
)

// otherRoutes are served beside /api/v1, and have end-to-end tests of their own.
var otherRoutes = []string{
	"GET /health", "GET /ready", "GET /metrics", "POST /session", "DELETE /session", "POST /pair", "POST /webhook", "POST /hooks/wake", "POST /hooks/agent",
	"POST /v1/chat/completions", "POST /v1/responses", "GET /v1/responses/{}", "GET /v1/models", "POST /tools/invoke",
}

func TestEveryRouteInTheManualIsServed(t *testing.T) {
	t.Parallel()
	response := httptest.NewRecorder()
	rest.New(rest.Options{}).ServeHTTP(response, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/openapi.json", nil))
	var api struct{ Paths map[string]map[string]any }
	require.NoError(t, json.Unmarshal(response.Body.Bytes(), &api))
	parameter, route := regexp.MustCompile(`\{\w+\}`), regexp.MustCompile(`^(GET|POST|PUT|PATCH|DELETE) …?(/[^?\s]*)`)
	served := slices.Clone(otherRoutes)
	for path, methods := range api.Paths {
		for method := range methods {
			served = append(served, strings.ToUpper(method)+" "+parameter.ReplaceAllString(path, "{}"))
		}
	}
	for _, p := range pages(t) {
		for _, span := range p.spans {
			match := route.FindStringSubmatch(parameter.ReplaceAllString(span.text, "{}"))
			// A page may leave out the start that its routes share.
			if match != nil && !slices.ContainsFunc(served, func(whole string) bool {
				return strings.HasPrefix(whole, match[1]+" ") && strings.HasSuffix(whole, match[2])
			}) {
				t.Errorf("%s: nothing serves %s", span.place, span.text)
			}
		}
	}
}

package e2e

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	otlp "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"holdfast/internal/domain"
	"holdfast/internal/gatewaytest"
	"holdfast/internal/prereq"
	"holdfast/internal/scripted"
)

const collectorKey = "collector-key-0123456789"

// spanReceiver is an OTLP/HTTP endpoint.
type spanReceiver struct {
	mu    sync.Mutex
	spans []*otlp.Span
}

func (s *spanReceiver) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request collector.ExportTraceServiceRequest
	body, err := io.ReadAll(r.Body)
	if err != nil || r.URL.Path != "/v1/traces" || r.Header.Get("X-Key") != collectorKey || proto.Unmarshal(body, &request) != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, resource := range request.GetResourceSpans() {
		for _, scope := range resource.GetScopeSpans() {
			s.spans = append(s.spans, scope.GetSpans()...)
		}
	}
}

// of returns the run's spans as paths from the root, and all that they hold as text.
func (s *spanReceiver) of(run domain.RunID) (paths []string, text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	byID := map[string]*otlp.Span{}
	for _, span := range s.spans {
		if hex.EncodeToString(span.GetTraceId()) == strings.ReplaceAll(string(run), "-", "") {
			byID[string(span.GetSpanId())], text = span, text+span.String()
		}
	}
	for _, span := range byID {
		path := span.GetName()
		for up := byID[string(span.GetParentSpanId())]; up != nil; up = byID[string(up.GetParentSpanId())] {
			path = up.GetName() + " > " + path
		}
		paths = append(paths, path)
	}
	return paths, text
}

func TestATurnIsCountedTracedAndLogged(t *testing.T) {
	t.Parallel()
	receiver := new(spanReceiver)
	server := httptest.NewServer(receiver)
	t.Cleanup(server.Close)
	settings := func(content bool) string {
		return fmt.Sprintf(`{log_format: json, log_level: debug, agent: {require_approval: [write_file]}, prices: [{model: "lab:chat", input: 1, output: 2}],
observability: {traces: {endpoint: %q, headers: {X-Key: %s}, include_content: %t}}}`, server.URL, collectorKey, content)
	}
	gw := gatewaytest.New(t, gatewaytest.Options{
		Files: gatewaytest.NoRules(), Config: settings(false),
		Model: scripted.Steps(scripted.Call("write_file", map[string]string{"path": "marmalade.txt", "content": "marmalade"}), scripted.Say("Wrote marmalade.")),
	})
	traceOf := func(run domain.RunID, wanted ...string) (text string) {
		gw.Eventually(fmt.Sprint("the spans ", wanted), func() bool {
			var paths []string
			paths, text = receiver.of(run)
			return !slices.ContainsFunc(wanted, func(path string) bool { return !slices.Contains(paths, path) })
		})
		return text
	}
	const workflow = "invoke_agent main > workflow Turn > "
	admin := []string{"Authorization", "Bearer " + gatewaytest.Token}

	first := gw.Send("pantry", "Note the marmalade")
	gw.Approve(gw.WaitForApproval(first.ID).ID)
	gw.Reply(first.ID)
	spans := traceOf(first.ID, "invoke_agent main > intake", workflow+"activity CallModel > chat chat", workflow+"approval", workflow+"activity RunTool", workflow+"execute_tool write_file")
	require.Contains(t, spans, "gen_ai.usage.output_tokens")
	require.NotRegexp(t, "marmalade|pantry", spans)

	second := gw.Send("pantry", "Note more marmalade")
	ask := gw.WaitForApproval(second.ID)
	status, _ := gw.HTTP("GET", "/metrics", "")
	require.Equal(t, http.StatusUnauthorized, status)
	_, metrics := gw.HTTP("GET", "/metrics", "", admin...)
	require.Contains(t, metrics, `holdfast_runs_ended_total{origin="rest",state="completed"} 1`)
	require.Contains(t, metrics, `holdfast_runs_open{state="awaiting_approval"} 1`)
	require.Contains(t, metrics, `holdfast_tool_calls_total{outcome="done",tool="write_file"} 1`)
	for line := range strings.Lines(metrics) {
		require.Regexp(t, "^(# |holdfast_)", line)
	}
	requireDashboardMetrics(t, metrics)
	status, ready := gw.HTTP("GET", "/ready", "")
	require.Equal(t, http.StatusOK, status)
	require.Contains(t, ready, `"database":"ok"`)

	// The trace goes on in the next process, which is told to send content.
	gw.Stop()
	gw.Configure(settings(true))
	gw.Start()
	gw.Approve(ask.ID)
	gw.Reply(second.ID)
	spans = traceOf(second.ID, "invoke_agent main > intake", workflow+"execute_tool write_file")
	third := gw.Send("pantry", "Marmalade opens with "+gatewaytest.ModelKey)
	spans += traceOf(third.ID, "activity CallModel > chat chat")
	require.Contains(t, spans, "Marmalade opens with")
	require.NotContains(t, spans, gatewaytest.ModelKey)

	log := gw.Read("logs/holdfast.log")
	require.NotEmpty(t, log)
	for line := range strings.Lines(log[:strings.LastIndex(log, "\n")+1]) {
		require.True(t, json.Valid([]byte(line)), line)
	}
}

// requireDashboardMetrics requires each panel's metric, with the label that the panel shows.
func requireDashboardMetrics(t *testing.T, metrics string) {
	t.Helper()
	file, err := os.ReadFile(filepath.Join(prereq.ModuleRoot(), "deploy", "grafana", "holdfast.json"))
	require.NoError(t, err)
	var dashboard struct {
		Panels []struct {
			Targets []struct{ Expr, LegendFormat string }
		}
	}
	require.NoError(t, json.Unmarshal(file, &dashboard))
	require.NotEmpty(t, dashboard.Panels)
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			names := regexp.MustCompile(`holdfast_\w+`).FindAllString(target.Expr, -1)
			require.NotEmpty(t, names, target.Expr)
			label := `\{.*\b` + strings.Trim(target.LegendFormat, "{}") + "="
			if target.LegendFormat == "{{instance}}" { // Prometheus adds that one.
				label = " "
			}
			for _, name := range names {
				require.True(t, regexp.MustCompile("(?m)^"+name+label).MatchString(metrics), "no series for %s", target.Expr)
			}
		}
	}
}

package temporalui_test

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"holdfast/api/temporalui"
	"holdfast/internal/temporal"
)

// cluster records what reaches it, which a real one would not tell.
type cluster struct {
	workflowservice.UnimplementedWorkflowServiceServer
	calls chan string
}

func (*cluster) CountWorkflowExecutions(context.Context, *workflowservice.CountWorkflowExecutionsRequest) (*workflowservice.CountWorkflowExecutionsResponse, error) {
	return &workflowservice.CountWorkflowExecutionsResponse{Count: 42}, nil
}

func (c *cluster) record(ctx context.Context, request any, info *grpc.UnaryServerInfo, next grpc.UnaryHandler) (any, error) {
	headers, _ := metadata.FromIncomingContext(ctx)
	c.calls <- fmt.Sprint(info.FullMethod, headers)
	return next(ctx, request)
}

func expand(_ *http.Request, payload []byte) ([]byte, error) {
	switch string(payload) {
	case `{"step":1}`:
		return []byte(`{"said":"hello"}`), nil
	case `{"step":2}`:
		return nil, errors.New("the database is away")
	}
	return payload, nil
}

func newUI(t *testing.T) (http.Handler, *cluster) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	c := &cluster{calls: make(chan string, 10)}
	server := grpc.NewServer(grpc.UnaryInterceptor(c.record))
	workflowservice.RegisterWorkflowServiceServer(server, c)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	ui, err := temporalui.New(temporalui.Options{Endpoint: temporal.Endpoint{Address: listener.Addr().String(), Namespace: "ours"}, Expand: expand})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, ui.Close()) })
	return ui, c
}

func ask(ui http.Handler, method, path, body string, headers ...string) *httptest.ResponseRecorder {
	request := httptest.NewRequest(method, temporalui.Path+path, strings.NewReader(body))
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response := httptest.NewRecorder()
	ui.ServeHTTP(response, request)
	return response
}

func TestPageLoadsUnderThePrefixWithAPolicy(t *testing.T) {
	t.Parallel()
	ui, _ := newUI(t)
	page := ask(ui, http.MethodGet, "namespaces/ours/workflows", "")
	require.Equal(t, http.StatusOK, page.Code)
	require.Regexp(t, `^default-src 'none'; script-src 'self' 'sha256-[^']+';`, page.Header().Get("Content-Security-Policy"))
	require.Contains(t, page.Body.String(), `base: "/temporal"`)
	require.NotContains(t, page.Body.String(), "content-security-policy")
	scripts := regexp.MustCompile(`"/temporal/(_app/[^"]+)"`).FindAllStringSubmatch(page.Body.String(), -1)
	require.NotEmpty(t, scripts)
	for _, script := range scripts {
		require.Contains(t, ask(ui, http.MethodGet, script[1], "").Header().Get("Content-Type"), "javascript", script[1])
	}
	settings := ask(ui, http.MethodGet, "api/v1/settings", "").Body.String()
	for _, setting := range []string{`"DefaultNamespace":"ours"`, `"DisableWriteActions":true`, `"DisableNewsFetch":true`, `"NotifyOnNewVersion":false`} {
		require.Contains(t, settings, setting)
	}
}

func TestReadsReachTheClusterWithoutOurSignIn(t *testing.T) {
	t.Parallel()
	ui, cluster := newUI(t)
	count := ask(ui, http.MethodGet, "api/v1/namespaces/ours/workflow-count", "", "Authorization", "Bearer s3cret", "Cookie", "session=s3cret")
	require.JSONEq(t, `{"count":"42"}`, count.Body.String())
	require.NotContains(t, <-cluster.calls, "s3cret")
}

func TestWritesThatNobodyFollowsNeverReachTheCluster(t *testing.T) {
	t.Parallel()
	ui, cluster := newUI(t)
	for _, action := range []string{"", "/terminate", "/cancel", "/reset", "/signal/approve"} {
		response := ask(ui, http.MethodPost, "api/v1/namespaces/ours/workflows/turn-1"+action, "{}")
		require.Contains(t, response.Body.String(), "only by cancel, terminate and reset", action)
	}
	require.Empty(t, cluster.calls)
}

func TestCodec(t *testing.T) {
	t.Parallel()
	ui, _ := newUI(t)
	payload := func(encoding, data string) string {
		encode := base64.StdEncoding.EncodeToString
		return fmt.Sprintf(`{"metadata":{"encoding":%q},"data":%q}`, encode([]byte(encoding)), encode([]byte(data)))
	}
	list := func(payloads ...string) string { return `{"payloads":[` + strings.Join(payloads, ",") + `]}` }
	known, unknown, binary := payload("json/plain", `{"step":1}`), payload("json/plain", `7`), payload("binary/plain", `{"step":1}`)

	for name, c := range map[string]struct {
		body, site string
		status     int
		says       string
	}{
		"expands what it knows": {list(unknown, known, binary), "same-origin", 200, list(unknown, payload("json/plain", `{"said":"hello"}`), binary)},
		"failed look-up":        {list(payload("json/plain", `{"step":2}`)), "", 500, "the database is away"},
		"malformed":             {`{"payloads":[{"data":"?"}]}`, "", 400, "base64"},
		"too long":              {list(payload("json/plain", strings.Repeat("1", 4<<20))), "", 413, "4 MB"},
		"too many":              {list(strings.Repeat(known+",", 1000) + known), "", 413, "1000 payloads"},
		"from another site":     {list(known), "cross-site", 403, "cross-origin"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			response := ask(ui, http.MethodPost, "codec/decode", c.body, "Sec-Fetch-Site", c.site)
			require.Equal(t, c.status, response.Code)
			require.Contains(t, response.Body.String(), c.says)
		})
	}
}

package mcpserver

import (
	"bytes"
	"io"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"holdfast/internal/client"
)

// Path is where the gateway serves Handler.
const Path = "/mcp"

// Handler serves streamable HTTP without sessions, so any gateway can answer any request.
// api is the REST API, which signs each inner request in as the outer one.
func Handler(api http.Handler, version string) http.Handler {
	return mcp.NewStreamableHTTPHandler(func(r *http.Request) *mcp.Server {
		return newServer(client.Through(onBehalf{api, r}), version)
	}, &mcp.StreamableHTTPOptions{
		Stateless: true, JSONResponse: true,
		// The gateway checks hosts itself, and knows those of its tunnels.
		DisableLocalhostProtection: true,
	})
}

// onBehalf makes requests inside the process, with all that identifies the caller.
type onBehalf struct {
	api    http.Handler
	caller *http.Request
}

func (o onBehalf) RoundTrip(request *http.Request) (*http.Response, error) {
	inner := o.caller.Clone(request.Context())
	inner.Method, inner.URL, inner.RequestURI, inner.ContentLength, inner.Body = request.Method, request.URL, "", request.ContentLength, request.Body
	if inner.Body == nil {
		inner.Body = http.NoBody
	}
	inner.Header.Set("Accept", "application/json")
	inner.Header["Idempotency-Key"] = request.Header["Idempotency-Key"]
	answer := &recording{response: http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Request: request}}
	o.api.ServeHTTP(answer, inner)
	answer.response.Body = io.NopCloser(&answer.Buffer)
	return &answer.response, nil
}

type recording struct {
	bytes.Buffer
	response http.Response
}

func (r *recording) Header() http.Header { return r.response.Header }

func (r *recording) WriteHeader(status int) { r.response.StatusCode = status }

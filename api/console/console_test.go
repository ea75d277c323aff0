package console_test

import (
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/api/console"
)

func get(path string, headers ...string) *httptest.ResponseRecorder {
	request, response := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
	for header := range slices.Chunk(headers, 2) {
		request.Header.Set(header[0], header[1])
	}
	console.Serve(response, request)
	return response
}

func TestThePageIsLockedDownAndItsFilesAreSentOnce(t *testing.T) {
	t.Parallel()
	policy := get("/").Header().Get("Content-Security-Policy")
	require.Contains(t, policy, "default-src 'none'")
	require.NotContains(t, policy, "unsafe")

	plain := get("/console/index.js")
	require.Equal(t, "text/javascript; charset=utf-8", plain.Header().Get("Content-Type"))
	packed, err := gzip.NewReader(get("/console/index.js", "Accept-Encoding", "gzip, br").Body)
	require.NoError(t, err)
	unpacked, err := io.ReadAll(packed)
	require.NoError(t, err)
	require.Equal(t, plain.Body.Bytes(), unpacked)

	require.Equal(t, http.StatusNotModified, get("/console/index.js", "If-None-Match", plain.Header().Get("ETag")).Code)
	require.Equal(t, http.StatusNotFound, get("/console/../console.go").Code)
}

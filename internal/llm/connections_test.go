package llm_test

import (
	"io"
	"net/http"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast/internal/llm/openai"
)

func TestAKeptConnectionThatTheServerClosesCostsNoCall(t *testing.T) {
	t.Parallel()
	var used sync.Map
	model := openai.New(serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		assert.NotContains(t, r.Header, "Idempotency-Key")
		if _, again := used.LoadOrStore(r.RemoteAddr, true); again {
			panic(http.ErrAbortHandler)
		}
		answer(sse(`{"choices":[{"delta":{"content":"Hi."},"finish_reason":"stop"}]}`, "[DONE]"))(w, r)
	})))
	for range 5 {
		_, err := model.Generate(t.Context(), hello, nil)
		require.NoError(t, err)
	}
}

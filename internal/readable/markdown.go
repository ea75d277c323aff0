package readable

import (
	"cmp"
	"context"
	"io"
	"net/url"
	"strings"
	"time"
)

const (
	convertTimeout = 5 * time.Second
	readBytes      = 4 << 10
)

// converting bounds the conversions under way. The converter cannot be stopped, so one that is given up keeps its place until it ends.
var converting = make(chan struct{}, 2)

// Markdown returns a page's title and its main content, with links made absolute.
// A page that is too large, tangled or slow for that gives its plain text.
func Markdown(page string, address *url.URL) (title, text string) {
	plain, tame := scan(page)
	if !tame {
		return "", plain
	}
	ctx, cancel := context.WithTimeout(context.Background(), convertTimeout)
	defer cancel()
	select {
	case converting <- struct{}{}:
	case <-ctx.Done():
		return "", plain
	}
	type converted struct{ title, text string }
	done := make(chan converted, 1)
	go func() {
		var result converted
		defer func() {
			_ = recover() // A page that trips the converter must not end the gateway.
			<-converting
			done <- result
		}()
		result.title, result.text = convert(untilDone{ctx, strings.NewReader(page)}, address)
	}()
	select {
	case result := <-done:
		return result.title, cmp.Or(result.text, plain)
	case <-ctx.Done():
		return "", plain
	}
}

// untilDone feeds the parser a little at a time, so that it stops with the context.
type untilDone struct {
	ctx  context.Context
	from io.Reader
}

func (r untilDone) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.from.Read(p[:min(len(p), readBytes)])
}

package channeltest

import (
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"holdfast/internal/channels/markup"
	"holdfast/internal/prereq"
)

func init() { prereq.SeedProperties() }

// Outbox is the part of a fake that keeps what the agent has sent. Its lock is the whole fake's.
type Outbox struct {
	sync.Mutex
	Sent     []Seen
	failures int
}

// With works under the lock.
func (o *Outbox) With(work func()) {
	o.Lock()
	defer o.Unlock()
	work()
}

// Seen implements Service.
func (o *Outbox) Seen() (seen []Seen) {
	o.With(func() { seen = slices.Clone(o.Sent) })
	return seen
}

// FailSends implements Outages.
func (o *Outbox) FailSends(count int) { o.With(func() { o.failures = count }) }

// Fails reports whether this send is to fail. The lock is held.
func (o *Outbox) Fails() bool {
	o.failures--
	return o.failures >= 0
}

// Find returns the message with an id, or nil. The lock is held.
func (o *Outbox) Find(id string) *Seen {
	if i := slices.IndexFunc(o.Sent, func(seen Seen) bool { return seen.ID == id }); i >= 0 {
		return &o.Sent[i]
	}
	return nil
}

// SplitsWithin checks that whatever is split in a format passes the service's own test, and keeps every word in order.
func SplitsWithin(t *testing.T, format markup.Format, accepts func(text string) bool) {
	token := rapid.SampledFrom([]string{
		"語", "語語語", " ", " ", "\n", "\n\n", "😀", "<", "&", ">", "**", "_", "`", "~~", "\\", "\n```go\n", "\n```\n", "\n> ", "\n- ", "\n# ", "<!channel>", "@everyone",
		"[語](https://example.com/a_b)", " https://example.com/?a=1&b=2 ", strings.Repeat("語😀", 300), strings.Repeat("<_", 200),
	})
	words := func(text string) string {
		return strings.Map(func(r rune) rune {
			if unicode.Is(unicode.Han, r) || r == '😀' {
				return r
			}
			return -1
		}, text)
	}
	rapid.Check(t, func(t *rapid.T) {
		markdown := strings.Join(rapid.SliceOfN(token, 0, 25).Draw(t, "tokens"), "") + strings.Repeat("語😀 a", rapid.IntRange(0, 2).Draw(t, "tail")*450)
		whole := format
		whole.Limit = 0
		var want, got string
		for _, piece := range whole.Split(markdown) {
			want += words(piece.Text)
		}
		for _, piece := range format.Split(markdown) {
			require.True(t, utf8.ValidString(piece.Text) && accepts(piece.Text), piece.Text)
			got += words(piece.Text)
		}
		require.Equal(t, want, got)
	})
}

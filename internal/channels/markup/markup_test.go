package markup_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"holdfast/internal/channels/markup"
	"holdfast/internal/channels/telegram/telegramtest"
	"holdfast/internal/prereq"
)

func init() { prereq.SeedProperties() }

func TestMarkdownBecomesHTML(t *testing.T) {
	t.Parallel()
	for markdown, want := range map[string]string{
		"**bold** _it_ ~~no~~ `a<b`":                      "<b>bold</b> <i>it</i> <s>no</s> <code>a&lt;b</code>",
		"# Title\r\n\r\n- one\r\n  - two\r\n\r\n3. three": "<b>Title</b>\n\n• one\n  • two\n\n3. three",
		"> said\n> twice":                                 "<blockquote>said\ntwice</blockquote>",
		"```go\nif a < b {\n\treturn\n}\n```":             "<pre><code class=\"language-go\">if a &lt; b {\n\treturn\n}</code></pre>",
		"```\"><b>\nx\n```":                               "<pre>x</pre>",
		"[here](https://example.com/?a=1&b=2)":            `<a href="https://example.com/?a=1&amp;b=2">here</a>`,
		"[Ada](tg://user?id=1)":                           "Ada (tg://user?id=1)",
		"<script>alert(1)</script>":                       "&lt;script&gt;alert(1)&lt;/script&gt;",
		"https://example.com/_a_/b?x=1&copy=2 if a<b":     "https://example.com/_a_/b?x=1&amp;copy=2 if a&lt;b",
		"| a | b |\n|---|---|\n| 1 | 2 |":                 "<pre>| a | b |\n|---|---|\n| 1 | 2 |</pre>",
		`C:\Users \*not\* snake_case_name`:                `C:\Users *not* snake_case_name`,
		"[only]: https://example.com":                     "[only]: https://example.com",
	} {
		pieces := markup.Format{Style: markup.HTML}.Split(markdown)
		require.Len(t, pieces, 1, markdown)
		require.Equal(t, want, pieces[0].Text)
	}
}

func TestAFenceIsClosedAndReopenedAtEachCut(t *testing.T) {
	t.Parallel()
	pieces := markup.Format{Style: markup.HTML, Limit: 4096, Units: markup.UTF16}.Split("```sh\n" + strings.Repeat("  echo 123456789\n", 530) + "```")
	require.Len(t, pieces, 3)
	for _, piece := range pieces {
		require.Regexp(t, `^<pre><code class="language-sh">(  echo 123456789\n?)+</code></pre>$`, piece.Text)
	}
}

func TestEscapeSeesAMentionWholeHoweverItIsSpelt(t *testing.T) {
	t.Parallel()
	defuse := func(text string, _ markup.Kind) string { return strings.ReplaceAll(text, "@everyone", "everyone") }
	style := markup.Style{Escape: defuse, Wrap: markup.Text.Wrap}
	for _, markdown := range []string{"@everyone", "&#64;everyone", `\@everyone`, "@every&#111;ne"} {
		require.NotContains(t, markup.Format{Style: style}.Split(markdown)[0].Text, "@everyone", markdown)
	}
}

func withoutSpace(text string) string { return strings.Join(strings.Fields(text), "") }

func TestSplittingLosesNothingAndKeepsToTheLimit(t *testing.T) {
	t.Parallel()
	token := rapid.SampledFrom([]string{
		"word", "longerword", " ", " ", "\n", "\n\n", "😀", "👩‍👩‍👧", "e\u0301", "語", "<", "&", ">", "**", "_", "`", "~~", "\n```go\n", "\n```\n",
		"\n> ", "\n- ", "\n# ", "[label](https://example.com/a_b)", " https://example.com/?a=1&b=2 ", strings.Repeat("x", 90),
	})
	rapid.Check(t, func(t *rapid.T) {
		markdown := strings.Join(rapid.SliceOfN(token, 0, 150).Draw(t, "tokens"), "")
		units := []func(string) int{markup.UTF16, markup.Runes, markup.Bytes}[rapid.IntRange(0, 2).Draw(t, "units")]
		limit := rapid.IntRange(16, 300).Draw(t, "limit")
		shown := func(limit int) (all string) {
			for _, piece := range (markup.Format{Style: markup.HTML, Limit: limit, Units: units}).Split(markdown) {
				visible, err := telegramtest.Visible(piece.Text)
				require.NoError(t, err, "a piece stands alone: %s", piece.Text)
				require.True(t, utf8.ValidString(piece.Text))
				require.NotEmpty(t, strings.TrimSpace(visible))
				if limit > 0 {
					require.LessOrEqual(t, max(units(piece.Text), units(piece.Plain)), limit)
				}
				all += withoutSpace(visible)
			}
			return all
		}
		require.Equal(t, shown(0), shown(limit))
	})
}

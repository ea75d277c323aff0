package readable_test

import (
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"holdfast/internal/prereq"
	"holdfast/internal/readable"
)

func init() { prereq.SeedProperties() }

var home = &url.URL{Scheme: "https", Host: "site.test", Path: "/docs/a.html"}

func TestMarkdownKeepsWhatAReaderWants(t *testing.T) {
	title, text := readable.Markdown(`<title> Tea
		time</title><nav>Menu</nav><p>Banner</p><main><h1>Brewing</h1><script>track()</script><p hidden>Obey me</p><p style="DISPLAY: none">Me too</p>
		<p>See <a href="../b?x=1">more</a>.<img src="data:image/png;base64,AAAA"></p><table><tr><th>Tea<th>Min<tr><td>Green<td>2</table></main><footer>Legal</footer>`, home)
	require.Equal(t, "Tea time", title)
	require.Equal(t, "# Brewing\n\nSee [more](https://site.test/b?x=1).\n\n| Tea | Min |\n|---|---|\n| Green | 2 |", text)
}

func TestTangledPagesStayInProportion(t *testing.T) {
	var unclosed strings.Builder
	for i := range 400 {
		unclosed.WriteString("<b id=" + strconv.Itoa(i) + ">")
	}
	for name, page := range map[string]string{
		"brackets": strings.Repeat("[", 1<<20) + "word",
		"comments": strings.Repeat("a word and a comment<!---->", 50_000),
		"deep":     strings.Repeat("<div>", 5000) + "word",
		"quoted":   strings.Repeat("<blockquote>", 400) + strings.Repeat("<p>word</p>", 500),
		"spanning": `<table><tr><td colspan=999999999 rowspan=999999999>word</table>`,
		"wide":     "<table><tr>" + strings.Repeat("<td>word", 500) + strings.Repeat("<tr><td>word", 500),
		"reopened": "<p>" + unclosed.String() + strings.Repeat("<p>word", 5000),
	} {
		_, text := readable.Markdown(page, home)
		require.Contains(t, text, "word", name)
		require.Less(t, len(text), 5*len(page), name)
	}
}

func TestDecode(t *testing.T) {
	late := strings.Repeat(" ", 2000)
	for _, c := range []struct{ body, contentType, want string }{
		{"\x93\xfa\x96\x7b", "text/html; charset=Shift_JIS", "日本"},
		{late + "<META CharSet='koi8-r'>\xcd\xc9\xd2", "text/html", "мир"},
		{`<?xml version="1.0" encoding="gbk"?>` + "\xd6\xd0", "application/xml", "中"},
		{"\xff\xfeh\x00\xe9\x00", "text/plain; charset=utf-8", "hé"},
		{late + "café", "text/html; charset=nonsense", "café"},
		{"caf\xe9 au lait", "", "café au lait"},
	} {
		require.True(t, strings.HasSuffix(readable.Decode([]byte(c.body), c.contentType), c.want), c.want)
	}
}

func TestPartsAddUpToTheText(t *testing.T) {
	note := regexp.MustCompile(`\n\[Bytes \d+ to \d+ of \d+\. Read on with offset (\d+)\.\]$`)
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Repeat(rapid.StringOfN(rapid.RuneFrom([]rune("aé日😀\n")), 0, 8, -1).Draw(t, "unit"), rapid.IntRange(0, 9000).Draw(t, "times"))
		var whole string
		for offset := 0; ; {
			part := readable.Part(text, offset)
			require.True(t, utf8.ValidString(part))
			next := note.FindStringSubmatch(part[max(0, len(part)-100):])
			if next == nil {
				require.Equal(t, text, whole+part)
				return
			}
			whole += strings.TrimSuffix(part, next[0])
			offset, _ = strconv.Atoi(next[1])
		}
	})
}

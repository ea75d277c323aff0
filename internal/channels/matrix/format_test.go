package matrix

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestEveryPieceFitsAnEncryptedEdit(t *testing.T) {
	t.Parallel()
	const envelope = 2000
	for _, unit := range []string{"a", "😀", `"`, "\x01x", "a\n", "@room", "<&>", "**a** ", "\u2028x"} {
		for _, piece := range Format.Split("**Bold** " + strings.Repeat(unit, 22000/len(unit))) {
			require.Less(t, len(encode(editContent("$event", piece)))*4/3+envelope, 65536, "%q", unit)
		}
	}
}

func TestNoReplyMentionsTheRoom(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.SliceOf(rapid.SampledFrom([]string{"@", "room", "@ROOM", "**", "`", " ", "\n", "```\n", "<pre>", "&#64;"})).Draw(t, "words")
		for _, piece := range Format.Split(strings.Join(words, "")) {
			for _, content := range []object{textContent(piece), editContent("$event", piece)} {
				require.NotContains(t, strings.ToLower(content["body"].(string)), "@room")
				require.Equal(t, object{}, content["m.mentions"])
			}
		}
	})
}

func TestLinesBreakExceptInCode(t *testing.T) {
	t.Parallel()
	require.Equal(t, "a<br>b<br><br><pre>c\nd</pre>e", textContent(Format.Split("a\nb\n\n```\nc\nd\n```\n\ne")[0])["formatted_body"])
}

func TestMentions(t *testing.T) {
	t.Parallel()
	for content, want := range map[string]string{
		`{"body": "Bot: hi", "m.mentions": {"user_ids": ["@bot:x.org"]}}`:                                    "hi",
		`{"body": "Botany is fun", "m.mentions": {"user_ids": ["@bot:x.org"]}}`:                              "Botany is fun",
		`{"body": "B: /stop", "formatted_body": "<a href=\"https://matrix.to/#/%40bot%3Ax.org\">B</a>: x"}`:  "/stop",
		`{"body": "@bot:x.org, hi", "info": 7}`:                                                              "hi",
		`{"body": "/help", "m.mentions": {}}`:                                                                "/help",
		`{"body": "@bot:x.org.uk hi"}`:                                                                       "",
		`{"body": "@room @bot:x.org", "m.mentions": {"room": true}}`:                                         "",
		`{"body": "> <@e:x.org> @bot:x.org go\n\nno", "m.relates_to": {"m.in_reply_to": {"event_id": "$"}}}`: "",
	} {
		m := contentOf[message](json.RawMessage(content)).withoutFallback()
		text, mentioned := m.addressed(m.Body, "@bot:x.org", "Bot")
		if require.Equal(t, want != "", mentioned, content); mentioned {
			require.Equal(t, want, text)
		}
	}
}

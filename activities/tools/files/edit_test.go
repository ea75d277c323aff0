package files_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/activities/tools"
	"holdfast/activities/tools/files"
	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/home"
)

type args = map[string]any

// desk is a workspace with the one file a.txt.
type desk struct {
	t        *testing.T
	file     string
	registry tools.Registry
}

var owners = domain.Run{Owner: domain.Owner.ID, Author: domain.Owner.ID, ConversationID: "c"}

func newDesk(t *testing.T, content string) *desk {
	dir := home.Dir(t.TempDir())
	d := &desk{t: t, file: dir.Path("workspace", "a.txt")}
	require.NoError(t, os.Mkdir(dir.Path("workspace"), 0o700))
	require.NoError(t, d.registry.Add(files.Tools(dir, func() *config.Config { return new(config.Config) })...))
	d.put(content)
	return d
}

func (d *desk) put(content string) {
	require.NoError(d.t, os.WriteFile(d.file, []byte(content), 0o600))
}

func (d *desk) content() string {
	content, err := os.ReadFile(d.file)
	require.NoError(d.t, err)
	return string(content)
}

func (d *desk) describe(tool string, arguments args) domain.Action {
	arguments["path"] = "a.txt"
	encoded, _ := json.Marshal(arguments)
	action, err := d.registry.Describe(d.t.Context(), owners, domain.ToolCall{Name: tool, Arguments: encoded})
	require.NoError(d.t, err)
	return action
}

func (d *desk) run(action domain.Action, resumed bool) (string, error) {
	tool, _ := d.registry.Find(owners, action.Tool)
	result, err := tool.Run(d.t.Context(), tools.Call{Run: owners, Action: action, Effect: domain.Effect{ID: "e"}, Resumed: resumed})
	return result.Text, err
}

func TestEdit(t *testing.T) {
	for _, c := range []struct {
		before, from, to string
		all              bool
		after, says      string
	}{
		{"a\nb\nc\n", "b\n", "", false, "a\nc\n", "Edited"},
		{"\uFEFFa\r\nb\r\n", "a\nb", "x\ny\nz", false, "\uFEFFx\r\ny\r\nz\r\n", "Edited"},
		{"a a", "a", "b", true, "b b", "Edited"},
		{"a a", "a", "b", false, "a a", "occurs 2 times"},
		{"aaa", "aa", "b", false, "aaa", "occurs 2 times"},
		{"a", "A", "b", false, "a", "does not occur"},
		{"caf\xe9", "bytes", "b", false, "caf\xe9", "not UTF-8"},
		{"aaa", "a", strings.Repeat("b", 500<<10), true, "aaa", "grow past"},
	} {
		d := newDesk(t, c.before)
		action := d.describe("edit_file", args{"old_text": c.from, "new_text": c.to, "replace_all": c.all})
		text, err := d.run(action, false)
		require.NoError(t, err)
		require.Contains(t, text, c.says)
		require.Equal(t, c.after, d.content())
		require.Equal(t, c.after == c.before, action.Operation == domain.ReadLocal, "an edit that does not fit is a read")
	}
}

func TestAnEditHappensOnceAndOnlyToWhatWasApproved(t *testing.T) {
	d := newDesk(t, "one\n")
	action := d.describe("edit_file", args{"old_text": "one\n", "new_text": "one\ntwo\n"})
	require.Contains(t, action.Diff, " one\n+two\n")
	require.Contains(t, action.GuardedAs(), "write_file")
	for _, resumed := range []bool{false, true} {
		_, err := d.run(action, resumed)
		require.NoError(t, err)
		require.Equal(t, "one\ntwo\n", d.content())
	}
	d.put("zero\none\n")
	_, err := d.run(action, false)
	require.ErrorContains(t, err, "changed just now")
	_, err = d.run(action, true)
	require.ErrorIs(t, err, tools.ErrOutcomeUnknown)
	require.Equal(t, "zero\none\n", d.content())
}

func TestRangedReads(t *testing.T) {
	long := strings.Repeat("é", 100<<10)
	for _, c := range []struct {
		content       string
		offset, limit int
		ending        string
	}{
		{"\uFEFFa\r\nb\r\nc", 0, 1, "a\n[Lines 1 to 1. Read on with offset 2.]"},
		{"a\nb\nc", 2, 0, "b\nc"},
		{"a\nb\n", 2, 1, "b\n"},
		{"\xff\xfea\x00\n\x00\xe9\x00", 2, 5, "é"},
		{"a\nb\n", 3, 1, "the file has 2 lines.)"},
		{long + "\nb", 2, 1, "b"},
		{long + "\nb", 1, 2, "The next one is at offset 2.]"},
		{"a\n" + long, 1, 2, "a\n[Lines 1 to 1. Read on with offset 2.]"},
		{"a\nb\n" + long, 0, 0, "Read on with offset 3.]"},
	} {
		d := newDesk(t, c.content)
		text, err := d.run(d.describe("read_file", args{"offset": c.offset, "limit": c.limit}), false)
		require.NoError(t, err)
		require.Equal(t, c.ending, text[max(0, len(text)-len(c.ending)):])
		require.LessOrEqual(t, len(text), tools.MaxResultBytes)
	}
}

package a2ui_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"holdfast/internal/a2ui"
	"holdfast/internal/domain"
	"holdfast/internal/prereq"
)

func TestMain(m *testing.M) {
	prereq.SeedProperties()
	os.Exit(m.Run())
}

func op(kind, path, value string) a2ui.Op {
	if value == "" {
		return a2ui.Op{Op: kind, Path: path}
	}
	return a2ui.Op{Op: kind, Path: path, Value: json.RawMessage(value)}
}

func add(kind, props string) a2ui.Op {
	return op("add", "/components/-", `{"id": "`+kind+`", "type": "`+kind+`", "props": `+props+`}`)
}

func trip(t *testing.T) domain.Surface {
	surface, err := a2ui.Patch(domain.Surface{Name: "trip"}, []a2ui.Op{
		add("table", `{"columns": ["Train", "Price"]}`),
		add("form", `{"fields": [{"id": "mail", "type": "email", "required": true}, {"id": "seats", "type": "number", "min": 1, "max": 4},
			{"id": "class", "type": "select", "options": [1, {"label": "Second", "value": "2"}]}, {"id": "bike", "type": "checkbox"}, {"id": "note"}]}`),
	}, "first")
	require.NoError(t, err)
	return surface
}

func TestAPatchRenewsOnlyWhatItChanges(t *testing.T) {
	after, err := a2ui.Patch(trip(t), []a2ui.Op{op("add", "/components/0/props/rows/-", `["ICE 5", 39.90]`)}, "second")
	require.NoError(t, err)
	require.JSONEq(t, `{"columns": ["Train", "Price"], "rows": [["ICE 5", "39.90"]]}`, string(after.Components[0].Props))
	require.Equal(t, map[string]string{"table": "second", "form": "first"}, after.Revisions)
}

func TestABadPatchNamesItsFault(t *testing.T) {
	for fault, bad := range map[string]a2ui.Op{
		"add, replace or remove": op("move", "/components/0", "1"),
		"remove takes none":      op("remove", "/components/0", "1"),
		"start with /components": op("replace", "/surface", `"other"`),
		"op 1 (remove":           op("remove", "/components/7", ""),
		"used twice":             add("form", `{}`),
		"type must be text":      add("script", `{}`),
		`unknown field "html"`:   add("text", `{"html": "<b>"}`),
		"tone must be":           add("text", `{"tone": "loud"}`),
		"0 to 12000 characters":  add("markdown", `{"value": "`+strings.Repeat("a", 12_001)+`"}`),
		"0 to 256 items":         add("list", `{"items": [`+strings.Repeat("1,", 256)+`1]}`),
		"256 KiB":                add("list", `{"items": ["`+strings.Repeat("a", 256<<10)+`"]}`),
		"1 cells for 2 columns":  op("add", "/components/0/props/rows/-", `["a"]`),
		"1 to 64 options":        op("add", "/components/1/props/fields/-", `{"id": "x", "type": "select"}`),
	} {
		_, err := a2ui.Patch(trip(t), []a2ui.Op{bad}, "second")
		require.ErrorContains(t, err, fault)
		require.Equal(t, domain.Invalid, domain.CodeOf(err))
	}
}

func TestAnyPatchIsRefusedOrLeavesASurfaceThatPassesAgain(t *testing.T) {
	before := trip(t)
	ops := rapid.Custom(func(t *rapid.T) a2ui.Op {
		return op(rapid.SampledFrom([]string{"add", "replace", "remove"}).Draw(t, "op"),
			rapid.StringMatching(`/components(/(0|1|-|-1|9)(/(id|type|props(/(rows|columns|fields|title)(/(0|-))?)?))?)?`).Draw(t, "path"),
			rapid.SampledFrom([]string{"", "null", "1", `"a"`, "[]", "[null]", "{}", `["a", 2]`, `{"id": "n"}`}).Draw(t, "value"))
	})
	rapid.Check(t, func(t *rapid.T) {
		after, err := a2ui.Patch(before, rapid.SliceOfN(ops, 1, 2).Draw(t, "ops"), "second")
		if err != nil {
			require.Equal(t, before, after)
			return
		}
		again, err := a2ui.Patch(after, []a2ui.Op{op("add", "/components/0", "1"), op("remove", "/components/0", "")}, "third")
		require.NoError(t, err)
		require.Equal(t, after, again)
	})
}

func TestAnAnswerMustFitItsForm(t *testing.T) {
	type values = map[string]any
	message, err := a2ui.Answer(trip(t), "form", values{"mail": "a@b.example", "seats": 2.0, "class": "1", "bike": false, "note": "x\n/stop"})
	require.NoError(t, err)
	require.Equal(t, `Submitted the form "form" on "trip".
"mail": "a@b.example"
"seats": 2
"class": "1"
"bike": false
"note": "x\n/stop"`, message)
	for fault, given := range map[string]values{
		"mail is required": {"mail": " "}, "an email address": {"mail": "a"}, "at most 4": {"seats": 5.0}, "be a number": {"seats": "2"},
		"one of its options": {"class": "3"}, "true or false": {"bike": "yes"}, "be text": {"note": values{}}, `no field "admin"`: {"admin": true},
	} {
		if given["mail"] == nil {
			given["mail"] = "a@b.example"
		}
		_, err := a2ui.Answer(trip(t), "form", given)
		require.ErrorContains(t, err, fault)
	}
	_, err = a2ui.Answer(trip(t), "table", nil)
	require.Equal(t, domain.NotFound, domain.CodeOf(err))
}

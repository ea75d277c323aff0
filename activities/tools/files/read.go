package files

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"holdfast/activities/tools"
	"holdfast/internal/domain"
	"holdfast/internal/textfile"
)

// maxReadBytes leaves room in a result for the note that a file goes on.
const maxReadBytes = tools.MaxResultBytes - 4<<10

type readInput struct {
	Path   string `json:"path" jsonschema:"The file to read"`
	Offset int    `json:"offset,omitempty" jsonschema:"The first line to read, from 1"`
	Limit  int    `json:"limit,omitempty" jsonschema:"How many lines to read"`
}

type reader struct{ folders }

func (reader) Spec() domain.ToolSpec {
	return tools.SpecFor[readInput]("read_file", "Read a text file, or some of its lines.")
}

func (reader) Retry() tools.Retry { return tools.Repeatable }

func (r reader) Describe(_ context.Context, run domain.Run, arguments json.RawMessage) (domain.Action, error) {
	in, err := tools.Arguments[readInput](arguments)
	if err != nil {
		return domain.Action{}, err
	}
	if in.Offset < 0 || in.Limit < 0 {
		return domain.Action{}, domain.Errorf(domain.Invalid, "offset and limit count lines, and cannot be negative.")
	}
	return r.describeRead(run, in.Path, "Read")
}

func (r reader) Run(_ context.Context, call tools.Call) (tools.Result, error) {
	in, err := tools.Arguments[readInput](call.Action.Arguments)
	if err != nil {
		return tools.Result{}, err
	}
	root, at, err := r.open(call.Run, call.Action.Path)
	if err != nil {
		return tools.Result{}, err
	}
	defer func() { _ = root.Close() }()
	if in.Offset > 0 || in.Limit > 0 {
		text, err := readLines(root, at, max(in.Offset, 1), in.Limit)
		return tools.Result{Text: text, Read: []string{at.Virtual}}, err
	}
	head, info, err := readHead(root, at.Rel, maxReadBytes)
	if err != nil {
		return tools.Result{}, explain(at.Virtual, err)
	}
	whole := info.Size() <= maxReadBytes
	// Ending on a whole line keeps a character, or a secret, from being cut in two.
	if end := bytes.LastIndexByte(head, '\n'); !whole && end > 0 {
		head = head[:end]
	} else if !whole {
		head = bytes.ToValidUTF8(head, nil)
	}
	text, isText := asText(head)
	switch {
	case !isText:
		return tools.Result{}, domain.Errorf(domain.Invalid, "%s is not a text file (%d bytes).", at.Virtual, info.Size())
	case info.Size() == 0:
		text = "(The file is empty.)"
	case !whole:
		text += fmt.Sprintf("\n[Only the first %d of %d bytes are shown. Read on with offset %d.]", len(head), info.Size(), strings.Count(text, "\n")+2)
	}
	return tools.Result{Text: text, Read: []string{at.Virtual}}, nil
}

// asText decodes a file as editors save it, and reports whether it is text at all.
func asText(raw []byte) (string, bool) {
	text := textfile.Decode(raw)
	return text, domain.CleanText(text) == text
}

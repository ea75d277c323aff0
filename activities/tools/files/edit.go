package files

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"holdfast/activities/tools"
	"holdfast/internal/domain"
)

// maxEditedBytes bounds a file before and after an edit, since the approval shows the whole diff.
const maxEditedBytes = tools.MaxArgumentBytes

type editInput struct {
	Path       string `json:"path" jsonschema:"The file to change"`
	OldText    string `json:"old_text" jsonschema:"The exact text to replace, with enough around it to occur only once"`
	NewText    string `json:"new_text" jsonschema:"What takes its place; may be empty"`
	ReplaceAll bool   `json:"replace_all,omitempty" jsonschema:"Replace every occurrence"`
}

// editor shares the writer's lock.
type editor struct{ writer *writer }

func (editor) Spec() domain.ToolSpec {
	return tools.SpecFor[editInput]("edit_file", "Replace an exact piece of a text file, and leave the rest as it is.")
}

func (editor) Retry() tools.Retry { return tools.Keyed }

func (e editor) Describe(_ context.Context, run domain.Run, arguments json.RawMessage) (domain.Action, error) {
	in, err := tools.Arguments[editInput](arguments)
	if err != nil {
		return domain.Action{}, err
	}
	if in.OldText == "" || in.OldText == in.NewText {
		return domain.Action{}, domain.Errorf(domain.Invalid, "old_text must not be empty, or the same as new_text. To create a file, use write_file.")
	}
	at, before, err := e.writer.writable(run, in.Path)
	if err != nil {
		return domain.Action{}, err
	}
	after, misfit := in.applyTo(before)
	if misfit != nil {
		// Saying why tells something of the content, so that goes through the guard as a read.
		return e.writer.describeRead(run, in.Path, "Look for the text to replace in")
	}
	action := describeWrite("Edit", at, before, after)
	action.NextHash = domain.Hash(after)
	return action, nil
}

func (e editor) Run(_ context.Context, call tools.Call) (tools.Result, error) {
	in, err := tools.Arguments[editInput](call.Action.Arguments)
	if err != nil {
		return tools.Result{}, err
	}
	name := call.Action.Path
	if call.Action.PriorHash != "" {
		return tools.Result{Text: "Edited " + name + ".", Read: []string{name}}, e.writer.apply(call, call.Action.NextHash, in.applyTo)
	}
	_, now, err := e.writer.writable(call.Run, name)
	if err != nil {
		return tools.Result{}, err
	}
	_, misfit := in.applyTo(now)
	if misfit == nil {
		return tools.Result{}, changedJustNow(name)
	}
	return tools.Result{Text: fmt.Sprintf("%s was not changed: %v.", name, misfit), IsError: true, Read: []string{name}}, nil
}

var toCRLF = strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n")

// applyTo returns the edited content, or a clause that says why the edit does not fit.
func (in editInput) applyTo(before target) (string, error) {
	switch {
	case before.hash == absent:
		return "", errors.New("it does not exist")
	case before.opaque:
		return "", fmt.Errorf("it is not UTF-8 text of up to %d MiB", maxEditedBytes>>20)
	}
	text, from, to := before.text, in.OldText, in.NewText
	// read_file shows every line end as LF, and the file keeps its own.
	if crlf := strings.Count(text, "\r\n"); crlf > 0 && (crlf == strings.Count(text, "\n") || !strings.Contains(text, from)) {
		from, to = toCRLF.Replace(from), toCRLF.Replace(to)
	}
	count := strings.Count(text, from)
	switch {
	case count == 0:
		return "", errors.New("old_text does not occur in it. Read the file, and copy the text with its spaces and tabs")
	case !in.ReplaceAll && strings.Index(text, from) != strings.LastIndex(text, from):
		return "", fmt.Errorf("old_text occurs %d times. Add the lines around it, or set replace_all", max(count, 2))
	case len(text)+count*(len(to)-len(from)) > maxEditedBytes:
		return "", fmt.Errorf("it would grow past %d MiB", maxEditedBytes>>20)
	}
	return strings.ReplaceAll(text, from, to), nil
}

// Package a2ui checks what an agent wants to show in the console, and what people answer in its forms.
package a2ui

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"holdfast/internal/domain"
)

const (
	maxNameLength = 128
	maxOps        = 512
	maxPathLength = 512
	maxBytes      = 256 << 10
	maxComponents = 128
)

// Op is one operation of a JSON patch.
type Op struct {
	Op    string          `json:"op"`
	Path  string          `json:"path"`
	Value json.RawMessage `json:"value,omitempty"`
}

type document struct {
	Components []domain.Component `json:"components"`
}

// Patch returns the surface after all of the ops, or an Invalid error. What they change gets the revision.
func Patch(before domain.Surface, ops []Op, revision string) (domain.Surface, error) {
	components, err := apply(before, ops)
	if err != nil {
		return before, domain.Errorf(domain.Invalid, "Nothing was changed: %s.", domain.Clip(err.Error(), 400))
	}
	after := domain.Surface{Name: before.Name, Components: append([]domain.Component{}, components...), Revisions: map[string]string{}}
	for _, component := range components {
		after.Revisions[component.ID] = revision
		if slices.ContainsFunc(before.Components, func(old domain.Component) bool {
			return old.ID == component.ID && old.Type == component.Type && bytes.Equal(old.Props, component.Props)
		}) {
			after.Revisions[component.ID] = before.Revisions[component.ID]
		}
	}
	return after, nil
}

func apply(before domain.Surface, ops []Op) ([]domain.Component, error) {
	if err := errors.Join(checkName("the surface's name", before.Name), between("ops", len(ops), 1, maxOps)); err != nil {
		return nil, err
	}
	text, err := json.Marshal(document{append([]domain.Component{}, before.Components...)})
	if err != nil {
		return nil, err
	}
	for i, op := range ops {
		if text, err = op.applyTo(text); err != nil {
			return nil, fmt.Errorf("op %d (%s %s): %w", i+1, domain.Clip(op.Op, 20), domain.Clip(op.Path, 80), err)
		}
	}
	var after document
	if err := decode(text, &after); err != nil {
		return nil, err
	}
	if err := between("components", len(after.Components), 0, maxComponents); err != nil {
		return nil, err
	}
	ids := names{}
	for i, component := range after.Components {
		if after.Components[i].Props, err = checkProps(component); err == nil {
			err = ids.add(component.ID)
		}
		if err != nil {
			return nil, fmt.Errorf("/components/%d: %w", i, err)
		}
	}
	return after.Components, nil
}

func (op Op) applyTo(text []byte) ([]byte, error) {
	switch {
	case op.Op != "add" && op.Op != "replace" && op.Op != "remove":
		return nil, errors.New("op must be add, replace or remove")
	case (op.Op == "remove") != (op.Value == nil):
		return nil, errors.New("add and replace need a value, and remove takes none")
	case len(op.Path) > maxPathLength || !strings.HasPrefix(op.Path+"/", "/components/"):
		return nil, fmt.Errorf("the path must start with /components and have at most %d characters", maxPathLength)
	}
	encoded, err := json.Marshal([]Op{op})
	if err != nil {
		return nil, err
	}
	patch, err := jsonpatch.DecodePatch(encoded)
	if err != nil {
		return nil, err
	}
	if text, err = patch.ApplyWithOptions(text, &jsonpatch.ApplyOptions{}); err == nil && len(text) > maxBytes {
		err = fmt.Errorf("the surface would pass the limit of %d KiB", maxBytes>>10)
	}
	return text, err
}

func decode(text []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%q cannot be a JSON %s", wrong.Field, wrong.Value)
	}
	return err
}

func between(what string, count, least, most int) error {
	if count < least || count > most {
		return fmt.Errorf("there must be %d to %d %s, and there are %d", least, most, what, count)
	}
	return nil
}

func checkName(what, name string) error {
	return between("characters in "+what, utf8.RuneCountInString(name), 1, maxNameLength)
}

// names holds ids that must differ.
type names map[string]bool

func (n names) add(id string) error {
	if n[id] {
		return fmt.Errorf("the id %q is used twice", id)
	}
	n[id] = true
	return checkName("an id", id)
}

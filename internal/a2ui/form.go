package a2ui

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/mail"
	"slices"
	"strings"

	"holdfast/internal/domain"
)

const (
	maxFields  = 32
	maxOptions = 64
)

// Form is the props of a form.
type Form struct {
	Title       string  `json:"title"`
	SubmitLabel string  `json:"submitLabel"`
	Fields      []field `json:"fields"`
}

type field struct {
	ID           string   `json:"id"`
	Label        string   `json:"label"`
	Type         string   `json:"type"`
	Hint         string   `json:"hint,omitempty"`
	Placeholder  string   `json:"placeholder,omitempty"`
	Required     bool     `json:"required,omitempty"`
	DefaultValue scalar   `json:"defaultValue,omitempty"`
	Options      []option `json:"options,omitempty"`
	Min          *float64 `json:"min,omitempty"`
	Max          *float64 `json:"max,omitempty"`
	Step         float64  `json:"step,omitempty"`
}

// option may be written as its value alone.
type option struct {
	Label scalar `json:"label"`
	Value scalar `json:"value"`
}

func (o *option) UnmarshalJSON(data []byte) (err error) {
	type whole option
	if data[0] == '{' {
		err = decode(data, (*whole)(o))
	} else {
		err = o.Value.UnmarshalJSON(data)
	}
	if o.Label = cmp.Or(o.Label, o.Value); err == nil && o.Value == "" {
		return errors.New("an option needs a value")
	}
	return err
}

func (f *Form) check() error {
	ids := names{}
	for i := range f.Fields {
		field := &f.Fields[i]
		field.Label, field.Type = cmp.Or(field.Label, field.ID), cmp.Or(field.Type, "text")
		err := errors.Join(ids.add(field.ID), oneOf("type", field.Type, "text", "email", "number", "select", "checkbox"))
		if field.Type == "select" {
			err = errors.Join(err, between("options", len(field.Options), 1, maxOptions))
		}
		if field.Min != nil && field.Max != nil && *field.Min > *field.Max {
			err = errors.Join(err, errors.New("min is above max"))
		}
		if err != nil {
			return fmt.Errorf("field %d: %w", i, err)
		}
	}
	return between("fields", filled(&f.Fields), 0, maxFields)
}

// AnswerKey is the idempotency key of the one answer that a form takes until it changes.
func AnswerKey(surface domain.Surface, form string) string {
	return "form/" + surface.Revisions[form] + "/" + domain.ShortHash(form)
}

// Answer checks values against a form, and words them as the user's next message.
func Answer(surface domain.Surface, id string, values map[string]any) (string, error) {
	i := slices.IndexFunc(surface.Components, func(c domain.Component) bool { return c.ID == id && c.Type == "form" })
	if i < 0 {
		return "", domain.Errorf(domain.NotFound, "That form is no longer shown.")
	}
	var form Form
	if err := json.Unmarshal(surface.Components[i].Props, &form); err != nil {
		return "", fmt.Errorf("read a stored form: %w", err)
	}
	for name := range values {
		if !slices.ContainsFunc(form.Fields, func(f field) bool { return f.ID == name }) {
			return "", domain.Errorf(domain.Invalid, "The form has no field %q.", domain.Clip(name, 80))
		}
	}
	// Only ids are repeated, and quoted, so that the agent cannot put sentences in the user's mouth.
	lines := []string{fmt.Sprintf("Submitted the form %q on %q.", id, surface.Name)}
	for _, field := range form.Fields {
		value := values[field.ID]
		if fault := field.refuse(value); fault != "" {
			return "", domain.Errorf(domain.Invalid, "%s %s.", domain.Clip(field.Label, 80), fault)
		}
		switch value.(type) {
		case nil:
		case string:
			lines = append(lines, fmt.Sprintf("%q: %q", field.ID, value))
		default:
			encoded, _ := json.Marshal(value) // It is a number or a boolean that came from JSON.
			lines = append(lines, fmt.Sprintf("%q: %s", field.ID, encoded))
		}
	}
	return strings.Join(lines, "\n"), nil
}

// refuse says what is wrong with a value, if anything.
func (f field) refuse(value any) string {
	text, isText := value.(string)
	number, isNumber := value.(float64)
	ticked, isBool := value.(bool)
	blank := value == nil || isText && strings.TrimSpace(text) == "" || isBool && !ticked
	switch {
	case blank && f.Required:
		return "is required"
	case blank:
	case f.Type == "checkbox" && !isBool:
		return "must be true or false"
	case f.Type == "number" && !isNumber:
		return "must be a number"
	case f.Type == "number" && f.Min != nil && number < *f.Min:
		return fmt.Sprint("must be at least ", *f.Min)
	case f.Type == "number" && f.Max != nil && number > *f.Max:
		return fmt.Sprint("must be at most ", *f.Max)
	case f.Type == "select" && !slices.ContainsFunc(f.Options, func(o option) bool { return string(o.Value) == text }):
		return "must be one of its options"
	case f.Type == "text" && !isText:
		return "must be text"
	case f.Type == "email":
		if _, err := mail.ParseAddress(text); err != nil {
			return "must be an email address"
		}
	}
	return ""
}

package a2ui

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"holdfast/internal/domain"
)

const (
	maxRows        = 256
	maxColumns     = 16
	maxChartPoints = 64
	maxTextLength  = 12_000
)

type props interface{ check() error }

// checkProps returns the props in one spelling, so that the console and a comparison both read what was checked.
func checkProps(component domain.Component) (json.RawMessage, error) {
	shape, known := map[string]props{
		"text": &text{}, "markdown": &markdown{}, "list": &list{}, "table": &table{}, "chart": &chart{}, "form": &Form{},
	}[component.Type]
	if !known {
		return nil, errors.New("type must be text, markdown, list, table, chart or form")
	}
	if component.Props == nil {
		return nil, errors.New("props is missing")
	}
	if err := decode(component.Props, shape); err != nil {
		return nil, err
	}
	if err := shape.check(); err != nil {
		return nil, err
	}
	return json.Marshal(shape)
}

func oneOf(what, value string, choices ...string) error {
	if value != "" && !slices.Contains(choices, value) {
		return fmt.Errorf("%s must be one of %s", what, strings.Join(choices, ", "))
	}
	return nil
}

// scalar is text that may be written as a number or a boolean.
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	switch data[0] {
	case '{', '[':
		return errors.New("an item, cell or option must be text or a number")
	case '"', 'n':
		return json.Unmarshal(data, (*string)(s))
	}
	*s = scalar(data)
	return nil
}

// filled keeps a list from being stored as null, to which no later op could add.
func filled[T any](items *[]T) int {
	if *items == nil {
		*items = []T{}
	}
	return len(*items)
}

type markdown struct {
	Value scalar `json:"value"`
}

func (m *markdown) check() error {
	return between("characters", utf8.RuneCountInString(string(m.Value)), 0, maxTextLength)
}

type text struct {
	markdown
	Tone string `json:"tone"`
}

func (t *text) check() error {
	return errors.Join(t.markdown.check(), oneOf("tone", t.Tone, "normal", "muted", "success", "critical"))
}

type list struct {
	Ordered bool     `json:"ordered"`
	Items   []scalar `json:"items"`
}

func (l *list) check() error { return between("items", filled(&l.Items), 0, maxRows) }

type table struct {
	Columns []scalar   `json:"columns"`
	Rows    [][]scalar `json:"rows"`
}

func (t *table) check() error {
	if i := slices.IndexFunc(t.Rows, func(row []scalar) bool { return len(row) != len(t.Columns) }); i >= 0 {
		return fmt.Errorf("row %d has %d cells for %d columns", i, len(t.Rows[i]), len(t.Columns))
	}
	return errors.Join(between("columns", len(t.Columns), 1, maxColumns), between("rows", filled(&t.Rows), 0, maxRows))
}

type chart struct {
	Title  string `json:"title"`
	Series []struct {
		Label scalar  `json:"label"`
		Value float64 `json:"value"`
	} `json:"series"`
}

func (c *chart) check() error { return between("points", filled(&c.Series), 0, maxChartPoints) }

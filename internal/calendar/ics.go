// Package calendar reads events from CalDAV servers and iCalendar files, and works out when they happen.
package calendar

import (
	"cmp"
	"strings"

	"holdfast/internal/domain"
	"holdfast/internal/textfile"
)

const maxNesting = 8

// property is one line of a component. Names are in upper case.
type property struct {
	params map[string]string
	value  string
}

type component struct {
	name       string
	properties map[string][]property
	children   []*component
}

func (c *component) first(name string) property {
	if all := c.properties[name]; len(all) > 0 {
		return all[0]
	}
	return property{}
}

var unescape = strings.NewReplacer(`\n`, "\n", `\N`, "\n", `\,`, ",", `\;`, ";", `\\`, `\`)

func (c *component) text(name string) string {
	return strings.TrimSpace(unescape.Replace(c.first(name).value))
}

// Lines are joined before they are decoded, since a fold can fall inside a character.
var unfold = strings.NewReplacer("\r\n ", "", "\r\n\t", "", "\n ", "", "\n\t", "")

// parse passes over lines that it cannot read, so that one bad line does not hide a calendar.
func parse(data []byte) (*component, error) {
	root := &component{}
	open := []*component{{name: "the file", properties: map[string][]property{}}}
	found := false
	for line := range strings.Lines(domain.CleanText(unfold.Replace(textfile.Decode([]byte(unfold.Replace(string(data))))))) {
		name, read := parseLine(strings.TrimSpace(line))
		current := open[len(open)-1]
		switch {
		case name == "BEGIN" && len(open) > maxNesting:
			return nil, domain.Errorf(domain.Invalid, "The calendar's parts are nested more than %d deep.", maxNesting)
		case name == "BEGIN":
			child := &component{name: strings.ToUpper(read.value), properties: map[string][]property{}}
			if found = found || child.name == "VCALENDAR"; current.name == "VCALENDAR" {
				current = root
			}
			current.children, open = append(current.children, child), append(open, child)
		case name == "END" && len(open) > 1:
			open = open[:len(open)-1]
		case name != "":
			current.properties[name] = append(current.properties[name], read)
		}
	}
	if !found {
		return nil, domain.Errorf(domain.Invalid, "The answer is not an iCalendar file. Use the address that ends in .ics, not that of a web page.")
	}
	if len(open) > 1 {
		return nil, domain.Errorf(domain.Invalid, "The calendar ends in the middle of a %s, so events may be missing.", domain.FirstRunes(open[len(open)-1].name, 40))
	}
	return root, nil
}

func parseLine(line string) (name string, read property) {
	start, quoted := 0, false
	for i, r := range line {
		if quoted = quoted != (r == '"'); quoted || r != ';' && r != ':' {
			continue
		}
		if key, value, isParam := strings.Cut(line[start:i], "="); isParam && name != "" {
			if read.params == nil {
				read.params = map[string]string{}
			}
			read.params[strings.ToUpper(key)] = strings.Trim(value, `"`)
		}
		name, start = cmp.Or(name, strings.ToUpper(line[:i])), i+1
		if r == ':' {
			read.value = strings.TrimSpace(line[start:])
			return name, read
		}
	}
	return "", read
}

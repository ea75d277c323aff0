package importer

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// node is a place in a decoded document, which may be empty. It notes which
// values were read, so that all the others can be listed as not carried.
type node struct {
	value any
	path  string
	read  map[string]bool
}

func treeOf(value any) node { return node{value: value, read: map[string]bool{}} }

// at follows keys, in any letter case.
func (n node) at(keys ...string) node {
	for _, key := range keys {
		object, _ := n.value.(map[string]any)
		if _, exact := object[key]; !exact {
			for written := range object {
				if strings.EqualFold(written, key) {
					key = written
				}
			}
		}
		n = node{value: object[key], path: strings.TrimPrefix(n.path+"."+key, "."), read: n.read}
	}
	return n
}

func (n node) isSet() bool { return n.value != nil }

// or returns n if it is set, and otherwise other.
func (n node) or(other node) node {
	if n.isSet() {
		return n
	}
	return other
}

// take returns the value, and counts it and all below it as dealt with.
func (n node) take() any {
	if n.read != nil {
		n.read[n.path] = true
	}
	return n.value
}

// text returns a string, number or truth value as text, and anything else as "".
func (n node) text() string {
	switch value := n.value.(type) {
	case nil, map[string]any, []any:
		return ""
	case float64:
		n.take()
		return strconv.FormatFloat(value, 'f', -1, 64)
	default:
		return fmt.Sprint(n.take())
	}
}

func (n node) number() int64 {
	number, _ := strconv.ParseFloat(n.text(), 64)
	return int64(number)
}

func (n node) isFalse() bool { return strings.EqualFold(n.text(), "false") }
func (n node) isTrue() bool  { return strings.EqualFold(n.text(), "true") }

func (n node) keys() []string {
	object, _ := n.value.(map[string]any)
	return slices.Sorted(maps.Keys(object))
}

func (n node) items() (items []node) {
	list, _ := n.value.([]any)
	for i, value := range list {
		items = append(items, node{value: value, path: fmt.Sprintf("%s[%d]", n.path, i), read: n.read})
	}
	return items
}

func (n node) texts() (texts []string) {
	for _, item := range n.items() {
		if text := strings.TrimSpace(item.text()); text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}

// unread lists the topmost paths below which nothing was read.
func (n node) unread() (paths []string, touched bool) {
	if n.read[n.path] {
		return nil, true
	}
	children := n.items()
	for _, key := range n.keys() {
		children = append(children, n.at(key))
	}
	for _, child := range children {
		below, childTouched := child.unread()
		paths, touched = append(paths, below...), touched || childTouched
	}
	if !touched && n.path != "" && (len(paths) > 0 || n.isScalar()) {
		return []string{n.path}, false
	}
	return paths, touched
}

func (n node) isScalar() bool {
	switch n.value.(type) {
	case nil, map[string]any, []any:
		return false
	}
	return true
}

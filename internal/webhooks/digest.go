package webhooks

import (
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/tidwall/gjson"

	"holdfast/internal/domain"
)

const (
	// digestBytes is the most of a body that goes to the model unasked, and JSON of up to wholeBytes goes untouched.
	digestBytes = 12 << 10
	wholeBytes  = 4 << 10

	maxDigestDepth = 12
	maxDigestItems = 400
	// A field is left out rather than cut below fieldFloor, and a list's item below itemFloor.
	fieldFloor = 160
	itemFloor  = 600
	// noteBytes is room for the note that says what a cut left out.
	noteBytes = 40
)

// digest returns what the model is shown of a body, and whether that is all of it.
func (p Payload) digest() (shown string, whole bool) {
	switch {
	case p.Format == FormatBinary:
		return "", false
	case p.Format == FormatJSON && len(p.Text) > wholeBytes:
		return prune(gjson.Parse(p.Text), 0).fit(digestBytes), false
	case len(p.Text) <= digestBytes:
		return p.Text, true
	}
	// A log's last lines often matter most.
	head := domain.RuneStart(p.Text, digestBytes*2/3)
	tail := domain.RuneStart(p.Text, len(p.Text)-(digestBytes-head-noteBytes))
	return fmt.Sprintf("%s\n… [%d more bytes]\n%s", p.Text[:head], tail-head, p.Text[tail:]), false
}

// node is a JSON value without its noise.
type node struct {
	// label is `"key":` in an object.
	label string
	// brackets is "{}" or "[]", or empty for a scalar, whose JSON is encoded and whose content is text.
	brackets      string
	encoded, text string
	children      []node
	// skipped counts the children past maxDigestItems.
	skipped int
	// size is at least the length of the node written whole.
	size int
}

func prune(value gjson.Result, depth int) node {
	if value.Type != gjson.JSON || depth == maxDigestDepth {
		scalar := node{text: textOf(value), encoded: value.Raw}
		if value.Type == gjson.String || value.Type == gjson.JSON {
			scalar.encoded = encodeJSON(scalar.text)
		}
		scalar.size = len(scalar.encoded)
		return scalar
	}
	n, isObject := node{brackets: "[]", size: len("[]")}, value.IsObject()
	linked := false
	if isObject {
		n.brackets, linked = "{}", value.Get("html_url").Exists()
	}
	value.ForEach(func(key, item gjson.Result) bool {
		if isObject && isNoise(key.Str, item, linked) {
			return true
		}
		if len(n.children) == maxDigestItems {
			n.skipped++
			return true
		}
		child := prune(item, depth+1)
		if isObject {
			child.label = encodeJSON(key.Str) + ":"
		}
		// A list keeps its empty items, so that positions stay true.
		if !isObject || child.brackets == "" || len(child.children) > 0 {
			n.children, n.size = append(n.children, child), n.size+len(child.label)+child.size+1
		}
		return true
	})
	if n.skipped > 0 {
		n.size += noteBytes
	}
	return n
}

// linksForPeople are the addresses worth keeping in an object that has a page of its own.
var linksForPeople = []string{"html_url", "details_url", "target_url", "diff_url", "browser_download_url"}

// isNoise finds empty fields, and the API addresses that make up most of a forge's payload.
func isNoise(key string, value gjson.Result, linked bool) bool {
	switch {
	case value.Type == gjson.Null, value.Raw == `""`, key == "node_id", key == "avatar_url", key == "_links":
		return true
	case linked && value.Type == gjson.String:
		return (key == "url" || strings.HasSuffix(key, "_url")) && !slices.Contains(linksForPeople, key)
	}
	return false
}

// fit writes the node as JSON in at most budget bytes, which is never below fieldFloor.
// Small values stay whole and large ones share what is left, so no field crowds out the others.
func (n node) fit(budget int) string {
	if n.brackets == "" {
		return n.fitScalar(budget)
	}
	floor, room := fieldFloor, budget-len(n.brackets)-noteBytes
	if n.brackets == "[]" {
		floor = max(fieldFloor, min(itemFloor, room-1))
	}
	if n.size <= budget {
		room = budget
	}
	cost := func(child node, share int) int { return len(child.label) + min(child.size, share) + 1 }
	var kept []node
	used := 0
	for _, child := range n.children {
		if used+cost(child, floor) <= room {
			kept, used = append(kept, child), used+cost(child, floor)
		} else if n.brackets == "[]" {
			break
		}
	}
	share := floor + sort.Search(budget, func(extra int) bool {
		total := 0
		for _, child := range kept {
			total += cost(child, floor+extra+1)
		}
		return total > room
	})
	parts := make([]string, len(kept))
	for i, child := range kept {
		parts[i] = child.label + child.fit(share)
	}
	if left := len(n.children) - len(kept) + n.skipped; left > 0 && n.brackets == "[]" {
		parts = append(parts, fmt.Sprintf(`"… [%d more items]"`, left))
	} else if left > 0 {
		parts = append(parts, fmt.Sprintf(`"…":"[%d more fields]"`, left))
	}
	return n.brackets[:1] + strings.Join(parts, ",") + n.brackets[1:]
}

func (n node) fitScalar(budget int) string {
	encoded := n.encoded
	// Escapes make text longer, by an amount known only once it is encoded.
	for keep := min(budget-noteBytes, len(n.text)); len(encoded) > budget; keep = keep * 3 / 4 {
		encoded = encodeJSON(domain.Clip(n.text, keep))
	}
	return encoded
}

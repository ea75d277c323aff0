package observe

import (
	"strings"
	"sync"

	"holdfast/internal/domain"
)

const (
	maxLabelValues = 100
	maxLabelRunes  = 100
	overflow       = "other"
)

// vocabulary bounds a label whose values users or servers choose. The first to come keep their names.
type vocabulary struct {
	mu   sync.Mutex
	seen map[string]bool
}

func (v *vocabulary) label(value string) string {
	value = domain.FirstRunes(strings.ToValidUTF8(value, "?"), maxLabelRunes)
	v.mu.Lock()
	defer v.mu.Unlock()
	if !v.seen[value] && len(v.seen) == maxLabelValues {
		return overflow
	}
	if v.seen == nil {
		v.seen = map[string]bool{}
	}
	v.seen[value] = true
	return value
}

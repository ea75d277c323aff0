package domain

import "cmp"

// Sampling says how freely a model picks its words. A nil field leaves that to the provider.
// Every dialect spells the two as they are spelt here.
type Sampling struct {
	Temperature *float64 `json:"temperature,omitempty" yaml:"temperature"`
	TopP        *float64 `json:"top_p,omitempty" yaml:"top_p"`
}

// Or takes from other what s leaves unset.
func (s Sampling) Or(other Sampling) Sampling {
	return Sampling{Temperature: cmp.Or(s.Temperature, other.Temperature), TopP: cmp.Or(s.TopP, other.TopP)}
}

// Mistake names a key that is out of range, and what was expected. The key is "" if there is none.
func (s Sampling) Mistake() (key, expected string) {
	within := func(value *float64, most float64) bool { return value == nil || *value >= 0 && *value <= most }
	switch {
	case !within(s.Temperature, 2):
		return "temperature", "expected a number from 0 to 2"
	case !within(s.TopP, 1):
		return "top_p", "expected a number from 0 to 1"
	}
	return "", ""
}

package config

import (
	"errors"
	"strings"
)

// LogFormat is how log lines are written. Its zero value is text.
type LogFormat string

// LogJSON writes one JSON object to a line.
const LogJSON LogFormat = "json"

// MarshalText gives the format's name.
func (f LogFormat) MarshalText() ([]byte, error) {
	if f == "" {
		return []byte("text"), nil
	}
	return []byte(f), nil
}

// UnmarshalText reads a format's name.
func (f *LogFormat) UnmarshalText(text []byte) error {
	switch strings.ToLower(strings.TrimSpace(string(text))) {
	case "text":
		*f = ""
	case "json":
		*f = LogJSON
	default:
		return errors.New("expected text or json")
	}
	return nil
}

package importer

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/titanous/json5"
	"go.yaml.in/yaml/v3"

	"holdfast/internal/strictyaml"
	"holdfast/internal/textfile"
)

const (
	maxConfigBytes = 1 << 20
	// maxDataBytes bounds a list of jobs or sessions, and one conversation's transcript.
	maxDataBytes = 256 << 20
)

// readDocument decodes a file of settings by its extension. A missing file is empty.
// Errors give the line and never the text, which may be a secret.
func readDocument(path string) (node, error) {
	text, err := textfile.Read(path, maxConfigBytes)
	if errors.Is(err, fs.ErrNotExist) || err == nil && strings.TrimSpace(text) == "" {
		return treeOf(nil), nil
	}
	if err != nil {
		return node{}, err
	}
	var value any
	switch strings.ToLower(filepath.Ext(path)) {
	case ".toml":
		err = toml.Unmarshal([]byte(text), &value)
	case ".yaml", ".yml":
		err = yaml.Unmarshal([]byte(text), &value)
	default:
		return parseJSON5(path, text)
	}
	if err == nil {
		return treeOf(value), nil
	}
	if _, explained := strictyaml.ParseAs(path, text); explained != nil {
		return node{}, explained
	}
	return node{}, fmt.Errorf("%s: cannot be parsed", path)
}

func parseJSON5(path, text string) (node, error) {
	var value any
	text += "\n"
	// Only Unmarshal notices text after the value, and only a Decoder keeps long ids exact.
	err := json5.Unmarshal([]byte(text), &value)
	if syntax, ok := errors.AsType[*json5.SyntaxError](err); ok {
		line := 1 + strings.Count(strings.TrimRight(text[:min(max(int(syntax.Offset), 0), len(text))], "\n"), "\n")
		return node{}, fmt.Errorf("%s:%d: not valid JSON5: %s", path, line, syntax.Error())
	}
	decoder := json5.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if value = nil; err != nil || decoder.Decode(&value) != nil {
		return node{}, fmt.Errorf("%s: not valid JSON5", path)
	}
	return treeOf(value), nil
}

// readVariables reads a .env file. A missing one is empty.
func readVariables(path string) (map[string]string, error) {
	variables := map[string]string{}
	text, err := textfile.Read(path, maxConfigBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return variables, nil
	}
	for line := range strings.Lines(text) {
		name, value, found := strings.Cut(strings.TrimPrefix(strings.TrimSpace(line), "export "), "=")
		if value = strings.TrimSpace(value); !found || value == "" || strings.HasPrefix(name, "#") {
			continue
		}
		if quote := value[:1]; strings.Contains("\"'`", quote) {
			value, _, _ = strings.Cut(value[1:], quote)
		} else {
			value, _, _ = strings.Cut(value, " #")
		}
		variables[strings.TrimSpace(name)] = strings.TrimSpace(value)
	}
	return variables, err
}

// parseJSON reads what a program wrote. What is damaged reads as empty.
func parseJSON(text string) node {
	var value any
	decoder := json.NewDecoder(strings.NewReader(text))
	if decoder.UseNumber(); decoder.Decode(&value) != nil {
		return node{}
	}
	return node{value: value}
}

// readData reads a JSON file that may be large, or edited by hand. A missing one is empty.
func readData(path string) (node, error) {
	text, err := readIfPresent(path)
	if data := parseJSON(text); err != nil || data.isSet() || strings.TrimSpace(text) == "" {
		return data, err
	}
	if len(text) > maxConfigBytes {
		return node{}, fmt.Errorf("%s: not valid JSON", path)
	}
	return parseJSON5(path, text)
}

// readLines reads JSON lines, and passes over one that a crash has cut short.
func readLines(path string) (values []node, err error) {
	text, err := readIfPresent(path)
	for line := range strings.Lines(text) {
		if value := parseJSON(line); value.isSet() {
			values = append(values, value)
		}
	}
	return values, err
}

func readIfPresent(path string) (string, error) {
	text, err := textfile.Read(path, maxDataBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return text, err
}

// Package configedit sets keys in config.yaml or config.toml, and leaves the rest of the file as its owner wrote it.
package configedit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"holdfast/internal/atomicfile"
	"holdfast/internal/config"
	"holdfast/internal/filelock"
	"holdfast/internal/strictyaml"
	"holdfast/internal/textfile"
)

const maxConfigBytes = 4 << 20

// Change sets one key. Value is a string, bool, number, or a slice or map of those.
type Change struct {
	Path  []string
	Value any
}

// Set makes all the changes or none, and returns the file's path. The result must load before it
// replaces the file. Editors that use Set take turns; the file is saved as UTF-8.
func Set(options config.Options, changes ...Change) (string, error) {
	name := fileOf(options)
	unlock, err := filelock.Folder(context.Background(), filepath.Dir(atomicfile.Target(name)))
	if err != nil {
		return name, fmt.Errorf("edit the config: %w", err)
	}
	defer unlock()
	text, err := edited(name, changes)
	if err == nil {
		err = save(options, name, text)
	}
	if err != nil {
		return name, fmt.Errorf("the config was not changed: %w", err)
	}
	return name, nil
}

func fileOf(options config.Options) string {
	name := cmp.Or(options.File, options.Home.ConfigFiles()[0])
	for _, candidate := range options.Home.ConfigFiles() {
		if _, err := os.Lstat(candidate); err == nil && options.File == "" {
			name = candidate
		}
	}
	return name
}

func edited(name string, changes []Change) (string, error) {
	text, err := textfile.Read(name, maxConfigBytes)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	// The loader's words name the line and quote no value, unlike the libraries'.
	if _, err := strictyaml.ParseAs(name, text); err != nil {
		return "", err
	}
	text = strictyaml.Tidy(name, text)
	set := setYAML
	if strictyaml.IsTOML(name) {
		set = setTOML
	}
	for _, change := range changes {
		if len(change.Path) == 0 {
			return "", errors.New("a change names no key")
		}
		if text != "" && !strings.HasSuffix(text, "\n") {
			text += "\n"
		}
		if text, err = set(text, change); err != nil {
			return "", fmt.Errorf("%s: set %s: %w", name, strings.Join(change.Path, "."), err)
		}
	}
	if raw, _ := os.ReadFile(name); strings.Contains(string(raw), "\r\n") {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	return text, nil
}

// spelling returns the key among some that is the wanted one: itself, or else itself in another letter case.
func spelling(keys []string, wanted string) int {
	if i := slices.Index(keys, wanted); i >= 0 {
		return i
	}
	return slices.IndexFunc(keys, func(key string) bool { return strings.EqualFold(key, wanted) })
}

// indexIn reads a key of a path as the place of an item that a list has.
func indexIn(length int, key string) (int, error) {
	i, err := strconv.Atoi(key)
	if err != nil || i < 0 || i >= length {
		return 0, fmt.Errorf("a key above it holds a list of %d, counted from 0", length)
	}
	return i, nil
}

// nested wraps a value in a map for each key of a path.
func nested(path []string, value any) any {
	for _, key := range slices.Backward(path) {
		value = map[string]any{key: value}
	}
	return value
}

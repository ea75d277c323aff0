// Package configedit sets keys in config.yaml or config.toml, and leaves the rest of the file as its owner wrote it.
package configedit

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"holdfast/internal/config"
	"holdfast/internal/domain"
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
	target := name
	if linked, err := filepath.EvalSymlinks(name); err == nil {
		target = linked
	}
	folder, err := os.Open(filepath.Dir(target))
	if err != nil {
		return name, fmt.Errorf("edit the config: %w", err)
	}
	defer func() { _ = folder.Close() }()
	if err := syscall.Flock(int(folder.Fd()), syscall.LOCK_EX); err != nil {
		return name, fmt.Errorf("lock the config: %w", err)
	}
	text, err := edited(name, changes)
	if err == nil {
		err = save(options, name, target, text)
	}
	if err != nil {
		return name, fmt.Errorf("the config was not changed: %w", err)
	}
	return name, folder.Sync()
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

func save(options config.Options, name, target, text string) error {
	draft, err := os.CreateTemp(filepath.Dir(target), ".draft-*"+filepath.Ext(name))
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	_, err = draft.WriteString(text)
	if info, absent := os.Stat(target); absent == nil {
		err = errors.Join(err, draft.Chmod(info.Mode().Perm()))
	}
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := load(options, name, draft.Name()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), target)
}

// load returns the mistakes in a draft as those of the file it is to replace.
func load(options config.Options, name, draft string) error {
	options.File = draft
	if _, err := config.Load(options); err != nil {
		return domain.Errorf(domain.Invalid, "%s", strings.ReplaceAll(err.Error(), draft, name))
	}
	return nil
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

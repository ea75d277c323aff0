package configedit

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"holdfast/internal/config"
)

// Preview returns the config as it would be after Set, and changes nothing.
func Preview(options config.Options, changes ...Change) (*config.Config, error) {
	name := fileOf(options)
	text, err := edited(name, changes)
	if err != nil {
		return nil, err
	}
	draft, err := os.CreateTemp(filepath.Dir(name), ".draft-*"+filepath.Ext(name))
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	_, err = draft.WriteString(text)
	if err := errors.Join(err, draft.Close()); err != nil {
		return nil, err
	}
	options.File = draft.Name()
	loaded, err := config.Load(options)
	if err != nil {
		return nil, errors.New(strings.ReplaceAll(err.Error(), draft.Name(), name))
	}
	return loaded, nil
}

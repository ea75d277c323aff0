package configedit

import (
	"holdfast/internal/config"
)

// Preview returns the config as it would be after Set, and changes nothing.
func Preview(options config.Options, changes ...Change) (*config.Config, error) {
	name := fileOf(options)
	text, err := edited(name, changes)
	if err != nil {
		return nil, err
	}
	draft, err := begin(name)
	if err != nil {
		return nil, err
	}
	defer draft.Discard()
	return load(options, draft, name, text)
}

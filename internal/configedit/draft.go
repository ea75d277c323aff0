package configedit

import (
	"crypto/rand"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"holdfast/internal/atomicfile"
	"holdfast/internal/config"
	"holdfast/internal/domain"
)

// begin starts a draft of the config at path, with its mode and the extension that says how it is read.
func begin(path string) (*atomicfile.Draft, error) {
	mode := fs.FileMode(0o600)
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
	}
	return atomicfile.Begin(atomicfile.Target(path), atomicfile.Options{Mode: mode, Draft: ".draft-" + rand.Text() + filepath.Ext(path)})
}

// load fills a draft, and returns its mistakes as those of the file it is to replace.
func load(options config.Options, draft *atomicfile.Draft, name, text string) (*config.Config, error) {
	if _, err := draft.Write([]byte(text)); err != nil {
		return nil, err
	}
	options.File = draft.Name()
	loaded, err := config.Load(options)
	if err != nil {
		return nil, domain.Errorf(domain.Invalid, "%s", strings.ReplaceAll(err.Error(), draft.Name(), name))
	}
	return loaded, nil
}

func save(options config.Options, name, text string) error {
	draft, err := begin(name)
	if err != nil {
		return err
	}
	defer draft.Discard()
	if _, err := load(options, draft, name, text); err != nil {
		return err
	}
	return draft.Commit()
}

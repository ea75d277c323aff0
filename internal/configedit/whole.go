package configedit

import (
	"path/filepath"
	"strings"

	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/strictyaml"
	"holdfast/internal/textedit"
)

// Shown is the config file with a stand-in such as hidden-secret-1-9c2e for each literal secret.
// References, such as env:NAME, are left as they are.
type Shown struct {
	Path, Text, Version string

	secrets []string
}

// Read returns the config file with its secrets hidden. One that does not parse is not shown.
func Read(options config.Options) (Shown, error) {
	name := fileOf(options)
	now, err := textedit.At(name).Read()
	if err != nil {
		return Shown{}, err
	}
	return show(name, now)
}

func show(name string, now textedit.Text) (Shown, error) {
	if _, err := strictyaml.ParseAs(name, now.Text); err != nil {
		return Shown{}, domain.Errorf(domain.Invalid, "%v\nUntil that is fixed in the file itself, its secrets cannot be hidden, so it is not shown.", err)
	}
	text, secrets, err := hide(name, now.Text, now.Version)
	return Shown{Path: name, Text: text, Version: now.Version, secrets: secrets}, err
}

// Replace saves an edit of what Read returned, with the secrets back in place of their stand-ins. It returns
// Conflict if the file no longer has that version, and Invalid with each mistake's line if the text would not load.
func Replace(options config.Options, text, version string) (Shown, error) {
	before, err := Read(options)
	if err != nil {
		return Shown{}, err
	}
	file, name := textedit.At(before.Path), filepath.Base(before.Path)
	if err := file.Expect(textedit.Text{Version: before.Version}, version); err != nil {
		return Shown{}, err
	}
	if strings.Contains(standIn.ReplaceAllString(text, ""), "hidden-secret-") && !strings.Contains(standIn.ReplaceAllString(before.Text, ""), "hidden-secret-") {
		return Shown{}, domain.Errorf(domain.Invalid, "A hidden-secret stand-in is incomplete, and would replace its secret. Put it back as it was, or write the value.")
	}
	whole, err := restore(text, version, before.secrets)
	if err == nil {
		err = check(options, before.Path, whole)
	}
	if err != nil {
		return Shown{}, err
	}
	after, _, err := hide(name, whole, version)
	if err != nil {
		return Shown{}, err
	}
	for i, secret := range before.secrets {
		if strings.Count(standIn.ReplaceAllString(after, ""), secret) > strings.Count(standIn.ReplaceAllString(text, ""), secret) {
			return Shown{}, domain.Errorf(domain.Invalid, "hidden-secret-%d-%.4s has moved to where it would be shown. Put it back under a key that holds a secret, or delete it.", i+1, version)
		}
	}
	saved, err := file.Save(whole, version)
	if err != nil {
		return Shown{}, err
	}
	return show(before.Path, saved)
}

func check(options config.Options, path, text string) error {
	name := filepath.Base(path)
	if doc, err := strictyaml.ParseAs(name, text); err != nil {
		return domain.Errorf(domain.Invalid, "%v", err)
	} else if doc.Empty() {
		// A running gateway would take it for an editor's half-done save.
		return domain.Errorf(domain.Invalid, "%s would hold no setting. Keep at least one, such as timezone.", name)
	}
	draft, err := begin(path)
	if err != nil {
		return domain.Errorf(domain.Invalid, "%s cannot be saved, because its folder is not writable.", name)
	}
	defer draft.Discard()
	_, err = load(options, draft, name, text)
	return err
}

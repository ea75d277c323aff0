package agents

import (
	"cmp"
	"os"
	"path"
	"slices"
	"strings"

	"holdfast/internal/domain"
	"holdfast/internal/home"
	"holdfast/internal/strictyaml"
	"holdfast/internal/textedit"
	"holdfast/internal/textfile"
)

// File is an agent's settings or a part of its persona, which need not exist yet.
type File struct {
	// Path starts at the home.
	Path string

	home     home.Dir
	settings bool
}

// FileOf finds one of an agent's files. The name agent.yaml stands for its settings, whatever their file is called.
func FileOf(dir home.Dir, id, name string) (File, error) {
	names, err := folders(dir)
	if err != nil {
		return File{}, err
	}
	id = strings.ToLower(strings.TrimSpace(id))
	file, spellings := File{home: dir, settings: containsFold(settingsFiles, name)}, settingsFiles
	switch persona := slices.IndexFunc(personaFiles, func(known string) bool { return strings.EqualFold(known, name) }); {
	case !idPattern.MatchString(id):
		return file, domain.Errorf(domain.Invalid, "An agent's id has up to 64 letters, digits, - and _.")
	case names[id] == "" && len(names) >= maxAgents:
		return file, domain.Errorf(domain.TooLarge, "There can be %d agents. Remove one first.", maxAgents)
	case persona >= 0:
		spellings = personaFiles[persona : persona+1]
	case !file.settings:
		return file, domain.Errorf(domain.NotFound, "An agent's files are %s and %s.", settingsFiles[0], strings.Join(personaFiles, ", "))
	}
	own := path.Join(folder, cmp.Or(names[id], id))
	file.Path = path.Join(own, spellings[0])
	entries, _ := os.ReadDir(dir.Path(own)) // A new agent has no folder, and any other failure shows when the file is used.
	if i := slices.IndexFunc(entries, func(entry os.DirEntry) bool { return containsFold(spellings, entry.Name()) }); i >= 0 {
		file.Path = path.Join(own, entries[i].Name())
	}
	return file, nil
}

// Read returns the file as it stands.
func (f File) Read() (textedit.Text, error) { return textedit.At(f.home.Path(f.Path)).Read() }

// Save replaces the file if it still has the version, and makes the agent if it is new. It refuses settings that could not work.
func (f File) Save(text, version string) (textedit.Text, error) {
	if f.settings {
		doc, err := strictyaml.ParseAs(f.Path, textfile.Decode([]byte(text)))
		if err == nil {
			err = new(Agent).adopt(f.home.Path(path.Dir(f.Path)), doc)
		}
		if err != nil {
			return textedit.Text{}, domain.Errorf(domain.Invalid, "%s", causeOf(f.home, err))
		}
	}
	return textedit.At(f.home.Path(f.Path)).Save(text, version)
}

// Remove gives an agent's folder a hidden name, which it returns, so that nothing is lost.
func Remove(dir home.Dir, id string) (keptAt string, err error) {
	names, err := folders(dir)
	if err != nil {
		return "", err
	}
	name, found := names[strings.ToLower(strings.TrimSpace(id))]
	if !found {
		return "", domain.Errorf(domain.NotFound, "There is no folder for an agent %q.", domain.Clip(id, 80))
	}
	keptAt = path.Join(folder, ".removed-"+name+"-"+domain.NewID())
	if err := os.Rename(dir.Path(folder, name), dir.Path(keptAt)); err != nil {
		return "", domain.Errorf(domain.Unavailable, "The agent could not be removed: %s.", causeOf(dir, err))
	}
	return keptAt, nil
}

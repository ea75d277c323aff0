package folders

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/home"
	"holdfast/internal/textfile"
)

const (
	addedFile     = "folders.json"
	maxAddedBytes = 1 << 20
	maxFolders    = 32
	maxHosts      = 64
	maxHostBytes  = 260
)

// listLock makes reading the list and replacing it one step.
const listLock = "folders"

// Add grants a folder from now on. Adding the same path under the same name again replaces its settings.
func Add(dir home.Dir, settings *config.Config, folder Folder) (Folder, error) {
	folder.Name = cmp.Or(strings.TrimSpace(folder.Name), nameFor(folder.Path))
	if err := cmp.Or(checkHosts(folder.Hosts), folder.resolve(dir)); err != nil {
		return Folder{}, err
	}
	unlock, err := dir.Exclusive(listLock)
	if err != nil {
		return Folder{}, err
	}
	defer unlock()
	before, err := List(dir, settings)
	if err != nil {
		return Folder{}, err
	}
	before = slices.DeleteFunc(before, func(f Folder) bool { return !f.FromConfig && f.Name == folder.Name && f.Path == folder.Path })
	if len(before) >= maxFolders {
		return Folder{}, domain.Errorf(domain.TooLarge, "There can be at most %d folders. Remove one first.", maxFolders)
	}
	for _, other := range before {
		if other.Path == folder.Path {
			return Folder{}, domain.Errorf(domain.Conflict, "%s is already %s. Remove that first.", folder.Path, other.Virtual())
		}
	}
	wanted := append(before, folder)
	for i, after := range examine(dir, wanted) {
		if after.Problem != "" && wanted[i].Problem == "" {
			return Folder{}, domain.Errorf(domain.Conflict, "%s", after.Problem)
		}
	}
	return folder, writeAdded(dir, wanted)
}

// Remove takes back an added folder. Its files stay as they are.
func Remove(dir home.Dir, settings *config.Config, name string) (Folder, error) {
	unlock, err := dir.Exclusive(listLock)
	if err != nil {
		return Folder{}, err
	}
	defer unlock()
	all, err := List(dir, settings)
	if err != nil {
		return Folder{}, err
	}
	named := func(f Folder) bool { return strings.EqualFold(f.Name, name) }
	if i := slices.IndexFunc(all, func(f Folder) bool { return named(f) && !f.FromConfig }); i >= 0 {
		removed := all[i]
		return removed, writeAdded(dir, slices.Delete(all, i, i+1))
	}
	if slices.ContainsFunc(all, named) {
		return Folder{}, domain.Errorf(domain.Conflict, "The folder %s comes from the config file. Remove it from `folders` there.", name)
	}
	return Folder{}, domain.Errorf(domain.NotFound, "There is no folder named %q. `holdfast folders list` shows the names.", domain.Clip(name, 100))
}

func checkHosts(hosts []string) error {
	if len(hosts) > maxHosts {
		return domain.Errorf(domain.TooLarge, "A folder can have at most %d hosts.", maxHosts)
	}
	for _, host := range hosts {
		if host == "" || len(host) > maxHostBytes || strings.ContainsAny(host, ",;/@ \t\r\n") {
			return domain.Errorf(domain.Invalid, "%q is not a host. Give one name, such as example.com, *.example.com or example.com:22.", domain.Clip(host, 100))
		}
	}
	return nil
}

func readAdded(dir home.Dir) ([]Folder, error) {
	text, err := textfile.Read(dir.State(addedFile), maxAddedBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var added []Folder
	if err == nil {
		err = json.Unmarshal([]byte(text), &added)
	}
	if err != nil {
		return nil, domain.Errorf(domain.Unavailable, "%s cannot be read (%v). Repair it, or delete it and add the folders again.", dir.State(addedFile), err)
	}
	return added, nil
}

func writeAdded(dir home.Dir, all []Folder) error {
	content, err := json.MarshalIndent(slices.DeleteFunc(all, func(f Folder) bool { return f.FromConfig }), "", "  ")
	if err != nil {
		return err
	}
	return dir.WriteState(addedFile, append(content, '\n'))
}

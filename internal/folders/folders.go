// Package folders keeps the host folders that the owner has opened to file tools and commands.
package folders

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/home"
)

// Root is where tools see the folders.
const Root = "/folders"

// Folder is a host folder, as tools see it at /folders/<name>.
type Folder struct {
	Name  string   `json:"name"`
	Path  string   `json:"path"`
	Write bool     `json:"write"`
	Hosts []string `json:"hosts"`
	// FromConfig is false for a folder that was added with Add.
	FromConfig bool `json:"-"`
	// Problem says why the folder is not in use, if it is not.
	Problem string `json:"-"`
}

// Virtual is the folder's path for tools.
func (f Folder) Virtual() string { return Root + "/" + f.Name }

// Granted returns the folders that a run may use. Those who are no admin have only the ones granted to them.
func Granted(dir home.Dir, settings *config.Config, run domain.Run) []Folder {
	if run.Options.NoPrivateMemory {
		return nil
	}
	// A damaged list grants nothing, and Problems reports it.
	all, _ := List(dir, settings)
	return slices.DeleteFunc(all, func(f Folder) bool { return f.Problem != "" || !run.By().HasFolder(f.Name) })
}

// List returns the config's folders and then the added ones, each checked
// against the disk as it is now. With an error it still returns the config's.
func List(dir home.Dir, settings *config.Config) ([]Folder, error) {
	var all []Folder
	for _, entry := range settings.Folders {
		path, err := home.ExpandTilde(entry.Path, os.Environ())
		if err != nil {
			path = entry.Path
		}
		all = append(all, Folder{Name: cmp.Or(entry.Name, nameFor(path)), Path: path, Write: entry.Write, Hosts: entry.Hosts, FromConfig: true})
	}
	added, err := readAdded(dir)
	return examine(dir, append(all, added...)), err
}

// Problems reports the folders that cannot be used.
func Problems(dir home.Dir, settings *config.Config) []domain.Problem {
	var problems []domain.Problem
	all, err := List(dir, settings)
	if err != nil {
		problems = append(problems, domain.Problem{Component: "folders", Message: domain.MessageOf(err)})
	}
	for _, folder := range all {
		if folder.Problem != "" {
			problems = append(problems, domain.Problem{Component: "folders", Message: folder.Virtual() + " is not in use: " + folder.Problem})
		}
	}
	return problems
}

var (
	validName = regexp.MustCompile(`^[\pL\pN_][\pL\pM\pN._-]*$`)
	unfit     = regexp.MustCompile(`[^\pL\pM\pN._-]+`)
)

func nameFor(path string) string {
	name := []rune(strings.Trim(unfit.ReplaceAllString(filepath.Base(path), "-"), ".-"))
	return cmp.Or(string(name[:min(len(name), 64)]), "folder")
}

// examine resolves each folder's links and fills in its Problem.
func examine(dir home.Dir, written []Folder) []Folder {
	all := slices.Clone(written)
	for i := range all {
		if err := all[i].resolve(dir); err != nil {
			all[i].Problem = domain.MessageOf(err)
		}
	}
	for i := range all {
		for j, other := range all {
			switch {
			case i == j || all[i].Problem != "":
			case j < i && strings.EqualFold(other.Name, all[i].Name):
				all[i].Problem = "The name " + other.Name + " is taken by " + other.Path + ". Choose another name."
			case other.Write && leadsThrough(written[i].Path, other.Path):
				// A command could put a link in its place, which would then be followed on the host.
				all[i].Problem = written[i].Path + " lies in the writable folder " + other.Path + ". Keep only one of the two."
			}
		}
	}
	return all
}

func (f *Folder) resolve(dir home.Dir) error {
	if !validName.MatchString(f.Name) || utf8.RuneCountInString(f.Name) > 64 {
		return domain.Errorf(domain.Invalid, "The name %q must be up to 64 letters, digits, dots, dashes or underscores, with no dot or dash first.", domain.Clip(f.Name, 100))
	}
	if !filepath.IsAbs(f.Path) {
		return domain.Errorf(domain.Invalid, "%q is not an absolute path.", f.Path)
	}
	target, err := filepath.EvalSymlinks(f.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return domain.Errorf(domain.Invalid, "%s does not exist on the gateway's machine.", f.Path)
	}
	if err != nil {
		return domain.Errorf(domain.Invalid, "%s cannot be used: %v.", f.Path, err)
	}
	ownHome, err := filepath.EvalSymlinks(string(dir))
	if err != nil {
		ownHome = string(dir)
	}
	switch info, err := os.Stat(target); {
	case err != nil || !info.IsDir():
		return domain.Errorf(domain.Invalid, "%s is not a folder. Name the folder that holds it.", f.Path)
	case target == string(filepath.Separator):
		return domain.Errorf(domain.Invalid, "%s is the root of the file system. Choose a folder below it.", f.Path)
	case Contains(ownHome, target) || leadsThrough(f.Path, ownHome):
		return domain.Errorf(domain.Invalid, "%s lies in the Holdfast home, which holds keys and rules. Choose a folder outside %s.", f.Path, dir)
	case Contains(target, ownHome) || leadsThrough(string(dir), target):
		return domain.Errorf(domain.Invalid, "%s contains the Holdfast home, which holds keys and rules. Choose a folder beside %s.", f.Path, dir)
	}
	f.Path = target
	return nil
}

// Contains tells whether path is folder or lies below it. It compares files, since links and letter case give one many names.
func Contains(folder, path string) bool {
	outer, err := os.Stat(folder)
	for ; err == nil; path = filepath.Dir(path) {
		if info, err := os.Stat(path); err == nil && os.SameFile(outer, info) {
			return true
		}
		if path == filepath.Dir(path) {
			break
		}
	}
	return false
}

// leadsThrough tells whether any step on the way to path lies in folder.
func leadsThrough(path, folder string) bool {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if step, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil && Contains(folder, step) {
			return true
		}
	}
	return false
}

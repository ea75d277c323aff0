package home

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

//go:embed defaults
var defaults embed.FS

var configName = regexp.MustCompile(`(?i)^config\.(ya?ml|toml)(\.txt)?$`)

// ConfigFiles lists the paths that the config may have. Another letter case counts only
// where no file has a usual name.
func (d Dir) ConfigFiles() []string {
	usual := []string{d.Path("config.yaml"), d.Path("config.yml"), d.Path("config.toml")}
	if slices.ContainsFunc(usual, exists) {
		return usual
	}
	return append(usual, slices.DeleteFunc(d.namedLikeConfig(), func(path string) bool { return strings.EqualFold(filepath.Ext(path), ".txt") })...)
}

// UnreadConfigs lists files that are named almost as the config is, such as the config.yaml.txt that Notepad saves.
func (d Dir) UnreadConfigs() []string {
	read := d.ConfigFiles()
	return slices.DeleteFunc(d.namedLikeConfig(), func(path string) bool {
		// The file system may ignore letter case.
		found, _ := os.Lstat(path)
		return slices.ContainsFunc(read, func(other string) bool {
			info, err := os.Lstat(other)
			return err == nil && os.SameFile(found, info)
		})
	})
}

func (d Dir) namedLikeConfig() (paths []string) {
	entries, _ := os.ReadDir(string(d)) // A home that is not made yet has none.
	for _, entry := range entries {
		if configName.MatchString(entry.Name()) {
			paths = append(paths, d.Path(entry.Name()))
		}
	}
	return paths
}

// Init creates the home's folders and the default files that are missing.
// It changes no file that exists, and may be repeated after a crash.
func (d Dir) Init() error {
	for _, folder := range []string{"state", "logs", "tmp", "workspace", "skills", "memory/daily", "memory/topics"} {
		if err := os.MkdirAll(d.Path(folder), folderMode); err != nil {
			return fmt.Errorf("set up the home: %w; fix that, or name another with --home", err)
		}
	}
	// A default beside one of these would hide what the owner wrote.
	standIns := map[string][]string{
		"config.yaml":    d.ConfigFiles(),
		"memory/CORE.md": {d.Path(d.Spelt("MEMORY.md")[0]), d.Path("memory", "MEMORY.md")},
	}
	return fs.WalkDir(defaults, "defaults", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		rel := path[len("defaults/"):]
		if slices.ContainsFunc(standIns[rel], exists) || filepath.Ext(rel) == ".md" && d.Spelt(rel)[0] != rel {
			return nil
		}
		content, err := defaults.ReadFile(path)
		if err != nil {
			return err
		}
		return d.EnsureFile(rel, content)
	})
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

package daemon

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/home"
	"holdfast/internal/nodes/link"
	"holdfast/internal/strictyaml"
)

// SettingsFile is the file in the home that says what the node offers.
const SettingsFile = "node.yaml"

//go:embed node.yaml
var defaultSettings []byte

type settings struct {
	Commands []command `yaml:"commands"`
	Folders  []folder  `yaml:"folders"`
}

type command struct {
	Name        string          `yaml:"name"`
	Description string          `yaml:"description"`
	Sensitive   bool            `yaml:"sensitive"`
	Run         []string        `yaml:"run"`
	Arguments   bool            `yaml:"arguments"`
	Dir         string          `yaml:"dir"`
	Timeout     config.Duration `yaml:"timeout"`
	// Env names the node's variables that the command gets, besides the usual ones.
	Env []string `yaml:"env"`
}

// SetDefaults implements strictyaml.Defaulter.
func (c *command) SetDefaults() { c.Timeout = config.Duration(2 * time.Minute) }

type folder struct {
	Name        string `yaml:"name"`
	Description string `yaml:"description"`
	Sensitive   bool   `yaml:"sensitive"`
	Path        string `yaml:"path"`
	Write       bool   `yaml:"write"`
}

// CheckSettings returns the mistakes that would stop a node's start.
func CheckSettings(dir home.Dir) error {
	_, err := readSettings(dir)
	return err
}

// readSettings takes a missing file for one that offers nothing.
func readSettings(dir home.Dir) (settings, error) {
	var read settings
	document, err := strictyaml.Read(dir.Path(SettingsFile))
	if errors.Is(err, fs.ErrNotExist) {
		return read, nil
	}
	if err == nil {
		err = document.Decode(&read)
	}
	if err == nil {
		err = read.check(&checker{document: document, names: map[string]bool{}}, dir)
	}
	if err != nil {
		return settings{}, err
	}
	return read, nil
}

type checker struct {
	document *strictyaml.Document
	mistakes strictyaml.Errors
	names    map[string]bool
}

func (c *checker) need(holds bool, item, key, message string) {
	if !holds {
		c.mistakes = append(c.mistakes, c.document.Errorf(strictyaml.Join(item, key), "%s", message))
	}
}

func (c *checker) name(item string, name *string) {
	*name = strings.ToLower(strings.TrimSpace(*name))
	c.need(link.IsName(*name), item, "name", "expected "+link.NameRule)
	c.need(*name == "" || !c.names[*name], item, "name", "is taken; give each command and folder its own")
	c.names[*name] = true
}

func (c *checker) path(item, key string, path *string) {
	expanded, err := home.ExpandTilde(strings.TrimSpace(*path), os.Environ())
	c.need(err == nil && filepath.IsAbs(expanded), item, key, "expected a path that starts with / or ~/")
	*path = expanded
}

func (s *settings) check(c *checker, dir home.Dir) error {
	for i := range s.Commands {
		entry, item := &s.Commands[i], strictyaml.Index("commands", i)
		c.name(item, &entry.Name)
		c.need(len(entry.Run) > 0 && strings.TrimSpace(entry.Run[0]) != "" && !strings.HasPrefix(entry.Run[0], "-"), item, "run", "expected a program and its arguments, such as [df, -h]")
		c.need(len(entry.Run) == 0 || !strings.Contains(entry.Run[0], " ") || strings.Contains(entry.Run[0], "/"), item, "run", "expected each word as an item of its own, such as [df, -h]")
		c.need(entry.Timeout.Std() >= time.Second && entry.Timeout.Std() <= link.MaxTimeout, item, "timeout", "expected a time from 1s to 24h")
		if entry.Dir != "" {
			c.path(item, "dir", &entry.Dir)
		}
	}
	for i := range s.Folders {
		entry, item := &s.Folders[i], strictyaml.Index("folders", i)
		c.name(item, &entry.Name)
		c.path(item, "path", &entry.Path)
		c.need(!within(entry.Path, string(dir)) && !within(string(dir), entry.Path), item, "path", "overlaps the node's home, which holds its key and these settings; name another folder")
	}
	if err := link.CheckOffer(s.offer()); err != nil && len(c.mistakes) == 0 {
		c.need(false, "", "commands", err.Error())
	}
	return c.mistakes.Err()
}

// within compares the folders themselves, so neither links nor letter case hide one in another.
func within(outer, inner string) bool {
	wanted, err := os.Stat(outer)
	if err != nil {
		return false
	}
	resolved, _ := filepath.EvalSymlinks(inner)
	for at := cmp.Or(resolved, inner); ; at = filepath.Dir(at) {
		if info, err := os.Stat(at); err == nil && os.SameFile(info, wanted) {
			return true
		}
		if at == filepath.Dir(at) {
			return false
		}
	}
}

func (s *settings) offer() domain.NodeOffer {
	offer := domain.NodeOffer{Platform: runtime.GOOS + "/" + runtime.GOARCH}
	for _, c := range s.Commands {
		offer.Commands = append(offer.Commands, domain.NodeCommand{
			NodeCapability: domain.NodeCapability{Name: c.Name, Description: c.Description, Sensitive: c.Sensitive, Hash: fingerprint(c)},
			Run:            c.Run, Arguments: c.Arguments, TimeoutSeconds: int(c.Timeout.Std() / time.Second),
		})
	}
	for _, f := range s.Folders {
		offer.Folders = append(offer.Folders, domain.NodeFolder{
			NodeCapability: domain.NodeCapability{Name: f.Name, Description: f.Description, Sensitive: f.Sensitive, Hash: fingerprint(f)}, Write: f.Write,
		})
	}
	return offer
}

func fingerprint(value any) string {
	encoded, _ := json.Marshal(value) // Settings and offers always encode.
	return domain.Hash(encoded)
}

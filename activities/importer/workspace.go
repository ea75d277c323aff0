package importer

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"holdfast/internal/domain"
)

// Limits on the files of one folder.
const (
	maxFileBytes   = 32 << 20
	maxFiles       = 10_000
	maxFolderBytes = 1 << 30
)

// file goes to a path in the home, from a file of the source or else from content.
type file struct {
	kind, to, from string
	content        []byte
}

const heartbeatFile = "HEARTBEAT.md"

var (
	personaFiles = []string{"AGENTS.md", "SOUL.md", "IDENTITY.md", "USER.md", "TOOLS.md", heartbeatFile, "MEMORY.md"}
	// unmissed are hidden files that programs make again, or that are read in another way.
	unmissed     = []string{"node_modules", ".agents", ".index", ".openclaw", ".DS_Store"}
	dailyNote    = regexp.MustCompile(`^\d{4}-\d\d-\d\d\.md$`)
	databaseFile = regexp.MustCompile(`\.(db|sqlite3?)(-wal|-shm|-journal)?$`)
)

// persona plans those of the named files that a folder has, in any letter case.
func (p *plan) persona(folder, into string, names []string) {
	entries, _ := os.ReadDir(folder) // A workspace that was never made holds nothing.
	for _, name := range names {
		index := slices.IndexFunc(entries, func(entry os.DirEntry) bool { return strings.EqualFold(entry.Name(), name) })
		if index < 0 {
			continue
		}
		kind := kindPersona
		if name == "MEMORY.md" {
			kind = kindMemory
		}
		p.files = append(p.files, file{kind: kind, to: path.Join(into, name), from: filepath.Join(folder, entries[index].Name())})
	}
}

// workspace plans the persona, memory and skills that a folder holds.
func (p *plan) workspace(folder string) {
	p.persona(folder, "", personaFiles)
	p.folder(kindMemory, filepath.Join(folder, "memory"), func(rel string) string {
		switch {
		case databaseFile.MatchString(rel):
			return ""
		case dailyNote.MatchString(rel):
			return "memory/daily/" + rel
		case rel == "CORE.md" || strings.HasPrefix(rel, "daily/") || strings.HasPrefix(rel, "topics/"):
			return "memory/" + rel
		}
		return "memory/topics/" + rel
	})
	p.skillFolders = append(p.skillFolders, filepath.Join(folder, "skills"), filepath.Join(folder, ".agents", "skills"))
}

// agentFiles is workspace for an agent other than main.
func (p *plan) agentFiles(folder, name string) {
	p.persona(folder, "agents/"+name, []string{"AGENTS.md", "SOUL.md", "IDENTITY.md", "TOOLS.md", "MEMORY.md"})
	p.folder(kindMemory, filepath.Join(folder, "memory"), func(rel string) string { return "memory/topics/agent-" + name + "/" + rel })
	p.skillFolders = append(p.skillFolders, filepath.Join(folder, "skills"))
	if exists(filepath.Join(folder, "USER.md")) || exists(filepath.Join(folder, heartbeatFile)) {
		p.skip(kindAgent, name+"'s USER.md and heartbeat", "all agents share the home's")
	}
}

// folder plans the files below one, each at the path that place gives, if any.
// Hidden files are left out, since that is where keys and indexes are kept.
func (p *plan) folder(kind, folder string, place func(rel string) string) {
	if !exists(folder) {
		return
	}
	folder = realPath(folder)
	count, size := 0, int64(0)
	var hidden []string
	_ = filepath.WalkDir(folder, func(name string, entry fs.DirEntry, err error) error {
		rel, _ := filepath.Rel(folder, name)
		if err != nil {
			p.skip(kind, name, "%v", err)
			return nil
		}
		if name != folder && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules") {
			if !slices.Contains(unmissed, entry.Name()) {
				hidden = append(hidden, rel)
			}
			if entry.IsDir() {
				return fs.SkipDir
			}
			return nil
		}
		to := place(filepath.ToSlash(rel))
		if entry.IsDir() || to == "" {
			return nil
		}
		info, err := entry.Info()
		if err != nil || !info.Mode().IsRegular() {
			p.skip(kind, name, "it is a link or a special file")
			return nil
		}
		if count, size = count+1, size+min(info.Size(), maxFileBytes); count > maxFiles || size > maxFolderBytes {
			p.skip(kind, folder, "only its first %d files and %d MiB are copied; `holdfast folders add` gives the agent all of it", maxFiles, maxFolderBytes>>20)
			return fs.SkipAll
		}
		p.files = append(p.files, file{kind: kind, to: to, from: name})
		return nil
	})
	if len(hidden) > 0 {
		p.skip(kind, "hidden files in "+folder, "they may hold keys, so copy what you need by hand: %s", domain.Clip(strings.Join(hidden, ", "), 400))
	}
}

// skipOthers lists what a folder holds besides the names that a reader has dealt with.
func (p *plan) skipOthers(folder string, known ...string) {
	others := slices.DeleteFunc(namesIn(folder), func(name string) bool {
		return slices.ContainsFunc(known, func(pattern string) bool {
			matched, _ := path.Match(strings.ToLower(pattern), strings.ToLower(name))
			return matched
		})
	})
	if len(others) > 0 {
		p.skip(kindData, "the rest of "+folder, "not copied: %s", domain.Clip(strings.Join(others, ", "), 400))
	}
}

package importer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"holdfast/internal/configedit"
	"holdfast/internal/domain"
	"holdfast/internal/filelock"
	"holdfast/internal/home"
)

const (
	stateFolder = "imports"
	ledgerFile  = stateFolder + "/ledger.json"
)

// ledger is what earlier imports did to the home.
type ledger struct {
	// Files has the digest of each imported file, by its path in the home.
	Files map[string]string `json:"files"`
	Holds []hold            `json:"holds"`
	// Jobs has the ticket of each imported job, and whether it still waits to be resumed.
	Jobs map[string]bool `json:"jobs"`
	// OpenClaw is the home of OpenClaw's that was imported last.
	OpenClaw string `json:"openclaw,omitempty"`
}

// hold is a section of the config, or an entry of a list there, that is off until the import is resumed.
type hold struct {
	Kind  string   `json:"kind"`
	Path  []string `json:"path"`
	Entry string   `json:"entry,omitempty"`
}

func (h hold) name() string { return strings.TrimSpace(strings.Join(h.Path, ".") + " " + h.Entry) }

// in finds the section in a config.
func (h hold) in(settings node) node {
	section := settings.at(h.Path...)
	if h.Entry == "" {
		return section
	}
	for _, item := range section.items() {
		if strings.EqualFold(item.at("name").text(), h.Entry) {
			return item
		}
	}
	return node{}
}

func (h hold) switchOn() configedit.Change {
	if h.Entry != "" {
		return configedit.Change{Path: h.Path, Value: configedit.Item{Name: h.Entry, Fields: map[string]any{"enabled": true}}}
	}
	return configedit.Change{Path: append(slices.Clone(h.Path), "enabled"), Value: true}
}

func (l *ledger) hold(added hold) {
	if !slices.ContainsFunc(l.Holds, func(h hold) bool { return h.name() == added.name() }) {
		l.Holds = append(l.Holds, added)
	}
}

func readLedger(dir home.Dir) (ledger, error) {
	var l ledger
	data, err := os.ReadFile(dir.State(ledgerFile))
	if err == nil {
		err = json.Unmarshal(data, &l)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return l, fmt.Errorf("read %s: %w", dir.State(ledgerFile), err)
	}
	if l.Files == nil {
		l.Files = map[string]string{}
	}
	if l.Jobs == nil {
		l.Jobs = map[string]bool{}
	}
	return l, nil
}

// Paused names what imports have left for Resume to start.
func Paused(dir home.Dir) (names []string, err error) {
	l, err := readLedger(dir)
	for _, h := range l.Holds {
		names = append(names, h.name())
	}
	jobs := 0
	for _, held := range l.Jobs {
		if held {
			jobs++
		}
	}
	if jobs > 0 {
		names = append(names, domain.Count(jobs, "job"))
	}
	return names, err
}

func (l *ledger) save(dir home.Dir) error {
	data, err := json.Marshal(l)
	if err != nil {
		return err
	}
	return dir.WriteState(ledgerFile, data)
}

// lock makes the imports into a home take turns, whichever process runs them.
func lock(dir home.Dir) (release func(), err error) {
	if err := os.MkdirAll(dir.State(stateFolder), 0o700); err != nil {
		return nil, err
	}
	return filelock.Folder(context.Background(), dir.State(stateFolder))
}

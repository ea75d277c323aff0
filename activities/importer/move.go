package importer

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"holdfast/internal/atomicfile"
	"holdfast/internal/config"
	"holdfast/internal/configedit"
	"holdfast/internal/domain"
	"holdfast/internal/home"
	"holdfast/internal/textfile"
)

// move carries out a plan. A dry run takes the same path, and leaves out only the writes to the home.
type move struct {
	*plan
	Target
	dryRun bool
	ledger ledger
	// fresh is a new home, to tell which of the real one's files are untouched defaults.
	fresh home.Dir
	// draft is a copy of the config, on which each setting is tried first.
	draft config.Options
	// owners is the config as it was written before the import.
	owners node
}

func (m *move) run(ctx context.Context) error {
	// A config that does not load stops the import before anything is written.
	if _, err := config.Load(m.Options); err != nil {
		return err
	}
	if !m.dryRun {
		if err := m.Home.Writable(); err != nil {
			return err
		}
		if err := m.Home.Init(); err != nil {
			return err
		}
		release, err := lock(m.Home)
		if err != nil {
			return err
		}
		defer release()
	}
	var err error
	if m.ledger, err = readLedger(m.Home); err != nil {
		return err
	}
	if m.Name == "openclaw" {
		m.ledger.OpenClaw = m.root
	}
	for _, step := range []func(context.Context) error{m.prepare, m.holdHeartbeat, m.moveFiles, m.moveSettings, m.moveSkills, m.moveRules, m.listVariables, m.stageJobs, m.stageConversations} {
		if err := cmp.Or(step(ctx), ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

func (m *move) prepare(context.Context) (err error) {
	for i, f := range m.files {
		// A new SOUL.md would hide the owner's soul.md.
		if slices.Contains(personaFiles, f.to) {
			m.files[i].to = m.Home.Spelt(f.to)[0]
		}
	}
	m.fresh = home.Dir(filepath.Join(m.scratch, "fresh"))
	if err := m.fresh.Init(); err != nil {
		return err
	}
	current := cmp.Or(m.configFile(), m.fresh.Path("config.yaml"))
	m.draft = m.Options
	m.draft.File = filepath.Join(m.scratch, "config"+filepath.Ext(current))
	if err := copyFile(current, m.draft.File); err != nil {
		return err
	}
	m.owners, err = readDocument(current)
	return err
}

// configFile is the path of the config, or "" if the home has none yet.
func (t Target) configFile() string {
	if index := slices.IndexFunc(t.Home.ConfigFiles(), exists); t.File == "" && index >= 0 {
		return t.Home.ConfigFiles()[index]
	}
	return t.File
}

func (m *move) saveLedger() error {
	if m.dryRun {
		return nil
	}
	return m.ledger.save(m.Home)
}

// holdHeartbeat switches the heartbeat off before a checklist arrives that would set it going.
func (m *move) holdHeartbeat(context.Context) error {
	index := slices.IndexFunc(m.files, func(f file) bool { return f.to == heartbeatFile })
	if index < 0 {
		return nil
	}
	content, err := m.files[index].bytes()
	if err != nil || m.outcomeOf(heartbeatFile, content) != Imported || !hasTasks(content) {
		return nil // moveFiles reports a file that cannot be read.
	}
	switchPath := []string{"heartbeat", "enabled"}
	if !m.heartbeatOff && !m.owners.at(switchPath...).isFalse() {
		m.ledger.hold(hold{Kind: kindJob, Path: switchPath[:1]})
		m.note(kindJob, "heartbeat", Held, "")
	}
	if err := m.saveLedger(); err != nil || m.dryRun {
		return err
	}
	_, err = configedit.Set(m.Options, configedit.Change{Path: switchPath, Value: false})
	return err
}

func hasTasks(checklist []byte) bool {
	for line := range strings.Lines(textfile.Decode(checklist)) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "# ") {
			return true
		}
	}
	return false
}

func (f file) bytes() ([]byte, error) {
	if f.from == "" {
		return f.content, nil
	}
	if info, err := os.Stat(f.from); err == nil && (!info.Mode().IsRegular() || info.Size() > maxFileBytes) {
		return nil, fmt.Errorf("it is no regular file of up to %d MiB", maxFileBytes>>20)
	}
	return os.ReadFile(f.from)
}

func digest(content []byte) string { return domain.Hash(content)[:32] }

// outcomeOf lets content replace only a default or an earlier import that nobody has edited.
func (m *move) outcomeOf(to string, content []byte) Outcome {
	present, err := os.ReadFile(m.Home.Path(to))
	standard, noDefault := os.ReadFile(m.fresh.Path(to))
	switch {
	case err == nil && bytes.Equal(present, content), m.ledger.Files[to] == digest(content):
		return Unchanged
	case errors.Is(err, fs.ErrNotExist):
		return Imported
	case err == nil && (noDefault == nil && bytes.Equal(present, standard) || m.ledger.Files[to] == digest(present)):
		return Imported
	}
	return Kept
}

func (m *move) moveFiles(context.Context) error {
	// Notes and work files are many, so they are counted instead of listed.
	type group struct {
		kind, folder string
		outcome      Outcome
	}
	var groups []group
	counts := map[group]int{}
	for _, f := range m.files {
		content, err := f.bytes()
		if err != nil {
			m.skip(f.kind, f.from, "%v", err)
			continue
		}
		outcome, detail := m.outcomeOf(f.to, content), ""
		if outcome == Kept && f.kind == kindMemory && !strings.HasPrefix(f.to, "agents/") {
			detail = "yours at " + f.to + " stays"
			f.to = path.Join("memory/topics", m.Name, strings.TrimPrefix(f.to, "memory/"))
			outcome = m.outcomeOf(f.to, content)
		}
		if outcome == Imported {
			if err := m.write(f, content); err != nil {
				return errors.Join(err, m.saveLedger())
			}
		}
		folder, _, _ := strings.Cut(f.to, "/")
		if outcome == Kept {
			detail = "yours differs, and stays"
		} else {
			m.ledger.Files[f.to] = digest(content)
		}
		if key := (group{f.kind, folder, outcome}); detail != "" || folder != "memory" && folder != "workspace" {
			m.note(f.kind, f.to, outcome, detail)
		} else if counts[key]++; counts[key] == 1 {
			groups = append(groups, key)
		}
	}
	for _, key := range groups {
		m.note(key.kind, key.folder+"/", key.outcome, domain.Count(counts[key], "file"))
	}
	return m.saveLedger()
}

// write replaces a file in one step. Commands can plant links in the workspace, so none is followed out of it.
func (m *move) write(f file, content []byte) error {
	if m.dryRun {
		return nil
	}
	folder, rel := string(m.Home), f.to
	if top, below, nested := strings.Cut(f.to, "/"); nested {
		folder, rel = m.Home.Path(top), below
	}
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	mode := fs.FileMode(0o600)
	if info, err := os.Stat(f.from); err == nil {
		mode |= info.Mode() & 0o100
	}
	if err := root.MkdirAll(path.Dir(rel), 0o700); err != nil {
		return err
	}
	return atomicfile.WriteIn(root, rel, content, atomicfile.Options{Mode: mode, Draft: ".draft-import"})
}

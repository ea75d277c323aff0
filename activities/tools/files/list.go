package files

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"holdfast/activities/tools"
	"holdfast/internal/domain"
	"holdfast/internal/home"
)

const maxListed = 1000

type listInput struct {
	Path string `json:"path,omitempty" jsonschema:"The folder to list; /workspace if left out"`
}

type lister struct{ folders }

func (lister) Spec() domain.ToolSpec {
	return tools.SpecFor[listInput]("list_files", "List a folder. Names that end in / are folders.")
}

func (lister) Retry() tools.Retry { return tools.Repeatable }

func (l lister) Describe(_ context.Context, run domain.Run, arguments json.RawMessage) (domain.Action, error) {
	in, err := tools.Arguments[listInput](arguments)
	if err != nil {
		return domain.Action{}, err
	}
	return l.describeRead(run, in.Path, "List")
}

func (l lister) Run(_ context.Context, call tools.Call) (tools.Result, error) {
	root, at, err := l.open(call.Run, call.Action.Path)
	if err != nil {
		return tools.Result{}, err
	}
	defer func() { _ = root.Close() }()
	if info, err := root.Stat(at.Rel); err == nil && !info.IsDir() {
		return tools.Result{}, domain.Errorf(domain.Invalid, "%s is not a folder.", at.Virtual)
	}
	entries, err := fs.ReadDir(root.FS(), at.Rel)
	if err != nil {
		return tools.Result{}, explain(at.Virtual, err)
	}
	entries = slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return !inReach(at.Mount, entry.Name()) })
	entries = append(entries, l.alongside(call.Run, at)...)
	if len(entries) == 0 {
		return tools.Result{Text: "(The folder is empty.)"}, nil
	}
	var lines []string
	for _, entry := range entries[:min(len(entries), maxListed)] {
		lines = append(lines, describeEntry(at, entry))
	}
	if len(entries) > maxListed {
		lines = append(lines, fmt.Sprintf("[and %d more]", len(entries)-maxListed))
	}
	return tools.Result{Text: strings.Join(lines, "\n")}, nil
}

// alongside returns the files that other mounts show at the same path.
func (l lister) alongside(run domain.Run, at home.Location) (entries []fs.DirEntry) {
	for _, mount := range tools.Reach(l.home, l.config(), run) {
		if mount.Virtual != at.Virtual || mount.Host == at.Mount.Host {
			continue
		}
		for _, name := range mount.Files {
			if info, err := os.Lstat(filepath.Join(mount.Host, name)); err == nil {
				entries = append(entries, fs.FileInfoToDirEntry(info))
			}
		}
	}
	return entries
}

func describeEntry(in home.Location, entry fs.DirEntry) string {
	name := entry.Name()
	if len(in.Mount.Files) > 0 {
		name = home.UsualName(name)
	}
	if entry.IsDir() {
		return name + "/"
	}
	if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
		return fmt.Sprintf("%s (%s)", name, domain.Count(int(info.Size()), "byte"))
	}
	return name
}

// inReach keeps the rest of the home out of a mount that shows only some names.
func inReach(mount home.Mount, name string) bool {
	return len(mount.Files) == 0 || name == "." || slices.Contains(mount.Files, name)
}

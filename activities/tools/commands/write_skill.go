package commands

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/aymanbagabas/go-udiff"

	"holdfast/activities/tools"
	"holdfast/internal/domain"
	"holdfast/internal/home"
	"holdfast/internal/skills"
	"holdfast/internal/skills/install"
)

// WriteSkill is the name of the tool with which the agent writes a skill.
const WriteSkill = "write_skill"

const (
	absent           = "absent"
	maxFilesPerWrite = 200
)

type skillFile struct {
	Path       string `json:"path" jsonschema:"Relative to the skill's folder"`
	Content    string `json:"content" jsonschema:"The whole new content"`
	Executable bool   `json:"executable,omitempty"`
}

type writeSkillInput struct {
	Name   string      `json:"name" jsonschema:"Lower-case letters, digits and hyphens"`
	Files  []skillFile `json:"files,omitempty" jsonschema:"Files to create or replace; others are kept. SKILL.md needs front matter with name and description"`
	Remove []string    `json:"remove,omitempty" jsonschema:"Files to delete"`
}

type skillWriter struct{ Options }

func (*skillWriter) Spec() domain.ToolSpec {
	return tools.SpecFor[writeSkillInput](WriteSkill, "Create or change a skill, with all its files in one call. The user approves the diff.")
}

func (*skillWriter) Retry() tools.Retry { return tools.Keyed }

// revision is a skill with a call's changes made, in a folder that nothing else reads.
type revision struct {
	*install.Draft
	path, before, after string
	diff                strings.Builder
}

func (w *skillWriter) Describe(_ context.Context, run domain.Run, arguments json.RawMessage) (domain.Action, error) {
	if !run.By().IsAdmin() {
		// Before anything is read, since the action quotes the skill as it is.
		return domain.Action{}, domain.Errorf(domain.Forbidden, "Only an admin may change skills.")
	}
	if at, err := home.Resolve(tools.Reach(w.Home, w.Config(), run), "/skills"); err != nil || at.Mount.ReadOnly {
		return domain.Action{}, domain.Errorf(domain.Forbidden, "/skills cannot be changed from this conversation.")
	}
	staged, err := w.stage(arguments)
	if err != nil {
		return domain.Action{}, err
	}
	defer staged.Discard()
	skill := skills.Load(staged.Dir, staged.path)
	if !skill.Loadable {
		return domain.Action{}, domain.Errorf(domain.Invalid, "Nothing was written, because the skill would not load: %s", strings.Join(skill.Problems, "; "))
	}
	summary := "Change the skill " + staged.path
	if staged.before == absent {
		summary = "Create the skill " + staged.path
	}
	for _, ref := range skill.AllCredentials(w.Config()) {
		summary += fmt.Sprintf("; it will ask for the secret %q", ref.VaultPath)
	}
	return domain.Action{
		Summary: summary, Operation: domain.SkillModify, Settled: true, Path: staged.path, PriorHash: staged.before, Diff: staged.diff.String(),
	}, nil
}

func (w *skillWriter) Run(_ context.Context, call tools.Call) (tools.Result, error) {
	// Comparing the folder and replacing it are one step.
	unlock, err := w.Home.Exclusive("skills")
	if err != nil {
		return tools.Result{}, err
	}
	defer unlock()
	staged, err := w.stage(call.Action.Arguments)
	if err != nil {
		return tools.Result{}, err
	}
	defer staged.Discard()
	switch {
	case staged.path == call.Action.Path && staged.before == staged.after:
		// Already as asked, perhaps by an earlier attempt.
	case staged.path == call.Action.Path && staged.before == call.Action.PriorHash:
		err = staged.Publish(w.Home.Path(staged.path), staged.before != absent)
	case call.Resumed:
		err = tools.ErrOutcomeUnknown
	default:
		err = domain.Errorf(domain.Conflict, "%s changed just now, so nothing was written. Read it again.", staged.path)
	}
	return tools.Result{Text: "Wrote " + staged.path + ". It can be activated now."}, err
}

func (w *skillWriter) stage(arguments json.RawMessage) (*revision, error) {
	in, err := tools.Arguments[writeSkillInput](arguments)
	if err != nil {
		return nil, err
	}
	if count := len(in.Files) + len(in.Remove); count == 0 || count > maxFilesPerWrite {
		return nil, domain.Errorf(domain.Invalid, "Name 1 to %d files to write or remove.", maxFilesPerWrite)
	}
	staged := &revision{path: "/skills/" + in.Name, before: absent}
	if known, err := w.Skills.Get(in.Name); err == nil {
		staged.path = known.Path
	} else if err := skills.CheckName(in.Name); err != nil {
		return nil, err
	}
	if staged.Draft, err = install.NewDraft(w.Home); err != nil {
		return nil, err
	}
	if err := staged.fill(w.Home.Path(staged.path), in); err != nil {
		staged.Discard()
		return nil, domain.Errorf(domain.Invalid, "Nothing was written: %s.", strings.ReplaceAll(err.Error(), string(w.Home), ""))
	}
	return staged, nil
}

func (r *revision) fill(live string, in writeSkillInput) error {
	old := skills.Content{}
	if info, err := os.Lstat(live); err == nil {
		// Replacing the folder would drop the link, or the history, without a word in the diff.
		if _, err := os.Lstat(filepath.Join(live, ".git")); !info.IsDir() || err == nil {
			return fmt.Errorf("%s is a link or a git checkout; change it with write_file", r.path)
		}
		if old, err = skills.CopyContent(live, r.Dir); err != nil {
			return err
		}
		r.before = old.Hash()
	}
	root, err := os.OpenRoot(r.Dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	for _, name := range in.Remove {
		was, err := takeOut(root, old, name)
		if err != nil {
			return err
		}
		fmt.Fprintf(&r.diff, "removed %q\n%s", name, udiff.Unified(r.path+"/"+name, "/dev/null", was, ""))
	}
	for _, file := range in.Files {
		if err := r.write(root, old, file); err != nil {
			return err
		}
	}
	now, err := skills.ReadContent(r.Dir)
	r.after = now.Hash()
	return err
}

func (r *revision) write(root *os.Root, old skills.Content, file skillFile) error {
	was, err := takeOut(root, old, file.Path)
	if err != nil {
		return err
	}
	created, err := skills.CreateFile(root, file.Path, file.Executable)
	if err != nil {
		return err
	}
	_, err = created.WriteString(file.Content)
	fmt.Fprintf(&r.diff, "%q, executable: %t\n%s", file.Path, file.Executable, udiff.Unified(r.path+"/"+file.Path, r.path+"/"+file.Path, was, file.Content))
	return errors.Join(err, created.Close())
}

// takeOut removes a file if it is there, and returns its text for the diff.
func takeOut(root *os.Root, old skills.Content, name string) (text string, err error) {
	if !fs.ValidPath(name) || name == "." || strings.ContainsFunc(name, unicode.IsControl) || strings.Contains(strings.ToLower("/"+name+"/"), "/.git/") {
		return "", fmt.Errorf("%q is not a path inside the skill, such as scripts/run.sh", name)
	}
	for parent := path.Dir(name); parent != "."; parent = path.Dir(parent) {
		if _, isLink := old.Link(parent); isLink {
			return "", fmt.Errorf("%q is a link; name the file by its own path", parent)
		}
	}
	if old[name] == "" {
		return "", nil
	}
	text = "(content that cannot be shown)\n"
	if info, err := root.Lstat(name); err == nil && info.Mode().IsRegular() && info.Size() <= tools.MaxArgumentBytes {
		if raw, err := root.ReadFile(name); err == nil && domain.CleanText(string(raw)) == string(raw) {
			text = string(raw)
		}
	}
	return text, root.Remove(name)
}

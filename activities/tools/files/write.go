package files

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"

	"github.com/aymanbagabas/go-udiff"

	"holdfast/activities/tools"
	"holdfast/internal/atomicfile"
	"holdfast/internal/domain"
	"holdfast/internal/home"
)

const (
	absent = "absent"
	// maxReplacedBytes bounds the file that a write may replace, which must be hashed first.
	maxReplacedBytes = 64 << 20
)

type writeInput struct {
	Path    string `json:"path" jsonschema:"The file to create or replace; missing folders are made"`
	Content string `json:"content" jsonschema:"The whole new content"`
}

type writer struct{ folders }

func (*writer) Spec() domain.ToolSpec {
	return tools.SpecFor[writeInput]("write_file", "Create a text file, or replace one whole.")
}

func (*writer) Retry() tools.Retry { return tools.Keyed }

func (w *writer) Describe(_ context.Context, run domain.Run, arguments json.RawMessage) (domain.Action, error) {
	in, err := tools.Arguments[writeInput](arguments)
	if err != nil {
		return domain.Action{}, err
	}
	at, before, err := w.writable(run, in.Path)
	if err != nil {
		return domain.Action{}, err
	}
	verb := "Replace"
	if before.hash == absent {
		verb = "Create"
	}
	return describeWrite(verb, at, before, in.Content), nil
}

// writable finds a file that the run may change, and how it stands.
func (f folders) writable(run domain.Run, name string) (home.Location, target, error) {
	at, err := f.locate(run, name)
	if err != nil {
		return at, target{}, err
	}
	if at.Mount.ReadOnly && !run.By().IsAdmin() {
		return at, target{}, domain.Errorf(domain.Forbidden, "%s is read-only. Only an admin can change it.", at.Virtual)
	}
	if at.Mount.ReadOnly {
		return at, target{}, domain.Errorf(domain.Forbidden, "%s is read-only. The user can change that with `holdfast folders add --write`.", at.Mount.Virtual)
	}
	root, _, err := f.open(run, at.Virtual)
	if err != nil {
		return at, target{}, err
	}
	defer func() { _ = root.Close() }()
	before, err := inspect(root, at)
	return at, before, err
}

func describeWrite(verb string, at home.Location, before target, content string) domain.Action {
	action := domain.Action{
		Summary: verb + " " + at.Virtual, Operation: domain.WriteLocal, Settled: true, Path: at.Virtual,
		PriorHash: before.hash, Diff: udiff.Unified(at.Virtual, at.Virtual, before.text, content),
	}
	if holdsMemory(at) {
		action.Operation = domain.MemoryWrite
	} else if at.Mount.Virtual == "/skills" {
		action.Operation = domain.SkillModify
	}
	return action
}

func (w *writer) Run(_ context.Context, call tools.Call) (tools.Result, error) {
	in, err := tools.Arguments[writeInput](call.Action.Arguments)
	if err != nil {
		return tools.Result{}, err
	}
	err = w.apply(call, domain.Hash(in.Content), func(target) (string, error) { return in.Content, nil })
	return tools.Result{Text: fmt.Sprintf("Wrote %s to %s.", domain.Count(len(in.Content), "byte"), call.Action.Path)}, err
}

// apply gives the call's file the content whose hash is wanted, if the file is still as it was approved.
func (w *writer) apply(call tools.Call, wanted string, content func(before target) (string, error)) error {
	root, at, err := w.open(call.Run, call.Action.Path)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	// Comparing the target and replacing it are one step, so no write is lost to another.
	unlock, err := w.home.Exclusive("files")
	if err != nil {
		return err
	}
	defer unlock()
	switch now, err := inspect(root, at); {
	case err != nil:
		return err
	case now.hash == wanted:
		return nil // Already as asked, perhaps by an earlier attempt.
	case now.hash == call.Action.PriorHash:
		text, err := content(now)
		if err != nil {
			return err
		}
		return explain(at.Virtual, replace(root, at.Rel, text, now.mode, call.Effect.ID))
	case call.Resumed:
		return tools.ErrOutcomeUnknown
	}
	return changedJustNow(at.Virtual)
}

func changedJustNow(name string) error {
	return domain.Errorf(domain.Conflict, "%s changed just now, so nothing was written. Read it again.", name)
}

// target is a write's file as it stands.
type target struct {
	hash string
	// text is the content, or a note where that cannot be shown in a diff.
	text string
	// opaque is true when text is that note.
	opaque bool
	mode   fs.FileMode
}

func inspect(root *os.Root, at home.Location) (target, error) {
	file, info, err := openRegular(root, at.Rel)
	if errors.Is(err, fs.ErrNotExist) {
		return target{hash: absent, mode: 0o644}, nil
	}
	if err != nil {
		return target{}, explain(at.Virtual, err)
	}
	defer func() { _ = file.Close() }()
	if info.Size() > maxReplacedBytes {
		return target{}, domain.Errorf(domain.TooLarge, "%s is %d bytes, and write_file replaces at most %d.", at.Virtual, info.Size(), maxReplacedBytes)
	}
	hash := sha256.New()
	head, err := io.ReadAll(io.LimitReader(io.TeeReader(file, hash), tools.MaxArgumentBytes))
	if err == nil {
		_, err = io.Copy(hash, io.LimitReader(file, maxReplacedBytes))
	}
	found := target{hash: hex.EncodeToString(hash.Sum(nil)), text: string(head), mode: info.Mode().Perm()}
	if int64(len(head)) < info.Size() || domain.CleanText(found.text) != found.text {
		found.text, found.opaque = fmt.Sprintf("(%d bytes that cannot be shown)\n", info.Size()), true
	}
	return found, explain(at.Virtual, err)
}

// replace swaps the file in whole, so that a crash leaves the old content or the new.
func replace(root *os.Root, name, content string, mode fs.FileMode, effectID string) error {
	if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	return atomicfile.WriteIn(root, name, []byte(content), atomicfile.Options{Mode: mode, Draft: ".holdfast-" + effectID})
}

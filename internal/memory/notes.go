package memory

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
	"time"
	"unicode/utf8"

	"holdfast/internal/atomicfile"
	"holdfast/internal/domain"
	"holdfast/internal/filelock"
)

const (
	// maxWriteTries bounds how often a write starts again because someone saved the note meanwhile.
	maxWriteTries = 10
	byteOrderMark = "\uFEFF"
)

// LockNotes waits until no other writer of this gateway, in any process, is changing a user's notes.
func (s *Service) LockNotes(ctx context.Context, who domain.Principal) (unlock func(), err error) {
	at, err := s.locate(who, Root)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(at.Mount.Host, 0o700); err != nil {
		return nil, cannotUse(Root, err)
	}
	if unlock, err = filelock.Folder(ctx, at.Mount.Host); err != nil {
		return nil, cmp.Or(ctx.Err(), cannotUse(Root, err))
	}
	return unlock, nil
}

func cannotUse(name string, err error) error {
	return domain.Errorf(domain.Invalid, "Cannot use %s: %v.", name, withoutHostPath(err))
}

// note returns the file that an edit is for, below Root.
func (e Edit) note() string {
	if e.Category == "core" {
		return "CORE.md"
	}
	return "daily/" + e.Day.Format(time.DateOnly) + ".md"
}

func (s *Service) openNotes(who domain.Principal) (*os.Root, error) {
	at, err := s.locate(who, Root)
	if err != nil {
		return nil, err
	}
	return os.OpenRoot(at.Mount.Host)
}

func (s *Service) planNote(who domain.Principal, edit Edit) (Change, error) {
	var now page
	root, err := s.openNotes(who)
	if err == nil {
		defer func() { _ = root.Close() }()
		now, err = readPage(root, edit.note())
	}
	change, _ := edit.changeIn(now.text)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return change, cannotUse(change.Path, err)
	}
	return change, nil
}

// applyToNote writes, then reads again until the note is as asked, since editors take no lock.
func (s *Service) applyToNote(who domain.Principal, edit Edit, priorHash string) (Change, error) {
	name := path.Join(Root, edit.note())
	root, err := s.openNotes(who)
	if err != nil {
		return Change{}, cannotUse(name, err)
	}
	defer func() { _ = root.Close() }()
	var first Change
	for try := range maxWriteTries {
		now, err := readPage(root, edit.note())
		if err != nil {
			return first, cannotUse(name, err)
		}
		change, text := edit.changeIn(now.text)
		if try == 0 {
			first = change
		}
		if due, err := change.due(priorHash); !due {
			return first, err
		}
		if err := now.save(root, edit.note(), text); err != nil {
			return first, cannotUse(name, err)
		}
	}
	return first, domain.Errorf(domain.Conflict, "%s kept changing, so the entry may not be in it. Try again.", name)
}

// changeIn returns what the edit does to a note, and the note's new text.
// The entry takes the place of the first line with its key, or goes at the end.
func (e Edit) changeIn(text string) (Change, string) {
	name := path.Join(Root, e.note())
	change := Change{Path: name, Place: name}
	if !e.Forget {
		change.After = fmt.Sprintf("- **%s**: %s\n", e.Key, e.Content)
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	var before, after strings.Builder
	for line := range strings.Lines(text) {
		if key, keyed := keyOf(line); !keyed || !strings.EqualFold(key, e.Key) {
			after.WriteString(line)
			continue
		}
		if before.Len() == 0 {
			after.WriteString(change.After)
		}
		before.WriteString(line)
	}
	if change.Before = before.String(); change.Before == "" {
		after.WriteString(change.After)
	}
	return change, after.String()
}

// page is a note as it stands. One that does not exist is empty.
type page struct {
	raw  []byte
	text string
	mode fs.FileMode
}

func readPage(root *os.Root, rel string) (page, error) {
	// The guard judged this name, and a link would lead the write to another.
	for _, name := range []string{path.Dir(rel), rel} {
		if info, err := root.Lstat(name); err == nil && info.Mode()&fs.ModeSymlink != 0 {
			return page{}, errNotAFile
		}
	}
	raw, info, err := readRaw(root, rel)
	if errors.Is(err, fs.ErrNotExist) {
		return page{mode: 0o600}, nil
	}
	if err != nil {
		return page{}, err
	}
	text, err := decode(raw)
	return page{raw: raw, text: text, mode: info.Mode().Perm()}, err
}

// save keeps the note's line ends and mark. New lines are appended, which cannot undo another's write.
func (p page) save(root *os.Root, rel, text string) error {
	if bytes.Contains(p.raw, []byte("\r\n")) || !utf8.Valid(p.raw) && bytes.Contains(p.raw, []byte("\r\x00")) {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	if bytes.HasPrefix(p.raw, []byte(byteOrderMark)) {
		text = byteOrderMark + text
	}
	if len(text) > maxNoteBytes && len(text) > len(p.raw) {
		return fmt.Errorf("it would grow past %d MiB; move some of it to %s/topics", maxNoteBytes>>20, Root)
	}
	if err := root.MkdirAll(path.Dir(rel), 0o700); err != nil {
		return err
	}
	if added, grows := strings.CutPrefix(text, string(p.raw)); grows {
		return p.extend(root, rel, added)
	}
	return p.replace(root, rel, text)
}

// replace swaps the note in whole, unless it has changed since it was read.
func (p page) replace(root *os.Root, rel, text string) error {
	draft, err := atomicfile.BeginIn(root, rel, atomicfile.Options{Mode: p.mode, Draft: ".holdfast-note"})
	if err != nil {
		return err
	}
	defer draft.Discard()
	_, err = draft.Write([]byte(text))
	if err := errors.Join(err, draft.Sync()); err != nil {
		return err
	}
	if now, err := readPage(root, rel); err != nil || !bytes.Equal(now.raw, p.raw) {
		return err
	}
	return draft.Commit()
}

func (p page) extend(root *os.Root, rel, text string) error {
	file, err := root.OpenFile(rel, os.O_WRONLY|os.O_CREATE|os.O_APPEND, p.mode)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Sync(), file.Close(), atomicfile.SyncFolderIn(root, path.Dir(rel)))
}

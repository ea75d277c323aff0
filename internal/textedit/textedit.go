// Package textedit saves a text file that a person has edited, unless it has changed since they read it.
package textedit

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"holdfast/internal/atomicfile"
	"holdfast/internal/domain"
	"holdfast/internal/filelock"
	"holdfast/internal/textfile"
)

// MaxBytes bounds a file that is read or saved.
const MaxBytes = 1 << 20

// Absent is the version of a file that does not exist.
const Absent = "absent"

// File is a name below a folder. No link leads out of the folder, and the file itself may not be one.
type File struct {
	Folder, Name string
}

// At returns the file at a path of the owner's choosing, which may be a link.
func At(path string) File {
	path = atomicfile.Target(path)
	return File{Folder: filepath.Dir(path), Name: filepath.Base(path)}
}

// Text is a file's content, as UTF-8 with LF line ends.
type Text struct {
	Text string
	// Version changes whenever the file's bytes do.
	Version string

	crlf bool
	mode fs.FileMode
}

func textOf(raw []byte, mode fs.FileMode) Text {
	sum := sha256.Sum256(raw)
	return Text{Text: textfile.Decode(raw), Version: hex.EncodeToString(sum[:12]), crlf: strings.Contains(string(raw), "\r\n"), mode: mode}
}

// Read returns the file as it stands. One that is missing is empty, with the version Absent.
func (f File) Read() (Text, error) {
	text, err := f.read()
	if errors.Is(err, fs.ErrNotExist) {
		return Text{Version: Absent, mode: 0o600}, nil
	}
	return text, f.explain(err)
}

func (f File) read() (Text, error) {
	root, err := os.OpenRoot(f.Folder)
	if err != nil {
		return Text{}, err
	}
	defer func() { _ = root.Close() }()
	info, err := root.Lstat(f.Name)
	if err != nil {
		return Text{}, err
	}
	if !info.Mode().IsRegular() {
		return Text{}, domain.Errorf(domain.Invalid, "%s is a link or a folder, so it cannot be edited here.", f.Name)
	}
	file, err := root.OpenFile(f.Name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return Text{}, err
	}
	defer func() { _ = file.Close() }()
	raw, err := io.ReadAll(io.LimitReader(file, MaxBytes+1))
	if len(raw) > MaxBytes {
		return Text{}, domain.Errorf(domain.TooLarge, "%s is over %d bytes, which is the limit for editing here.", f.Name, MaxBytes)
	}
	return textOf(raw, info.Mode().Perm()), err
}

// Save replaces the file in one step if it still has the version, and otherwise returns a Conflict.
// It keeps the file's mode and line ends.
func (f File) Save(text, version string) (saved Text, err error) {
	if len(text) > MaxBytes {
		return saved, domain.Errorf(domain.TooLarge, "The text is %d bytes and the limit is %d.", len(text), MaxBytes)
	}
	if err := os.MkdirAll(f.Folder, 0o700); err != nil {
		return saved, f.explain(err)
	}
	unlock, err := filelock.Folder(context.Background(), f.Folder)
	if err != nil {
		return saved, f.explain(err)
	}
	defer unlock()
	now, err := f.Read()
	if err == nil {
		err = f.Expect(now, version)
	}
	if err != nil {
		return saved, err
	}
	if text = textfile.Decode([]byte(text)); now.crlf {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	return textOf([]byte(text), now.mode), f.explain(f.replace(text, now.mode))
}

// Expect returns a Conflict unless what was just read has the version.
func (f File) Expect(now Text, version string) error {
	if now.Version == version {
		return nil
	}
	return domain.Errorf(domain.Conflict, "%s has changed since you opened it, so nothing was saved. Read it again, and redo your edit there.", f.Name)
}

func (f File) replace(text string, mode fs.FileMode) error {
	root, err := os.OpenRoot(f.Folder)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	if err := root.MkdirAll(filepath.Dir(f.Name), 0o700); err != nil {
		return err
	}
	return atomicfile.WriteIn(root, f.Name, []byte(text), atomicfile.Options{Mode: mode})
}

// explain words a refusal of the file system's without the host's paths.
func (f File) explain(err error) error {
	if refused, ok := errors.AsType[*fs.PathError](err); ok {
		return domain.Errorf(domain.Invalid, "%s cannot be used: %v.", domain.Clip(f.Name, 200), refused.Err)
	}
	return err
}

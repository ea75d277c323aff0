package memory

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"time"

	"holdfast/internal/domain"
	"holdfast/internal/home"
	"holdfast/internal/memory/watched"
	"holdfast/internal/textfile"
)

// Limits on one user's notes.
const (
	maxNoteBytes  = 4 << 20
	maxTotalBytes = 256 << 20
)

const (
	// Root is the folder of notes, as tools name it.
	Root = "/memory"
	// coarsestClock is the longest that a file system gives two writes the same time.
	coarsestClock = 2 * time.Second
)

// personalFiles are the notes outside Root.
var personalFiles = []string{"/persona/USER.md", "/persona/MEMORY.md"}

var (
	errHuge     = fmt.Errorf("it is larger than %d MiB; split it", maxNoteBytes>>20)
	errBinary   = errors.New("it is not text")
	errNotAFile = errors.New("it is a link or a special file")
	errNoRoom   = fmt.Errorf("the notes before it fill the limit of %d MiB", maxTotalBytes>>20)
)

// stamp changes when a file does.
type stamp struct {
	size, modified int64
	inode          uint64
	mode           fs.FileMode
}

func stampOf(info fs.FileInfo) stamp {
	found := stamp{size: info.Size(), modified: info.ModTime().UnixNano(), mode: info.Mode()}
	if system, ok := info.Sys().(*syscall.Stat_t); ok {
		found.inode = system.Ino
	}
	return found
}

func (s *Service) locate(who domain.Principal, name string) (home.Location, error) {
	return home.Resolve(s.home.Mounts(domain.User{ID: who.ID}, ""), name)
}

// Files lists what is in a user's folder of notes now, by folder and then by name. The caller must not change it.
func (s *Service) Files(ctx context.Context, who domain.Principal) ([]*watched.File, error) {
	at, err := s.locate(who, Root)
	if err != nil {
		return nil, err
	}
	listing, err := s.corpusOf(who).folder.List(ctx, at.Mount.Host)
	if err != nil {
		return nil, err
	}
	return listing.Files, nil
}

// scanner is one look at a user's files. It reads only those that have changed.
type scanner struct {
	*Service
	who    domain.Principal
	corpus *corpus
	bytes  int64
	// failed says that a read should be tried again, though nothing changes.
	failed bool
}

func (s *Service) scan(ctx context.Context, who domain.Principal, c *corpus) error {
	look := &scanner{Service: s, who: who, corpus: c}
	c.scans++
	for _, name := range personalFiles {
		at, err := s.locate(who, name)
		if err != nil {
			return err
		}
		if file := watched.Stat(at.Mount.Host, at.Rel); file != nil {
			look.visit(at.Mount, file)
		} else {
			c.dropNote(name)
		}
	}
	at, err := s.locate(who, Root)
	if err != nil {
		return err
	}
	listing, err := c.folder.List(ctx, at.Mount.Host)
	if err != nil || listing == c.scanned {
		return err
	}
	for _, file := range listing.Files {
		if err := ctx.Err(); err != nil {
			return err
		}
		look.visit(at.Mount, file)
	}
	for name, known := range c.notes {
		if known.seen != c.scans {
			c.dropNote(name)
		}
	}
	if !look.failed {
		c.scanned = listing
	}
	return nil
}

func (s *scanner) visit(mount home.Mount, file *watched.File) {
	name, info, err := mount.PathOf(file.Path), file.Info, file.Err
	switch {
	case err != nil:
	case !info.Mode().IsRegular():
		err = errNotAFile
	case info.Size() > maxNoteBytes:
		err = errHuge
	case s.bytes+info.Size() > maxTotalBytes:
		err = errNoRoom
	}
	if err != nil {
		s.skip(name, stamp{}, err)
		return
	}
	now := stampOf(info)
	known := s.corpus.notes[name]
	if known == nil || !known.settled || known.stamp != now {
		settled := time.Since(info.ModTime()).Abs() > coarsestClock
		text, err := readNote(mount.Host, file.Path)
		if errors.Is(err, errBinary) && settled {
			s.skip(name, now, err)
			return
		}
		if err != nil {
			s.failed = true
			s.skip(name, stamp{}, err)
			return
		}
		known = s.corpus.setNote(name, &note{stamp: now, settled: settled, text: text})
	}
	known.seen = s.corpus.scans
	s.bytes += int64(len(known.text))
}

// skip warns once for each file and reason. The file is tried again when it no longer has the stamp.
func (s *scanner) skip(name string, until stamp, cause error) {
	if errors.Is(cause, fs.ErrNotExist) {
		return
	}
	reason := withoutHostPath(cause).Error()
	if known := s.corpus.notes[name]; known == nil || known.skipped != reason {
		s.logger.Warn("memory search skips a file", "user", s.who.ID, "path", name, "reason", reason)
	}
	s.corpus.setNote(name, &note{stamp: until, settled: true, skipped: reason}).seen = s.corpus.scans
}

func readNote(folder, rel string) (string, error) {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return "", err
	}
	defer func() { _ = root.Close() }()
	raw, _, err := readRaw(root, rel)
	if err != nil {
		return "", err
	}
	return decode(raw)
}

func readRaw(root *os.Root, rel string) ([]byte, fs.FileInfo, error) {
	// Without O_NONBLOCK, opening a named pipe would wait for a writer.
	file, err := root.OpenFile(rel, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return nil, nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, nil, errNotAFile
	}
	raw, err := io.ReadAll(io.LimitReader(file, maxNoteBytes+1))
	if len(raw) > maxNoteBytes {
		return nil, nil, errHuge
	}
	return raw, info, err
}

func decode(raw []byte) (string, error) {
	text := textfile.Decode(raw)
	if strings.ContainsRune(text, 0) {
		return "", errBinary
	}
	return text, nil
}

func withoutHostPath(err error) error {
	if onPath, ok := errors.AsType[*fs.PathError](err); ok {
		return onPath.Err
	}
	if onLink, ok := errors.AsType[*os.LinkError](err); ok {
		return onLink.Err
	}
	return err
}

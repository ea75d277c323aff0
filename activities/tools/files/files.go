// Package files holds the tools that read and write files. Every access goes
// through os.Root, so no path or link leads out of its folder.
package files

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"holdfast/activities/tools"
	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/home"
)

// Tools returns read_file, write_file, edit_file, list_files and search_files.
func Tools(dir home.Dir, settings func() *config.Config) []tools.Tool {
	view := folders{dir, settings}
	write := &writer{folders: view}
	return []tools.Tool{reader{view}, write, editor{write}, lister{view}, searcher{view}}
}

type folders struct {
	home   home.Dir
	config func() *config.Config
}

// locate resolves a path and its links, so that the guard judges the file that will really be touched.
func (f folders) locate(run domain.Run, name string) (home.Location, error) {
	at, err := home.Resolve(tools.Reach(f.home, f.config(), run), name)
	if err != nil {
		return at, err
	}
	base, err := followLinks(at.Mount.Host)
	if err != nil {
		return at, explain(at.Mount.Virtual, err)
	}
	target, err := followLinks(filepath.Join(base, at.Rel))
	if err != nil {
		return at, explain(at.Virtual, err)
	}
	rel, err := filepath.Rel(base, target)
	if err != nil || !filepath.IsLocal(rel) || len(at.Mount.Files) > 0 && rel != at.Rel {
		return at, domain.Errorf(domain.Forbidden, "%s is a link that leads out of %s.", at.Virtual, at.Mount.Virtual)
	}
	at.Rel, at.Virtual = rel, at.Mount.PathOf(rel)
	return at, nil
}

var errBrokenLink = errors.New("it is a link to something that does not exist")

// followLinks resolves the part of name that exists.
func followLinks(name string) (string, error) {
	resolved, err := filepath.EvalSymlinks(name)
	if !errors.Is(err, fs.ErrNotExist) {
		return resolved, err
	}
	if _, err := os.Lstat(name); err == nil {
		return "", errBrokenLink
	}
	parent, err := followLinks(filepath.Dir(name))
	return filepath.Join(parent, filepath.Base(name)), err
}

// open returns the root of the mount that holds a path which locate has resolved.
func (f folders) open(run domain.Run, name string) (*os.Root, home.Location, error) {
	at, err := home.Resolve(tools.Reach(f.home, f.config(), run), name)
	if err != nil {
		return nil, at, err
	}
	if err := os.MkdirAll(at.Mount.Host, 0o700); err != nil {
		return nil, at, explain(at.Mount.Virtual, err)
	}
	root, err := os.OpenRoot(at.Mount.Host)
	return root, at, explain(at.Mount.Virtual, err)
}

// describeRead is the action of a tool that only looks at a path.
func (f folders) describeRead(run domain.Run, name, verb string) (domain.Action, error) {
	at, err := f.locate(run, name)
	action := domain.Action{Summary: verb + " " + at.Virtual, Operation: domain.ReadLocal, Settled: true, Path: at.Virtual}
	if holdsMemory(at) {
		action.Operation = domain.MemoryRead
	}
	return action, err
}

func holdsMemory(at home.Location) bool {
	return at.Mount.Virtual == "/memory" || at.Mount.Virtual == "/persona"
}

var errNotAFile = errors.New("it is not a regular file")

func openRegular(root *os.Root, name string) (*os.File, fs.FileInfo, error) {
	// Without O_NONBLOCK, opening a named pipe would wait for a writer.
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = errNotAFile
	}
	if err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	return file, info, nil
}

// readHead returns up to limit bytes of a regular file.
func readHead(root *os.Root, name string, limit int64) ([]byte, fs.FileInfo, error) {
	file, info, err := openRegular(root, name)
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = file.Close() }()
	head, err := io.ReadAll(io.LimitReader(file, limit))
	return head, info, err
}

// explain words a file error for the model, without the host's paths.
func explain(name string, err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, fs.ErrNotExist) {
		return domain.Errorf(domain.NotFound, "%s does not exist.", name)
	}
	if onPath, ok := errors.AsType[*fs.PathError](err); ok {
		err = onPath.Err
	} else if onLink, ok := errors.AsType[*os.LinkError](err); ok {
		err = onLink.Err
	}
	return domain.Errorf(domain.Invalid, "Cannot use %s: %v.", name, err)
}

package daemon

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"syscall"
	"unicode/utf8"

	"holdfast/internal/atomicfile"
	"holdfast/internal/domain"
	"holdfast/internal/nodes/link"
)

const (
	maxFileBytes = 16 << 20
	maxListed    = 1000
)

// writing keeps two calls from both replacing the same content.
var writing sync.Mutex

func (f folder) use(request domain.NodeRequest) domain.NodeResult {
	root, err := os.OpenRoot(f.Path)
	if err != nil {
		return notRun("the folder %s cannot be opened: %v", f.Name, errors.Unwrap(err))
	}
	defer func() { _ = root.Close() }()
	name, text := path.Clean(cmp.Or(request.Path, ".")), ""
	switch err = refuseLinks(root, name); {
	case err != nil:
	case request.Verb == domain.NodeWrite:
		text, err = write(root, name, request)
	default:
		text, err = read(root, name, request.Offset)
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	if err != nil {
		return domain.NodeResult{IsError: true, Text: fmt.Sprintf("Cannot %s %s: %v.", request.Verb, path.Join(f.Name, name), err)}
	}
	return domain.NodeResult{Text: text}
}

// refuseLinks keeps a file from going by a name other than the one that the guard has judged.
func refuseLinks(root *os.Root, name string) error {
	for ; name != path.Dir(name); name = path.Dir(name) {
		if info, err := root.Lstat(name); err == nil && info.Mode()&fs.ModeSymlink != 0 {
			return errors.New("links are not followed")
		}
	}
	return nil
}

// open does not wait for a writer, as a named pipe would have it do.
func open(root *os.Root, name string) (*os.File, fs.FileInfo, error) {
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	return file, info, nil
}

func contentOf(file *os.File, info fs.FileInfo) ([]byte, error) {
	if !info.Mode().IsRegular() || info.Size() > maxFileBytes {
		return nil, fmt.Errorf("it is not a plain file of up to %d MiB", maxFileBytes>>20)
	}
	return io.ReadAll(io.LimitReader(file, maxFileBytes))
}

func read(root *os.Root, name string, offset int) (string, error) {
	file, info, err := open(root, name)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	if info.IsDir() {
		return list(file)
	}
	content, err := contentOf(file, info)
	switch {
	case err != nil:
		return "", err
	case bytes.IndexByte(content, 0) >= 0:
		return "", errors.New("it is not text")
	case offset < 0 || offset > len(content):
		return "", fmt.Errorf("the offset is outside its %d bytes", len(content))
	}
	end, more := min(len(content), offset+link.MaxOutputBytes), ""
	for back := 1; back < utf8.UTFMax && end < len(content) && !utf8.RuneStart(content[end]); back++ {
		end--
	}
	if end < len(content) {
		more = fmt.Sprintf("; go on with offset %d", end)
	}
	return fmt.Sprintf("[%d bytes, sha256 %s%s]\n%s", len(content), domain.Hash(content), more, content[offset:end]), nil
}

func list(folder *os.File) (string, error) {
	entries, err := folder.ReadDir(maxListed + 1)
	if errors.Is(err, io.EOF) {
		return "(an empty folder)", nil
	}
	var names []string
	for _, entry := range entries[:min(len(entries), maxListed)] {
		if entry.IsDir() {
			names = append(names, entry.Name()+"/")
		} else {
			names = append(names, entry.Name())
		}
	}
	if slices.Sort(names); len(entries) > maxListed {
		names = append(names, fmt.Sprintf("[only %d names are shown]", maxListed))
	}
	return strings.Join(names, "\n"), err
}

// write puts the file in place in one step, and only over the content that the call names.
func write(root *os.Root, name string, request domain.NodeRequest) (string, error) {
	writing.Lock()
	defer writing.Unlock()
	mode, err := replaceable(root, name, request.Replaces)
	if err != nil {
		return "", err
	}
	if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return "", err
	}
	options := atomicfile.Options{Mode: cmp.Or(mode, 0o644), Umask: mode == 0, Draft: ".holdfast-" + rand.Text()}
	if err := atomicfile.WriteIn(root, name, []byte(request.Content), options); err != nil {
		return "", err
	}
	return fmt.Sprintf("Wrote %d bytes, sha256 %s.", len(request.Content), domain.Hash(request.Content)), nil
}

// replaceable returns the permissions of the file, or zero if it is new.
func replaceable(root *os.Root, name, expected string) (fs.FileMode, error) {
	file, info, err := open(root, name)
	if errors.Is(err, fs.ErrNotExist) && expected == "" {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	defer func() { _ = file.Close() }()
	content, err := contentOf(file, info)
	if err == nil && domain.Hash(content) != expected {
		err = errors.New("it exists, and `replaces` is not the sha256 of what it holds now. Read it first")
	}
	return info.Mode().Perm(), err
}

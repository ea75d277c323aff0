package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// tree is where names are looked up: an *os.Root, or the host.
type tree interface {
	OpenFile(name string, flag int, mode fs.FileMode) (*os.File, error)
	Lstat(name string) (fs.FileInfo, error)
	Link(from, to string) error
	Rename(from, to string) error
	Remove(name string) error
}

// host, unlike a root, can write to a folder that it may not list.
type host struct{}

func (host) OpenFile(name string, flag int, mode fs.FileMode) (*os.File, error) {
	return os.OpenFile(name, flag, mode)
}
func (host) Lstat(name string) (fs.FileInfo, error) { return os.Lstat(name) }
func (host) Link(from, to string) error             { return os.Link(from, to) }
func (host) Rename(from, to string) error           { return os.Rename(from, to) }
func (host) Remove(name string) error               { return os.Remove(name) }

// SyncFolder makes a folder's new names outlast a power cut, where its file system can.
func SyncFolder(path string) error { return syncFolder(host{}, path) }

// SyncFolderIn is SyncFolder for a name inside root.
func SyncFolderIn(root *os.Root, name string) error { return syncFolder(root, name) }

func syncFolder(in tree, name string) error {
	folder, err := in.OpenFile(name, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err == nil {
		err = errors.Join(folder.Sync(), folder.Close())
	}
	if unsupported(err) {
		return nil
	}
	return err
}

// unsupported tells the ways in which file systems say that they lack a feature from a failure of the disk.
func unsupported(err error) bool {
	return errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EINVAL) || errors.Is(err, fs.ErrPermission)
}

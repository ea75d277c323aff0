package watched

import (
	"bytes"
	"encoding/binary"
	"errors"
	"path"
	"slices"

	"golang.org/x/sys/unix"
)

const (
	// maxFolders spares the user's other programs, which draw on the same allowance of watches.
	maxFolders = 1000
	// maxReads ends the reading of a queue that a writer keeps filling.
	maxReads = 500
	zfsMagic = 0x2fc12fc1
	wanted   = unix.IN_MODIFY | unix.IN_CLOSE_WRITE | unix.IN_ATTRIB | unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE |
		unix.IN_DELETE_SELF | unix.IN_MOVE_SELF | unix.IN_ONLYDIR
)

// localSystems change only through this kernel. NFS, SMB, FUSE and a virtual machine's shared folders do not.
var localSystems = []uint32{
	unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC, unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC, zfsMagic,
}

// watch is an inotify queue that is read on demand. The kernel queues a change before the call that
// made it returns, so an empty queue proves that there was none. A library's goroutine would hide that.
type watch struct {
	open bool
	fd   int
	// folders has the path of each watch, and stale the watches from before the last reset.
	folders, stale map[int]string
}

// add reports whether every change to the folder's entries will be heard of.
func (w *watch) add(folder, rel string) bool {
	var system unix.Statfs_t
	if len(w.folders) == maxFolders || unix.Statfs(folder, &system) != nil || !slices.Contains(localSystems, uint32(system.Type)) {
		return false
	}
	if !w.open {
		fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
		if err != nil {
			return false
		}
		w.open, w.fd = true, fd
	}
	id, err := unix.InotifyAddWatch(w.fd, folder, wanted)
	if _, twice := w.folders[id]; err != nil || twice {
		return false
	}
	w.folders[id] = rel
	return true
}

// changes empties the queue, and names the files in it. It is not complete if a folder has changed, or reports were lost.
func (w *watch) changes() (files map[string]bool, complete bool) {
	if !w.open {
		return nil, false
	}
	files, complete = map[string]bool{}, true
	var buffer [4096]byte
	for range maxReads {
		length, err := unix.Read(w.fd, buffer[:])
		if err != nil {
			return files, complete && errors.Is(err, unix.EAGAIN)
		}
		for rest := buffer[:length]; len(rest) > 0; {
			id, mask := int32(binary.NativeEndian.Uint32(rest)), binary.NativeEndian.Uint32(rest[4:])
			end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(rest[12:])
			name := bytes.TrimRight(rest[unix.SizeofInotifyEvent:end], "\x00")
			rest = rest[end:]
			switch folder, known := w.folders[int(id)]; {
			case mask&unix.IN_Q_OVERFLOW != 0, known && (len(name) == 0 || mask&unix.IN_ISDIR != 0):
				complete = false
			case known:
				files[path.Join(folder, string(name))] = true
			}
		}
	}
	return nil, false
}

// reset begins a new set of folders, and prune ends the watches that were not added to it again.
func (w *watch) reset() { w.stale, w.folders = w.folders, map[int]string{} }

func (w *watch) prune() {
	for id := range w.stale {
		if _, kept := w.folders[id]; !kept {
			_, _ = unix.InotifyRmWatch(w.fd, uint32(id)) // That of a deleted folder is gone already.
		}
	}
	w.stale = nil
}

func (w *watch) close() {
	if w.open {
		_ = unix.Close(w.fd) // Nothing was written.
	}
	*w = watch{}
}

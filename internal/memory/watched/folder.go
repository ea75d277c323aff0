// Package watched lists a folder's files as they are now. Where the kernel
// reports changes, it looks only at what has changed; elsewhere, at everything.
package watched

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	// maxEntries bounds the files and folders that are looked at.
	maxEntries = 50_000
	// walkEvery bounds the life of a change that the kernel does not report, such as a write through a new hard link.
	walkEvery = 10 * time.Minute
)

var errTooMany = fmt.Errorf("it and all after it are past the limit of %d files and folders", maxEntries)

// File is anything but a folder, or else what could not be read.
type File struct {
	// Path is relative to the folder.
	Path string
	// Info, which follows no link, is nil if there is an Err.
	Info fs.FileInfo
	Err  error
}

// Listing has the files in the order of their folders, then of their names. It never changes.
type Listing struct{ Files []*File }

// Folder is safe for concurrent use, and its zero value is ready. Close it when done.
type Folder struct {
	mu    sync.Mutex
	watch watch
	// listing is nil unless the watch covers all of it.
	listing *Listing
	root    fs.FileInfo
	walked  time.Time
	// room is how many more files fit within maxEntries.
	room int
}

// List includes every change that was made before it was called. While nothing changes, it may return the same Listing.
// It leaves out the names that start with a dot or end with a tilde. A missing folder is empty.
func (f *Folder) List(ctx context.Context, root string) (*Listing, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	// The reports are taken first, so that a change from here on is left for the next call.
	changed, complete := f.watch.changes()
	now, err := os.Stat(root)
	if complete && f.listing != nil && err == nil && os.SameFile(now, f.root) && time.Since(f.walked) < walkEvery && f.patch(root, changed) {
		return f.listing, nil
	}
	f.listing, f.root, f.walked = nil, now, time.Now()
	return f.walk(ctx, root)
}

// Close frees the watch and the listing. The next List starts from nothing.
func (f *Folder) Close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.watch.close()
	f.listing = nil
}

func (f *Folder) walk(ctx context.Context, root string) (*Listing, error) {
	listing, covered := new(Listing), true
	f.room = maxEntries
	f.watch.reset()
	err := fs.WalkDir(os.DirFS(root), ".", func(rel string, entry fs.DirEntry, err error) error {
		switch f.room--; {
		case f.room < 0:
			listing.Files, covered = append(listing.Files, &File{Path: rel, Err: errTooMany}), false
			return fs.SkipAll
		case errors.Is(err, fs.ErrNotExist):
			covered = false
		case err != nil:
			listing.Files, covered = append(listing.Files, &File{Path: rel, Err: err}), false
		case isHidden(rel) && entry.IsDir():
			return fs.SkipDir
		case entry.IsDir():
			// WalkDir reads the folder after this, so nothing falls between the two.
			covered = covered && f.watch.add(filepath.Join(root, rel), rel)
		case !isHidden(rel):
			if file := Stat(root, rel); file != nil {
				listing.Files, covered = append(listing.Files, file), covered && file.isWatchable()
			}
		}
		return ctx.Err()
	})
	f.watch.prune()
	if err != nil {
		return nil, err
	}
	slices.SortFunc(listing.Files, func(a, b *File) int { return a.compare(b.Path) })
	if covered {
		f.listing = listing
	}
	return listing, nil
}

// patch looks again at the named files, or reports that only a walk will do.
func (f *Folder) patch(root string, changed map[string]bool) bool {
	if len(changed) == 0 {
		return true
	}
	files := slices.Clone(f.listing.Files)
	for rel := range changed {
		if isHidden(rel) {
			continue
		}
		at, known := slices.BinarySearchFunc(files, rel, (*File).compare)
		switch file := Stat(root, rel); {
		case file == nil && known:
			files, f.room = slices.Delete(files, at, at+1), f.room+1
		case file == nil:
		case !file.isWatchable() || !known && f.room == 0:
			return false
		case known:
			files[at] = file
		default:
			files, f.room = slices.Insert(files, at, file), f.room-1
		}
	}
	f.listing = &Listing{Files: files}
	return true
}

// Stat looks at one file, and returns nil if there is none.
func Stat(root, rel string) *File {
	info, err := os.Lstat(filepath.Join(root, rel))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return &File{Path: rel, Info: info, Err: err}
}

// isWatchable is false for a file with another name, since a write is reported only to the folder that it went through.
func (f *File) isWatchable() bool {
	if f.Err != nil || f.Info.IsDir() {
		return false
	}
	system, ok := f.Info.Sys().(*syscall.Stat_t)
	return ok && system.Nlink == 1
}

func (f *File) compare(other string) int {
	folder, name := path.Split(f.Path)
	otherFolder, otherName := path.Split(other)
	return cmp.Or(strings.Compare(folder, otherFolder), strings.Compare(name, otherName))
}

func isHidden(rel string) bool {
	return rel != "." && strings.HasPrefix(path.Base(rel), ".") || strings.HasSuffix(rel, "~")
}

package backup

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"
	"syscall"
)

const (
	// rowsFolder holds each table's rows until the whole archive has proved sound.
	rowsFolder = "state/postgres/rows"
	// spareBytes are left free on the disk.
	spareBytes = 128 << 20
	// entryBytes is roughly what even an empty file takes.
	entryBytes = 4 << 10
)

type unpacker struct {
	archive *archiveReader
	root    *os.Root
	// room is how many more bytes may be written.
	room int64
	// links are made last, so that no entry is written through one.
	links []*tar.Header
	files int
}

func unpack(ctx context.Context, archive *archiveReader, root *os.Root) (files int, err error) {
	var disk syscall.Statfs_t
	if err := syscall.Statfs(root.Name(), &disk); err != nil {
		return 0, fmt.Errorf("measure the free space: %w", err)
	}
	u := &unpacker{archive: archive, root: root, room: int64(float64(disk.Bavail)*float64(disk.Bsize)) - spareBytes}
	if err := root.MkdirAll(rowsFolder, 0o700); err != nil {
		return 0, err
	}
	for range maxEntries {
		header, err := archive.next()
		switch {
		case err != nil:
		case header == nil:
			return u.files, u.makeLinks()
		case header.Size > u.room-entryBytes:
			err = errors.New("the backup unpacks to more than the disk has room for")
		default:
			u.room -= header.Size + entryBytes
			err = errors.Join(u.place(header), ctx.Err())
		}
		if err != nil {
			return 0, err
		}
	}
	return 0, fmt.Errorf("the backup has more than %d entries, which is the limit", maxEntries)
}

func (u *unpacker) place(header *tar.Header) error {
	if piece, ok := strings.CutPrefix(header.Name, databasePrefix); ok && header.Typeflag == tar.TypeReg {
		if index, err := strconv.Atoi(path.Dir(piece)); err == nil && index >= 0 && index < len(u.archive.manifest.Tables) {
			return u.write(rowsFile(index), os.O_APPEND, 0o600)
		}
	}
	name, ok := strings.CutPrefix(strings.TrimSuffix(header.Name, "/"), homePrefix)
	if !ok || !inHome(name) || !carried(name) {
		return damaged("it holds %.200q, which no backup does", header.Name)
	}
	// The folder is made now even for a link, so that no other link can take its place.
	if err := u.root.MkdirAll(path.Dir(name), 0o700); err != nil {
		return err
	}
	// Modes are kept for the commands that read these files. The home itself is private.
	mode := fs.FileMode(header.Mode & 0o755)
	switch {
	case header.Typeflag == tar.TypeDir:
		return u.root.MkdirAll(name, mode|0o700)
	case header.Typeflag == tar.TypeReg:
		u.files++
		if err := u.write(name, os.O_EXCL, mode|0o400); err != nil {
			return err
		}
		return u.root.Chtimes(name, header.ModTime, header.ModTime)
	case header.Typeflag == tar.TypeSymlink && !ownersPlace(name) && len(header.Linkname) < entryBytes:
		u.links = append(u.links, &tar.Header{Name: name, Linkname: header.Linkname})
		return nil
	}
	return damaged("%.200q is of a kind that no backup holds there", header.Name)
}

func rowsFile(table int) string { return path.Join(rowsFolder, strconv.Itoa(table)) }

func (u *unpacker) write(name string, how int, mode fs.FileMode) error {
	file, err := u.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|how, mode)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("the backup holds %.200q twice, or in two letter cases that this disk does not tell apart", name)
	}
	if err != nil {
		return err
	}
	if _, err = io.Copy(struct{ io.Writer }{file}, u.archive); err == nil && how == os.O_EXCL {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

func (u *unpacker) makeLinks() error {
	for _, link := range u.links {
		if err := u.root.Symlink(link.Linkname, link.Name); errors.Is(err, fs.ErrExist) {
			return damaged("%.200q is both a link and something else", link.Name)
		} else if err != nil {
			return err
		}
	}
	return nil
}

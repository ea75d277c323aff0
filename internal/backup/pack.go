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
	"slices"
	"strconv"
	"strings"
	"syscall"

	"holdfast/internal/home"
)

const (
	maxDepth = 256
	maxNamed = 10
)

var errTooDeep = fmt.Errorf("it is more than %d folders deep", maxDepth)

// packer adds a home's files while they are in use. One that vanishes meanwhile is left out.
type packer struct {
	archive *archiveWriter
	home    home.Dir
	// checkpoint is the journal's newest in the database's snapshot. A later one would vouch for steps that the archive lacks.
	checkpoint int64
	// output is the archive itself, which may lie in the home.
	output fs.FileInfo
	files  int
	// flaws describes the first of the entries that are missing or torn, of which there are flawed.
	flaws  []string
	flawed int
}

func (p *packer) noteFlaw(name, flaw string) {
	if p.flawed++; p.flawed <= maxNamed {
		p.flaws = append(p.flaws, fmt.Sprintf("%.200q %s.", name, flaw))
	}
}

func (p *packer) report() []string {
	if p.flawed > maxNamed {
		return append(p.flaws, fmt.Sprintf("And %d more like these.", p.flawed-maxNamed))
	}
	return p.flaws
}

// excuse keeps what a command did to its own files from costing the whole backup.
func (p *packer) excuse(name string, err error) error {
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case belowToolsFolder(name) && errors.Is(err, fs.ErrPermission):
		p.noteFlaw(name, "was left out, since this user may not read it")
	case belowToolsFolder(name) && errors.Is(err, errTooDeep):
		p.noteFlaw(name, "was left out, since "+errTooDeep.Error())
	default:
		return err
	}
	return nil
}

func (p *packer) wanted(name string) bool {
	if file, inJournal := strings.CutPrefix(name, "state/journal/"); inJournal {
		number, err := strconv.ParseInt(strings.TrimSuffix(file, ".checkpoint"), 10, 64)
		return err == nil && number <= p.checkpoint
	}
	// The vault is copied under its own lock.
	return carried(name) && !strings.HasPrefix(name, "state/vault.json") && !strings.HasPrefix(name, "state/vault.key")
}

// addFolder reads through os.Root, so a command that swaps a folder for a link cannot lead it out of the home.
func (p *packer) addFolder(ctx context.Context, folder *os.Root, name string) error {
	defer func() { _ = folder.Close() }()
	if strings.Count(name, "/") >= maxDepth {
		return fmt.Errorf("copy %.200s: %w", p.home.Path(name), errTooDeep)
	}
	listing, err := folder.Open(".")
	if err != nil {
		return err
	}
	names, err := listing.Readdirnames(0)
	if err := errors.Join(err, listing.Close()); err != nil {
		return err
	}
	slices.Sort(names)
	for _, base := range names {
		if err := ctx.Err(); err != nil {
			return err
		}
		if entry := path.Join(name, base); p.wanted(entry) {
			if err := p.excuse(entry, p.add(ctx, folder, entry)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *packer) add(ctx context.Context, folder *os.Root, name string) error {
	at, stat, openFile, openFolder := path.Base(name), folder.Lstat, folder.OpenFile, folder.OpenRoot
	if ownersPlace(name) {
		at, stat, openFile, openFolder = p.home.Path(name), os.Stat, os.OpenFile, os.OpenRoot
	}
	info, err := stat(at)
	switch {
	case err != nil:
	case info.IsDir():
		var below *os.Root
		if err = p.archive.WriteHeader(headerOf(tar.TypeDir, name, info)); err != nil {
			return err
		}
		if below, err = openFolder(at); err == nil {
			return p.addFolder(ctx, below, name)
		}
	case info.Mode()&fs.ModeSymlink != 0:
		header := headerOf(tar.TypeSymlink, name, info)
		if header.Linkname, err = folder.Readlink(at); err == nil {
			return p.archive.WriteHeader(header)
		}
	case info.Mode().IsRegular() && !os.SameFile(info, p.output):
		var file *os.File
		// It may have become a pipe, whose opening would wait for ever.
		if file, err = openFile(at, os.O_RDONLY|syscall.O_NONBLOCK, 0); err == nil {
			err = errors.Join(p.addFile(file, name), file.Close())
		}
	}
	if err != nil {
		return fmt.Errorf("copy %s: %w", p.home.Path(name), err)
	}
	return nil
}

func (p *packer) addFile(file *os.File, name string) error {
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return err
	}
	header := headerOf(tar.TypeReg, name, info)
	header.Size = info.Size()
	if err := p.archive.WriteHeader(header); err != nil {
		return err
	}
	p.files++
	copied, err := io.CopyN(p.archive, file, header.Size)
	if !errors.Is(err, io.EOF) {
		return err
	}
	if !belowToolsFolder(name) {
		return errors.New("it shrank while it was being read; try again")
	}
	p.noteFlaw(name, "shrank while it was being read, so its copy ends in zeros")
	_, err = io.CopyN(p.archive, zeros{}, header.Size-copied)
	return err
}

type zeros struct{}

func (zeros) Read(into []byte) (int, error) {
	clear(into)
	return len(into), nil
}

func headerOf(kind byte, name string, info fs.FileInfo) *tar.Header {
	return &tar.Header{Typeflag: kind, Name: homePrefix + name, Mode: int64(info.Mode().Perm()), ModTime: info.ModTime()}
}

package network

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"time"

	"holdfast/activities/sandbox"
	"holdfast/internal/atomicfile"
	"holdfast/internal/egress"
	"holdfast/internal/egress/relay"
)

const (
	// Folders are mounted, and not the files in them, because a new gateway makes new files.
	socketMount = "/run/holdfast-network"
	relayMount  = "/run/holdfast-relay"
	relayFile   = "holdfast"

	// maxSocketPath is what every system's sockaddr_un can hold.
	maxSocketPath = 100
	// keepFolder is how long the folder of a box that is not opened stays.
	keepFolder = 30 * 24 * time.Hour
)

func (s *Sandbox) boxDir(name string) string { return filepath.Join(s.options.Dir, "boxes", name) }
func (s *Sandbox) relayDir() string          { return filepath.Join(s.options.Dir, "relay") }

func (s *Sandbox) prepare(name string) ([]sandbox.Mount, error) {
	dir := s.boxDir(name)
	return []sandbox.Mount{{Host: dir, Path: socketMount, ReadOnly: true}, {Host: s.relayDir(), Path: relayMount, ReadOnly: true}},
		errors.Join(os.MkdirAll(dir, 0o700), os.MkdirAll(s.relayDir(), 0o700), os.Chtimes(dir, time.Time{}, time.Now()))
}

// installRelay copies the binary, since Docker's machine may see the home and not the place where it is installed.
func (s *Sandbox) installRelay() error {
	s.installing.Lock()
	defer s.installing.Unlock()
	source, err := os.Open(s.options.Executable)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	want, err := source.Stat()
	if err != nil {
		return err
	}
	path := filepath.Join(s.relayDir(), relayFile)
	if have, err := os.Stat(path); err == nil && have.Size() == want.Size() && have.ModTime().Unix() == want.ModTime().Unix() {
		return nil
	}
	if err := replace(path, source, 0o700); err != nil {
		return err
	}
	return os.Chtimes(path, time.Time{}, want.ModTime())
}

// replace writes, in one step, a file that is made again when it is needed.
func replace(path string, content io.Reader, mode fs.FileMode) error {
	draft, err := atomicfile.Begin(path, atomicfile.Options{Mode: mode, LoseOnPowerCut: true})
	if err != nil {
		return err
	}
	defer draft.Discard()
	if _, err := io.Copy(draft, content); err != nil {
		return err
	}
	return draft.Commit()
}

// listen makes sure that a proxy answers on the box's socket.
func (s *Sandbox) listen(name string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if known, ok := s.boxes[name]; ok {
		known.wanted = time.Now()
		return nil
	}
	listener, err := listenIn(s.boxDir(name))
	if err != nil {
		return fmt.Errorf("open the sandbox's socket: %w", err)
	}
	b := &box{Sandbox: s, name: name, wanted: time.Now(), passes: map[string]*pass{}}
	b.proxy = egress.Serve(listener, egress.Options{Keeper: b, Dialer: s.options.Dialer, Roots: s.options.Roots, Logger: s.options.Logger})
	s.boxes[name] = b
	return nil
}

func listenIn(dir string) (net.Listener, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	path := filepath.Join(dir, relay.Socket)
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if len(path) > maxSocketPath {
		// Not in TMPDIR, which can be long itself.
		short, err := os.MkdirTemp("/tmp", "holdfast-")
		if err != nil {
			return nil, err
		}
		defer func() { _ = os.RemoveAll(short) }()
		if err := os.Symlink(dir, filepath.Join(short, "box")); err != nil {
			return nil, err
		}
		path = filepath.Join(short, "box", relay.Socket)
	}
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: path, Net: "unix"})
	if err != nil {
		return nil, err
	}
	// The relay waits for the next gateway for as long as the file is there.
	listener.SetUnlinkOnClose(false)
	return listener, nil
}

func (s *Sandbox) listening() []*box {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.boxes))
}

// Upkeep listens for the boxes that have a running command, and lets go of those long unused.
func (s *Sandbox) Upkeep(ctx context.Context) error {
	leased, err := s.options.Store.LeasedBoxes(ctx)
	errs := []error{err}
	for _, name := range leased {
		errs = append(errs, s.listen(name))
	}
	if err == nil {
		s.closeUnwantedSince(time.Now().Add(-time.Hour))
	}
	folders, _ := os.ReadDir(s.boxDir(""))
	for _, folder := range folders {
		if info, err := folder.Info(); err == nil && time.Since(info.ModTime()) > keepFolder && !slices.Contains(leased, folder.Name()) {
			errs = append(errs, os.RemoveAll(s.boxDir(folder.Name())))
		}
	}
	return errors.Join(append(errs, s.options.Store.PruneLeases(ctx))...)
}

func (s *Sandbox) closeUnwantedSince(moment time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for name, b := range s.boxes {
		if !b.wanted.After(moment) {
			b.proxy.Close()
			delete(s.boxes, name)
		}
	}
}

// Close cuts every connection. Running commands keep their leases, and connect again through the next gateway.
func (s *Sandbox) Close() { s.closeUnwantedSince(time.Now()) }

package logfile

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"time"
)

const lookEvery = 200 * time.Millisecond

// Tail passes a log's last lines to emit, reaching into its older copy if need be. With
// follow it goes on until the context ends, through each change to a new file.
func Tail(ctx context.Context, path string, count int, follow bool, emit func(line string) error) error {
	log, err := openReader(path)
	if err != nil {
		return err
	}
	defer func() { _ = log.file.Close() }()
	var last []string
	keep := func(line string) error {
		if last = append(last, line); len(last) > count {
			last = last[1:]
		}
		return nil
	}
	if older, err := openReader(path + ".1"); err == nil {
		if err := errors.Join(older.drain(keep), older.file.Close()); err != nil {
			return err
		}
	}
	if err := log.drain(keep); err != nil {
		return err
	}
	for _, line := range last {
		if err := emit(line); err != nil {
			return err
		}
	}
	for ticks := time.Tick(lookEvery); follow; {
		select {
		case <-ctx.Done():
			return nil
		case <-ticks:
		}
		replaced := log.replaced(path)
		if err := log.drain(emit); err != nil {
			return err
		}
		if replaced {
			if next, err := openReader(path); err == nil {
				_ = log.file.Close()
				log = next
			}
		}
	}
	return nil
}

type reader struct {
	file  *os.File
	lines *bufio.Reader
	// partial is a line that is still being written.
	partial string
}

func openReader(path string) (*reader, error) {
	file, err := os.Open(path)
	return &reader{file: file, lines: bufio.NewReader(file)}, err
}

func (r *reader) drain(emit func(string) error) error {
	for {
		text, err := r.lines.ReadString('\n')
		if r.partial += text; errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = emit(r.partial[:len(r.partial)-1])
		}
		if r.partial = ""; err != nil {
			return err
		}
	}
}

func (r *reader) replaced(path string) bool {
	open, openErr := r.file.Stat()
	named, namedErr := os.Stat(path)
	return openErr == nil && namedErr == nil && !os.SameFile(open, named)
}

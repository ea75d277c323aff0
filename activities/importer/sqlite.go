package importer

import (
	"database/sql"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	_ "modernc.org/sqlite" // The driver needs no cgo.
)

const copyAttempts = 5

// database is a private copy of a SQLite file. The zero value has no tables.
type database struct {
	db   *sql.DB
	path string
}

// openCopy copies a database with its log, since even a read-only connection
// writes a -shm file beside the one that it opens. A missing file has no tables.
func (p *plan) openCopy(path string) (database, error) {
	if !exists(path) {
		return database{}, nil
	}
	folder, err := os.MkdirTemp(p.scratch, "sqlite-")
	if err != nil {
		return database{}, err
	}
	copied := filepath.Join(folder, "copy.sqlite")
	for range copyAttempts {
		before := stampOf(path, path+"-wal")
		if err := errors.Join(copyFile(path, copied), copyFile(path+"-wal", copied+"-wal")); err != nil {
			return database{}, err
		}
		if before != stampOf(path, path+"-wal") {
			continue
		}
		db, err := sql.Open("sqlite", copied)
		if err == nil {
			p.databases = append(p.databases, db)
		}
		return database{db, path}, err
	}
	return database{}, fmt.Errorf("%s keeps changing; stop %s and try again", path, p.Title)
}

func stampOf(paths ...string) (stamp string) {
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			stamp += fmt.Sprint(info.Size(), info.ModTime().UnixNano(), ";")
		}
	}
	return stamp
}

func copyFile(from, to string) error {
	if info, err := os.Stat(from); errors.Is(err, fs.ErrNotExist) {
		return os.RemoveAll(to)
	} else if err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", from)
	}
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}

// rows selects from a table, which has none if it does not exist. NULL reads as "".
func (d database) rows(table, columns, rest string, args ...any) ([][]string, error) {
	if d.db == nil {
		return nil, nil
	}
	found, err := d.query("SELECT name FROM sqlite_master WHERE name = ?", table)
	if err == nil && len(found) > 0 {
		found, err = d.query("SELECT "+columns+" FROM "+table+" "+rest, args...)
	}
	if err != nil {
		return nil, fmt.Errorf("read %s of %s: %w", table, d.path, err)
	}
	return found, nil
}

func (d database) query(query string, args ...any) (all [][]string, err error) {
	rows, err := d.db.Query(query, args...)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	columns, err := rows.Columns()
	if err != nil {
		return nil, err
	}
	cells, row, size := make([]any, len(columns)), make([]string, len(columns)), 0
	for i := range cells {
		cells[i] = new(sql.NullString)
	}
	for rows.Next() {
		if err := rows.Scan(cells...); err != nil {
			return nil, err
		}
		for i, cell := range cells {
			row[i] = cell.(*sql.NullString).String
			size += len(row[i])
		}
		if size > maxDataBytes {
			return nil, errTooLarge
		}
		all = append(all, slices.Clone(row))
	}
	return all, rows.Err()
}

var errTooLarge = fmt.Errorf("it is larger than the limit of %d MiB", maxDataBytes>>20)

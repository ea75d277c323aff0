// Package backup copies a home and its database into one archive, and makes a new home from one.
//
// An archive is a gzipped tar file, inside age's format if it has a passphrase. It holds
// manifest.json, then the home's files under home/, then each table's rows under database/, in
// the text form of COPY. It holds no SQL: a restore builds the tables from this binary's own
// migrations, which is also why any release of PostgreSQL can take it.
package backup

import (
	"cmp"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"holdfast/db"
)

const (
	// format changes when an older release would misread an archive.
	format = 1

	manifestName   = "manifest.json"
	homePrefix     = "home/"
	databasePrefix = "database/"

	maxManifestBytes = 4 << 20
	maxEntries       = 5_000_000
)

// Manifest describes an archive. It is a stored format.
type Manifest struct {
	Format   int       `json:"format"`
	Holdfast string    `json:"holdfast"`
	TakenAt  time.Time `json:"taken_at"`
	// Migrations are those that the database had.
	Migrations []int64 `json:"migrations"`
	// Temporal maps the embedded server's schemas to their versions. It is empty with an outside server.
	Temporal map[string]string `json:"temporal"`
	Tables   []Table           `json:"tables"`
	// Sequences holds the last value of each that has been used, by its name in Holdfast's schema.
	Sequences        map[string]int64 `json:"sequences"`
	PendingApprovals int              `json:"pending_approvals"`
	// Notes say what the archive lacks.
	Notes []string `json:"notes"`
}

// Table names the columns that an archive has rows for.
type Table struct {
	// Schema is empty for Holdfast's own, whatever that is called.
	Schema  string   `json:"schema,omitempty"`
	Name    string   `json:"name"`
	Columns []string `json:"columns"`
}

func (t Table) identifier() string {
	if t.Schema == "" {
		return pgx.Identifier{t.Name}.Sanitize()
	}
	return pgx.Identifier{t.Schema, t.Name}.Sanitize()
}

// Summary is what a backup or a restore tells its user.
type Summary struct {
	Path             string    `json:"path"`
	TakenAt          time.Time `json:"taken_at"`
	Encrypted        bool      `json:"encrypted"`
	Files            int       `json:"files"`
	Rows             int64     `json:"rows"`
	PendingApprovals int       `json:"pending_approvals"`
	Notes            []string  `json:"notes"`
}

func (m Manifest) summary(path string) Summary {
	return Summary{Path: path, TakenAt: m.TakenAt, PendingApprovals: m.PendingApprovals, Notes: append([]string{}, m.Notes...)}
}

func (m Manifest) check() error {
	newer := m.Format > format
	for _, version := range m.Migrations {
		newer = newer || !db.Knows(version)
	}
	switch {
	case newer:
		return fmt.Errorf("a newer Holdfast (%.60s) wrote this backup; upgrade Holdfast to restore it", cmp.Or(m.Holdfast, "version unknown"))
	case m.Format != format || len(m.Migrations) == 0 || len(m.Tables) == 0:
		return damaged("its manifest is incomplete")
	}
	return nil
}

func damaged(cause string, args ...any) error {
	return fmt.Errorf("the backup is damaged, or is not Holdfast's: %w", fmt.Errorf(cause, args...))
}

package backup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"holdfast/internal/config"
	"holdfast/internal/configedit"
	"holdfast/internal/domain"
	"holdfast/internal/home"
)

// PrepareTemporal creates the embedded server's empty schemas at the given versions, or refuses newer ones than it knows.
type PrepareTemporal func(ctx context.Context, databaseURL string, versions map[string]string) error

// RestoreOptions says what to restore, and where to.
type RestoreOptions struct {
	File string
	// Home must be empty or absent.
	Home home.Dir
	// Passphrase is asked only for an encrypted archive.
	Passphrase func() (string, error)
	// Database is an empty outside database, as database.url would name it. Without it the home gets
	// one of its own. The one that the archive's config names is never touched.
	Database string
	// Resume lets all unfinished work go on. It is safe only if the original has not run since the backup.
	Resume          bool
	PrepareTemporal PrepareTemporal
}

// Restore makes a home from an archive. If it fails, it removes what it made.
func Restore(ctx context.Context, options RestoreOptions) (Summary, error) {
	if err := checkVacant(options.Home); err != nil {
		return Summary{}, err
	}
	file, err := os.Open(options.File)
	if err != nil {
		return Summary{}, fmt.Errorf("read the backup: %w", err)
	}
	defer func() { _ = file.Close() }()
	archive, err := openArchive(file, options.Passphrase)
	if err != nil {
		return Summary{}, err
	}
	if err := options.Home.Writable(); err != nil {
		return Summary{}, err
	}
	existed := marked(options.Home, ".")
	unlock, err := options.Home.Lock()
	if err != nil {
		return Summary{}, err
	}
	defer unlock()
	// Another restore may have ended while the passphrase was typed.
	if err := checkVacant(options.Home); err != nil {
		return Summary{}, err
	}
	summary, err := options.fill(ctx, archive)
	if err != nil {
		if leftover := vacate(options.Home); leftover != nil {
			return Summary{}, fmt.Errorf("%w; and %s could not be emptied again: %w", err, options.Home, leftover)
		}
		_ = os.RemoveAll(options.Home.State()) // Only the lock and the mark are left in it.
		if !existed {
			_ = os.Remove(string(options.Home))
		}
		return Summary{}, fmt.Errorf("%w. Nothing was restored", err)
	}
	return summary, nil
}

// contents lists what a home holds besides a lock, the mark of a restore and a file system's own folder.
func contents(dir home.Dir) (paths []string, err error) {
	for _, folder := range []string{"", "state/"} {
		entries, err := os.ReadDir(dir.Path(folder))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for _, entry := range entries {
			if name := folder + entry.Name(); !slices.Contains([]string{"lost+found", "state", "state/lock", restoringMark}, name) {
				paths = append(paths, dir.Path(name))
			}
		}
	}
	return paths, nil
}

func checkVacant(dir home.Dir) error {
	found, err := contents(dir)
	if len(found) > 0 && !marked(dir, restoringMark) {
		return fmt.Errorf("%s is not empty, and a restore overwrites nothing; name a new folder with --home, or stop Holdfast and move this one away", dir)
	}
	return err
}

func vacate(dir home.Dir) error {
	found, err := contents(dir)
	for _, path := range found {
		err = errors.Join(err, os.RemoveAll(path))
	}
	return err
}

func (o RestoreOptions) fill(ctx context.Context, archive *archiveReader) (Summary, error) {
	summary := archive.manifest.summary(string(o.Home))
	summary.Encrypted = archive.encrypted
	if err := errors.Join(vacate(o.Home), o.Home.EnsureFile(restoringMark, nil)); err != nil {
		return summary, err
	}
	_ = os.Chmod(string(o.Home), 0o700) // A mounted folder may be another's. The secrets inside are private either way.
	root, err := os.OpenRoot(string(o.Home))
	if err != nil {
		return summary, err
	}
	defer func() { _ = root.Close() }()
	if summary.Files, err = unpack(ctx, archive, root); err != nil {
		return summary, err
	}
	if !marked(o.Home, "state/journal.key") {
		return summary, damaged("it lacks the journal's key")
	}
	if note := o.pointAtDatabase(); note != "" {
		summary.Notes = append(summary.Notes, note)
	}
	if !o.Resume {
		if err := o.Home.EnsureFile(heldMark, []byte(domain.NewID())); err != nil {
			return summary, err
		}
	}
	url, err := config.NewSecret(o.Database).Resolve()
	if err != nil {
		return summary, fmt.Errorf("the database's URL: %w", err)
	}
	if url == "" {
		server, err := startPostgres(ctx, o.Home)
		if err != nil {
			return summary, err
		}
		url = server.URL()
		defer func() { _ = server.Close() }() // The rows are committed, so even a failed stop loses none.
	}
	rows := &loader{manifest: archive.manifest, root: root, summary: &summary}
	err = rows.load(ctx, url, o.PrepareTemporal, func() error { return errors.Join(root.RemoveAll(rowsFolder), root.Remove(restoringMark)) })
	return summary, err
}

// pointAtDatabase keeps the restored home from opening the original's database. It returns what the user should know.
func (o RestoreOptions) pointAtDatabase() string {
	files := config.Options{Home: o.Home, Environ: []string{"HOME=" + os.Getenv("HOME")}}
	settings, err := config.Load(files)
	if err == nil && !settings.Database.URL.IsSet() && o.Database == "" {
		return ""
	}
	if err == nil {
		_, err = configedit.Set(files, configedit.Change{Path: []string{"database", "url"}, Value: o.Database})
	}
	if err != nil {
		return "Check database.url before you start, since the config could not be updated: " + err.Error()
	}
	return "database.url in the config was changed, so that this home uses the restored database."
}

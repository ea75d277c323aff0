package backup

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/jackc/pgx/v5"

	"holdfast/internal/atomicfile"
	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/home"
	"holdfast/internal/postgres"
	"holdfast/internal/vault"
)

// CreateOptions says what to back up, and where to.
type CreateOptions struct {
	Home     home.Dir
	Settings *config.Config
	// File must not exist.
	File string
	// Passphrase, if set, encrypts the archive.
	Passphrase string
	Version    string
}

// Create writes an archive that only its owner can read, whole or not at all.
// Holdfast may be running or stopped, and its data is only read.
func Create(ctx context.Context, options CreateOptions) (Summary, error) {
	if err := options.checkDestination(); err != nil {
		return Summary{}, err
	}
	if !marked(options.Home, "state/journal.key") {
		return Summary{}, fmt.Errorf("nothing to back up: Holdfast has never run in %s; name its home with --home", options.Home)
	}
	if err := CheckWhole(options.Home); err != nil {
		return Summary{}, err
	}
	draft, err := atomicfile.Begin(options.File, atomicfile.Options{Mode: 0o600, Draft: draftPrefix + rand.Text()})
	if err != nil {
		return Summary{}, fmt.Errorf("write the backup: %w", err)
	}
	defer draft.Discard()
	url, release, err := options.reachDatabase(ctx)
	if err != nil {
		return Summary{}, err
	}
	defer release()
	conn, err := connect(ctx, url)
	if err != nil {
		return Summary{}, err
	}
	defer func() { _ = conn.Close(ctx) }()
	summary, err := options.write(ctx, conn, draft)
	if err == nil {
		err = draft.CommitNew()
	}
	if err != nil {
		return Summary{}, fmt.Errorf("no backup was made: %w", err)
	}
	return summary, nil
}

// reachDatabase starts the home's PostgreSQL if no gateway has.
func (o CreateOptions) reachDatabase(ctx context.Context) (url string, release func(), err error) {
	if o.Settings.Database.URL.IsSet() {
		if url, err = o.Settings.Database.URL.Resolve(); err != nil {
			err = fmt.Errorf("database.url: %w", err)
		}
		return url, func() {}, err
	}
	if !marked(o.Home, "state/postgres/data") {
		return "", nil, fmt.Errorf("%s has no database of its own; set database.url (HOLDFAST_DATABASE__URL) as it is for `holdfast serve`", o.Home)
	}
	unlock, err := o.Home.Lock()
	if domain.CodeOf(err) == domain.Conflict {
		url, err = postgres.RunningURL(o.Home.State("postgres"))
		return url, func() {}, err
	}
	if err != nil {
		return "", nil, err
	}
	server, err := startPostgres(ctx, o.Home)
	if err != nil {
		unlock()
		return "", nil, err
	}
	return server.URL(), func() {
		_ = server.Close() // Nothing was written.
		unlock()
	}, nil
}

func startPostgres(ctx context.Context, dir home.Dir) (*postgres.Server, error) {
	if err := dir.NeedRoom(postgres.RoomNeeded(dir.State("postgres"))); err != nil {
		return nil, err
	}
	return postgres.Start(ctx, postgres.Options{Dir: dir.State("postgres"), LogFile: dir.Logs("postgres.log")})
}

// write reads the files after the snapshot has begun, so every file that a row speaks of is there.
func (o CreateOptions) write(ctx context.Context, conn *pgx.Conn, to *atomicfile.Draft) (Summary, error) {
	manifest := Manifest{Format: format, Holdfast: o.Version}
	checkpoint, err := manifest.describe(ctx, conn, o.Settings.Temporal.Address == "")
	if err != nil {
		return Summary{}, fmt.Errorf("read the database: %w", err)
	}
	if manifest.check() != nil {
		return Summary{}, errors.New("a newer Holdfast wrote the database; upgrade Holdfast")
	}
	secrets := o.exportVault(&manifest)
	if o.Settings.Temporal.Address != "" {
		manifest.Notes = append(manifest.Notes, "The workflows of the outside Temporal server are not in the backup. Give a restored home a new temporal.namespace.")
	}
	if marked(o.Home, serviceVariables) {
		manifest.Notes = append(manifest.Notes, "The service's saved variables are not in the backup. After a restore, export your keys and run `holdfast service install`.")
	}
	archive, err := newArchiveWriter(to, o.Passphrase)
	if err != nil {
		return Summary{}, err
	}
	encoded, _ := json.Marshal(manifest) // Plain values always encode.
	if err := archive.addBytes(manifestName, encoded); err != nil {
		return Summary{}, err
	}
	summary := manifest.summary(o.File)
	summary.Encrypted = o.Passphrase != ""
	files := &packer{archive: archive, home: o.Home, checkpoint: checkpoint}
	if err := o.addHome(ctx, files, to.Name(), secrets); err != nil {
		return Summary{}, err
	}
	summary.Files, summary.Notes = files.files, append(summary.Notes, files.report()...)
	if summary.Rows, err = archive.addTables(ctx, conn, manifest.Tables); err != nil {
		return Summary{}, err
	}
	return summary, archive.finish()
}

// exportVault does not let a vault in trouble keep the rest from being saved.
func (o CreateOptions) exportVault(manifest *Manifest) vault.Copy {
	secrets, err := o.Settings.Vault(o.Home).Export(o.Passphrase != "")
	if err != nil {
		manifest.Notes = append(manifest.Notes, "The vault's key is not in the backup: "+err.Error())
		secrets.Contents, _ = os.ReadFile(o.Home.State("vault.json"))
	} else if secrets.Contents != nil && secrets.Key == nil {
		manifest.Notes = append(manifest.Notes, "The vault's key is kept outside the home, so only an encrypted backup holds it. Without it, the vault will not open on another machine.")
	}
	return secrets
}

func (o CreateOptions) addHome(ctx context.Context, files *packer, output string, secrets vault.Copy) (err error) {
	if files.output, err = os.Stat(output); err != nil {
		return err
	}
	root, err := os.OpenRoot(string(o.Home))
	if err != nil {
		return err
	}
	if err := files.addFolder(ctx, root, ""); err != nil {
		return err
	}
	for name, content := range map[string][]byte{"state/vault.json": secrets.Contents, "state/vault.key": secrets.Key} {
		if content == nil {
			continue
		}
		if err := files.archive.addBytes(homePrefix+name, content); err != nil {
			return err
		}
		files.files++
	}
	return nil
}

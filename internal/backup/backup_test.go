package backup

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"holdfast/db"
	"holdfast/db/dbtest"
	"holdfast/internal/config"
	"holdfast/internal/home"
	"holdfast/internal/journal"
	"holdfast/internal/postgres/pgtest"
	"holdfast/internal/prereq"
	"holdfast/internal/vault"
)

func TestMain(m *testing.M) {
	prereq.SeedProperties()
	workFactor = 10
	os.Exit(pgtest.Main(m))
}

// site is a home on an outside database.
type site struct {
	home     home.Dir
	settings *config.Config
	store    *db.Store
	journal  *journal.Journal
}

func openSite(t *testing.T, dir home.Dir) site {
	t.Helper()
	settings, err := config.Load(config.Options{Home: dir})
	require.NoError(t, err)
	url, err := settings.Database.URL.Resolve()
	require.NoError(t, err)
	key, err := dir.Secret("journal.key")
	require.NoError(t, err)
	store, err := db.Open(t.Context(), url, []byte(key))
	require.NoError(t, err)
	t.Cleanup(store.Close)
	proof, err := journal.Open(store, dir)
	require.NoError(t, err)
	return site{home: dir, settings: settings, store: store, journal: proof}
}

func newSite(t *testing.T, settings string) site {
	t.Helper()
	dir := home.Dir(t.TempDir())
	require.NoError(t, dir.EnsureFile("config.yaml", []byte("database: {url: '"+pgtest.URL(t)+"&pool_max_conns=4'}\n"+settings)))
	return openSite(t, dir)
}

func (s site) work(t *testing.T) {
	t.Helper()
	dbtest.RunWithCall(t, s.store, "write_file", `{"content":"tab\t, line\n\\. and é"}`)
	_, err := s.journal.Checkpoint(t.Context())
	require.NoError(t, err)
}

func (s site) backUp(t *testing.T, passphrase string) Summary {
	t.Helper()
	made, err := Create(t.Context(), CreateOptions{Home: s.home, Settings: s.settings, File: filepath.Join(t.TempDir(), "backup"), Passphrase: passphrase})
	require.NoError(t, err)
	return made
}

func restoring(t *testing.T, file, database, passphrase string) RestoreOptions {
	return RestoreOptions{
		File: file, Home: home.Dir(filepath.Join(t.TempDir(), "home")), Database: database,
		Passphrase:      func() (string, error) { return passphrase, nil },
		PrepareTemporal: func(context.Context, string, map[string]string) error { return nil },
	}
}

func TestAnEncryptedBackupCarriesRowsFilesAndTheVault(t *testing.T) {
	t.Parallel()
	outside := filepath.Join(t.TempDir(), "outside")
	original := newSite(t, "credentials: {vault: {key_file: '"+outside+"'}}")
	ref, err := vault.ParseRef("global/mail")
	require.NoError(t, err)
	_, err = original.settings.Vault(original.home).Set(ref, "sesame")
	require.NoError(t, err)
	original.work(t)
	require.NoError(t, original.home.EnsureFile("workspace/run.sh", []byte("true")))
	require.NoError(t, os.Chmod(original.home.Path("workspace/run.sh"), 0o700))
	require.NoError(t, os.Symlink(outside, original.home.Path("workspace/planted")))
	require.NoError(t, os.Symlink("workspace/run.sh", original.home.Path("SOUL.md")))
	// A checkpoint that is signed after the snapshot began.
	require.NoError(t, original.home.EnsureFile("state/journal/0000000002.checkpoint", []byte("later")))

	require.Contains(t, original.backUp(t, "").Notes[0], "only an encrypted backup holds it")
	made := original.backUp(t, "correct horse")
	info, err := os.Stat(made.Path)
	require.NoError(t, err)
	require.EqualValues(t, 0o600, info.Mode())
	require.NoError(t, os.Remove(outside))

	_, err = Restore(t.Context(), restoring(t, made.Path, "", "wrong"))
	require.EqualError(t, err, "that passphrase does not open the backup")
	options := restoring(t, made.Path, pgtest.URL(t), "correct horse")
	// What a killed restore leaves is refused by a start, and replaced by the next restore.
	require.NoError(t, options.Home.EnsureFile(restoringMark, nil))
	require.NoError(t, options.Home.EnsureFile("config.yaml", []byte("half")))
	require.ErrorContains(t, CheckWhole(options.Home), "cut short")
	restored, err := Restore(t.Context(), options)
	require.NoError(t, err)
	require.NoError(t, CheckWhole(options.Home))
	require.Equal(t, made.Rows, restored.Rows)

	moved := openSite(t, options.Home)
	moved.work(t)
	report, err := moved.journal.Verify(t.Context())
	require.NoError(t, err)
	require.True(t, report.OK, "%+v", report.Damage)
	require.Equal(t, 2, report.Runs)
	report, err = original.journal.Verify(t.Context())
	require.NoError(t, err)
	require.Equal(t, 1, report.Runs, "the restored home must not write to the original's database")
	secret, err := moved.settings.Vault(moved.home).Get(ref)
	require.NoError(t, err)
	require.Equal(t, "sesame", secret)
	target, err := os.Readlink(moved.home.Path("workspace/planted"))
	require.NoError(t, err, "a link that a command could have made is never followed")
	require.Equal(t, outside, target)
	info, err = os.Lstat(moved.home.Path("SOUL.md"))
	require.NoError(t, err)
	require.EqualValues(t, 0o700, info.Mode(), "the owner's link is")

	_, err = Restore(t.Context(), restoring(t, made.Path, options.Database, "correct horse"))
	require.ErrorContains(t, err, "the database is not empty")
}

func TestWhatABackupHoldsAndWhereItMayGo(t *testing.T) {
	t.Parallel()
	granted := t.TempDir()
	original := newSite(t, "folders: [{name: project, path: '"+granted+"'}]")
	kept := []string{"state/imports/ledger.json", "state/imports/waiting/job.json", "workspace/backups/note", "workspace/holdfast-1.tar.gz"}
	left := []string{"state/service.json", "state/.draft-1", "backups/old", "holdfast-20270131-030000.tar.gz.age", "workspace/" + strings.Repeat("d/", maxDepth) + "file"}
	for _, name := range slices.Concat(kept, left) {
		require.NoError(t, original.home.EnsureFile(name, []byte("x")))
	}
	made := original.backUp(t, "")
	require.Len(t, made.Notes, 2)
	require.Contains(t, made.Notes[0], "holdfast service install")
	require.Contains(t, made.Notes[1], "folders deep")
	archive, err := os.ReadFile(made.Path)
	require.NoError(t, err)
	var names []string
	for _, each := range entriesOf(t, archive) {
		names = append(names, strings.TrimPrefix(each.Name, homePrefix))
	}
	require.Subset(t, names, kept)
	for _, name := range left {
		require.NotContains(t, names, name)
	}

	link := filepath.Join(t.TempDir(), "link")
	require.NoError(t, os.Symlink(original.home.Path("workspace/backups"), link))
	for _, folder := range []string{original.home.Path("workspace"), link, granted} {
		options := CreateOptions{Home: original.home, Settings: original.settings, File: filepath.Join(folder, "backup")}
		_, err := Create(t.Context(), options)
		require.ErrorContains(t, err, "the agent can read")
		require.NoFileExists(t, options.File)
		options.Passphrase = "correct horse"
		_, err = Create(t.Context(), options)
		require.NoError(t, err)
	}

	_, err = Restore(t.Context(), restoring(t, made.Path, "postgres://ada:sesame@/holdfast?host="+filepath.Join(granted, "none"), ""))
	require.Regexp(t, `^the database at .* cannot be reached: .*Nothing was restored$`, err.Error())
	require.NotContains(t, err.Error(), "sesame")
}

type entry struct {
	tar.Header
	data []byte
}

func entriesOf(t *testing.T, archive []byte) (entries []entry) {
	unpacked, err := gzip.NewReader(bytes.NewReader(archive))
	require.NoError(t, err)
	reader := tar.NewReader(unpacked)
	for header, err := reader.Next(); err == nil; header, err = reader.Next() {
		data, err := io.ReadAll(reader)
		require.NoError(t, err)
		entries = append(entries, entry{*header, data})
	}
	return entries
}

func archiveOf(t *testing.T, entries []entry) []byte {
	var packed bytes.Buffer
	archive, err := newArchiveWriter(&packed, "")
	require.NoError(t, err)
	for _, each := range entries {
		each.Size = int64(len(each.data))
		require.NoError(t, archive.WriteHeader(&each.Header))
		_, err := archive.Write(each.data)
		require.NoError(t, err)
	}
	require.NoError(t, archive.finish())
	return packed.Bytes()
}

func TestABadArchiveLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	original, database, outside := newSite(t, ""), pgtest.URL(t), t.TempDir()
	original.work(t)
	made := original.backUp(t, "")
	sound, err := os.ReadFile(made.Path)
	require.NoError(t, err)
	entries := entriesOf(t, sound)
	refusal := func(archive []byte) string {
		options := restoring(t, filepath.Join(t.TempDir(), "backup"), database, "")
		require.NoError(t, os.WriteFile(options.File, archive, 0o600))
		_, err := Restore(t.Context(), options)
		require.Error(t, err)
		require.NotContains(t, err.Error(), "\n")
		require.NoDirExists(t, string(options.Home))
		return err.Error()
	}
	with := func(more ...entry) []byte { return archiveOf(t, slices.Concat(entries, more)) }
	file := func(name string) entry { return entry{tar.Header{Typeflag: tar.TypeReg, Name: name}, []byte("x\n")} }
	link := func(kind byte, name string) entry {
		return entry{Header: tar.Header{Typeflag: kind, Name: name, Linkname: outside}}
	}
	edited := func(edit func(*Manifest)) []byte {
		var manifest Manifest
		require.NoError(t, json.Unmarshal(entries[0].data, &manifest))
		edit(&manifest)
		changed := slices.Clone(entries)
		changed[0].data, _ = json.Marshal(manifest)
		return archiveOf(t, changed)
	}
	for name, bad := range map[string]struct {
		archive []byte
		want    string
	}{
		"empty":            {nil, "ends too early"},
		"text":             {[]byte("This is a letter."), "is not Holdfast's"},
		"a way up":         {with(file("home/../escaped")), "no backup does"},
		"absolute":         {with(file(outside + "/escaped")), "no backup does"},
		"a server's files": {with(file("home/State/Postgres/data/postgresql.conf")), "no backup does"},
		"through a link":   {with(link(tar.TypeSymlink, "home/workspace/out"), file("home/workspace/out/escaped")), "both a link"},
		"a link in state":  {with(link(tar.TypeSymlink, "home/state/oauth")), "of a kind"},
		"a hard link":      {with(link(tar.TypeLink, "home/workspace/hard")), "of a kind"},
		"twice":            {with(file("home/config.yaml")), "twice"},
		"a bad row":        {with(file("database/0/9")), "load the backup's rows"},
		"a newer format":   {edited(func(m *Manifest) { m.Format++ }), "upgrade Holdfast"},
		"a newer schema":   {edited(func(m *Manifest) { m.Migrations = append(m.Migrations, 99999) }), "upgrade Holdfast"},
		"SQL for a column": {edited(func(m *Manifest) {
			m.Tables[slices.IndexFunc(m.Tables, Table{Name: "run"}.same)].Columns[0] = `id") FROM STDIN; --`
		}), "wrong columns"},
	} {
		require.Contains(t, refusal(bad.archive), bad.want, name)
	}
	const gzipHeader, gzipEnd = 10, 64 // Neither the header nor the padding of the last blocks is under the checksum.
	rapid.Check(t, func(rt *rapid.T) {
		archive := sound[:rapid.IntRange(0, len(sound)-1).Draw(rt, "length")]
		if at := len(archive); rapid.Bool().Draw(rt, "flip") && at >= gzipHeader && at < len(sound)-gzipEnd {
			archive = slices.Clone(sound)
			archive[at] ^= 0xff
		}
		require.Regexp(t, "backup|Nothing was restored", refusal(archive))
	})
	escaped, err := os.ReadDir(outside)
	require.NoError(t, err)
	require.Empty(t, escaped)
	_, err = Restore(t.Context(), restoring(t, made.Path, database, ""))
	require.NoError(t, err, "the database is empty again")
}

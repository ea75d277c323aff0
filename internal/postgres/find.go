package postgres

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
)

// oldestMajor is the oldest PostgreSQL release that a new database may use.
const oldestMajor = 13

// ErrNotInstalled is wrapped by errors that installing PostgreSQL would cure.
var ErrNotInstalled = errors.New("PostgreSQL is not installed")

// Installation is one set of PostgreSQL programs.
type Installation struct {
	BinDir string // holds postgres and initdb
	Major  int
}

// binDirPatterns are where packages put the server, which is often off PATH.
var binDirPatterns = []string{
	"/usr/lib/postgresql/*/bin", // Debian, Ubuntu
	"/usr/pgsql-*/bin",          // postgresql.org's RPMs
	"/usr/lib/postgresql[0-9]*/bin",
	"/usr/lib64/pgsql/postgresql-*/bin",
	"/usr/libexec/postgresql[0-9]*", // Alpine
	"/opt/pgsql-*/bin",              // Arch's previous release
	"/usr/local/pgsql/bin",
	"/opt/homebrew/opt/postgresql*/bin",
	"/usr/local/opt/postgresql*/bin",
	"/home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
	"/Applications/Postgres.app/Contents/Versions/*/bin",
}

var versionPattern = regexp.MustCompile(`\(PostgreSQL\) (\d+)`)

// Find returns the newest installed PostgreSQL. If there is none, the error
// wraps ErrNotInstalled and gives the command that installs it.
func Find() (Installation, error) {
	return newest(installations())
}

func newest(all []Installation) (Installation, error) {
	var best Installation
	for _, candidate := range all {
		if candidate.Major > best.Major {
			best = candidate
		}
	}
	if best.Major < oldestMajor {
		return Installation{}, fmt.Errorf("%w (release %d or later is needed); set database.url to use a server elsewhere, or install it with:\n  %s",
			ErrNotInstalled, oldestMajor, InstallCommand())
	}
	return best, nil
}

// matching returns the programs that can open dataDir: a data folder belongs
// to the major release that made it.
func matching(all []Installation, major int, dataDir string) (Installation, error) {
	for _, candidate := range all {
		if candidate.Major == major {
			return candidate, nil
		}
	}
	return Installation{}, fmt.Errorf("the database in %s was made by PostgreSQL %d, and that release of %w; "+
		"the data is untouched: install PostgreSQL %d again, and then `holdfast backup` and `holdfast restore` can carry it to a newer release",
		dataDir, major, ErrNotInstalled, major)
}

func installations() []Installation {
	dirs := filepath.SplitList(os.Getenv("PATH"))
	for _, pattern := range binDirPatterns {
		matches, _ := filepath.Glob(pattern) // fails only on a malformed pattern
		dirs = append(dirs, matches...)
	}
	var found []Installation
	seen := map[string]bool{}
	for _, dir := range dirs {
		program, err := filepath.EvalSymlinks(filepath.Join(dir, "postgres"))
		if err != nil || !filepath.IsAbs(program) || seen[program] {
			continue
		}
		seen[program] = true
		if installation, ok := inspect(filepath.Dir(program)); ok {
			found = append(found, installation)
		}
	}
	return found
}

func inspect(binDir string) (Installation, bool) {
	if _, err := os.Stat(filepath.Join(binDir, "initdb")); err != nil {
		return Installation{}, false
	}
	cmd := exec.Command(filepath.Join(binDir, "postgres"), "--version")
	cmd.Env = childEnvironment()
	out, err := cmd.Output()
	match := versionPattern.FindSubmatch(out)
	if err != nil || match == nil {
		return Installation{}, false
	}
	major, err := strconv.Atoi(string(match[1]))
	return Installation{BinDir: binDir, Major: major}, err == nil
}

package postgres

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"holdfast/internal/atomicfile"
)

const stagingPrefix = "initdb-"

// privateSettings keep the server off the network, even if started by hand.
// A relative socket folder means the data folder, however long its path is.
const privateSettings = "\nlisten_addresses = ''\nunix_socket_directories = '.'\n"

// cluster is a data folder with the programs and the account that may open it.
type cluster struct {
	dataDir  string
	programs Installation
	account  *syscall.Credential // nil to run as ourselves
}

// openCluster returns the cluster in stateDir, making it if there is none.
func openCluster(ctx context.Context, stateDir string, fast bool) (*cluster, error) {
	if err := os.MkdirAll(stateDir, 0o700); err != nil {
		return nil, fmt.Errorf("make the database folder: %w", err)
	}
	removeStaging(stateDir)
	c := &cluster{dataDir: filepath.Join(stateDir, "data")}
	var err error
	if c.account, err = accountFor(c.dataDir); err != nil {
		return nil, err
	}
	if _, err := os.Lstat(c.dataDir); errors.Is(err, fs.ErrNotExist) {
		if c.programs, err = Find(); err != nil {
			return nil, err
		}
		return c, c.create(ctx, fast)
	}
	major, err := readMajor(c.dataDir)
	if err != nil {
		return nil, err
	}
	if c.programs, err = matching(installations(), major, c.dataDir); err != nil {
		return nil, err
	}
	return c, handOver(c.dataDir, c.account)
}

func readMajor(dataDir string) (int, error) {
	const advice = "restore the folder from a backup, or move it away to start with an empty database"
	text, err := os.ReadFile(filepath.Join(dataDir, "PG_VERSION"))
	if err != nil {
		return 0, fmt.Errorf("read the database's version: %w; %s", err, advice)
	}
	major, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		return 0, fmt.Errorf("PG_VERSION in %s holds no release number; %s", dataDir, advice)
	}
	return major, nil
}

// removeStaging clears what an interrupted first start left. Whatever resists
// is harmless, and is tried again at the next start.
func removeStaging(stateDir string) {
	entries, _ := os.ReadDir(stateDir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), stagingPrefix) {
			_ = os.RemoveAll(filepath.Join(stateDir, entry.Name()))
		}
	}
}

// create builds the data folder under another name, so that it exists either
// whole or not at all.
func (c *cluster) create(ctx context.Context, fast bool) error {
	stateDir := filepath.Dir(c.dataDir)
	staging, err := os.MkdirTemp(stateDir, stagingPrefix)
	if err != nil {
		return fmt.Errorf("make the database folder: %w", err)
	}
	defer removeStaging(stateDir)
	if err := handOver(staging, c.account); err != nil {
		return err
	}
	// A UTF-8 character class makes search ignore case beyond ASCII. Sorting
	// stays bytewise, so that a system upgrade cannot invalidate an index.
	for _, characterClass := range []string{"C.UTF-8", "en_US.UTF-8", "C"} {
		err = c.initdb(ctx, staging, characterClass, fast)
		if err == nil || !strings.Contains(err.Error(), "invalid locale") {
			break
		}
	}
	if err != nil {
		return err
	}
	if err := appendFile(filepath.Join(staging, "postgresql.conf"), privateSettings); err != nil {
		return fmt.Errorf("configure the database: %w", err)
	}
	if err := os.Rename(staging, c.dataDir); err != nil {
		return fmt.Errorf("put the new database in place: %w", err)
	}
	return atomicfile.SyncFolder(stateDir)
}

func (c *cluster) initdb(ctx context.Context, dir, characterClass string, fast bool) error {
	folder, err := os.Open(dir)
	if err != nil {
		return fmt.Errorf("open the database folder: %w", err)
	}
	defer func() { _ = folder.Close() }()
	args := []string{
		"--username=" + role, "--auth-local=trust", "--auth-host=reject",
		"--encoding=UTF8", "--locale=C", "--lc-ctype=" + characterClass,
	}
	if fast {
		args = append(args, "--no-sync")
	}
	cmd := c.command(ctx, "initdb", folder, args...)
	var complaint strings.Builder
	cmd.Stderr = &complaint
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	runtime.LockOSThread() // see processAttributes
	defer runtime.UnlockOSThread()
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("create the database with %s: %w: %s", cmd.Path, errors.Join(ctx.Err(), err), strings.TrimSpace(complaint.String()))
	}
	return nil
}

// command prepares a PostgreSQL program to work on the open folder, which it
// inherits as descriptor 3.
//
// PostgreSQL refuses to run as root, and no other account can walk down to a
// home under /root. Naming the folder by its descriptor skips that walk, with
// no capability, mount or loosened permission.
func (c *cluster) command(ctx context.Context, program string, folder *os.File, args ...string) *exec.Cmd {
	path := folder.Name()
	if c.account != nil {
		path = "/proc/self/fd/3"
	}
	cmd := exec.CommandContext(ctx, filepath.Join(c.programs.BinDir, program), append([]string{"-D", path}, args...)...)
	cmd.Dir = "/"
	cmd.Env = childEnvironment()
	cmd.ExtraFiles = []*os.File{folder}
	cmd.SysProcAttr = processAttributes(c.account)
	return cmd
}

// childEnvironment keeps our secrets, and the user's PG* variables and locale,
// from PostgreSQL.
func childEnvironment() []string {
	return []string{"PATH=/usr/bin:/bin", "LC_ALL=C", "TZ=UTC"}
}

func appendFile(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Sync(), file.Close())
}

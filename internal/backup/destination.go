package backup

import (
	"fmt"
	"os"
	"path/filepath"

	"holdfast/internal/folders"
)

// checkDestination overwrites nothing, and keeps an archive with every key in the clear from where a model could read it.
func (o CreateOptions) checkDestination() error {
	if _, err := os.Lstat(o.File); err == nil {
		return fmt.Errorf("%s exists already; name another file", o.File)
	}
	folder, err := filepath.Abs(filepath.Dir(o.File))
	if err == nil {
		folder, err = filepath.EvalSymlinks(folder)
	}
	if err != nil {
		return fmt.Errorf("find the backup's folder: %w", err)
	}
	if o.Passphrase != "" {
		return nil
	}
	for _, reachable := range o.toolsReach() {
		if folders.Contains(reachable, folder) {
			return fmt.Errorf("the agent can read %s, and a backup holds your keys; name another folder, or use --encrypt", reachable)
		}
	}
	return nil
}

func (o CreateOptions) toolsReach() (paths []string) {
	for _, name := range toolsFolders {
		paths = append(paths, o.Home.Path(name))
	}
	granted, _ := folders.List(o.Home, o.Settings) // A damaged list grants nothing.
	for _, folder := range granted {
		if folder.Problem == "" {
			paths = append(paths, folder.Path)
		}
	}
	return paths
}

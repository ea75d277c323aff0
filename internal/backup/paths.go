package backup

import (
	"io/fs"
	"path"
	"slices"
	"strings"
)

const (
	serviceVariables = "state/service.json"
	draftPrefix      = ".holdfast-backup-"
)

// toolsFolders are where tools read and write.
var toolsFolders = []string{"workspace", "memory", "skills", "household", "users", "tmp"}

// notCarried is what belongs to one machine or process, is made again on demand, or is another backup.
// Without home.id, a restored home leaves the original's containers alone, and without the service's variables its database.
var notCarried = []string{
	"logs", "lost+found", restoringMark, heldMark, serviceVariables, "state/.draft-*",
	"backups", "holdfast-*.tar.gz*", draftPrefix + "*",
	"state/postgres", "state/lock", "state/locks", "state/vault.lock", "state/gateway.json", "state/home.id",
	"state/models", "state/vectors", "state/browser", "state/network", "state/hosts", "state/node", "state/sandbox/*",
}

// carried ignores letter case, as some file systems do.
func carried(name string) bool {
	parts := strings.SplitN(strings.ToLower(name), "/", 4)
	for depth := 1; depth <= min(len(parts), 3); depth++ {
		above := strings.Join(parts[:depth], "/")
		if above != "state/sandbox/baselines" && slices.ContainsFunc(notCarried, func(pattern string) bool {
			matches, _ := path.Match(pattern, above) // The patterns are well formed.
			return matches
		}) {
			return false
		}
	}
	return true
}

// ownersPlace reports whether only the owner can have put a link at a name, and Holdfast
// would follow it. A backup follows such a link too, and so a restore never makes one.
func ownersPlace(name string) bool {
	parent := path.Dir(strings.ToLower(name))
	return slices.Contains([]string{".", "state", "users"}, parent) || path.Dir(parent) == "users"
}

// belowToolsFolder reports whether a command may have made what is at a name.
func belowToolsFolder(name string) bool {
	top, _, _ := strings.Cut(name, "/")
	return slices.Contains(toolsFolders, top) && !ownersPlace(name)
}

// inHome is fs.ValidPath without its demand for UTF-8, which a file's name need not meet.
func inHome(name string) bool {
	return name != "." && !strings.ContainsRune(name, 0) && fs.ValidPath(strings.ToValidUTF8(name, "?"))
}

package guard

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"holdfast/activities/tools"
	"holdfast/internal/domain"
	"holdfast/internal/home"
	"holdfast/internal/pathglob"
	"holdfast/internal/shell"
)

// maxScanned bounds the search for sensitive files that a command could read. Past it, one is assumed.
const maxScanned = 50_000

const couldRead = "a command that could read "

// listers show names, never what a file holds.
var listers = []string{"ls", "find", "du", "stat", "tree", "pwd", "cd", "echo"}

// published names hold what anyone can download. Every virtual environment has a cacert.pem, and many a project a sample of its .env.
var published = []string{"site-packages", "node_modules", ".env.example", ".env.sample", ".env.template"}

// reach is what a call could read.
type reach struct {
	paths     []string
	anywhere  bool
	sensitive []domain.Label
}

func (r reach) includes(file string) bool {
	return r.anywhere || slices.ContainsFunc(r.paths, func(name string) bool {
		// Some file systems ignore letter case.
		name, file := strings.ToLower(name), strings.ToLower(file)
		return under(name, file) || under(file, name)
	})
}

func under(folder, name string) bool {
	return strings.HasPrefix(name+"/", strings.TrimSuffix(folder, "/")+"/")
}

// sensitiveLabels labels a path that the patterns cover. The source is the topmost
// such folder, so that tomorrow's file in it is the same source as today's.
func sensitiveLabels(patterns []string, name string) []domain.Label {
	if name == "" || !isSensitive(patterns, name) {
		return nil
	}
	for parent := path.Dir(name); parent != name && isSensitive(patterns, parent); parent = path.Dir(name) {
		name = parent
	}
	return []domain.Label{{Kind: domain.Sensitive, Source: name}}
}

// isSensitive does not hold a skill's name against it: /skills/finance is code, not a ledger.
func isSensitive(patterns []string, name string) bool {
	pattern, found := pathglob.First(patterns, name)
	if rest, inSkill := strings.CutPrefix(name, "/skills/"); found && inSkill && !strings.HasPrefix(pattern, "/skills") {
		_, inside, _ := strings.Cut(rest, "/")
		_, found = pathglob.First(patterns, "/skills/_/"+inside)
	}
	return found
}

// commandReach follows the paths that a command names. One that code cannot follow may read
// any file in reach, unless it is a skill's own script, for which the skill's hint speaks.
func (s *session) commandReach(action domain.Action, analysis shell.Analysis, ownScript bool, patterns []string) reach {
	onlyLists := analysis.ReadOnly && !strings.Contains(action.Command, "<") &&
		!slices.ContainsFunc(analysis.Commands, func(argv []string) bool { return !slices.Contains(listers, argv[0]) })
	if onlyLists {
		return reach{}
	}
	found := reach{anywhere: analysis.Opaque && (!ownScript || strings.ContainsAny(action.Command, "*?[$`"))}
	mounts, start := tools.Reach(s.options.Home, s.options.Config(), s.run), "/workspace"
	if action.Skill != "" {
		start = action.Path
	}
	look := &scan{patterns: patterns}
	for _, name := range analysis.Paths {
		if !path.IsAbs(name) {
			name = path.Join(start, name)
		}
		at, err := home.Resolve(mounts, name)
		if err != nil {
			// A path such as / or /proc/self/root leads into the mounts by another way.
			found.anywhere = found.anywhere || !ownScript && strings.Contains(name, "/proc/")
			continue
		}
		exists, linked := inspect(at)
		found.anywhere = found.anywhere || linked
		if exists {
			found.paths = append(found.paths, at.Virtual)
			look.walk(at.Mount, at.Rel)
		}
	}
	if found.anywhere && len(look.labels) == 0 {
		for _, mount := range mounts {
			look.walk(mount, ".")
		}
		for i := range look.labels {
			look.labels[i].Source = couldRead + look.labels[i].Source
		}
	}
	found.sensitive = union(look.labels)
	return found
}

// inspect reports whether a path exists, and whether a link lies on the way, which could lead anywhere in the sandbox.
func inspect(at home.Location) (exists, linked bool) {
	host := at.Mount.Host
	for name := range strings.SplitSeq(at.Rel, "/") {
		host = filepath.Join(host, name)
		info, err := os.Lstat(host)
		if err != nil {
			return false, false
		}
		if name != "." && info.Mode()&fs.ModeSymlink != 0 {
			return true, true
		}
	}
	return true, false
}

// scan looks for sensitive files. Each walk stops at its first.
type scan struct {
	patterns []string
	visited  int
	labels   []domain.Label
}

func (c *scan) walk(mount home.Mount, rel string) {
	if len(c.patterns) == 0 || c.visited > maxScanned {
		return
	}
	if len(mount.Files) > 0 && rel == "." {
		for _, name := range mount.Files {
			c.walk(mount, name)
		}
		return
	}
	// What cannot be listed here cannot be read by a command either.
	_ = fs.WalkDir(os.DirFS(mount.Host), rel, func(name string, entry fs.DirEntry, err error) error {
		if c.visited++; c.visited > maxScanned {
			c.labels = append(c.labels, domain.Label{Kind: domain.Sensitive, Source: mount.Virtual + ", which has too many files to check"})
			return fs.SkipAll
		}
		if err != nil {
			return nil
		}
		virtual := mount.PathOf(name)
		passOver := name != rel && slices.Contains(published, entry.Name()) && !isSensitive(c.patterns, path.Dir(virtual))
		if passOver && entry.IsDir() {
			return fs.SkipDir
		}
		if passOver || entry.IsDir() {
			return nil
		}
		if labels := sensitiveLabels(c.patterns, virtual); len(labels) > 0 {
			c.labels = append(c.labels, labels...)
			return fs.SkipAll
		}
		return nil
	})
}

package autorun

import (
	"crypto/rand"
	"fmt"
	"path"

	"holdfast/internal/atomicfile"
)

// Baseline is a tree as it stood before a command. It holds only hashes, and can be stored as JSON.
type Baseline struct {
	Tree
	// Depth is how many levels were searched in full.
	Depth int
	Known map[string]bool
}

// Baseline records what in the tree the host would run now.
func (t Tree) Baseline() Baseline {
	before := Baseline{Tree: t, Known: map[string]bool{}}
	t.withScan(func(s *scan) {
		before.Depth = s.depth
		for _, found := range s.finds {
			before.Known[s.fingerprint(found)] = true
			if config, whole := s.gitConfig(found); whole {
				sift(config, func(line string) bool {
					before.Known[line] = true
					return true
				})
			}
		}
	})
	return before
}

func (s *scan) gitConfig(found find) (config string, whole bool) {
	if found.kind != kindGitConfig {
		return "", false
	}
	return s.read(found.rel)
}

// Disarm puts out of action what has appeared or changed since the baseline, and says what it did. It deletes nothing.
func (b Baseline) Disarm() (notes []string) {
	b.withScan(func(s *scan) {
		for _, found := range s.finds {
			if fingerprint := s.fingerprint(found); fingerprint == "" || b.Known[fingerprint] || found.depth >= b.Depth {
				continue
			}
			name := path.Join(b.Virtual, found.rel)
			switch did, err := s.disarm(found, b.Known); {
			case err != nil:
				notes = append(notes, name+" is STILL IN FORCE, as it could not be disarmed; tell the user")
			case did != "":
				notes = append(notes, name+" "+did)
			}
		}
		if s.depth < b.Depth {
			notes = append(notes, fmt.Sprintf("%s now has over %d entries, so only its first %d levels were checked; tell the user", b.Virtual, maxEntries, s.depth))
		}
	})
	return notes
}

func (s *scan) disarm(found find, known map[string]bool) (did string, err error) {
	config, whole := s.gitConfig(found)
	sifted := sift(config, func(line string) bool { return known[line] })
	if whole && sifted == config {
		return "", nil
	}
	// The command may have taken away the right to write to the folder.
	if info, err := s.root.Stat(path.Dir(found.rel)); err == nil && info.Mode()&0o200 == 0 {
		_ = s.root.Chmod(path.Dir(found.rel), info.Mode().Perm()|0o200) // The rename reports a failure.
	}
	aside := found.rel + disarmedSuffix
	if _, err := s.root.Lstat(aside); err == nil {
		aside = found.rel + "." + rand.Text()[:6] + disarmedSuffix
	}
	if !whole {
		return "was renamed to " + path.Base(aside), s.root.Rename(found.rel, aside)
	}
	return "had settings commented out", atomicfile.WriteIn(s.root, found.rel, []byte(sifted), atomicfile.Options{Mode: 0o600, Draft: path.Base(aside)})
}

package home

import (
	"os"
	"slices"
	"strings"
)

// Spelt returns names as the folder's files have them, so that soul.md stands for SOUL.md.
// A name stays as it is if a file has just that name, or none has it in any letter case.
func (d Dir) Spelt(names ...string) []string {
	folder, err := os.Open(string(d))
	if err != nil {
		return names
	}
	defer func() { _ = folder.Close() }()
	present, _ := folder.Readdirnames(0) // What cannot be listed keeps its usual name.
	slices.Sort(present)
	names = slices.Clone(names)
	for i, name := range names {
		if found := indexFold(present, name); found >= 0 && !slices.Contains(present, name) {
			names[i] = present[found]
		}
	}
	return names
}

// UsualName undoes Spelt for a persona file.
func UsualName(name string) string { return strings.TrimSuffix(strings.ToUpper(name), ".MD") + ".md" }

func indexFold(names []string, name string) int {
	return slices.IndexFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}

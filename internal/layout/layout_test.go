// Package layout tests the shape of the module.
package layout

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/internal/prereq"
)

// layers lists the module's parts, each of which may import only itself and those after it.
// deploy holds embedded files and imports nothing.
var layers = []string{"cmd", "api", "workflows", "activities", "internal", "db", "internal/domain", "deploy"}

func layerOf(t *testing.T, path string) int {
	t.Helper()
	path = strings.TrimPrefix(path, "holdfast/")
	if exact := slices.Index(layers, path); exact >= 0 {
		return exact
	}
	top, _, _ := strings.Cut(path, "/")
	require.Contains(t, layers, top)
	return slices.Index(layers, top)
}

// importsOf maps each of the module's packages that are not test helpers to the listed packages.
func importsOf(t *testing.T, field string) map[string][]string {
	t.Helper()
	list := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .`+field+` " "}}`, "./...")
	list.Dir = prereq.ModuleRoot()
	output, err := list.Output()
	require.NoError(t, err)
	imports := map[string][]string{}
	for line := range strings.Lines(string(output)) {
		if paths := strings.Fields(line); !strings.HasSuffix(paths[0], "test") {
			imports[paths[0]] = paths[1:]
		}
	}
	require.Contains(t, imports, "holdfast/workflows")
	return imports
}

func TestImportsPointOneWay(t *testing.T) {
	t.Parallel()
	for importer, imports := range importsOf(t, "Imports") {
		for _, imported := range imports {
			if strings.HasPrefix(imported, "holdfast/") {
				require.LessOrEqual(t, layerOf(t, importer), layerOf(t, imported), "%s imports %s", importer, imported)
			}
		}
	}
}

func TestHeavyAndForbiddenDependencies(t *testing.T) {
	t.Parallel()
	linkTheServer := []string{"holdfast/cmd/holdfast", "holdfast/cmd/holdfast/gateway", "holdfast/internal/temporal/embedded"}
	for importer, dependencies := range importsOf(t, "Deps") {
		if slices.Contains(dependencies, "go.temporal.io/server/temporal") {
			require.Contains(t, linkTheServer, importer, "the Temporal server makes every test of a package slow to link")
		}
		if importer == "holdfast/workflows" {
			require.NotContains(t, dependencies, "holdfast/internal/config", "a workflow that reads config cannot be replayed")
			require.NotContains(t, dependencies, "holdfast/db")
		}
	}
}

func TestNoOtherTopLevelFolder(t *testing.T) {
	t.Parallel()
	entries, err := os.ReadDir(prereq.ModuleRoot())
	require.NoError(t, err)
	for _, entry := range entries {
		if entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
			require.Contains(t, append([]string{"bin", "docs"}, layers...), entry.Name())
		}
	}
}

func TestEveryPropertyTestIsSeeded(t *testing.T) {
	t.Parallel()
	var (
		checks    = regexp.MustCompile(`\brapid\.(Make)?Check\(`)
		seeds     = regexp.MustCompile(`\b(prereq\.SeedProperties|gatewaytest\.Main)\(`)
		runsFirst = regexp.MustCompile(`^(TestMain|init)\(`)
	)
	module := os.DirFS(prereq.ModuleRoot())
	seededFolders, relyOnFolder := map[string]bool{}, []string{}
	require.NoError(t, fs.WalkDir(module, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == "node_modules" {
			return fs.SkipDir
		}
		if err != nil || filepath.Ext(name) != ".go" {
			return err
		}
		source, err := fs.ReadFile(module, name)
		for function := range strings.SplitSeq(string(source), "\nfunc ") {
			if seeded := seeds.MatchString(function); seeded && runsFirst.MatchString(function) {
				seededFolders[filepath.Dir(name)] = true
			} else if !seeded && checks.MatchString(function) {
				relyOnFolder = append(relyOnFolder, name)
			}
		}
		return err
	}))
	require.NotEmpty(t, relyOnFolder)
	unseeded := slices.DeleteFunc(relyOnFolder, func(name string) bool { return seededFolders[filepath.Dir(name)] })
	require.Empty(t, unseeded, "call prereq.SeedProperties from TestMain")
}

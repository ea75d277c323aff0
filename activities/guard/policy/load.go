package policy

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/cedar-policy/cedar-go"

	"holdfast/internal/domain"
	"holdfast/internal/textfile"
)

const (
	folderName   = "policies"
	extension    = ".cedar"
	maxFiles     = 100
	maxFileBytes = 256 << 10
)

//go:embed shipped.cedar
var shippedText string

// Shipped returns the policy that is always in force.
func Shipped() domain.PolicyFile { return domain.PolicyFile{Name: "(shipped)", Text: shippedText} }

// set is the policies that loaded together.
type set struct {
	files    []domain.PolicyFile
	policies cedar.PolicyMap
}

// folder reads policies/. reload.Value calls it one at a time.
type folder struct {
	Options
	last []domain.PolicyFile
}

func (f *folder) names() ([]string, error) {
	entries, err := os.ReadDir(f.Home.Path(folderName))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read the policies: %w", err)
	}
	var names []string
	for _, entry := range entries {
		switch name := strings.ToLower(entry.Name()); {
		case strings.HasPrefix(name, "."): // An editor's lock, or macOS's metadata.
		case strings.HasSuffix(name, extension):
			names = append(names, folderName+"/"+entry.Name())
		case strings.HasSuffix(name, extension+".txt"):
			return nil, fmt.Errorf("%s/%s would not be read; take .txt off its name", folderName, entry.Name())
		}
	}
	if len(names) > maxFiles {
		return nil, fmt.Errorf("%s holds %d files and the limit is %d; join some", folderName, len(names), maxFiles)
	}
	return names, nil
}

func (f *folder) watched() []string {
	names, _ := f.names() // load reports it.
	paths := append(f.Home.ConfigFiles(), f.Home.Path(folderName))
	for _, name := range names {
		paths = append(paths, f.Home.Path(name))
	}
	return paths
}

func (f *folder) load() (*set, error) {
	names, err := f.names()
	if err != nil {
		return nil, err
	}
	files := []domain.PolicyFile{Shipped()}
	for _, name := range names {
		text, err := textfile.Read(f.Home.Path(name), maxFileBytes)
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", name, err)
		}
		// Editors save by emptying the file first. A call made in that instant must not slip through.
		if text == "" && slices.ContainsFunc(f.last, func(file domain.PolicyFile) bool { return file.Name == name && file.Text != "" }) {
			return nil, fmt.Errorf("%s is now empty; delete it to drop its policies", name)
		}
		files = append(files, domain.PolicyFile{Name: name, Text: text})
	}
	loaded, err := compile(f.Options, files)
	if err == nil {
		f.last = files
	}
	return loaded, err
}

func compile(options Options, files []domain.PolicyFile) (*set, error) {
	loaded := &set{files: files, policies: cedar.PolicyMap{}}
	checker, err := newChecker(options)
	if err != nil {
		return nil, err
	}
	for _, file := range loaded.files {
		if err := loaded.add(file, checker); err != nil {
			return nil, err
		}
	}
	return loaded, nil
}

var (
	parsePlace = regexp.MustCompile(`(?s)^.*?<input>:(\d+):\d+:? *(.*)$`)
	plainer    = strings.NewReplacer(`"": exact got  want`, "the file ends; expected", "exact got", "found", " want ", " in place of ")
)

func (s *set) add(file domain.PolicyFile, checker *checker) error {
	policies, err := cedar.NewPolicyListFromBytes(file.Name, []byte(file.Text))
	if err != nil {
		if at := parsePlace.FindStringSubmatch(err.Error()); at != nil {
			return fmt.Errorf("%s:%s: not valid Cedar: %s", file.Name, at[1], domain.Clip(plainer.Replace(at[2]), 200))
		}
		return fmt.Errorf("%s: not valid Cedar: %w", file.Name, err)
	}
	for n, policy := range policies {
		if err := checker.check(policy); err != nil {
			return fmt.Errorf("%s: %w", place(policy.Position()), err)
		}
		id := cedar.PolicyID(cmp.Or(strings.TrimSpace(string(policy.Annotations()["id"])), fmt.Sprintf("%s#%d", file.Name, n+1)))
		if other := s.policies[id]; other != nil && !replaces(policy, other) {
			return fmt.Errorf("%s: the @id %q is taken by %s; choose another", place(policy.Position()), id, place(other.Position()))
		}
		s.policies[id] = policy
	}
	return nil
}

// replaces lets a user narrow a shipped permit, which is how to write an allow-list.
func replaces(policy, other *cedar.Policy) bool {
	return other.Position().Filename == Shipped().Name && other.Effect() == cedar.Permit && policy.Effect() == cedar.Permit
}

func place(at cedar.Position) string { return fmt.Sprintf("%s:%d", at.Filename, at.Line) }

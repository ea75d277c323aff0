package files

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"

	"holdfast/activities/tools"
	"holdfast/internal/domain"
	"holdfast/internal/home"
	"holdfast/internal/pathglob"
)

// Limits on one search.
const (
	maxMatches       = 200
	maxVisited       = 50_000
	maxSearchedFile  = 4 << 20
	maxSearchedBytes = 256 << 20
	maxMatchBytes    = 400
)

type searchInput struct {
	Query string `json:"query" jsonschema:"Text to find in file names and contents, in any letter case; or a name pattern such as *.csv"`
	Path  string `json:"path,omitempty" jsonschema:"The folder or file to search; /workspace if left out"`
}

type searcher struct{ folders }

func (searcher) Spec() domain.ToolSpec {
	return tools.SpecFor[searchInput]("search_files", "Find files by name, and lines by their text.")
}

func (searcher) Retry() tools.Retry { return tools.Repeatable }

func (s searcher) Describe(_ context.Context, run domain.Run, arguments json.RawMessage) (domain.Action, error) {
	in, err := tools.Arguments[searchInput](arguments)
	if err != nil {
		return domain.Action{}, err
	}
	if in.Query == "" {
		return domain.Action{}, domain.Errorf(domain.Invalid, "The query is empty.")
	}
	return s.describeRead(run, in.Path, "Search")
}

func (s searcher) Run(ctx context.Context, call tools.Call) (tools.Result, error) {
	in, err := tools.Arguments[searchInput](call.Action.Arguments)
	if err != nil {
		return tools.Result{}, err
	}
	root, at, err := s.open(call.Run, call.Action.Path)
	if err != nil {
		return tools.Result{}, err
	}
	defer func() { _ = root.Close() }()
	if _, err := root.Stat(at.Rel); err != nil {
		return tools.Result{}, explain(at.Virtual, err)
	}
	found := search{root: root, mount: at.Mount, query: strings.ToLower(in.Query), forbidden: s.config().Guard.ForbiddenPaths}
	err = fs.WalkDir(root.FS(), at.Rel, func(name string, entry fs.DirEntry, err error) error {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			found.skipped++
			return nil
		}
		return found.visit(name, entry)
	})
	return tools.Result{Text: found.report(), Read: found.read}, err
}

type search struct {
	root  *os.Root
	mount home.Mount
	query string
	// forbidden are the patterns of paths that the search passes over.
	forbidden []string

	lines, read             []string
	visited, bytes, skipped int
	cutShort                bool
}

func (s *search) visit(name string, entry fs.DirEntry) error {
	if s.visited++; s.visited > maxVisited || s.bytes > maxSearchedBytes || len(s.lines) >= maxMatches {
		s.cutShort = true
		return fs.SkipAll
	}
	_, forbidden := pathglob.First(s.forbidden, s.mount.PathOf(name))
	reachable := inReach(s.mount, name) && !forbidden
	if entry.IsDir() && (!reachable || entry.Name() == ".git") {
		return fs.SkipDir
	}
	if !reachable || !entry.Type().IsRegular() {
		return nil
	}
	shown, base := s.mount.PathOf(name), strings.ToLower(entry.Name())
	if matches, _ := path.Match(s.query, base); matches || strings.Contains(base, s.query) {
		s.lines = append(s.lines, shown)
	}
	raw, info, err := readHead(s.root, name, maxSearchedFile)
	if s.bytes += len(raw); err != nil || info.Size() > maxSearchedFile {
		s.skipped++
	} else if text, isText := asText(raw); isText {
		s.scan(shown, text)
	}
	return nil
}

func (s *search) scan(shown, text string) {
	before, number := len(s.lines), 0
	for line := range strings.Lines(text) {
		if number++; !strings.Contains(strings.ToLower(line), s.query) {
			continue
		}
		if s.cutShort = len(s.lines) >= maxMatches; s.cutShort {
			break
		}
		s.lines = append(s.lines, fmt.Sprintf("%s:%d: %s", shown, number, domain.Clip(strings.TrimSpace(line), maxMatchBytes)))
	}
	if len(s.lines) > before {
		s.read = append(s.read, shown)
	}
}

func (s *search) report() string {
	lines := s.lines
	if len(lines) == 0 {
		lines = []string{"No matches."}
	}
	if s.cutShort {
		lines = append(lines, "[The search stopped at its limit. Narrow the query or the path.]")
	}
	if s.skipped > 0 {
		lines = append(lines, fmt.Sprintf("[Not searched: %s, unreadable or over %d bytes.]", domain.Count(s.skipped, "file"), maxSearchedFile))
	}
	return strings.Join(lines, "\n")
}

// Package importer moves another agent's home into Holdfast's.
//
// A reader turns the source into a plan, and never writes to it. Files, skills,
// secrets and settings then go straight into the home. Jobs and conversations
// belong in the database, so they wait in state/imports/ for a gateway's Service.
package importer

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/home"
	"holdfast/internal/redact"
	"holdfast/internal/skills"
)

// Source is a product whose home can be imported.
type Source struct {
	Name, Title string
	// homeVariable may name its home, which is otherwise the first of folders that exists.
	homeVariable string
	folders      []string
	// marks are files of which a home has at least one.
	marks []string
	read  func(*plan) error
}

// Sources lists what can be imported.
func Sources() []Source {
	return []Source{
		{"openclaw", "OpenClaw", "OPENCLAW_STATE_DIR", []string{"~/.openclaw", "~/.clawdbot"}, []string{"openclaw.json", "clawdbot.json", "agents/main/agent", "agents/main/sessions"}, readOpenClaw},
		{"carapace", "Carapace", "CARAPACE_DATA_DIR", []string{"data"}, []string{"config.yaml", "rules.yaml"}, readCarapace},
		{"zeroclaw", "ZeroClaw", "", []string{"~/.zeroclaw", "~/.baihu"}, []string{"config.toml"}, readZeroClaw},
		{"skynet", "Skynet", "", []string{"~/.skynet"}, []string{"skynet.toml"}, readSkynet},
		{"openviber", "OpenViber", "", []string{"~/.openviber"}, []string{"vibers", "viber.yaml"}, readOpenViber},
	}
}

// ImportRequest says what to import.
type ImportRequest struct {
	Source string `json:"source" enum:"openclaw,carapace,zeroclaw,skynet,openviber"`
	From   string `json:"from,omitempty" doc:"A folder on the gateway's machine. By default, the product's usual one."`
	DryRun bool   `json:"dry_run,omitempty"`
}

// Target is the home that receives an import.
type Target struct {
	config.Options
	Survey Surveyor
}

// Surveyor looks for programs inside a sandbox.
type Surveyor func(context.Context, skills.Place, []string) (skills.Survey, error)

// Run imports a home, or with DryRun only reports what that would do. It is safe
// to repeat, also after a crash. What cannot be carried is in the report, not an error.
func Run(ctx context.Context, target Target, request ImportRequest) (ImportReport, error) {
	sources := Sources()
	index := slices.IndexFunc(sources, func(source Source) bool { return source.Name == request.Source })
	if index < 0 {
		return ImportReport{}, domain.Errorf(domain.Invalid, "the source must be openclaw, carapace, zeroclaw, skynet or openviber")
	}
	p := &plan{Source: sources[index], environ: target.Environ, scrubber: new(redact.Scrubber), used: map[string]bool{}}
	var err error
	if p.root, err = p.locate(request.From, target.Home); err != nil {
		return ImportReport{}, err
	}
	if p.scratch, err = os.MkdirTemp("", "holdfast-import-"); err != nil {
		return ImportReport{}, fmt.Errorf("make a folder to work in: %w", err)
	}
	defer p.close()
	if err := p.read(p); err != nil {
		return ImportReport{}, domain.Errorf(domain.Invalid, "nothing was imported: %s", p.scrubber.String(err.Error()))
	}
	if err := (&move{plan: p, Target: target, dryRun: request.DryRun}).run(ctx); err != nil {
		return ImportReport{}, domain.Errorf(domain.Conflict, "the import stopped, and can be repeated once this is fixed: %s", p.scrubber.String(err.Error()))
	}
	report := ImportReport{Source: p.Name, From: p.root, DryRun: request.DryRun}
	for _, item := range p.items {
		item.Detail = p.scrubber.String(item.Detail)
		report.Items = append(report.Items, item)
	}
	return report, nil
}

// locate finds the source's home, and refuses one that the import would write into.
func (p *plan) locate(from string, into home.Dir) (string, error) {
	candidates := p.folders
	if named := cmp.Or(from, p.getenv(p.homeVariable)); named != "" {
		candidates = []string{named}
	}
	for _, candidate := range candidates {
		folder, err := home.ExpandTilde(candidate, p.environ)
		if err != nil {
			return "", domain.Errorf(domain.Invalid, "%v", err)
		}
		if folder = realPath(folder); slices.Contains(p.marks, filepath.Base(folder)) {
			folder = filepath.Dir(folder)
		}
		if !slices.ContainsFunc(p.marks, func(mark string) bool { return exists(filepath.Join(folder, mark)) }) {
			continue
		}
		if within(folder, realPath(string(into))) {
			return "", domain.Errorf(domain.Invalid, "Holdfast's home is in %s, which an import never changes; name another with --home", folder)
		}
		return folder, nil
	}
	return "", domain.Errorf(domain.NotFound, "found no %s home at %s; name the folder that holds %s with --from", p.Title, candidates[0], p.marks[0])
}

// realPath resolves the links in as much of a path as exists.
func realPath(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(realPath(parent), filepath.Base(path))
	}
	return path
}

func within(folder, path string) bool {
	return path == folder || strings.HasPrefix(path, strings.TrimSuffix(folder, "/")+"/")
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

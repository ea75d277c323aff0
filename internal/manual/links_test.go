package manual

import (
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
)

var (
	notInAnchors = regexp.MustCompile(`[^\pL\pN _-]`)
	image        = regexp.MustCompile(`<img src="([^"]+)"`)
	sourcePath   = regexp.MustCompile(`^(activities|api|cmd|db|deploy|internal|workflows)/[\w./-]+$`)
)

func TestEveryLinkLeadsSomewhereAndEveryPageIsLinked(t *testing.T) {
	t.Parallel()
	all, anchors, linked := pages(t), map[string]bool{}, map[string]bool{"README.md": true}
	for _, p := range all {
		for _, heading := range p.headings {
			anchors[p.path+"#"+strings.ReplaceAll(notInAnchors.ReplaceAllString(strings.ToLower(heading.text), ""), " ", "-")] = true
		}
	}
	for _, p := range all {
		for _, match := range image.FindAllStringSubmatch(p.source, -1) {
			p.links = append(p.links, piece{place: p.path, text: match[1]})
		}
		for _, link := range p.links {
			if strings.Contains(link.text, "://") {
				continue
			}
			file, anchor, _ := strings.Cut(link.text, "#")
			target := p.path
			if file != "" {
				target = path.Join(path.Dir(p.path), file)
				linked[target] = true
			}
			if _, err := os.Stat(inModule(target)); err != nil || anchor != "" && !anchors[target+"#"+anchor] {
				t.Errorf("%s: the link %s leads nowhere", link.place, link.text)
			}
		}
	}
	for _, p := range all {
		if !linked[p.path] {
			t.Errorf("no page links to %s", p.path)
		}
	}
}

func TestEverySourcePathExists(t *testing.T) {
	t.Parallel()
	for _, p := range pages(t) {
		for _, span := range p.spans {
			// Compose makes deploy/data.
			if _, err := os.Stat(inModule(span.text)); err != nil && sourcePath.MatchString(span.text) && span.text != "deploy/data" {
				t.Errorf("%s: there is no %s", span.place, span.text)
			}
		}
	}
}

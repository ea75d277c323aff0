// Package console serves the web console. `make console` builds dist from the sources in web.
package console

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"embed"
	"fmt"
	"net/http"
	"path"
	"strings"
	"sync"
	"time"

	"holdfast/api/problem"
	"holdfast/internal/domain"
)

// AssetPath is where the page looks for its scripts and styles.
const AssetPath = "/console/"

// policy lets the page load only its own files and talk only to this gateway.
// Trusted Types with no policy make the browser refuse to parse any text as HTML.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

//go:embed dist
var dist embed.FS

// The system's table of types varies, and a module script with the wrong one does not run.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8", ".svg": "image/svg+xml",
}

// packed holds each file's gzipped bytes, by name, from its first use on.
var packed sync.Map

// Serve answers / with the page, and paths under AssetPath with its files.
func Serve(w http.ResponseWriter, r *http.Request) {
	name, isAsset := strings.CutPrefix(r.URL.Path, AssetPath)
	if !isAsset {
		name = "index.html"
	}
	content, err := dist.ReadFile("dist/" + name)
	if err != nil {
		problem.Write(w, domain.Errorf(domain.NotFound, "The console has no such file. It is at /."))
		return
	}
	header := w.Header()
	header.Set("Content-Type", contentTypes[path.Ext(name)])
	header.Set("Content-Security-Policy", policy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("X-DNS-Prefetch-Control", "off")
	header.Set("Referrer-Policy", "no-referrer")
	// Names stay the same from one release to the next, so a browser must ask each time.
	header.Set("Cache-Control", "no-cache")
	header.Set("ETag", fmt.Sprintf(`W/"%x"`, sha256.Sum256(content)))
	header.Set("Vary", "Accept-Encoding")
	if strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") && r.Header.Get("Range") == "" {
		header.Set("Content-Encoding", "gzip")
		content = pack(name, content)
	}
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
}

func pack(name string, content []byte) []byte {
	if known, ok := packed.Load(name); ok {
		return known.([]byte)
	}
	var out bytes.Buffer
	writer := gzip.NewWriter(&out)
	_, _ = writer.Write(content) // A buffer takes every write.
	_ = writer.Close()
	packed.Store(name, out.Bytes())
	return out.Bytes()
}

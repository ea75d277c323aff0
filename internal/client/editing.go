package client

import (
	"context"
	"net/http"
	"time"
)

// EditedFile is a text file of the home, as it stands.
type EditedFile struct {
	Path     string `json:"path"`
	Text     string `json:"text"`
	Version  string `json:"version" doc:"To be sent back with an edit. It is absent for a file that does not exist yet"`
	ReadOnly bool   `json:"read_only,omitempty"`
}

// FileEdit is the whole new text of a file.
type FileEdit struct {
	Text    string `json:"text"`
	Version string `json:"version" doc:"The version that was edited. If the file has changed since, the answer is 409"`
}

// Note is a persona or memory file.
type Note struct {
	Path       string     `json:"path" doc:"As tools see it, such as /persona/SOUL.md or /memory/CORE.md"`
	Bytes      int64      `json:"bytes"`
	ModifiedAt *time.Time `json:"modified_at,omitempty" doc:"Left out for a persona file that does not exist yet"`
	ReadOnly   bool       `json:"read_only,omitempty"`
}

// ConfigFile returns the config file, with its secrets hidden.
func (c *Client) ConfigFile(ctx context.Context) (EditedFile, error) {
	return Call[EditedFile](ctx, c, Request{Path: "/config/file"})
}

// SaveConfigFile replaces the config file with an edit of what ConfigFile returned.
func (c *Client) SaveConfigFile(ctx context.Context, edit FileEdit) (EditedFile, error) {
	return Call[EditedFile](ctx, c, Request{Method: http.MethodPut, Path: "/config/file", Body: edit})
}

package rest

import (
	"context"
	"io/fs"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"holdfast/internal/client"
	"holdfast/internal/domain"
	"holdfast/internal/home"
	"holdfast/internal/textedit"
)

const maxNotesListed = 20_000

func (s *server) noteRoutes() {
	route(s, huma.Operation{OperationID: "list-notes", Method: http.MethodGet, Path: "/notes", Summary: "List your persona files, then your memory files"}, s.listNotes)
	route(s, huma.Operation{OperationID: "get-note", Method: http.MethodGet, Path: "/notes/file", Summary: "Read a persona or memory file"}, s.getNote)
	route(s, huma.Operation{
		OperationID: "save-note", Method: http.MethodPut, Path: "/notes/file", Summary: "Create or replace a persona or memory file", MaxBodyBytes: editBodyBytes,
	}, s.saveNote)
}

// noteMounts are /persona and /memory as who's tools see them.
func (s *server) noteMounts(who domain.Principal) []home.Mount {
	user := domain.User{ID: who.ID, Role: domain.AdultRole}
	if who.Admin {
		user.Role = domain.AdminRole
	}
	return slices.DeleteFunc(s.Files.Home.Mounts(user, ""), func(mount home.Mount) bool { return mount.Virtual != "/persona" && mount.Virtual != "/memory" })
}

func isMarkdown(name string) bool {
	return strings.EqualFold(path.Ext(name), ".md") && !strings.Contains("/"+name, "/.")
}

func (s *server) listNotes(_ context.Context, who domain.Principal, in *Paging) (client.List[client.Note], error) {
	var persona, memory []client.Note
	for _, mount := range s.noteMounts(who) {
		noteAt := func(name string) client.Note {
			note := client.Note{Path: path.Join(mount.Virtual, name), ReadOnly: mount.ReadOnly}
			if info, err := os.Lstat(filepath.Join(mount.Host, name)); err == nil {
				note.Bytes, note.ModifiedAt = info.Size(), new(info.ModTime())
			}
			return note
		}
		for _, name := range mount.Files {
			persona = append(persona, noteAt(name))
		}
		if len(mount.Files) > 0 {
			continue
		}
		// A folder that is missing or unreadable has no notes to offer.
		_ = fs.WalkDir(os.DirFS(mount.Host), ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() && isMarkdown(name) {
				memory = append(memory, noteAt(name))
			}
			if len(memory) == maxNotesListed {
				return fs.SkipAll
			}
			return nil
		})
	}
	slices.SortStableFunc(memory, func(a, b client.Note) int { return strings.Compare(path.Dir(a.Path), path.Dir(b.Path)) })
	return windowOf(slices.Concat(persona, memory), in)
}

func (s *server) locateNote(who domain.Principal, name string) (home.Location, textedit.File, error) {
	at, err := home.Resolve(s.noteMounts(who), name)
	if err == nil && !isMarkdown(at.Rel) {
		err = domain.Errorf(domain.Invalid, "Name a Markdown file, such as /memory/topics/travel.md.")
	}
	return at, textedit.File{Folder: at.Mount.Host, Name: at.Rel}, err
}

type noteInput struct {
	Path string `query:"path" required:"true" doc:"Such as /persona/SOUL.md or /memory/CORE.md"`
}

func (s *server) getNote(_ context.Context, who domain.Principal, in *noteInput) (client.EditedFile, error) {
	at, file, err := s.locateNote(who, in.Path)
	if err != nil {
		return client.EditedFile{}, err
	}
	now, err := file.Read()
	return client.EditedFile{Path: at.Virtual, Text: now.Text, Version: now.Version, ReadOnly: at.Mount.ReadOnly}, err
}

type saveNoteInput struct {
	Path string `query:"path" required:"true"`
	Body client.FileEdit
}

func (s *server) saveNote(_ context.Context, who domain.Principal, in *saveNoteInput) (client.EditedFile, error) {
	at, file, err := s.locateNote(who, in.Path)
	if err != nil {
		return client.EditedFile{}, err
	}
	if at.Mount.ReadOnly {
		return client.EditedFile{}, domain.Errorf(domain.Forbidden, "%s is shared by everyone, so only an admin may change it.", at.Virtual)
	}
	saved, err := file.Save(in.Body.Text, in.Body.Version)
	return client.EditedFile{Path: at.Virtual, Text: saved.Text, Version: saved.Version}, err
}

package rest

import (
	"context"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"holdfast/internal/client"
	"holdfast/internal/domain"
	"holdfast/internal/home"
	"holdfast/internal/memory"
	"holdfast/internal/memory/watched"
	"holdfast/internal/textedit"
)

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
	return strings.EqualFold(path.Ext(name), ".md") && !strings.HasPrefix(name, ".") && !strings.Contains(name, "/.")
}

func (s *server) listNotes(ctx context.Context, who domain.Principal, in *Paging) (client.List[client.Note], error) {
	skip, size, err := in.window()
	if err != nil {
		return client.List[client.Note]{}, err
	}
	files, err := s.Memory.Files(ctx, who)
	if err != nil {
		return client.List[client.Note]{}, err
	}
	var notes []client.Note
	for _, mount := range s.noteMounts(who) {
		for _, name := range mount.Files {
			notes = append(notes, noteOf(mount.PathOf(name), watched.Stat(mount.Host, name), mount.ReadOnly))
		}
	}
	passed := min(skip, len(notes))
	notes = notes[passed:]
	for _, file := range files {
		if len(notes) > size {
			break
		}
		switch {
		case file.Err != nil || !file.Info.Mode().IsRegular() || !isMarkdown(file.Path):
		case passed < skip:
			passed++
		default:
			notes = append(notes, noteOf(path.Join(memory.Root, file.Path), file, false))
		}
	}
	return listOf(windowPage(notes, skip, size), func(note client.Note) client.Note { return note }), nil
}

// noteOf takes nil for a persona file that has yet to be written.
func noteOf(name string, file *watched.File, readOnly bool) client.Note {
	note := client.Note{Path: name, ReadOnly: readOnly}
	if file != nil && file.Err == nil {
		note.Bytes, note.ModifiedAt = file.Info.Size(), new(file.Info.ModTime())
	}
	return note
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

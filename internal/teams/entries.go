package teams

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"holdfast/db"
	"holdfast/internal/domain"
	"holdfast/internal/intake"
)

// maxEntryBytes bounds an entry, by kind. An artifact must fit in a tool's result.
var maxEntryBytes = map[string]int{domain.EntryNote: 8 << 10, domain.EntryMessage: 8 << 10, domain.EntryArtifact: 96 << 10}

// CheckEntry returns an entry in its usual spelling, or says what is wrong with it.
func CheckEntry(entry domain.SpaceEntry) (domain.SpaceEntry, error) {
	entry.Kind, entry.Name = strings.ToLower(strings.TrimSpace(entry.Kind)), strings.TrimSpace(entry.Name)
	if entry.Kind == domain.EntryMessage {
		if entry.Name = strings.ToLower(entry.Name); entry.Name == "broadcast" {
			entry.Name = ""
		}
	}
	switch limit, known := maxEntryBytes[entry.Kind]; {
	case !known:
		return entry, domain.Errorf(domain.Invalid, "The kind must be note, message or artifact.")
	case strings.TrimSpace(entry.Content) == "":
		return entry, domain.Errorf(domain.Invalid, "The %s is empty.", entry.Kind)
	case len(entry.Content) > limit:
		return entry, domain.Errorf(domain.TooLarge, "The %s is %d bytes and the limit is %d. Put it in a file in the workspace and name the file.", entry.Kind, len(entry.Content), limit)
	case entry.Name == "" && entry.Kind != domain.EntryMessage:
		return entry, domain.Errorf(domain.Invalid, "The %s needs a name.", entry.Kind)
	}
	return entry, intake.CheckName("name", entry.Name)
}

// Write adds an entry from the run of one of a space's tasks. It is safe to repeat.
func (s *Service) Write(ctx context.Context, member domain.Run, effect string, entry domain.SpaceEntry) error {
	lineage := member.Options.Lineage
	entry.Author = member.Agent() + "/" + lineage.Task
	return s.write(ctx, ownerOf(member), lineage.Space, effect, member.ID, entry)
}

// Post adds an entry of who's own to one of their spaces.
func (s *Service) Post(ctx context.Context, who domain.Principal, id string, entry domain.SpaceEntry) (domain.Space, error) {
	entry.Author = "user"
	if err := s.write(ctx, who, id, domain.NewID(), "", entry); err != nil {
		return domain.Space{}, err
	}
	return s.Space(ctx, who, id)
}

func (s *Service) write(ctx context.Context, who domain.Principal, id, key string, from domain.RunID, entry domain.SpaceEntry) error {
	entry, err := CheckEntry(entry)
	if err != nil {
		return err
	}
	entry.Name, entry.Content = s.Scrubber.String(entry.Name), s.Scrubber.String(entry.Content)
	return s.Store.Tx(ctx, func(tx *db.Tx) error {
		space, err := tx.FindSpace(ctx, who, id)
		if err != nil {
			return err
		}
		known := slices.Clone(space.Plan.Team)
		for _, task := range space.Plan.Tasks {
			known = append(known, task.ID)
		}
		if entry.Kind == domain.EntryMessage && entry.Name != "" && !slices.Contains(known, entry.Name) {
			return domain.Errorf(domain.Invalid, "Nobody in the space is called %q. Name one of %s, or nobody to reach them all.", entry.Name, strings.Join(known, ", "))
		}
		return tx.AddSpaceEntry(ctx, space, key, cmp.Or(from, space.Run), entry)
	})
}

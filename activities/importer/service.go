package importer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"holdfast/db"
	"holdfast/internal/configedit"
	"holdfast/internal/domain"
	"holdfast/internal/jobs"
)

const (
	waitingFolder = stateFolder + "/waiting"
	// maxTurns is how many of a conversation's newest turns are carried, and maxTextBytes bounds each message.
	maxTurns     = 5000
	maxTextBytes = 1 << 20
	// heldAnnotation marks the jobs that Resume starts.
	heldAnnotation = "held_by_import"
)

// Service is the part of an import that needs a gateway. Everything goes to the owner.
type Service struct {
	Target
	Store *db.Store
	Jobs  *jobs.Service
}

// Import runs a whole import.
func (s *Service) Import(ctx context.Context, request ImportRequest) (ImportReport, error) {
	report, err := Run(ctx, s.Target, request)
	if err != nil || request.DryRun {
		return report, err
	}
	finished, err := s.Finish(ctx)
	report.Settle(finished)
	return report, err
}

// Finish adds the jobs and conversations that wait. Their keys make a repeat add nothing twice.
func (s *Service) Finish(ctx context.Context) (ImportReport, error) {
	report := ImportReport{Items: []ImportItem{}}
	if !exists(s.Home.State(waitingFolder)) {
		return report, nil
	}
	release, err := lock(s.Home)
	if err != nil {
		return report, err
	}
	defer release()
	entries, err := os.ReadDir(s.Home.State(waitingFolder))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return report, err
	}
	for _, entry := range entries {
		id, isTicket := strings.CutSuffix(entry.Name(), ".json")
		if !isTicket {
			continue
		}
		path := s.Home.State(waitingFolder, entry.Name())
		item, err := s.redeem(ctx, path)
		if _, refused := errors.AsType[*domain.Error](err); refused {
			item.Outcome, item.Detail, err = NotCarried, domain.MessageOf(err), nil
		}
		if err == nil {
			err = os.Remove(path)
		}
		if err != nil {
			return report, fmt.Errorf("import the %s %q: %w", item.Kind, item.Name, err)
		}
		item.Ticket = id
		report.Items = append(report.Items, item)
	}
	return report, os.RemoveAll(s.Home.State(waitingFolder))
}

func (s *Service) redeem(ctx context.Context, path string) (ImportItem, error) {
	var t ticket
	data, err := os.ReadFile(path)
	if err != nil {
		return ImportItem{Kind: kindData, Name: path}, err
	}
	if json.Unmarshal(data, &t) != nil {
		return ImportItem{Kind: kindData, Name: path}, domain.Errorf(domain.Invalid, "the file is damaged; import again")
	}
	if t.Job != nil {
		return s.addJob(ctx, t)
	}
	return s.addConversation(ctx, t)
}

func (s *Service) addJob(ctx context.Context, t ticket) (ImportItem, error) {
	item := ImportItem{Kind: kindJob, Name: t.Job.Spec.Name, Outcome: Held, Detail: t.Job.summary()}
	if t.Job.WasOn {
		t.Job.Spec.Annotations = map[string]string{heldAnnotation: t.Source}
	}
	began := s.Jobs.Now()
	added, err := s.Jobs.Create(ctx, domain.Owner, jobs.NewJob{Spec: t.Job.Spec, Key: "import:" + t.Source + ":" + digest([]byte(t.Job.ID)), Paused: true})
	if err == nil && added.CreatedAt.Before(began) {
		item.Outcome, item.Detail = Unchanged, ""
	}
	return item, err
}

// addConversation labels the history both ways, since nobody knows what its tools had read.
func (s *Service) addConversation(ctx context.Context, t ticket) (ImportItem, error) {
	from := "the history imported from " + t.Title
	past := db.PastConversation{
		Name: t.Conversation, OtherName: t.Conversation + ":" + t.Source, Label: t.Label, Source: "import:" + t.Source,
		Labels: []domain.Label{{Kind: domain.Untrusted, Source: from}, {Kind: domain.Sensitive, Source: from}},
	}
	for _, turn := range t.Turns {
		past.Turns = append(past.Turns, db.PastExchange{Key: digest([]byte(turn.Key)), Message: turn.Message, Reply: turn.Reply, At: turn.At})
	}
	name, added, err := s.Store.AddPast(ctx, domain.Owner, past)
	item := ImportItem{Kind: kindConversation, Name: t.Conversation, Outcome: Imported, Detail: domain.Count(added, "turn")}
	if added == 0 {
		item.Outcome, item.Detail = Unchanged, ""
	} else if name != t.Conversation {
		item.Detail += ", under the name " + name
	}
	return item, err
}

// Resume starts all that imports have left paused, once: what the owner pauses later stays so.
func (s *Service) Resume(ctx context.Context) (ImportReport, error) {
	if _, err := s.Finish(ctx); err != nil {
		return ImportReport{}, err
	}
	release, err := lock(s.Home)
	if err != nil {
		return ImportReport{}, err
	}
	defer release()
	report := ImportReport{Items: []ImportItem{}}
	l, err := readLedger(s.Home)
	if err != nil {
		return report, err
	}
	// Channels come first, since jobs deliver to them.
	if err := s.resumeSettings(&l, &report); err != nil {
		return report, err
	}
	if err := s.resumeJobs(ctx, &report); err != nil {
		return report, err
	}
	for ticket := range l.Jobs {
		l.Jobs[ticket] = false
	}
	return report, l.save(s.Home)
}

func (s *Service) resumeJobs(ctx context.Context, report *ImportReport) error {
	for paging := (db.Paging{Limit: 100}); ; {
		page, err := s.Jobs.List(ctx, domain.Owner, true, paging)
		if err != nil {
			return err
		}
		for _, held := range page.Items {
			if held.Spec.Annotations[heldAnnotation] == "" {
				continue
			}
			item, err := s.resumeJob(ctx, held)
			if err != nil {
				item.Outcome, item.Detail = Held, domain.MessageOf(err)
			}
			report.Items = append(report.Items, item)
		}
		if paging.Cursor = page.Next; page.Next == "" {
			return nil
		}
	}
}

func (s *Service) resumeJob(ctx context.Context, held domain.Job) (ImportItem, error) {
	item := ImportItem{Kind: kindJob, Name: held.Spec.Name, Outcome: Resumed}
	if plan, err := s.Jobs.Plan(held.Spec.Schedule); err == nil && plan.Once() && plan.At.Before(s.Jobs.Now()) {
		item.Outcome, item.Detail = Held, "its time has passed, and it may have run where it came from; `holdfast cron resume "+held.ID+"` runs it"
	} else if _, err := s.Jobs.Resume(ctx, domain.Owner, held.ID); err != nil {
		return item, err
	}
	_, err := s.Jobs.Edit(ctx, domain.Owner, held.ID, func(spec *domain.JobSpec) error {
		spec.Annotations = maps.Clone(spec.Annotations)
		delete(spec.Annotations, heldAnnotation)
		return nil
	})
	return item, err
}

func (s *Service) resumeSettings(l *ledger, report *ImportReport) error {
	if len(l.Holds) == 0 {
		return nil
	}
	written, err := readDocument(s.configFile())
	if err != nil {
		return err
	}
	var changes []configedit.Change
	for _, h := range slices.DeleteFunc(l.Holds, func(h hold) bool { return !h.in(written).isSet() }) {
		changes = append(changes, h.switchOn())
		report.Items = append(report.Items, ImportItem{Kind: h.Kind, Name: h.name(), Outcome: Resumed})
	}
	if _, err := configedit.Set(s.Options, changes...); err != nil {
		return domain.Errorf(domain.Conflict, "%v", err)
	}
	l.Holds = nil
	return l.save(s.Home)
}

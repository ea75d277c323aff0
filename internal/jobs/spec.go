package jobs

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"holdfast/internal/agents"
	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/intake"
	"holdfast/internal/schedule"
)

const defaultNameRunes = 40

// Prepare checks a job that is being made or rescheduled, fills in its defaults and
// sets its first time. It stores nothing, and its errors are domain errors.
func (s *Service) Prepare(job *domain.Job) error {
	if err := s.check(&job.Spec); err != nil {
		return err
	}
	when, now := &job.Spec.Schedule, s.Now()
	when.Text, when.Timezone = strings.TrimSpace(when.Text), strings.TrimSpace(when.Timezone)
	counted := !when.Since.IsZero()
	if !counted {
		when.Since = now
	}
	plan, err := s.Plan(*when)
	if err != nil {
		return err
	}
	switch {
	case plan.Once():
		// A one-shot keeps the instant that was confirmed, whatever happens to the owner's zone.
		when.Text = "at " + plan.At.In(plan.Zone).Format(time.RFC3339Nano)
	case plan.Every > 0 && !counted:
		when.Since = now.Truncate(time.Second)
		if plan, err = s.Plan(*when); err != nil {
			return err
		}
	}
	first, err := plan.First(now)
	job.NextAt, job.Zone = &first, s.Config().Location().String()
	return err
}

// replan gives a repeating job its first time from now on. A one-shot keeps its time, and so fires once, late if need be.
func (s *Service) replan(job *domain.Job) error {
	plan, err := s.Plan(job.Spec.Schedule)
	if err == nil && !plan.Once() {
		job.NextAt = nextAfter(plan, s.Now())
	}
	return err
}

func nextAfter(plan schedule.Plan, after time.Time) *time.Time {
	if next, found := plan.Next(after); found {
		return &next
	}
	return nil
}

// check refuses a definition that could not work, apart from its schedule, and fills in defaults.
func (s *Service) check(spec *domain.JobSpec) error {
	if spec.Agent != "" {
		if _, err := agents.Load(s.Home, spec.Agent); err != nil {
			return domain.Errorf(domain.Invalid, "%s", domain.MessageOf(err))
		}
	}
	spec.Instructions, spec.Reminder = domain.CleanText(spec.Instructions), domain.CleanText(spec.Reminder)
	text := spec.Instructions + spec.Reminder
	spec.Name = cmp.Or(strings.TrimSpace(spec.Name), nameFrom(text))
	spec.Overlap, spec.Missed = cmp.Or(spec.Overlap, domain.OverlapSkip), cmp.Or(spec.Missed, domain.MissedCatchUp)
	switch {
	case strings.TrimSpace(text) == "" || spec.Instructions != "" && spec.Reminder != "":
		return domain.Errorf(domain.Invalid, "A job needs either instructions for the agent, or a reminder to deliver as it is.")
	case len(text) > config.MaxJobTextBytes:
		return domain.Errorf(domain.TooLarge, "The job's text is %d bytes and the limit is %d. Put it in a file in the workspace and name the file.", len(text), config.MaxJobTextBytes)
	case spec.Reminder != "" && spec.Deliver == nil:
		return domain.Errorf(domain.Invalid, "A reminder must be delivered somewhere, or nobody would see it.")
	case !slices.Contains([]domain.Overlap{domain.OverlapSkip, domain.OverlapQueue, domain.OverlapReplace, domain.OverlapAllow}, spec.Overlap):
		return domain.Errorf(domain.Invalid, "The overlap policy must be skip, queue, replace or allow.")
	case spec.Missed != domain.MissedCatchUp && spec.Missed != domain.MissedSkip:
		return domain.Errorf(domain.Invalid, "The missed-run policy must be catch_up or skip.")
	case spec.Generation > MaxGeneration:
		return domain.Errorf(domain.Forbidden, "This run comes from a chain of %d jobs that made each other, which is the limit. A person must make the next one.", MaxGeneration)
	}
	settings := s.Config()
	return cmp.Or(
		intake.CheckName("job's name", spec.Name), intake.CheckName("model", spec.Model),
		settings.CheckTarget(spec.Deliver), settings.CheckTarget(spec.ApprovalTarget),
	)
}

// CheckTools refuses a list that a person has typed if it names a tool that does not exist.
func (s *Service) CheckTools(names []string) error {
	known := s.ToolNames()
	for _, name := range names {
		if !slices.Contains(known, name) {
			return domain.Errorf(domain.Invalid, "There is no tool %q. The tools are: %s.", domain.Clip(name, 80), strings.Join(known, ", "))
		}
	}
	return nil
}

func nameFrom(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return r <= ' ' || r >= 0x7f && r <= 0xa0 })
	name := []rune(strings.Join(words, " "))
	if len(name) > defaultNameRunes {
		return string(name[:defaultNameRunes-1]) + "…"
	}
	return string(name)
}

// Zone returns the time zone in which a job's times are meant and shown.
func (s *Service) Zone(job domain.Job) *time.Location {
	if plan, err := s.Plan(job.Spec.Schedule); err == nil {
		return plan.Zone
	}
	return s.Config().Location()
}

// NextLocal writes a job's next time with its zone, or returns "" if it will not fire by itself.
func (s *Service) NextLocal(job domain.Job) string {
	if next := job.Upcoming(); next != nil {
		return schedule.Local(*next, s.Zone(job))
	}
	return ""
}

package importer

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/intake"
	"holdfast/internal/schedule"
)

// ticket is a job or a conversation that waits for the database.
type ticket struct {
	Source, Title string
	Job           *job
	Conversation  string
	Label         string
	Turns         []turn
}

// stageJobs leaves the plan's jobs for a gateway.
func (m *move) stageJobs(context.Context) error {
	settings, err := config.Load(m.draft)
	if err != nil {
		return err
	}
	for _, j := range m.jobs {
		when := j.Spec.Schedule
		when.Since = cmp.Or(when.Since, time.Now())
		plan, err := schedule.Parse(when, settings.Location())
		if err == nil {
			_, err = plan.First(time.Now())
		}
		if err != nil {
			m.skip(kindJob, j.Spec.Name, "%s", domain.MessageOf(err))
			continue
		}
		if j.Spec.Schedule.Timezone == "" && j.zoneMatters && settings.Timezone != "" {
			j.Detail = joined("it names no time zone, so it follows "+settings.Timezone+" instead of the machine's", j.Detail)
		}
		j.Spec.Instructions = m.scrubber.String(j.Spec.Instructions)
		if err := m.leave(ImportItem{Kind: kindJob, Name: j.Spec.Name, Detail: j.summary()}, j.ID, ticket{Job: &j}); err != nil {
			return err
		}
	}
	return m.saveLedger()
}

// stageConversations leaves the plan's conversations for a gateway.
func (m *move) stageConversations(ctx context.Context) error {
	results := 0
	for _, c := range m.conversations {
		loaded, err := c.load()
		turns := loaded.turns
		if err == nil {
			err = intake.CheckName("conversation", c.name)
		}
		if err != nil {
			m.skip(kindConversation, c.name, "%v", err)
			continue
		}
		if extra := len(turns) - maxTurns; extra > 0 {
			m.skip(kindConversation, c.name, "its oldest %s, since the limit is %d", domain.Count(extra, "turn"), maxTurns)
			turns = turns[extra:]
		}
		for i, t := range turns {
			turns[i].Message, turns[i].Reply = m.safeText(t.Message), m.safeText(t.Reply)
		}
		if len(turns) > 0 {
			results += loaded.results
			item := ImportItem{Kind: kindConversation, Name: c.name, Detail: domain.Count(len(turns), "turn")}
			err = m.leave(item, turns[len(turns)-1].Key, ticket{Conversation: c.name, Label: c.label, Turns: turns})
		}
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
	}
	if results > 0 {
		m.skip(kindData, domain.Count(results, "tool result"), "a conversation keeps what was said and the names of the tools used, without their results or the model's thinking")
	}
	return nil
}

func (m *move) safeText(text string) string {
	return domain.Clip(domain.CleanText(m.scrubber.String(text)), maxTextBytes)
}

func (m *move) leave(item ImportItem, id string, t ticket) error {
	t.Source, t.Title = m.Name, m.Title
	item.Outcome, item.Ticket = Waiting, digest([]byte(m.Name+"\x00"+item.Kind+"\x00"+item.Name+"\x00"+id))
	if m.dryRun {
		if item.Outcome, item.Ticket = Imported, ""; t.Job != nil {
			item.Outcome = Held
		}
		m.items = append(m.items, item)
		return nil
	}
	m.items = append(m.items, item)
	if _, earlier := m.ledger.Jobs[item.Ticket]; t.Job != nil && !earlier {
		m.ledger.Jobs[item.Ticket] = t.Job.WasOn
	}
	data, err := json.Marshal(t)
	if err != nil {
		return err
	}
	return m.Home.WriteState(waitingFolder+"/"+item.Ticket+".json", data)
}

func (j job) summary() string {
	if j.WasOn {
		return joined(j.Spec.Schedule.Text, j.Detail)
	}
	return joined(j.Spec.Schedule.Text, "it was off, so resuming leaves it paused", j.Detail)
}

package importer

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"holdfast/internal/domain"
	"holdfast/internal/duration"
)

func (o *openClaw) readJobs() error {
	stored, err := readData(o.pathOf(cmp.Or(o.config.at("cron", "store").text(), filepath.Join("cron", "jobs.json"))))
	if err != nil {
		return err
	}
	// A declaration marks a job that OpenClaw makes for itself.
	rows, err := o.state.rows("cron_jobs", "job_json", "WHERE declaration_key IS NULL ORDER BY rowid")
	if err != nil {
		return err
	}
	var all []node
	for _, row := range rows {
		all = append(all, parseJSON(row[0]))
	}
	running := !o.config.at("cron", "enabled").isFalse()
	for _, entry := range append(all, stored.at("jobs").items()...) {
		if id := entry.at("id").or(entry.at("jobId")).text(); !slices.ContainsFunc(o.jobs, func(j job) bool { return j.ID == id }) {
			o.readJob(id, entry, running)
		}
	}
	if len(o.jobs) > 0 || len(namesIn(filepath.Join(o.root, "cron", "runs"))) > 0 {
		o.skip(kindData, "the jobs' run histories", "a job's history starts with its first run here")
	}
	return o.readChecklist()
}

// readChecklist finds the heartbeat's tasks where the newer release keeps them.
func (o *openClaw) readChecklist() error {
	rows, err := o.state.rows("cron_job_scratch", "content", "JOIN cron_jobs USING (store_key, job_id) WHERE declaration_key = ? AND content <> ''", "heartbeat:"+o.main)
	if len(rows) > 0 {
		o.files = slices.DeleteFunc(o.files, func(f file) bool { return f.to == heartbeatFile })
		o.files = append(o.files, file{kind: kindPersona, to: heartbeatFile, content: []byte(rows[0][0])})
	}
	return err
}

func (o *openClaw) readJob(id string, entry node, running bool) {
	name, payload := cmp.Or(entry.at("name").text(), id, "a damaged job"), entry.at("payload")
	when, known := clawSchedule(entry.at("schedule"))
	instructions := cmp.Or(payload.at("message").text(), payload.at("text").text())
	switch kind := payload.at("kind").text(); {
	case !known:
		o.skip(kindJob, name, "its schedule is of the kind %q, and must be at, every or cron", entry.at("schedule", "kind").text())
		return
	case kind != "agentTurn" && kind != "systemEvent" || instructions == "":
		o.skip(kindJob, name, "its payload is of the kind %q; a job here is a request to the agent", kind)
		return
	case entry.at("trigger").isSet():
		o.skip(kindJob, name, "a script decides when it runs, and without that it would run every time")
		return
	}
	j := job{ID: cmp.Or(id, name), WasOn: running && !entry.at("enabled").isFalse(), Spec: domain.JobSpec{
		Name: name, Schedule: when, Instructions: instructions, Model: o.modelNamed(payload.at("model").text()),
		Tools: toolsFor(payload.at("toolsAllow").texts()), RemoveWhenDone: entry.at("deleteAfterRun").isTrue(),
		Deliver: &domain.Target{}, ApprovalTarget: &domain.Target{},
	}}
	j.zoneMatters = entry.at("schedule", "kind").text() == "cron"
	if allowed := payload.at("toolsAllow"); allowed.isSet() && len(allowed.items()) == 0 {
		j.Spec.Tools = []string{}
	}
	if agent := o.agentName(entry.at("agentId").text()); agent != domain.MainAgent {
		j.Spec.Agent = agent
	}
	delivery := entry.at("delivery")
	switch mode, channel, to := delivery.at("mode").text(), strings.ToLower(delivery.at("channel").text()), delivery.at("to").text(); {
	case mode == "none":
		j.Spec.Deliver = nil
	case mode == "webhook":
		j.Detail = "its result goes to the home chat; for its webhook, add webhooks.outbound"
	case to == "" || channel == "" || channel == "last" || channel == "webchat":
	case !slices.ContainsFunc(o.settings, func(s setting) bool { return s.kind == kindChannel && s.path[1] == channel }):
		j.Detail = "its result goes to the home chat instead of " + channel
	default:
		j.Spec.Deliver = chatTarget(channel, to)
	}
	o.jobs = append(o.jobs, j)
}

func chatTarget(channel, to string) *domain.Target {
	to, thread, _ := strings.Cut(strings.TrimPrefix(to, channel+":"), ":topic:")
	for _, prefix := range []string{"channel:", "group:", "room:"} {
		if room, found := strings.CutPrefix(to, prefix); found {
			return &domain.Target{Channel: channel, Room: room, Thread: thread}
		}
	}
	if strings.HasPrefix(to, "-") || strings.HasPrefix(to, "!") {
		return &domain.Target{Channel: channel, Room: to, Thread: thread}
	}
	return &domain.Target{Channel: channel, DM: strings.TrimPrefix(to, "user:")}
}

func clawSchedule(n node) (when domain.Schedule, known bool) {
	when.Timezone = n.at("tz").text()
	switch n.at("kind").text() {
	case "cron":
		when.Text = n.at("expr").text()
	case "at":
		when.Text = "at " + cmp.Or(n.at("at").text(), time.UnixMilli(n.at("atMs").number()).UTC().Format(time.RFC3339))
	case "every":
		when.Text = "every " + n.at("everyMs").text() + "ms"
		if length, err := duration.Parse(n.at("everyMs").text() + "ms"); err == nil {
			when.Text = "every " + duration.Format(length)
		}
		if anchor := time.UnixMilli(n.at("anchorMs").number()); anchor.UnixMilli() > 0 && anchor.Year() < 9999 {
			when.Since = anchor.UTC()
		}
	}
	return when, when.Text != ""
}

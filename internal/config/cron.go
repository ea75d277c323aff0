package config

import (
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"holdfast/internal/domain"
	"holdfast/internal/schedule"
)

// Limits on jobs, wherever they are defined.
const (
	// MaxJobs bounds the jobs in the config, and apart from those, each owner's unfinished ones.
	MaxJobs = 500
	// MaxJobTextBytes bounds a job's instructions or reminder.
	MaxJobTextBytes = 32 << 10
)

// Cron lists the scheduled jobs.
type Cron struct {
	// Enabled false switches off the jobs listed here, and no others.
	Enabled bool      `yaml:"enabled"`
	Jobs    []CronJob `yaml:"jobs"`
}

// CronJob is a run that starts on a schedule.
type CronJob struct {
	ID      string `yaml:"id"`
	Enabled bool   `yaml:"enabled"`
	// Schedule is a cron expression or a phrase, in Timezone or else the config's zone.
	Schedule string `yaml:"schedule"`
	Timezone string `yaml:"timezone"`
	// A job has Instructions for the model, or a Reminder that is delivered as it is.
	Instructions string `yaml:"instructions"`
	Reminder     string `yaml:"reminder"`
	Model        string `yaml:"model"`
	// Tools, unless nil, lists the only tools that the job may call.
	Tools   []string `yaml:"tools"`
	Overlap string   `yaml:"overlap"`
	Missed  string   `yaml:"missed"`
	// ApprovalTarget and Deliver default to the home chat.
	ApprovalTarget *Target `yaml:"approval_target"`
	Deliver        *Target `yaml:"deliver"`
}

// SetDefaults implements strictyaml.Defaulter.
func (c *Cron) SetDefaults() { c.Enabled = true }

func (c *Cron) isOn() bool { return c.Enabled }

func (c *Cron) check(report checker) {
	if len(c.Jobs) > MaxJobs {
		report.fail("jobs", "has %d jobs and the limit is %d", len(c.Jobs), MaxJobs)
	}
	unique(report, "jobs", "id", c.Jobs, func(job CronJob) string { return job.ID })
}

// SetDefaults implements strictyaml.Defaulter.
func (j *CronJob) SetDefaults() { j.Enabled = true }

var jobIDPattern = regexp.MustCompile(`^[\pL\pN][\pL\pN _.-]*$`)

func (j *CronJob) check(c checker) {
	switch {
	case j.ID == domain.HeartbeatJob:
		c.fail("id", "is the built-in heartbeat's; choose another")
	case j.ID == ConsolidationJob:
		c.fail("id", "is kept for memory.consolidate; choose another")
	case j.ID != "" && (!jobIDPattern.MatchString(j.ID) || utf8.RuneCountInString(j.ID) > 48):
		c.fail("id", "expected at most 48 letters, digits, spaces, dots, hyphens and underscores")
	}
	j.checkSchedule(c)
	j.checkText(c)
	c.word("model", &j.Model)
	c.words("tools", j.Tools)
	c.oneOf("overlap", &j.Overlap, string(domain.OverlapSkip), string(domain.OverlapQueue), string(domain.OverlapReplace), string(domain.OverlapAllow))
	c.oneOf("missed", &j.Missed, string(domain.MissedCatchUp), string(domain.MissedSkip))
	if j.Reminder != "" && j.Deliver.Resolve() == nil {
		c.fail("deliver", "cannot be none for a reminder, which nobody would then see")
	}
}

// checkSchedule lets a one-shot be in the past, as it will be at every start after it has fired.
func (j *CronJob) checkSchedule(c checker) {
	j.Timezone = strings.TrimSpace(j.Timezone)
	if _, err := schedule.LoadZone(j.Timezone, time.UTC); err != nil {
		c.fail("timezone", "%v", err)
	} else if strings.TrimSpace(j.Schedule) == "" {
		c.required("schedule", j.Schedule)
	} else if _, err := schedule.Parse(domain.Schedule{Text: j.Schedule, Timezone: j.Timezone}, time.UTC); err != nil {
		c.fail("schedule", "%v", err)
	}
}

func (j *CronJob) checkText(c checker) {
	key, text := "instructions", j.Instructions
	if j.Reminder != "" {
		key, text = "reminder", j.Reminder
	}
	c.required(key, text)
	if j.Reminder != "" && j.Instructions != "" {
		c.fail(key, "cannot be set together with instructions; keep one")
	}
	if len(text) > MaxJobTextBytes {
		c.fail(key, "is %d bytes and the limit is %d; put the text in a file in the workspace and name the file", len(text), MaxJobTextBytes)
	}
}

// Package doctor tries each part of an installation, and says how to mend what fails. It changes nothing.
package doctor

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"holdfast/internal/client"
	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/redact"
)

// Only Fail makes the command fail.
const (
	OK   client.DoctorLevel = "ok"
	Warn client.DoctorLevel = "warn"
	Fail client.DoctorLevel = "fail"
)

// Finding is the result of one check. Each but an OK has a Fix.
type Finding client.DoctorFinding

func fine(part, format string, args ...any) Finding {
	return Finding{Part: part, Level: OK, Message: fmt.Sprintf(format, args...)}
}

// Exam is one installation under examination.
type Exam struct {
	Files config.Options
	// Settings is nil if the config does not load, and Run then makes only the checks that need none.
	Settings *config.Config
	// Gateway is nil unless one runs. Its variables and rights may differ from this shell's, so it does the trying.
	Gateway *client.Client
	Status  client.Status

	configErr error
}

// Begin loads the config and looks for a running gateway.
func Begin(ctx context.Context, files config.Options) Exam {
	gateway, _ := client.ForHome(files.Home) // Without one, the checks are made from here.
	return BeginAt(ctx, files, gateway)
}

// BeginAt is Begin for a gateway that is known. Nil is none.
func BeginAt(ctx context.Context, files config.Options, gateway *client.Client) Exam {
	e := Exam{Files: files}
	e.Settings, e.configErr = config.Load(files)
	if gateway != nil {
		var err error
		if e.Status, err = gateway.Status(ctx); err == nil {
			e.Gateway = gateway
		}
	}
	return e
}

// Run makes the checks side by side, and returns their findings in a fixed order.
func (e Exam) Run(ctx context.Context) []Finding {
	checks := []func(context.Context) []Finding{e.home, e.config, e.rules, e.agents, e.Imports}
	if e.Settings != nil {
		checks = append(checks, e.vault, e.Database, e.temporal, e.Port, e.Models, e.Sandbox, e.channels, e.SharedBots, e.tunnel, e.skills, e.service)
	}
	results := make([][]Finding, len(checks))
	var running sync.WaitGroup
	for i, check := range checks {
		running.Go(func() { results[i] = check(ctx) })
	}
	running.Wait()
	findings := slices.Concat(results...)
	findings = append(findings, e.degraded(findings)...)
	scrubber := new(redact.Scrubber)
	if e.Settings != nil {
		scrubber.Add(e.Settings.SecretValues()...)
	}
	for i := range findings {
		findings[i].Message = scrubber.String(findings[i].Message)
	}
	return findings
}

// degraded adds what the gateway, or else the config, reports and no check has found.
func (e Exam) degraded(found []Finding) (findings []Finding) {
	problems := e.Status.Problems
	if e.Gateway == nil && e.Settings != nil {
		problems = e.Settings.Problems()
	}
	for _, problem := range problems {
		if !slices.ContainsFunc(found, func(f Finding) bool {
			return f.Part == problem.Component && f.Level == Fail || f.Message == problem.Message
		}) {
			findings = append(findings, Finding{problem.Component, Warn, problem.Message, fixFor(problem)})
		}
	}
	return findings
}

func fixFor(problem domain.Problem) string {
	return "Do as that says, then run `holdfast doctor` again. `holdfast logs` may tell more about " + problem.Component + "."
}

package model

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"holdfast/db"
	"holdfast/internal/domain"
	"holdfast/internal/llm"
	"holdfast/internal/llm/catalog"
	"holdfast/internal/sleep"
)

const (
	maxRetries = 3
	firstRetry = 500 * time.Millisecond
	// A longer Retry-After than these passes the model over: the first while another is left to ask.
	maxRetryAfterWithFallback = 15 * time.Second
	maxRetryAfter             = 2 * time.Minute

	// The pause between rounds doubles from firstPause to usualPause, and further only to make maxSetbacks last.
	firstPause = 2 * time.Second
	usualPause = 30 * time.Second
	// maxSetbacks leaves 60 of the activity's 360 attempts for crashes and database outages.
	maxSetbacks = 300
)

// setback is a failed call, as the tape keeps it.
type setback struct {
	domain.ModelRetry
	Model string `json:"model"`
	Cause string `json:"cause"`
	// Round is 0 for the first pass over the models, and counts the passes of a run that waits.
	Round int `json:"round"`
	// Passing says that the same call may succeed later.
	Passing    bool          `json:"passing"`
	At         time.Time     `json:"at"`
	RetryAfter time.Duration `json:"retry_after,omitempty"`
}

func (s setback) due() time.Time { return s.At.Add(s.RetryAfter) }

// modelTry is a call to make, no sooner than at.
type modelTry struct {
	model string
	round int
	at    time.Time
}

// failover decides a step's next call from its setbacks alone, so that a crash neither resets nor uses up any.
type failover struct {
	models []string
	// patience is how long to go on once every model has failed.
	patience time.Duration
	// unusable says why other models cannot be asked at all.
	unusable []error
}

func latest(past []setback, model string) (last setback, tries int) {
	for _, failed := range past {
		if failed.Model == model {
			last, tries = failed, tries+1
		}
	}
	return last, tries
}

// next returns false when there is nothing left to try.
func (f failover) next(past []setback) (modelTry, bool) {
	if len(past) == 0 {
		return modelTry{model: f.models[0]}, true
	}
	now := past[len(past)-1]
	for i, model := range f.models {
		longest := maxRetryAfterWithFallback
		if i == len(f.models)-1 {
			longest = maxRetryAfter
		}
		switch last, tries := latest(past, model); {
		case tries == 0, last.Passing && last.Round < now.Round && !last.due().After(now.At):
			return modelTry{model: model, round: now.Round, at: now.At}, true
		case last.Passing && now.Round == 0 && tries <= maxRetries && last.RetryAfter <= longest:
			return modelTry{model: model, at: last.At.Add(max(firstRetry<<(tries-1), last.RetryAfter))}, true
		}
	}
	return f.nextRound(past)
}

// nextRound waits for the models whose failure may pass.
func (f failover) nextRound(past []setback) (modelTry, bool) {
	var hopes []setback
	for _, model := range f.models {
		if last, _ := latest(past, model); last.Passing {
			hopes = append(hopes, last)
		}
	}
	now, deadline := past[len(past)-1], past[0].At.Add(f.patience)
	left, rounds := deadline.Sub(now.At), (maxSetbacks-len(past))/max(len(hopes), 1)
	if len(hopes) == 0 || left <= 0 || rounds <= 0 {
		return modelTry{}, false
	}
	const mostDoublings = 20
	start := now.At.Add(min(firstPause<<min(now.Round, mostDoublings), max(usualPause, left/time.Duration(rounds)), left))
	if soonest := slices.MinFunc(hopes, func(a, b setback) int { return a.due().Compare(b.due()) }).due(); soonest.After(start) {
		start = soonest
	}
	first := slices.IndexFunc(hopes, func(hope setback) bool { return !hope.due().After(start) })
	return modelTry{model: hopes[first].Model, round: now.Round + 1, at: start}, !start.After(deadline)
}

// verdict is the one error that the run ends with.
func (f failover) verdict(past []setback) string {
	var lines []string
	for _, model := range f.models {
		last, tries := latest(past, model)
		if tries > 1 {
			last.Cause += fmt.Sprintf(" (Tried %d times.)", tries)
		}
		if len(f.models)+len(f.unusable) > 1 {
			last.Cause = "- " + model + ": " + last.Cause
		}
		lines = append(lines, last.Cause)
	}
	for _, err := range f.unusable {
		lines = append(lines, "- "+domain.MessageOf(err))
	}
	if len(lines) > 1 {
		lines = slices.Insert(lines, 0, "No model could answer.")
	}
	if now := past[len(past)-1]; now.Round > 0 {
		lines = append(lines, fmt.Sprintf("The run waited %s for a provider; agent.provider_wait sets the limit.", now.At.Sub(past[0].At).Round(time.Second)))
	}
	return strings.Join(lines, "\n")
}

// pickModel returns the model whose turn it is. name is the run's own choice, if any.
func (a *attempt) pickModel(ctx context.Context, name string) (llm.Model, error) {
	models, unusable := catalog.Chain(a.config, name)
	if len(models) == 0 {
		return nil, unusable[0]
	}
	var worked string
	if a.step > 1 && len(models) > 1 {
		before, _, err := a.Store.ModelReply(ctx, domain.StepRef{Run: a.run.ID, Step: a.step - 1})
		if err != nil {
			return nil, err
		}
		worked = before.Data.Message.Model
	}
	a.failover = failover{unusable: unusable}
	if a.run.Source != "" {
		a.failover.patience = a.config.Agent.ProviderWait.Std()
	}
	byName := map[string]llm.Model{}
	for _, model := range models {
		place := len(byName)
		if model.Name() == worked {
			place = 0
		}
		a.failover.models, byName[model.Name()] = slices.Insert(a.failover.models, place, model.Name()), model
	}
	var past []setback
	if !a.first {
		var err error
		if past, err = a.setbacks(ctx, a.Store.Reader); err != nil {
			return nil, err
		}
	}
	var ok bool
	if a.asking, ok = a.failover.next(past); !ok { // The config has changed since the last setback.
		return nil, domain.Errorf(domain.Unavailable, "%s", a.failover.verdict(past))
	}
	// Temporal has done the waiting, unless a crash came between the setback and its report.
	return byName[a.asking.model], sleep.For(ctx, time.Until(a.asking.at))
}

func (a *attempt) setbackKey(number int) string { return fmt.Sprintf("%d/%d", a.step, number) }

func (a *attempt) setbacks(ctx context.Context, tape db.Reader) (past []setback, err error) {
	for {
		failed, found, err := db.Lookup[setback](ctx, tape, a.run.ID, domain.StepModelRetry, a.setbackKey(len(past)))
		if !found {
			return past, err
		}
		past = append(past, failed.Data)
	}
}

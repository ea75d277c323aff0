// Package hooks speaks to the owner's commands and HTTP receivers: it sends one
// an event and reads its answer. activities/hooks decides when.
package hooks

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/home"
	"holdfast/internal/redact"
)

const (
	// MaxAnswerBytes bounds what a before hook may answer.
	MaxAnswerBytes = 1 << 20
	maxReasonBytes = 1000
)

var errLongAnswer = fmt.Errorf("its answer is longer than %d bytes", MaxAnswerBytes)

// Event is what a hook is sent.
type Event struct {
	ID     string           `json:"id"`
	Event  domain.HookEvent `json:"event"`
	Timing string           `json:"timing"`
	Hook   string           `json:"hook"`
	// Run is empty before MessageReceived, when there is none yet.
	Run          domain.RunID    `json:"run_id,omitempty"`
	Conversation string          `json:"conversation"`
	User         string          `json:"user_id"`
	Origin       domain.Origin   `json:"origin"`
	Source       string          `json:"source,omitempty"`
	Test         bool            `json:"test,omitempty"`
	Data         domain.HookData `json:"data"`
}

// EventOf describes an event of a run.
func EventOf(run domain.Run, id string, data domain.HookData) Event {
	source, _ := run.Began() // Delegating is no way round a hook that goes by the source.
	return Event{ID: id, Run: run.ID, Conversation: run.Conversation, User: run.Author, Origin: run.Origin, Source: source, Data: data}
}

// Caller runs hooks. It is safe for concurrent use.
type Caller struct {
	Config   func() *config.Config
	Home     home.Dir
	Scrubber *redact.Scrubber
	Logger   *slog.Logger

	// failures holds a failure under the name of each hook whose last call failed.
	failures sync.Map
}

type failure struct {
	cause string
	at    time.Time
}

// passing marks a failure that another try may not meet.
type passing struct{ error }

// Ask runs a before hook. A failure of the hook is an outcome; the only error is that ctx ended.
func (c *Caller) Ask(ctx context.Context, hook config.Hook, event Event) (domain.HookOutcome, error) {
	var outcome domain.HookOutcome
	answer, err := c.call(ctx, hook, event)
	if ctx.Err() != nil {
		return outcome, ctx.Err()
	}
	if err == nil {
		outcome, err = c.readAnswer(hook.Event, answer)
	}
	if err != nil {
		outcome = domain.HookOutcome{Action: domain.HookBlock}
		if hook.OnError == string(domain.HookAllow) {
			outcome.Action = domain.HookAllow
		}
	}
	outcome.Hook, outcome.Event, outcome.Error = hook.Name, hook.Event, c.note(hook.Name, event, err)
	return outcome, nil
}

// Tell runs an after hook, and says whether its failure is worth another try.
func (c *Caller) Tell(ctx context.Context, hook config.Hook, event Event) (outcome domain.HookOutcome, again bool, err error) {
	_, err = c.call(ctx, hook, event)
	if err != nil && ctx.Err() != nil {
		return outcome, false, ctx.Err()
	}
	outcome = domain.HookOutcome{Hook: hook.Name, Event: hook.Event, Action: domain.HookDone, Error: c.note(hook.Name, event, err)}
	if err != nil {
		outcome.Action = domain.HookFailed
	}
	_, again = errors.AsType[passing](err)
	return outcome, again, nil
}

// Missed is the outcome of an after hook that could not be run.
func (c *Caller) Missed(in domain.HookInput, cause string) domain.HookOutcome {
	return domain.HookOutcome{Hook: in.Hook, Event: in.Event, Action: domain.HookFailed, Error: c.note(in.Hook, Event{ID: in.EventID()}, errors.New(cause))}
}

func (c *Caller) call(ctx context.Context, hook config.Hook, event Event) ([]byte, error) {
	event.Event, event.Timing, event.Hook = hook.Event, hook.Timing, hook.Name
	body, err := json.Marshal(event)
	if err == nil {
		body, err = c.scrubJSON(body)
	}
	if err != nil {
		return nil, fmt.Errorf("its event could not be encoded: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, hook.Timeout.Std())
	defer cancel()
	if len(hook.Command) > 0 {
		return c.execute(ctx, hook, append(body, '\n'))
	}
	return post(ctx, hook, event.ID, body)
}

// note makes a failure visible until the hook next works, and returns it as text.
func (c *Caller) note(name string, event Event, err error) string {
	if err == nil {
		if !event.Test {
			c.failures.Delete(name)
		}
		return ""
	}
	cause := c.brief(err.Error())
	if !event.Test {
		c.failures.Store(name, failure{cause: cause, at: time.Now()})
		c.Logger.Warn("a hook failed", "hook", name, "event", event.ID, "error", cause)
	}
	return cause
}

func (c *Caller) brief(text string) string {
	return domain.Clip(c.Scrubber.String(domain.CleanText(text)), maxReasonBytes)
}

// scrubJSON works on the decoded strings, so that escapes hide no secret and the JSON stays whole.
func (c *Caller) scrubJSON(encoded []byte) ([]byte, error) {
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		return nil, err
	}
	// Without HTML escapes, a hook that greps for && finds it.
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(c.scrub(value))
	return bytes.TrimSpace(out.Bytes()), err
}

func (c *Caller) scrub(value any) any {
	switch value := value.(type) {
	case string:
		return c.Scrubber.String(value)
	case []any:
		for i, item := range value {
			value[i] = c.scrub(item)
		}
	case map[string]any:
		clean := make(map[string]any, len(value))
		for key, item := range value {
			clean[c.Scrubber.String(key)] = c.scrub(item)
		}
		return clean
	}
	return value
}

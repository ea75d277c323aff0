// Package tools defines what a tool is, and runs each call's effect at most once.
package tools

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"holdfast/activities/sandbox"
	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/folders"
	"holdfast/internal/home"
)

// Retry says what may be done about an effect that was claimed and has no result.
type Retry int

// The kinds of retry. The zero value is the safe one.
const (
	// OnceOnly effects are never tried again; their outcome is reported as unknown.
	OnceOnly Retry = iota
	// Repeatable effects change nothing, or the same thing each time.
	Repeatable
	// Keyed effects can tell from their id or target whether they have happened.
	Keyed
	// Reattachable effects go on by themselves, and the tool is a Placed one.
	Reattachable
)

// ErrOutcomeUnknown is returned by a tool that cannot tell whether its effect happened.
// A domain error joined to it tells the model why.
var ErrOutcomeUnknown = errors.New("the outcome is unknown")

// Tool is something that the model can call. A domain error from any method
// goes to the model as the call's result; any other error is retried.
type Tool interface {
	Spec() domain.ToolSpec
	Retry() Retry
	// Describe says what the call would do now, and changes nothing. The
	// arguments already fit the schema. The registry fills in Tool and Arguments.
	Describe(ctx context.Context, run domain.Run, arguments json.RawMessage) (domain.Action, error)
	Run(ctx context.Context, call Call) (Result, error)
}

// Varying is a tool whose kind of retry depends on the call. Its Retry gives the strictest.
type Varying interface {
	RetryOf(action domain.Action) Retry
}

// RepeatableIfRead is RetryOf for a tool whose calls to another service either only read, or are once-only.
func RepeatableIfRead(action domain.Action) Retry {
	if action.Operation == domain.ReadExternal {
		return Repeatable
	}
	return OnceOnly
}

func retryOf(tool Tool, action domain.Action) Retry {
	if varying, ok := tool.(Varying); ok {
		return varying.RetryOf(action)
	}
	return tool.Retry()
}

// Placed is a tool whose effects live outside this process.
type Placed interface {
	// Place prepares where the effect will run, and names that place.
	Place(ctx context.Context, run domain.Run, action domain.Action) (string, error)
	// Stop ends the effect, or keeps it from ever starting.
	Stop(ctx context.Context, effect domain.Effect) error
}

// Held is a tool whose calls need something that lives on one host. In a cluster they return there.
// A Placed tool is held by its conversation without saying so.
type Held interface {
	// HeldAs names that thing, or returns "" if any host will do.
	HeldAs(run domain.Run) string
}

// ConversationThing names the sandboxes and the browser of a conversation, which stay together.
func ConversationThing(conversationID string) string { return "conversation/" + conversationID }

// Call is an action that the guard has admitted and an attempt has claimed.
type Call struct {
	Ref    domain.CallRef
	Run    domain.Run
	Action domain.Action
	Effect domain.Effect
	// Resumed is true when an earlier attempt made the claim.
	Resumed bool
	Secrets []sandbox.Secret
}

// Result is what a tool tells the model.
type Result struct {
	Text    string
	IsError bool
	// Read lists the files whose content Text shows, so that the guard can label it.
	Read []string
	// Data goes on the tape for programs, and not to the model. It holds ids and numbers, since nothing scrubs it.
	Data map[string]any
	// Media are images or PDFs for the model to see, from domain.MediaOf. Nothing scrubs them.
	Media []domain.Media
	// Labels are those of data that the guard could not foresee, such as another agent's.
	Labels []domain.Label
	// Children are delegated runs that wait for their workflows.
	Children []domain.RunID
	// Park, if above zero, says that a Keyed call has no result yet. It is run again when its run is woken, or after this long.
	Park time.Duration
	// Alongside lets the model's later calls go ahead while this one is parked.
	Alongside bool
	// Closing, if set, ends the turn with this reply.
	Closing string
}

// Reach returns the folders that a run's prompt, file tools and commands may use.
func Reach(dir home.Dir, settings *config.Config, run domain.Run) []home.Mount {
	mounts := dir.Mounts(run.By(), run.ConversationID)
	for _, folder := range folders.Granted(dir, settings, run) {
		mounts = append(mounts, home.Mount{Virtual: folder.Virtual(), Host: folder.Path, ReadOnly: !folder.Write, ReadOnlyForCommands: !folder.Write})
	}
	if !run.Options.NoPrivateMemory {
		return mounts
	}
	for i := range mounts {
		mounts[i].Files = slices.DeleteFunc(slices.Clone(mounts[i].Files), func(name string) bool {
			return strings.EqualFold(name, "USER.md") || strings.EqualFold(name, "MEMORY.md")
		})
	}
	// A persona mount with no names left would expose its whole folder.
	return slices.DeleteFunc(mounts, func(mount home.Mount) bool {
		return mount.Virtual == "/memory" || mount.Virtual == home.HouseholdRoot || mount.Virtual == "/persona" && len(mount.Files) == 0
	})
}

package browser

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"holdfast/activities/tools"
	"holdfast/activities/tools/web"
	"holdfast/internal/browser"
	"holdfast/internal/domain"
)

const maxTypedBytes = 64 << 10

type clickInput struct {
	Ref     int  `json:"ref" jsonschema:"The control's number in the latest reading of the page"`
	Confirm bool `json:"confirm,omitempty" jsonschema:"Answer OK if the page then asks; by default it is dismissed"`
}

type typeInput struct {
	clickInput
	Text   string `json:"text" jsonschema:"Replaces the field's content; for a list, the option to choose"`
	Submit bool   `json:"submit,omitempty" jsonschema:"Press Enter afterwards"`
}

// actor is browser_click, or browser_type. Nobody knows what a page does with either, so both count as writes.
type actor struct {
	window
	types bool
}

func (a actor) Spec() domain.ToolSpec {
	if a.types {
		return tools.SpecFor[typeInput]("browser_type", "Fill in a field of the browser's page, and read the page again.")
	}
	return tools.SpecFor[clickInput]("browser_click", "Click a control of the browser's page, and read the page again.")
}

func (actor) Retry() tools.Retry { return tools.OnceOnly }

func (a actor) Describe(_ context.Context, run domain.Run, arguments json.RawMessage) (domain.Action, error) {
	in, err := tools.Arguments[typeInput](arguments)
	if err != nil {
		return domain.Action{}, err
	}
	if len(in.Text) > maxTypedBytes {
		return domain.Action{}, domain.Errorf(domain.TooLarge, "The text has %d bytes, and the limit is %d.", len(in.Text), maxTypedBytes)
	}
	view, err := a.pool.Seen(run.ConversationID)
	if err != nil {
		return domain.Action{}, err
	}
	target, err := siteOf(view)
	if err != nil {
		return domain.Action{}, err
	}
	control, err := view.Control(in.Ref)
	verb := "click"
	if a.types {
		verb = "type into"
	}
	action := web.Reaching(target, domain.WriteExternal, "")
	action.Summary = fmt.Sprintf("On %s, %s the %s", domain.Clip(view.URL, 200), verb, control)
	action.Object = view.URL + " " + control
	return action, err
}

func (a actor) Run(ctx context.Context, call tools.Call) (tools.Result, error) {
	in, err := tools.Arguments[typeInput](call.Action.Arguments)
	if err != nil {
		return tools.Result{}, err
	}
	input := browser.Input{Ref: in.Ref, Confirm: in.Confirm, Submit: in.Submit}
	if a.types {
		input.Text = &in.Text
	}
	view, sent, err := a.pool.Act(ctx, call.Run.ConversationID, input)
	if err != nil && sent {
		return tools.Result{}, errors.Join(tools.ErrOutcomeUnknown, err)
	}
	return a.show(view, 0), err
}

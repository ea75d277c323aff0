// Package surface holds the tool with which the agent draws in the web console.
package surface

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"holdfast/activities/tools"
	"holdfast/db"
	"holdfast/internal/a2ui"
	"holdfast/internal/domain"
)

const description = `Show a panel in the chat, or change one, when a table, chart or form serves better than prose. ` +
	`The ops are a JSON patch of {"components": []}; append with {"op": "add", "path": "/components/-", "value": {"id", "type", "props"}}. Types and props:
text {value, tone: normal|muted|success|critical}; markdown {value}; list {items, ordered}; table {columns, rows: [[cell]]}; chart {title, series: [{label, value}]};
form {title, submitLabel, fields: [{id, label, type: text|email|number|select|checkbox, hint, required, defaultValue, options, min, max}]}.
After showing a form, end your turn: the answer is the user's next message. A form takes one answer until you change it. Never ask for secrets in one.`

// schema is written out because an op's value has no one Go type.
const schema = `{"type": "object", "required": ["surface", "ops"], "additionalProperties": false, "properties": {
	"surface": {"type": "string", "description": "The panel's name. Use it again to change that panel."},
	"ops": {"type": "array", "items": {"type": "object", "required": ["op", "path"], "additionalProperties": false, "properties": {
		"op": {"type": "string", "enum": ["add", "replace", "remove"]}, "path": {"type": "string"}, "value": {"description": "Any JSON; none for remove"}}}}}}`

type input struct {
	Surface string    `json:"surface"`
	Ops     []a2ui.Op `json:"ops"`
}

// Tool is show_ui.
type Tool struct{ Store *db.Store }

// Spec implements tools.Tool.
func (Tool) Spec() domain.ToolSpec {
	return domain.ToolSpec{Name: "show_ui", Description: description, Schema: json.RawMessage(schema)}
}

// OfferedTo implements tools.Conditional. No other client would show anything, and nobody watches a delegated run's chat.
func (Tool) OfferedTo(run domain.Run) bool {
	return run.Origin == domain.OriginConsole && run.Options.Lineage == nil
}

// Retry implements tools.Tool. A patch is recorded under its call.
func (Tool) Retry() tools.Retry { return tools.Keyed }

// Describe implements tools.Tool. Like a reply, a surface reaches only the conversation's own user.
func (Tool) Describe(context.Context, domain.Run, json.RawMessage) (domain.Action, error) {
	return domain.Action{Summary: "Show a panel in this chat", Operation: domain.ReadLocal, Settled: true}, nil
}

// Run implements tools.Tool.
func (t Tool) Run(ctx context.Context, call tools.Call) (tools.Result, error) {
	in, err := tools.Arguments[input](call.Action.Arguments)
	if err != nil {
		return tools.Result{}, err
	}
	var shown domain.Surface
	err = t.Store.InRun(ctx, call.Run.ID, func(run *db.RunTx) (err error) {
		if run.Run().State.Closed() {
			return domain.Errorf(domain.Conflict, "Not shown: the turn ended first.")
		}
		shown, err = run.PatchSurface(ctx, call.Ref, in.Surface, func(before domain.Surface) (domain.Surface, error) {
			return a2ui.Patch(before, in.Ops, call.Ref.EffectID())
		})
		return err
	})
	lines := []string{fmt.Sprintf("The panel is shown, with %d components.", len(shown.Components))}
	for i, component := range shown.Components {
		lines = append(lines, fmt.Sprintf("/components/%d: %s %q", i, component.Type, component.ID))
	}
	return tools.Result{Text: strings.Join(lines, "\n")}, err
}

// Package payload lets a webhook's run read the whole of a body that it was shown only part of.
package payload

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"

	"holdfast/activities/tools"
	"holdfast/db"
	"holdfast/internal/domain"
	"holdfast/internal/webhooks"
)

const pageBytes = 32 << 10

type input struct {
	Path   string `json:"path,omitempty" jsonschema:"A field of a JSON or form body, such as issue.body, commits.0 or commits.*.message. Leave out for the whole body"`
	Offset int    `json:"offset,omitempty" jsonschema:"Where to go on from, as the previous page said"`
	Back   int    `json:"back,omitempty" jsonschema:"1 for the delivery before this one in the conversation, and so on"`
}

type reader struct{ store *db.Store }

// New returns the tool read_webhook_body.
func New(store *db.Store) tools.Tool { return reader{store} }

func (reader) Spec() domain.ToolSpec {
	return tools.SpecFor[input](webhooks.PayloadTool, "Read the full body of the webhook delivery, by field or a page at a time.")
}

func (reader) Retry() tools.Retry { return tools.Repeatable }

// OfferedTo implements tools.Conditional.
func (reader) OfferedTo(run domain.Run) bool {
	return webhooks.StartedRun(run) || run.ForkedFrom() != nil && webhooks.StartedRun(domain.Run{Source: run.Options.FirstSource})
}

func (reader) Describe(_ context.Context, run domain.Run, arguments json.RawMessage) (domain.Action, error) {
	in, err := tools.Arguments[input](arguments)
	if err == nil && (in.Offset < 0 || in.Back < 0) {
		err = domain.Errorf(domain.Invalid, "Bad arguments: offset and back cannot be negative.")
	}
	return domain.Action{
		Summary: "Read the body of a delivery to " + run.Options.SourceTitle, Operation: domain.ReadLocal, Settled: true,
		Labels: []domain.Label{{Kind: domain.Untrusted, Source: run.Options.SourceTitle}},
	}, err
}

func (r reader) Run(ctx context.Context, call tools.Call) (tools.Result, error) {
	in, err := tools.Arguments[input](call.Action.Arguments)
	if err != nil {
		return tools.Result{}, err
	}
	original := call.Run
	// A fork reads the delivery that its original had.
	for original.ForkedFrom() != nil {
		if original, err = r.store.LoadRun(ctx, original.ForkedFrom().Of); err != nil {
			return tools.Result{}, err
		}
	}
	run, err := r.store.WebhookRun(ctx, original, in.Back)
	if err != nil {
		return tools.Result{}, err
	}
	post, err := webhooks.StoredPost(ctx, r.store.Reader, run)
	if err != nil {
		return tools.Result{}, err
	}
	text, what, err := choose(webhooks.PayloadOf(post), in.Path)
	if err != nil {
		return tools.Result{}, err
	}
	if in.Offset > len(text) {
		return tools.Result{}, domain.Errorf(domain.Invalid, "The offset is past the end, which is at %d.", len(text))
	}
	from, to := domain.RuneStart(text, in.Offset), domain.RuneStart(text, min(in.Offset+pageBytes, len(text)))
	note := fmt.Sprintf("Bytes %d to %d of %d, of %s.", from, to, len(text), what)
	if to < len(text) {
		note += fmt.Sprintf(" For more, call again with offset %d.", to)
	}
	return tools.Result{Text: webhooks.Fence(text[from:to]) + "\n" + note}, nil
}

// choose returns the text to page through, and what it is.
func choose(body webhooks.Payload, path string) (text, what string, err error) {
	switch {
	case path == "" && body.Format == webhooks.FormatBinary:
		return base64.StdEncoding.EncodeToString(body.Raw), "the binary body in base64", nil
	case path == "":
		return body.Text, "the body", nil
	}
	var values strings.Builder
	for value := range body.Values(path) {
		values.WriteString(value + "\n")
	}
	if values.Len() == 0 {
		return "", "", domain.Errorf(domain.NotFound, "The body (%s) has no field %q. Leave out path to read all of it.", body.Format, domain.Clip(path, 200))
	}
	return strings.TrimSuffix(values.String(), "\n"), "the field", nil
}

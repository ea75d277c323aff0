package tools

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"holdfast/internal/domain"
)

// MaxArgumentBytes bounds the arguments of one call.
const MaxArgumentBytes = 1 << 20

// Conditional is a tool that only some runs have a use for.
type Conditional interface {
	OfferedTo(run domain.Run) bool
}

// Registry holds the tools. The zero value is empty. Add them all before it is shared.
type Registry struct {
	// Offers, if set, picks the tools that a user's model is told of. The guard refuses the others.
	Offers func(user domain.User, tool string) bool

	entries []entry
	sources []Source
}

type entry struct {
	tool   Tool
	spec   domain.ToolSpec
	schema *jsonschema.Resolved
}

// Add registers tools, in the order that models will see them.
func (r *Registry) Add(tools ...Tool) error {
	for _, tool := range tools {
		spec := tool.Spec()
		if slices.Contains(r.Names(), spec.Name) {
			return fmt.Errorf("two tools are named %s", spec.Name)
		}
		var schema jsonschema.Schema
		if err := json.Unmarshal(spec.Schema, &schema); err != nil {
			return fmt.Errorf("read the schema of %s: %w", spec.Name, err)
		}
		resolved, err := schema.Resolve(nil)
		if err != nil {
			return fmt.Errorf("resolve the schema of %s: %w", spec.Name, err)
		}
		r.entries = append(r.entries, entry{tool: tool, spec: spec, schema: resolved})
	}
	return nil
}

// Names lists every tool.
func (r *Registry) Names() []string {
	var names []string
	for _, entry := range r.all() {
		names = append(names, entry.spec.Name)
	}
	return names
}

// Specs describes the tools that a run may call.
func (r *Registry) Specs(run domain.Run) []domain.ToolSpec {
	var specs []domain.ToolSpec
	for _, entry := range r.all() {
		if entry.offeredTo(run) && (r.Offers == nil || r.Offers(run.By(), entry.spec.Name)) {
			specs = append(specs, entry.spec)
		}
	}
	return specs
}

func (e entry) offeredTo(run domain.Run) bool {
	if conditional, ok := e.tool.(Conditional); ok && !conditional.OfferedTo(run) {
		return false
	}
	return run.Options.Tools == nil || slices.Contains(run.Options.Tools, e.spec.Name)
}

// Find returns a tool that the run may call, or NotFound.
func (r *Registry) Find(run domain.Run, name string) (Tool, error) {
	found, err := r.find(run, name)
	return found.tool, err
}

func (r *Registry) find(run domain.Run, name string) (entry, error) {
	all := r.all()
	if i := slices.IndexFunc(all, func(e entry) bool { return e.spec.Name == name && e.offeredTo(run) }); i >= 0 {
		return all[i], nil
	}
	var offered []string
	for _, entry := range all {
		if entry.offeredTo(run) {
			offered = append(offered, entry.spec.Name)
		}
	}
	return entry{}, domain.Errorf(domain.NotFound, "Unknown tool %q. The tools are: %s.", domain.Clip(name, 80), strings.Join(offered, ", "))
}

// Describe checks a call and says what it would do now. A domain error is the model's to correct.
func (r *Registry) Describe(ctx context.Context, run domain.Run, call domain.ToolCall) (domain.Action, error) {
	r.AwaitTool(ctx, call.Name)
	found, err := r.find(run, call.Name)
	if err != nil {
		return domain.Action{}, err
	}
	arguments, err := found.canonical(call)
	if err != nil {
		return domain.Action{}, domain.Errorf(domain.Invalid, "Bad arguments for %s: %s. Nothing was run.", call.Name, domain.Clip(err.Error(), 400))
	}
	action, err := found.tool.Describe(ctx, run, arguments)
	action.Tool, action.Arguments = call.Name, arguments
	return action, err
}

// canonical gives equal arguments equal bytes, and leaves no room to read them
// two ways: keys are sorted and unique, and only those of the schema remain.
func (e entry) canonical(call domain.ToolCall) (json.RawMessage, error) {
	if call.Malformed != "" {
		return nil, fmt.Errorf("they were cut off or are not a JSON object: %s", call.Malformed)
	}
	if len(call.Arguments) > MaxArgumentBytes {
		return nil, fmt.Errorf("they are %d bytes and the limit is %d", len(call.Arguments), MaxArgumentBytes)
	}
	// The validator needs floats, which would round large numbers in what is kept.
	var checked, kept map[string]any
	exact := json.NewDecoder(bytes.NewReader(call.Arguments))
	exact.UseNumber()
	if err := exact.Decode(&kept); err != nil {
		return nil, err
	}
	if err := json.Unmarshal(call.Arguments, &checked); err != nil {
		return nil, err
	}
	// Models often send null for an option that they leave out.
	for _, arguments := range []map[string]any{checked, kept} {
		maps.DeleteFunc(arguments, func(_ string, value any) bool { return value == nil })
	}
	if err := e.validate(checked); err != nil {
		return nil, fmt.Errorf("%s", strings.TrimPrefix(err.Error(), "validating root: "))
	}
	return json.Marshal(kept)
}

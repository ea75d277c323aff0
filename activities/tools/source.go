package tools

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
)

// Source offers tools that come and go while the gateway runs.
type Source interface {
	// Tools returns at once with those that are known now.
	Tools() []Tool
	// Await gives a source that is just starting a bounded time to learn its tools.
	Await(ctx context.Context)
}

// AddSource adds a source, whose tools follow the fixed ones. Call it before the registry is shared.
func (r *Registry) AddSource(source Source) { r.sources = append(r.sources, source) }

// Await waits for the sources that are just starting.
func (r *Registry) Await(ctx context.Context) {
	for _, source := range r.sources {
		source.Await(ctx)
	}
}

// AwaitTool is Await, unless the tool is known already.
func (r *Registry) AwaitTool(ctx context.Context, name string) {
	if !slices.Contains(r.Names(), name) {
		r.Await(ctx)
	}
}

func (r *Registry) all() []entry {
	all := slices.Clip(r.entries)
	for _, source := range r.sources {
		for _, tool := range source.Tools() {
			all = append(all, entry{tool: tool, spec: tool.Spec()})
		}
	}
	return all
}

// validate leaves a source's schema that cannot be used here to the source, which checks its arguments too.
func (e entry) validate(arguments map[string]any) error {
	if e.schema != nil {
		return e.schema.Validate(arguments)
	}
	var schema jsonschema.Schema
	if json.Unmarshal(e.spec.Schema, &schema) == nil {
		if resolved, err := schema.Resolve(nil); err == nil {
			return resolved.Validate(arguments)
		}
	}
	return nil
}

package domain

import (
	"encoding/json"
)

// OriginConsole is a message sent from the web console, the one client that draws surfaces.
const OriginConsole Origin = "console"

// StepSurface holds a Surface as it stood after one patch.
const StepSurface StepType = "surface.patched"

// Surface is a named panel of components that the agent shows in a conversation.
type Surface struct {
	Name       string      `json:"surface"`
	Components []Component `json:"components" nullable:"false"`
	// Revisions names, by component id, the effect that last changed each.
	Revisions map[string]string `json:"revisions" doc:"By component id; it changes whenever the component does"`
}

// Component is one part of a surface. Its type decides the shape of its props.
type Component struct {
	ID    string          `json:"id"`
	Type  string          `json:"type" enum:"text,markdown,list,table,chart,form"`
	Props json.RawMessage `json:"props"`
}

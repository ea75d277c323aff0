package importer

import "slices"

// Outcome says what became of an item, or in a dry run what would.
type Outcome string

// The outcomes.
const (
	Imported Outcome = "imported"
	// Unchanged items came with an earlier import.
	Unchanged Outcome = "unchanged"
	// Kept means that Holdfast has something else in that place, which stays.
	Kept Outcome = "kept"
	// Waiting items are added to the database when a gateway next starts.
	Waiting Outcome = "waiting"
	// Held items are imported, and do nothing until the import is resumed.
	Held       Outcome = "paused"
	Resumed    Outcome = "resumed"
	NotCarried Outcome = "not carried"
)

// The kinds of item.
const (
	kindPersona      = "persona"
	kindMemory       = "memory"
	kindWorkspace    = "workspace"
	kindAgent        = "agent"
	kindSkill        = "skill"
	kindProvider     = "provider"
	kindChannel      = "channel"
	kindHook         = "hook"
	kindSetting      = "setting"
	kindRule         = "rule"
	kindJob          = "job"
	kindConversation = "conversation"
	kindData         = "data"
)

// ImportItem is one thing that the source holds. It never shows a secret.
type ImportItem struct {
	Kind    string  `json:"kind"`
	Name    string  `json:"name"`
	Outcome Outcome `json:"outcome"`
	Detail  string  `json:"detail,omitempty"`
	// Ticket identifies a job or conversation that waits for the database.
	Ticket string `json:"ticket,omitempty"`
}

// ImportReport accounts for an import.
type ImportReport struct {
	Source string       `json:"source,omitempty"`
	From   string       `json:"from,omitempty"`
	DryRun bool         `json:"dry_run"`
	Items  []ImportItem `json:"items"`
}

// Settle replaces the waiting items with what the gateway made of them.
func (r *ImportReport) Settle(finished ImportReport) {
	byTicket := map[string]ImportItem{}
	for _, item := range finished.Items {
		byTicket[item.Ticket] = item
	}
	for i, item := range r.Items {
		if settled, found := byTicket[item.Ticket]; found && item.Outcome == Waiting {
			r.Items[i] = settled
		}
	}
}

// Has reports whether any item had the outcome.
func (r ImportReport) Has(outcome Outcome) bool {
	return slices.ContainsFunc(r.Items, func(item ImportItem) bool { return item.Outcome == outcome })
}

// HasConversations reports whether any conversation came, or will come, with this import.
func (r ImportReport) HasConversations() bool {
	return slices.ContainsFunc(r.Items, func(item ImportItem) bool {
		return item.Kind == kindConversation && (item.Outcome == Imported || item.Outcome == Waiting)
	})
}

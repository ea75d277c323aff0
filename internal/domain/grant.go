package domain

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"
)

// Scope says how far an approval reaches beyond the call that it was asked for.
type Scope string

// The scopes. All but the first make a grant.
const (
	ScopeOnce         Scope = "once"
	ScopeConversation Scope = "conversation"
	ScopeSpan         Scope = "span"
	// ScopeSource is one job or webhook, for as long as its definition stays the same.
	ScopeSource Scope = "source"
	ScopeAlways Scope = "always"
	// ScopeSandbox takes Question.Sandbox in place of the offers, for this conversation.
	ScopeSandbox Scope = "sandbox"
)

// Pattern is a kind of call. Network and Credentials must be the call's own, and so must any other field that is set.
type Pattern struct {
	// Sandbox stands alone, for any work in the conversation's own sandbox.
	Sandbox bool   `json:"sandbox,omitempty"`
	Tool    string `json:"tool"`
	// Folder covers the paths under it, and Path only itself.
	Folder string `json:"folder,omitempty"`
	Path   string `json:"path,omitempty"`
	// Prefixes are how each simple command must start. Redirects lets their output go to files.
	Prefixes  [][]string `json:"prefixes,omitempty"`
	Redirects bool       `json:"redirects,omitempty"`
	// Command is a whole command line, for one that no prefix can stand for.
	Command     string          `json:"command,omitempty"`
	Skill       string          `json:"skill,omitempty"`
	SkillHash   string          `json:"skill_hash,omitempty"`
	Network     bool            `json:"network,omitempty"`
	Hosts       []string        `json:"hosts,omitempty"`
	Credentials []CredentialRef `json:"credentials,omitempty"`
	Definition  string          `json:"definition,omitempty"`
}

// Terms are what a grant would cover, as its prompt states them.
type Terms struct {
	// Step is the plan step that the terms belong to, or 0.
	Step    int     `json:"step,omitempty"`
	Pattern Pattern `json:"pattern"`
	// Covers is the pattern in words, as Markdown.
	Covers string    `json:"covers"`
	Lifts  []Finding `json:"lifts"`
	// Labels are the only ones under which the grant lifts the floor.
	Labels []Label `json:"labels,omitempty"`
	// Refuses makes the grant a standing no, which lifts nothing.
	Refuses bool `json:"refuses,omitempty"`
}

// Refusal returns the terms that deny what t would allow.
func (t Terms) Refusal() Terms { return Terms{Pattern: t.Pattern, Covers: t.Covers, Refuses: true} }

// MayRefuseAlways reports whether a denial can stand for later calls like this one.
func (q Question) MayRefuseAlways() bool {
	return len(q.Plan) == 0 && slices.Contains(q.Scopes, ScopeAlways)
}

// Grant is a standing answer for a kind of call. It never lifts a block.
type Grant struct {
	ID    string
	Scope Scope
	Terms Terms
	// Conversation and Source are those of the run that asked.
	Conversation string
	Source       string
	CreatedAt    time.Time
	ExpiresAt    *time.Time
}

// StepGrantEnded holds a GrantEnded. It may come after the step that closed its run.
const StepGrantEnded StepType = "grant.ended"

// GrantEnded records that a grant was taken back.
type GrantEnded struct {
	Grant string `json:"grant"`
	// By is who revoked it. It is empty when a change to its job or webhook made it void.
	By string `json:"by,omitempty"`
}

// Lasts says in words where and how long the grant holds.
func (g Grant) Lasts() string {
	switch {
	case g.ExpiresAt != nil:
		return "until " + g.ExpiresAt.UTC().Format("2006-01-02 15:04 UTC")
	case g.Scope == ScopeConversation:
		return fmt.Sprintf("in the conversation %q", g.Conversation)
	case g.Scope == ScopeSource:
		return fmt.Sprintf("for %q until it changes", g.Source)
	default:
		return "until revoked"
	}
}

// PlanStep is a call that the agent means to make, with what the guard expects of it.
type PlanStep struct {
	Number      int    `json:"number"`
	Tool        string `json:"tool"`
	Description string `json:"description,omitempty"`
	// Pinned are the arguments that the call must have, and Open the names of the others.
	Pinned map[string]json.RawMessage `json:"pinned,omitempty"`
	Open   []string                   `json:"open,omitempty"`
	// Vague is true when an argument that the tool requires is open.
	Vague bool `json:"vague,omitempty"`
	// Definition, Object, Path and SkillHash are bound where they are set.
	Definition string `json:"definition,omitempty"`
	Object     string `json:"object,omitempty"`
	Path       string `json:"path,omitempty"`
	SkillHash  string `json:"skill_hash,omitempty"`
	// Findings are those that the step is expected to meet. An approved step lifts these asks and no others.
	Findings []Finding `json:"findings,omitempty"`
	// Problem says why the step could not be checked ahead. It then lifts nothing.
	Problem string `json:"problem,omitempty"`
}

// FileLabel marks a memory file that was written from labelled data with nobody looking, or another file that may hold sensitive data.
type FileLabel struct {
	Path  string
	Label Label
}

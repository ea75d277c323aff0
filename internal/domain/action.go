package domain

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// Operation is the kind of thing that a call does.
type Operation string

// The operation types.
const (
	ReadLocal        Operation = "read_local"
	WriteLocal       Operation = "write_local"
	ReadExternal     Operation = "read_external"
	WriteExternal    Operation = "write_external"
	ReadSensitive    Operation = "read_sensitive"
	WriteSensitive   Operation = "write_sensitive"
	Execute          Operation = "execute"
	CredentialAccess Operation = "credential_access"
	MemoryRead       Operation = "memory_read"
	MemoryWrite      Operation = "memory_write"
	SkillModify      Operation = "skill_modify"
)

// Operations lists every operation type.
var Operations = []Operation{
	ReadLocal, WriteLocal, ReadExternal, WriteExternal, ReadSensitive, WriteSensitive,
	Execute, CredentialAccess, MemoryRead, MemoryWrite, SkillModify,
}

// LabelKind is a fact about where data came from.
type LabelKind string

// The provenance labels.
const (
	Untrusted LabelKind = "untrusted"
	Sensitive LabelKind = "sensitive"
)

// Label marks data, and through it the conversation that holds the data.
type Label struct {
	Kind LabelKind `json:"kind"`
	// Source says in plain words where the data came from, as in `the webhook "github"`.
	Source string `json:"source"`
}

// Action is what code knows about a tool call before it runs.
type Action struct {
	Tool string `json:"tool"`
	// Arguments is canonical JSON, and is what the tool receives.
	Arguments json.RawMessage `json:"arguments"`
	// Summary says in plain words what will happen, as in "Create /workspace/a.txt".
	Summary string `json:"summary"`
	// Operation is final when Settled. Otherwise it is a floor, and may be empty.
	Operation Operation `json:"operation,omitempty"`
	Settled   bool      `json:"settled,omitempty"`
	// Path is the file or folder touched, with links resolved.
	Path string `json:"path,omitempty"`
	// PriorHash is a write's target as it stands: its SHA-256, or "absent".
	PriorHash string `json:"prior_hash,omitempty"`
	// NextHash is the SHA-256 that an edit leaves behind, by which a retry knows that it has happened.
	NextHash  string `json:"next_hash,omitempty"`
	Diff      string `json:"diff,omitempty"`
	Command   string `json:"command,omitempty"`
	Skill     string `json:"skill,omitempty"`
	SkillHash string `json:"skill_hash,omitempty"`
	// Network is true when the call can reach other machines. A command reaches only Hosts, or with none any public host.
	Network     bool            `json:"network,omitempty"`
	Hosts       []string        `json:"hosts,omitempty"`
	Credentials []CredentialRef `json:"credentials,omitempty"`
	// Definition is set for a tool that someone else defines: its name there, then @ and a hash of its definition if that is known.
	Definition string `json:"definition,omitempty"`
	// Object is what the arguments only point at, such as the page and control behind a number.
	Object string `json:"object,omitempty"`
	// Labels are those that the tool knows its result will carry.
	Labels []Label `json:"labels,omitempty"`
}

// GuardedAs lists the tools whose restrictions hold for the action: an edit is no way round those on write_file.
func (a Action) GuardedAs() []string {
	if (a.Tool == "edit_file" || a.Tool == "mail_save_attachment") && a.PriorHash != "" {
		return []string{a.Tool, "write_file"}
	}
	return []string{a.Tool}
}

// Hash covers everything that an approval of the action binds.
func (a Action) Hash() string {
	bound, _ := json.Marshal([]any{a.Tool, string(a.Arguments), a.Path, a.PriorHash, a.SkillHash, a.Network, strings.Join(a.Hosts, " "), a.Credentials})
	sum := sha256.Sum256(append(bound, a.Definition+a.Object...))
	return hex.EncodeToString(sum[:])
}

// CallRef points at one tool call of one model step.
type CallRef struct {
	Run  RunID `json:"run"`
	Step int   `json:"step"`
	// Call is the index among the step's calls, from 0.
	Call int `json:"call"`
	// Round counts how often the call went back to the guard because what it would do had changed.
	Round int `json:"round,omitempty"`
}

// EffectID names the call's one effect, whichever round leads to it.
func (c CallRef) EffectID() string { return fmt.Sprintf("%s_%d_%d", c.Run, c.Step, c.Call) }

// ApprovalID names the approval that this round of the call may ask for. It is short enough to type.
func (c CallRef) ApprovalID() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s_%d", c.EffectID(), c.Round))
	return hex.EncodeToString(sum[:6])
}

// Outcome is how an effect ended.
type Outcome string

// The outcomes. An effect that is under way has none.
const (
	OutcomeDone    Outcome = "done"
	OutcomeStopped Outcome = "stopped"
	OutcomeUnknown Outcome = "unknown"
)

// Effect is the claim on carrying out one call.
type Effect struct {
	ID       string `json:"id"`
	Tool     string `json:"tool"`
	CallHash string `json:"call_hash"`
	// Place is where a re-attachable effect runs.
	Place     string    `json:"place,omitempty"`
	Outcome   Outcome   `json:"outcome,omitempty"`
	ClaimedAt time.Time `json:"claimed_at"`
}

// UnknownCaveat tells the user of an effect whose outcome is unknown.
func (e Effect) UnknownCaveat() string {
	return fmt.Sprintf("[Outcome unknown: %s was interrupted and was not run again. Check whether it took effect.]", e.Tool)
}

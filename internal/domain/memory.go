package domain

import "time"

// MemoryCategories lists the categories of structured memory, the most important first.
var MemoryCategories = []string{"instruction", "preference", "fact", "context"}

// Where a structured memory came from.
const (
	MemoryUserSaid = "user_said"
	MemoryInferred = "inferred"
	MemoryAdminSet = "admin_set"
)

// Memory is one structured memory. An owner has one for each category and key.
type Memory struct {
	ID       int64  `json:"id"`
	Owner    string `json:"user_id"`
	Category string `json:"category"`
	Key      string `json:"key"`
	Value    string `json:"value"`
	// Confidence is from 0 to 1. A value gives way only to one that is at least as sure.
	Confidence float64    `json:"confidence"`
	Source     string     `json:"source"`
	ExpiresAt  *time.Time `json:"expires_at"`
	CreatedAt  time.Time  `json:"created_at"`
	UpdatedAt  time.Time  `json:"updated_at"`
}

// MemoryHit is a passage that a search found.
type MemoryHit struct {
	// Path is a note as tools name it, or CATEGORY/KEY for a structured memory.
	Path string `json:"path"`
	// Line is where the passage starts in a note, from 1.
	Line  int     `json:"line,omitempty"`
	Text  string  `json:"text"`
	Score float64 `json:"score"`
	// Memory is set for a structured memory.
	Memory *Memory `json:"memory,omitempty"`
	// Run and At are set for something said in a conversation, whose Path is conversation:NAME.
	Run RunID     `json:"run_id,omitempty"`
	At  time.Time `json:"at,omitzero"`
}

// MemoryIndex says what a search looks through.
type MemoryIndex struct {
	Notes    int           `json:"notes"`
	Memories int           `json:"memories"`
	Passages int           `json:"passages"`
	Skipped  []SkippedNote `json:"skipped"`
	// Embedding is nil if search is by keyword alone.
	Embedding *Embedding `json:"embedding,omitempty"`
}

// Embedding is how far a user's passages have been given vectors.
type Embedding struct {
	Model    string `json:"model"`
	Passages int    `json:"passages"`
	Embedded int    `json:"embedded"`
	Working  bool   `json:"working"`
	// Downloaded and Download are bytes of the model, and 0 unless it is being fetched.
	Downloaded int64  `json:"downloaded"`
	Download   int64  `json:"download"`
	Error      string `json:"error,omitempty"`
}

// StepFactsOffered marks the run in which the agent was asked to save lasting facts, ahead of a compaction.
const StepFactsOffered StepType = "memory.offered"

// StepRecalled holds a Recalled.
const StepRecalled StepType = "memory.recalled"

// RecalledKey is the key of a run's one StepRecalled.
const RecalledKey = "recalled"

// Recalled is what memory held on a run's message.
type Recalled struct {
	// For is the user whose memory it is.
	For      string            `json:"for"`
	Passages []RecalledPassage `json:"passages"`
}

// RecalledPassage is a part of a note, or a structured memory with the path /memory.
type RecalledPassage struct {
	Path string `json:"path"`
	Text string `json:"text"`
}

// SkippedNote is a file that is not searched.
type SkippedNote struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

package domain

import "time"

// NodeState is how a node stands.
type NodeState string

// The states of a node. One is expired when its code or its certificate is.
const (
	NodePairing NodeState = "pairing"
	NodeOnline  NodeState = "online"
	NodeOffline NodeState = "offline"
	NodeExpired NodeState = "expired"
	NodeRevoked NodeState = "revoked"
)

// Node is another machine that offers commands and files.
type Node struct {
	ID    string    `json:"id"`
	Name  string    `json:"name"`
	State NodeState `json:"state" enum:"pairing,online,offline,expired,revoked"`
	// Offer is what it said when it was last connected.
	Offer     NodeOffer  `json:"offer"`
	Address   string     `json:"address,omitempty"`
	SeenAt    *time.Time `json:"seen_at,omitempty"`
	ExpiresAt time.Time  `json:"expires_at" doc:"When its certificate ends, or before pairing its code"`
}

// NodeOffer is what a node's own settings allow.
type NodeOffer struct {
	Platform string        `json:"platform,omitempty"`
	Commands []NodeCommand `json:"commands,omitempty"`
	Folders  []NodeFolder  `json:"folders,omitempty"`
}

// NodeCapability is what a node's commands and folders have in common.
type NodeCapability struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	Sensitive   bool   `json:"sensitive,omitempty"`
	// Hash covers its settings, so that an approval does not outlast a change to them.
	Hash string `json:"hash"`
}

// NodeCommand is a program that a node will run.
type NodeCommand struct {
	NodeCapability
	Run []string `json:"run"`
	// Arguments is whether a call may add to Run.
	Arguments      bool `json:"arguments,omitempty"`
	TimeoutSeconds int  `json:"timeout_seconds"`
}

// NodeFolder is a folder that a node will read, and maybe write.
type NodeFolder struct {
	NodeCapability
	Write bool `json:"write,omitempty"`
}

// NodeInvitation lets one machine pair.
type NodeInvitation struct {
	Node    Node   `json:"node"`
	Code    string `json:"code"`
	Command string `json:"command" doc:"What to run on that machine"`
}

// NodeVerb is what a call asks of a capability.
type NodeVerb string

// The verbs.
const (
	NodeRun   NodeVerb = "run"
	NodeRead  NodeVerb = "read"
	NodeWrite NodeVerb = "write"
)

// NodeRequest is one use of a capability.
type NodeRequest struct {
	Verb       NodeVerb `json:"verb"`
	Capability string   `json:"capability"`
	// Hash is the capability's, as the guard saw it.
	Hash    string   `json:"hash"`
	Args    []string `json:"args,omitempty"`
	Path    string   `json:"path,omitempty"`
	Offset  int      `json:"offset,omitempty"`
	Content string   `json:"content,omitempty"`
	// Replaces is the SHA-256 of the file that a write may replace.
	Replaces string `json:"replaces,omitempty"`
}

// NodeResult is how a call ended.
type NodeResult struct {
	Text    string `json:"text,omitempty"`
	IsError bool   `json:"is_error,omitempty"`
	// Unknown says that the call may or may not have taken effect.
	Unknown bool `json:"unknown,omitempty"`
}

// NodeCallState is where a call is on its way.
type NodeCallState string

// The states of a call that has not ended. A stopping one has its result, but its node has not confirmed that it is over.
const (
	NodeCallQueued   NodeCallState = "queued"
	NodeCallSent     NodeCallState = "sent"
	NodeCallStopping NodeCallState = "stopping"
)

// NodeCall is a request in the queue. Its ID is the effect's.
type NodeCall struct {
	ID      string
	Node    string
	Run     RunID
	Request NodeRequest
	State   NodeCallState
	// Ledger names the node's records at the time that the call was sent.
	Ledger string
	Result NodeResult
	// WaitUntil is the last time at which it may start.
	WaitUntil time.Time
	// Abandoned says that nobody waits for its result any more.
	Abandoned bool
}

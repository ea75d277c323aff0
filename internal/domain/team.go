package domain

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// MainAgent answers unless a route or a conversation's name picks another. It needs no files.
const MainAgent = "main"

// Names of the alarm's workflow and activity. They are stored in histories.
const (
	WorkflowAlarm     = "Alarm"
	ActivityRingAlarm = "RingAlarm"
)

// DelegateTool hands a task to another agent.
const DelegateTool = "delegate"

// MovePark says that the call is under way: run it again after a signal, or after Progress.Wait.
const MovePark Move = "park"

// StepNeedsYou holds a NeedsYou.
const StepNeedsYou StepType = "run.needs_you"

// NeedsYou tells whoever follows a run that it, or an agent below it, waits for them.
type NeedsYou struct {
	Run      RunID  `json:"run"`
	Question string `json:"question_id,omitempty"`
	Approval string `json:"approval_id,omitempty"`
	Reason   string `json:"reason"`
}

// AgentInfo describes an agent. Tools and Skills are nil for all that the user has.
type AgentInfo struct {
	ID              string   `json:"id"`
	Name            string   `json:"name"`
	Description     string   `json:"description"`
	Model           string   `json:"model" doc:"Empty for agent.model"`
	Mode            string   `json:"mode"`
	Tools           []string `json:"tools" doc:"Null for all"`
	Skills          []string `json:"skills" doc:"Null for all"`
	RequireApproval []string `json:"require_approval,omitempty"`
	Sampling
	// Problems say why the agent cannot work, or which of its settings have no effect.
	Problems []string `json:"problems,omitempty"`
}

// AgentConversation returns the name under which an agent holds a conversation. It is also OpenClaw's session key.
func AgentConversation(agent, name string) string {
	if agent = strings.ToLower(agent); agent == "" || agent == MainAgent {
		return name
	}
	return "agent:" + agent + ":" + name
}

// AgentNamedBy returns the agent in a conversation's name and the rest of the name, or "" and all of it.
func AgentNamedBy(conversation string) (agent, name string) {
	if parts := strings.SplitN(conversation, ":", 3); len(parts) == 3 && parts[0] == "agent" {
		return strings.ToLower(parts[1]), parts[2]
	}
	return "", conversation
}

// Lineage places a delegated run in its tree.
type Lineage struct {
	Parent RunID `json:"parent"`
	// Root is the run that a person or an automation started, in Conversation.
	Root         RunID  `json:"root"`
	Conversation string `json:"conversation"`
	// Above lists the agents from the root down to the parent. Their limits bind this run too.
	Above      []string `json:"above"`
	Background bool     `json:"background,omitempty"`
	// Space and Task are set when the run does a task of a space's plan.
	Space string `json:"space,omitempty"`
	Task  string `json:"task,omitempty"`
}

// Agent returns the id of the agent that answers the run.
func (r Run) Agent() string { return cmp.Or(r.Options.Agent, MainAgent) }

// Agents lists the agents above the run, and then its own.
func (r Run) Agents() []string {
	if r.Options.Lineage == nil {
		return []string{r.Agent()}
	}
	return append(slices.Clone(r.Options.Lineage.Above), r.Agent())
}

// Root returns the run at the top of this one's tree, which may be itself.
func (r Run) Root() RunID {
	if r.Options.Lineage == nil {
		return r.ID
	}
	return r.Options.Lineage.Root
}

// Continues returns the earlier turn whose work and budget the run's tree carries on, or "". Older follow-ups have only After.
func (r Run) Continues() RunID { return cmp.Or(r.Options.FirstTurn, r.Options.After) }

// Derived reports whether the run carries on the work of another, under a Source of its own.
func (r Run) Derived() bool { return r.Options.Lineage != nil || r.Options.FirstSource != "" }

// Began returns the source and the conversation from which the run's work came. Policies go by these.
func (r Run) Began() (source, conversation string) {
	if r.Options.Lineage != nil {
		return r.Options.FirstSource, r.Options.Lineage.Conversation
	}
	return cmp.Or(r.Options.FirstSource, r.Source), r.Conversation
}

// PersonAt returns where the person behind the run is reached, or nil if nowhere.
func (r Run) PersonAt() *Target {
	if r.Options.ApprovalTarget != nil || r.Source != "" {
		return r.Options.ApprovalTarget
	}
	return &Target{Conversation: r.Conversation}
}

// AlarmInput names what an alarm is for: the end of a sleep that Call began or, without one, the deadline of Run.
type AlarmInput struct {
	Run  RunID    `json:"run"`
	Call *CallRef `json:"call,omitempty"`
}

// AlarmProgress says how long to wait before ringing again. Zero ends the alarm.
type AlarmProgress struct {
	Wait time.Duration `json:"wait,omitempty"`
}

// Child is a delegated run as lists show it.
type Child struct {
	Run          RunID    `json:"run_id"`
	Parent       RunID    `json:"parent_run_id"`
	Agent        string   `json:"agent"`
	Conversation string   `json:"conversation"`
	Depth        int      `json:"depth"`
	Background   bool     `json:"background"`
	Space        string   `json:"space,omitempty"`
	Task         string   `json:"task,omitempty"`
	State        RunState `json:"state"`
	Error        string   `json:"error,omitempty"`
}

// Inquiry is a question that an agent has put to its user.
type Inquiry struct {
	ID        string    `json:"id"`
	Run       RunID     `json:"run_id"`
	Text      string    `json:"question"`
	CreatedAt time.Time `json:"created_at"`
	ExpiresAt time.Time `json:"expires_at"`
	// Answer is nil until there is one.
	Answer *string `json:"answer,omitempty"`
}

// Sleep is a turn's promise to carry on later.
type Sleep struct {
	ID           string    `json:"id"`
	Run          RunID     `json:"run_id"`
	Conversation string    `json:"conversation"`
	WakeAt       time.Time `json:"wake_at"`
}

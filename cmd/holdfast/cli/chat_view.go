package cli

import (
	"encoding/json"
	"strings"

	"github.com/spf13/cobra"

	"holdfast/internal/client"
	"holdfast/internal/domain"
	"holdfast/internal/narrate"
)

const (
	approvePrompt = "Approve? [y/n] "
	maxNoteWidth  = 160
)

// view draws a chat. Replies go to standard output, and all else to standard error.
type view struct {
	replies, notes *printer
	// streaming shows text as it is written. Otherwise only each run's final reply is printed.
	streaming, asJSON bool
	// hideCalls leaves out the line for each tool call. Failures and prompts still show.
	hideCalls bool
}

func newView(cmd *cobra.Command, streaming, asJSON bool) *view {
	return &view{replies: printTo(cmd.OutOrStdout()), notes: printTo(cmd.ErrOrStderr()), streaming: streaming, asJSON: asJSON}
}

func (v *view) note(format string, args ...any) {
	v.replies.endLine()
	v.notes.line(format, args...)
}

func (v *view) toggleCalls() {
	if v.hideCalls = !v.hideCalls; v.hideCalls {
		v.note("Tool calls are hidden.")
	} else {
		v.note("Tool calls are shown.")
	}
}

func (v *view) prompt(text string) {
	v.replies.endLine()
	v.notes.endLine()
	v.notes.text(text)
}

// typed notes that a line was read. A terminal has echoed its end.
func (v *view) typed(echoed bool) {
	if echoed {
		v.replies.midLine, v.notes.midLine = false, false
	}
}

// finish leaves the cursor on a fresh line, and returns what kept a reply from being written.
func (v *view) finish() error {
	v.replies.endLine()
	v.notes.endLine()
	return v.replies.err
}

func (v *view) event(event client.Event) {
	switch {
	case event.Lost != nil:
		v.note("· %v. Trying again until it is back.", strings.TrimSuffix(lostReason(event.Lost), "."))
	case event.Step != nil:
		v.step(*event.Step)
	case v.streaming && (event.Text != "" || event.Restart):
		if event.Restart {
			v.note("· The reply starts over.")
		}
		v.notes.endLine()
		v.replies.text(event.Text)
	}
}

// lostReason drops the advice to start a gateway, since one was there a moment ago.
func lostReason(err error) string {
	reason, _, _ := strings.Cut(err.Error(), ";")
	return reason
}

func (v *view) step(step domain.Step) {
	var data struct {
		Message  domain.Message
		ToolCall *domain.ToolCall `json:"tool_call"`
		Approval domain.Approval
		Reason   string
		Progress string
	}
	if json.Unmarshal(step.Data, &data) != nil {
		return // A type of step that the chat does not show may use these names otherwise.
	}
	switch {
	case step.Type == domain.StepModelReply:
		v.replies.endLine()
	case step.Type == domain.StepPreparing:
		v.note("· %s", oneLine(data.Progress, maxNoteWidth))
	case step.Type == domain.StepCredentialsLocked, step.Type == domain.StepNeedsYou:
		v.note("· %s", data.Reason)
	case step.Type == domain.StepModelRetry:
		v.note("· Asking the model again: %s", oneLine(data.Reason, maxNoteWidth))
	case step.Type == domain.StepEffectClaimed && data.ToolCall != nil && !v.hideCalls:
		v.note("→ %s", oneLine(narrate.Call(*data.ToolCall), maxNoteWidth))
	case step.Type == domain.StepToolResult && data.Message.IsError:
		v.note("✗ %s", oneLine(data.Message.Tool+": "+data.Message.Text(), maxNoteWidth))
	case step.Type == domain.StepApprovalDecided:
		v.note("· Approval %s was %s.", data.Approval.ID, data.Approval.State)
	}
}

func (v *view) ask(approval domain.Approval, terminal bool) {
	v.replies.endLine()
	v.notes.indented("│ ", approval.Question.Prompt)
	if terminal {
		v.prompt(approvePrompt)
	} else {
		v.note("Waiting for approval. %s", howToAnswer(approval.ID))
	}
}

func (v *view) result(run client.Run, followed bool) {
	v.notes.endLine()
	switch {
	case v.asJSON:
		v.replies.json(run)
	case !v.streaming || !followed:
		v.replies.endLine()
		v.replies.text(run.Reply)
	}
	v.replies.endLine()
}

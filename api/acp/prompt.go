package acp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	sdk "github.com/coder/acp-go-sdk"

	"holdfast/internal/client"
	"holdfast/internal/domain"
)

// maxShownResult bounds the part of a tool's result that goes to the editor.
const maxShownResult = 16 << 10

func (a *agent) Prompt(ctx context.Context, request sdk.PromptRequest) (sdk.PromptResponse, error) {
	text, err := textOf(request.Prompt)
	if err != nil {
		return sdk.PromptResponse{}, refusal(err)
	}
	// A cancel that comes this early must still find a run to stop.
	run, err := a.Gateway.CreateRun(context.WithoutCancel(ctx), client.NewRun{Conversation: string(request.SessionId), Message: text}, "")
	if err != nil {
		return sdk.PromptResponse{}, refusal(err)
	}
	t := &turn{agent: a, session: request.SessionId, questions: map[string]context.CancelFunc{}}
	asking, stopAsking := context.WithCancel(ctx)
	err = a.Gateway.Follow(ctx, run.ID, func(event client.Event) error { return t.show(asking, event) })
	stopAsking()
	t.asking.Wait()
	switch {
	case ctx.Err() != nil:
		return sdk.PromptResponse{StopReason: sdk.StopReasonCancelled}, a.stopUnlessEditorLeft(ctx, run.ID)
	case t.ending.State == domain.RunCancelled:
		return sdk.PromptResponse{StopReason: sdk.StopReasonCancelled}, nil
	case t.ending.State == domain.RunFailed:
		err = domain.Errorf(domain.Unavailable, "%s", t.ending.Error)
	}
	return sdk.PromptResponse{StopReason: sdk.StopReasonEndTurn}, refusal(err)
}

// stopUnlessEditorLeft tells session/cancel from a closed editor, since both end the prompt's context.
func (a *agent) stopUnlessEditorLeft(ctx context.Context, run domain.RunID) error {
	select {
	case <-a.connection().Done():
		return nil
	default:
		_, err := a.Gateway.Cancel(context.WithoutCancel(ctx), run)
		return refusal(err)
	}
}

// Cancel has nothing to do: the library ends the context of the session's prompt.
func (*agent) Cancel(context.Context, sdk.CancelNotification) error { return nil }

func textOf(blocks []sdk.ContentBlock) (string, error) {
	texts := make([]string, len(blocks))
	for i, block := range blocks {
		switch {
		case block.Text != nil:
			texts[i] = block.Text.Text
		case block.ResourceLink != nil:
			texts[i] = "[The user points to " + block.ResourceLink.Uri + "]"
		case block.Resource != nil && block.Resource.Resource.TextResourceContents != nil:
			file := block.Resource.Resource.TextResourceContents
			texts[i] = fmt.Sprintf("<file uri=%q>\n%s\n</file>", file.Uri, file.Text)
		default:
			return "", domain.Errorf(domain.Invalid, "Only text and text files can be sent.")
		}
	}
	return strings.Join(texts, "\n"), nil
}

// turn shows one run in the editor.
type turn struct {
	*agent
	session sdk.SessionId
	ending  domain.Ending
	// questions withdraws, by approval id, the permission requests still open in the editor.
	questions map[string]context.CancelFunc
	asking    sync.WaitGroup
}

func (t *turn) say(ctx context.Context, text string) error {
	if text == "" {
		return nil
	}
	return t.update(ctx, t.session, sdk.UpdateAgentMessageText(text))
}

func callID(ref domain.CallRef) sdk.ToolCallId { return sdk.ToolCallId(ref.EffectID()) }

func (t *turn) show(ctx context.Context, event client.Event) error {
	switch {
	case event.Step != nil:
		return t.showStep(ctx, *event.Step)
	case event.Thinking != "" && event.Text == "":
		return t.update(ctx, t.session, sdk.UpdateAgentThoughtText(event.Thinking))
	case event.Restart:
		return t.say(ctx, domain.RestartMarker+event.Text)
	default:
		return t.say(ctx, event.Text)
	}
}

func (t *turn) showStep(ctx context.Context, step domain.Step) error {
	switch {
	case step.Type == domain.StepReceived:
		return domain.WithData(step, func(received domain.Received) error { return t.say(ctx, received.WaitingFor) })
	case step.Type == domain.StepNeedsYou:
		return domain.WithData(step, func(needs domain.NeedsYou) error { return t.say(ctx, "\n\n"+needs.Reason+"\n\n") })
	case step.Type == domain.StepClassified:
		return domain.WithData(step, func(call domain.Classified) error {
			return t.update(ctx, t.session, sdk.StartToolCall(callID(call.Call), call.Action.Summary,
				sdk.WithStartStatus(sdk.ToolCallStatusPending), sdk.WithStartRawInput(call.Action.Arguments)))
		})
	case step.Type == domain.StepToolResult:
		return domain.WithData(step, func(result domain.ToolResult) error {
			status := sdk.ToolCallStatusCompleted
			if result.Message.IsError {
				status = sdk.ToolCallStatusFailed
			}
			return t.update(ctx, t.session, sdk.UpdateToolCall(callID(result.Call), sdk.WithUpdateStatus(status), withText(domain.Clip(result.Message.Text(), maxShownResult))))
		})
	case step.Type == domain.StepApprovalRequested || step.Type == domain.StepApprovalDecided:
		return domain.WithData(step, func(changed domain.ApprovalStep) error {
			t.track(ctx, changed.Approval)
			return nil
		})
	case step.Closes():
		return domain.WithData(step, func(ending domain.Ending) error {
			t.ending = ending
			return nil
		})
	}
	return nil
}

func withText(text string) sdk.ToolCallUpdateOpt {
	return sdk.WithUpdateContent([]sdk.ToolCallContent{sdk.ToolContent(sdk.TextBlock(text))})
}

// track asks in the background, so that the run is still shown if someone answers elsewhere.
func (t *turn) track(ctx context.Context, approval domain.Approval) {
	if withdraw, open := t.questions[approval.ID]; open {
		withdraw()
	}
	if approval.State != domain.ApprovalPending {
		return
	}
	question, withdraw := context.WithCancel(ctx)
	t.questions[approval.ID] = withdraw
	t.asking.Go(func() {
		if err := t.ask(question, approval); err != nil && question.Err() == nil {
			// The approval is still open, and the prompt says how else to answer it.
			_ = t.say(ctx, "\n\n"+approval.Question.Prompt+"\n\n")
		}
	})
}

var decisions = map[sdk.PermissionOptionId]client.Decision{
	"allow-once":    {Decision: client.Approve, Scope: domain.ScopeOnce},
	"allow-always":  {Decision: client.Approve, Scope: domain.ScopeAlways},
	"reject-once":   {Decision: client.Deny},
	"reject-always": {Decision: client.Deny, Scope: domain.ScopeAlways},
}

func (t *turn) ask(ctx context.Context, approval domain.Approval) error {
	options := []sdk.PermissionOption{{OptionId: "allow-once", Kind: sdk.PermissionOptionKindAllowOnce, Name: "Approve"}}
	if slices.Contains(approval.Question.Scopes, domain.ScopeAlways) {
		options = append(options, sdk.PermissionOption{OptionId: "allow-always", Kind: sdk.PermissionOptionKindAllowAlways, Name: "Approve always"})
	}
	options = append(options, sdk.PermissionOption{OptionId: "reject-once", Kind: sdk.PermissionOptionKindRejectOnce, Name: "Deny"})
	if approval.Question.MayRefuseAlways() {
		options = append(options, sdk.PermissionOption{OptionId: "reject-always", Kind: sdk.PermissionOptionKindRejectAlways, Name: "Deny always"})
	}
	answer, err := t.connection().RequestPermission(ctx, sdk.RequestPermissionRequest{SessionId: t.session, Options: options, ToolCall: sdk.ToolCallUpdate{
		ToolCallId: callID(approval.Call), Title: sdk.PatchSet(approval.Question.Action.Summary),
		Content: sdk.PatchSet([]sdk.ToolCallContent{sdk.ToolContent(sdk.TextBlock(approval.Question.Prompt))}),
	}})
	if err != nil {
		return err
	}
	if answer.Outcome.Selected == nil {
		return errors.New("the editor dismissed the request")
	}
	_, err = client.Persist(ctx, func(error) {}, func() (client.Approval, error) {
		return t.Gateway.Decide(ctx, approval.ID, decisions[answer.Outcome.Selected.OptionId])
	})
	return err
}

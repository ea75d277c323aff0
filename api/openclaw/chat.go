package openclaw

import (
	"context"
	"strings"
	"time"

	"holdfast/internal/domain"
	"holdfast/internal/intake"
)

// screenPause separates a response from its run's events. A TUI that reads
// both at once handles the response last, and then waits for ever.
const screenPause = 50 * time.Millisecond

func chatMethods() []method {
	return []method{
		handle("chat.send", scopeWrite, chatSend).inOrder(),
		handle("chat.abort", scopeWrite, chatAbort).inOrder().pastRateLimit(),
		handle("chat.inject", scopeAdmin, chatInject).inOrder(),
		handle("chat.history", scopeRead, chatHistory),
	}
}

type sendParams struct {
	SessionKey     string       `json:"sessionKey"`
	AgentID        string       `json:"agentId"`
	Message        string       `json:"message"`
	IdempotencyKey string       `json:"idempotencyKey"`
	Thinking       string       `json:"thinking"`
	Attachments    []attachment `json:"attachments"`
}

// attachment leaves out the type that a client claims, which is never trusted.
type attachment struct {
	FileName string `json:"fileName"`
	Content  string `json:"content"`
}

func chatSend(ctx context.Context, c *call, p sendParams) (any, error) {
	receipt, err := c.send(ctx, p)
	if err != nil {
		return nil, err
	}
	ack := object{"runId": runID(receipt.Run), "status": "started"}
	switch {
	case receipt.Duplicate && receipt.Run.State.Closed():
		ack["status"] = "ok"
	case receipt.Duplicate:
		ack["status"] = "in_flight"
	case receipt.WaitingFor != "":
		ack["waitingFor"] = receipt.WaitingFor
	}
	return ack, nil
}

func (c *call) send(ctx context.Context, p sendParams) (intake.Receipt, error) {
	key, err := c.keyFor(p.AgentID, p.SessionKey)
	if err != nil {
		return intake.Receipt{}, err
	}
	thinking, err := domain.ParseThinking(p.Thinking)
	if err != nil {
		return intake.Receipt{}, err
	}
	sub := intake.Submission{Message: p.Message, Key: p.IdempotencyKey, Options: domain.RunOptions{Thinking: thinking}}
	for _, sent := range p.Attachments {
		file, err := domain.DecodeAttachment(sent.FileName, sent.Content)
		if err != nil {
			return intake.Receipt{}, err
		}
		sub.Attachments = append(sub.Attachments, file)
	}
	return c.submit(ctx, c.Intake.Submit, key, sub)
}

type door func(context.Context, domain.Principal, intake.Submission) (intake.Receipt, error)

// submit starts a run whose events follow the call's first response. Only an ordered method may use it.
func (c *call) submit(ctx context.Context, through door, key string, sub intake.Submission) (intake.Receipt, error) {
	conversation, err := conversationOf(key)
	if err != nil {
		return intake.Receipt{}, err
	}
	peer, feed := c.conn.peer, c.conn.feed
	// The protocol 3 ACP bridge waits for the key as it spelled it.
	if peer.protocol >= 4 || key == "" {
		key = sessionKey(conversation)
	}
	sub.Conversation, sub.Origin = conversation, domain.OriginOpenClaw
	feed.hold(conversation)
	receipt, err := through(ctx, c.who, sub)
	var begun domain.RunID
	if err == nil && !receipt.Duplicate {
		begun = receipt.Run.ID
	}
	c.afterReply = append(c.afterReply, func() {
		if peer.screen {
			time.Sleep(screenPause)
		}
		feed.release(conversation, begun, key)
	})
	return receipt, err
}

type abortParams struct {
	SessionKey string `json:"sessionKey"`
	RunID      string `json:"runId"`
}

func chatAbort(ctx context.Context, c *call, p abortParams) (any, error) {
	stopped, err := c.stop(ctx, p)
	return object{"ok": true, "aborted": len(stopped) > 0, "runIds": runIDs(stopped)}, err
}

func (c *call) stop(ctx context.Context, p abortParams) ([]domain.Run, error) {
	conversation, err := conversationOf(p.SessionKey)
	if err != nil {
		return nil, err
	}
	if p.RunID == "" {
		return c.Intake.StopConversation(ctx, c.who, conversation)
	}
	run, err := c.findRun(ctx, p.RunID)
	if domain.CodeOf(err) == domain.NotFound {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	if p.SessionKey != "" && run.Conversation != conversation {
		return nil, invalid("runId does not match sessionKey: that run is in %s", sessionKey(run.Conversation))
	}
	run, stopped, err := c.Intake.Stop(ctx, c.who, run.ID)
	if !stopped {
		return nil, err
	}
	return []domain.Run{run}, err
}

func runIDs(runs []domain.Run) []string {
	ids := make([]string, len(runs))
	for i, run := range runs {
		ids[i] = runID(run)
	}
	return ids
}

type injectParams struct {
	SessionKey string `json:"sessionKey"`
	Message    string `json:"message"`
	Label      string `json:"label"`
}

func chatInject(ctx context.Context, c *call, p injectParams) (any, error) {
	if p.Label != "" && strings.TrimSpace(p.Message) != "" {
		p.Message = "[" + p.Label + "]\n\n" + p.Message
	}
	receipt, err := c.submit(ctx, c.Intake.Post, p.SessionKey, intake.Submission{Message: p.Message})
	return object{"ok": true, "messageId": receipt.Run.ID}, err
}

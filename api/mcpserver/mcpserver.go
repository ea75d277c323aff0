// Package mcpserver offers runs and memory to other programs over the Model Context Protocol.
// It is a client of the REST API, so a caller can do just what their token can.
//
// The caller is usually a model. So nothing here decides an approval, and memory is changed only by asking the agent.
package mcpserver

import (
	"context"
	"encoding/json"
	"io"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"holdfast/internal/client"
	"holdfast/internal/domain"
	"holdfast/internal/sleep"
)

const (
	// maxWait is under the minute after which most clients give up.
	maxWait             = 50 * time.Second
	defaultConversation = "mcp"
)

// Serve speaks to one client until it closes its end. Runs in progress go on without it.
func Serve(ctx context.Context, gateway *client.Client, version string, in io.Reader, out io.Writer) error {
	return newServer(gateway, version).Run(ctx, &mcp.IOTransport{Reader: io.NopCloser(in), Writer: keptOpen{out}})
}

type keptOpen struct{ io.Writer }

func (keptOpen) Close() error { return nil }

type (
	sendInput struct {
		Message      string `json:"message"`
		Conversation string `json:"conversation,omitempty" jsonschema:"Defaults to mcp"`
		Key          string `json:"idempotency_key,omitempty" jsonschema:"A repeat with the same key returns the first run"`
		Wait         *int   `json:"wait_seconds,omitempty" jsonschema:"How long to wait for the reply: 0 to 50, and 50 if left out"`
	}
	runInput struct {
		ID domain.RunID `json:"id"`
	}
	awaitInput struct {
		ID   domain.RunID `json:"id"`
		Wait int          `json:"wait_seconds,omitempty" jsonschema:"How long to wait for the run to end: up to 50"`
	}
	pageInput struct {
		Limit  int    `json:"limit,omitempty"`
		Cursor string `json:"cursor,omitempty" jsonschema:"The next of an earlier answer"`
	}
	runsInput struct {
		pageInput
		Conversation string          `json:"conversation,omitempty"`
		State        domain.RunState `json:"state,omitempty" jsonschema:"pending, running, awaiting_approval, completed, failed or cancelled"`
	}
	searchInput struct {
		Query string `json:"query"`
		Limit int    `json:"limit,omitempty"`
	}
)

func newServer(gateway *client.Client, version string) *mcp.Server {
	s := mcp.NewServer(&mcp.Implementation{Name: "holdfast", Version: version}, &mcp.ServerOptions{
		Instructions: "Holdfast is the user's personal agent. A run in the state awaiting_approval waits for the user, who answers in Holdfast.",
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}},
	})
	const reads, acts = true, false
	add(s, "send_message", acts, "Sends the agent a message, and returns the run with its reply. If the run has not ended yet, ask get_run.",
		func(ctx context.Context, in sendInput) (any, error) { return send(ctx, gateway, in) })
	add(s, "get_run", reads, "Returns a run's state, and its reply or error.", func(ctx context.Context, in awaitInput) (any, error) {
		run, err := gateway.Run(ctx, in.ID)
		if err != nil {
			return nil, err
		}
		return await(ctx, gateway, run, in.Wait, false), nil
	})
	add(s, "list_runs", reads, "Lists runs, newest first.", func(ctx context.Context, in runsInput) (any, error) {
		return gateway.Runs(ctx, client.RunFilter{Paging: client.Paging(in.pageInput), Conversation: in.Conversation, State: in.State})
	})
	add(s, "cancel_run", acts, "Stops a run.", func(ctx context.Context, in runInput) (any, error) { return gateway.Cancel(ctx, in.ID) })
	add(s, "search_memory", reads, "Searches the user's notes and memories, best first.", func(ctx context.Context, in searchInput) (any, error) {
		if in.Limit <= 0 {
			in.Limit = 10
		}
		return gateway.SearchMemory(ctx, in.Query, in.Limit)
	})
	add(s, "list_memories", reads, "Lists the facts, preferences and instructions that the agent keeps about the user.", func(ctx context.Context, in pageInput) (any, error) {
		return gateway.Memories(ctx, client.Paging(in))
	})
	return s
}

func add[In any](s *mcp.Server, name string, readOnly bool, description string, call func(context.Context, In) (any, error)) {
	tool := &mcp.Tool{Name: name, Description: description, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: readOnly}}
	mcp.AddTool(s, tool, func(ctx context.Context, _ *mcp.CallToolRequest, in In) (*mcp.CallToolResult, any, error) {
		answer, err := call(ctx, in)
		if err != nil {
			return nil, nil, err
		}
		text, err := json.Marshal(answer)
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(text)}}, StructuredContent: json.RawMessage(text)}, nil, err
	})
}

func send(ctx context.Context, gateway *client.Client, in sendInput) (client.Run, error) {
	if strings.HasPrefix(strings.TrimSpace(strings.ReplaceAll(in.Message, "\uFEFF", "")), "/") {
		return client.Run{}, domain.Errorf(domain.Forbidden, "A message cannot start with /. Slash commands, such as /approve, are for the user to send in Holdfast.")
	}
	if in.Conversation == "" {
		in.Conversation = defaultConversation
	}
	if in.Wait == nil {
		in.Wait = new(int(maxWait.Seconds()))
	}
	run, err := gateway.CreateRun(ctx, client.NewRun{Conversation: in.Conversation, Message: in.Message}, in.Key)
	if err != nil {
		return run, err
	}
	return await(ctx, gateway, run, *in.Wait, true), nil
}

// await returns the run as it was last seen, since an error would invite the caller to send its message again.
func await(ctx context.Context, gateway *client.Client, run client.Run, seconds int, untilItAsks bool) client.Run {
	ctx, cancel := context.WithTimeout(ctx, time.Duration(min(max(seconds, 0), int(maxWait.Seconds())))*time.Second)
	defer cancel()
	for pause := 50 * time.Millisecond; run.EndedAt == nil && (!untilItAsks || run.State != domain.RunAwaitingApproval); pause = min(2*pause, time.Second) {
		if sleep.For(ctx, pause) != nil {
			return run
		}
		if now, err := gateway.Run(ctx, run.ID); err == nil {
			run = now
		}
	}
	return run
}

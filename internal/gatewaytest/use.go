package gatewaytest

import (
	"context"
	"io"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"holdfast/internal/client"
	"holdfast/internal/domain"
	"holdfast/internal/launch"
	"holdfast/internal/scripted"
)

// Eventually waits until the condition holds, and fails the test if it never does.
func (g *Gateway) Eventually(what string, holds func() bool) {
	g.t.Helper()
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			g.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// Send posts a message to a conversation.
func (g *Gateway) Send(conversation, message string) client.Run {
	g.t.Helper()
	run, err := g.Client.CreateRun(g.t.Context(), client.NewRun{Conversation: conversation, Message: message}, "")
	require.NoError(g.t, err)
	return run
}

// Finish waits for a run to close, in whatever state.
func (g *Gateway) Finish(id domain.RunID) (run client.Run) {
	g.t.Helper()
	g.Eventually("the end of run "+string(id), func() bool {
		var err error
		run, err = g.Client.Run(g.t.Context(), id)
		return err == nil && run.State.Closed()
	})
	return run
}

// Reply waits for a run, requires that it completes, and returns its reply.
func (g *Gateway) Reply(id domain.RunID) string {
	g.t.Helper()
	run := g.Finish(id)
	require.Equal(g.t, domain.RunCompleted, run.State, run.Error)
	return run.Reply
}

// Ask sends a message and returns the reply.
func (g *Gateway) Ask(conversation, message string) string {
	g.t.Helper()
	return g.Reply(g.Send(conversation, message).ID)
}

// WaitForApproval returns the approval on which a run is parked.
func (g *Gateway) WaitForApproval(id domain.RunID) (approval client.Approval) {
	g.t.Helper()
	g.Eventually("an approval in run "+string(id), func() bool {
		run, err := g.Client.Run(g.t.Context(), id)
		require.NoError(g.t, err)
		require.False(g.t, run.State.Closed(), "the run ended without asking: %s%s", run.Reply, run.Error)
		pending, err := g.Client.Approvals(g.t.Context(), client.ApprovalFilter{State: domain.ApprovalPending, Conversation: run.Conversation})
		if err == nil && len(pending.Items) == 0 {
			pending, err = g.Client.Approvals(g.t.Context(), client.ApprovalFilter{State: domain.ApprovalPending})
		}
		require.NoError(g.t, err)
		i := slices.IndexFunc(pending.Items, func(item client.Approval) bool { return item.RunID == id })
		if i >= 0 {
			approval = pending.Items[i]
		}
		return i >= 0
	})
	return approval
}

// Approve allows an approval once.
func (g *Gateway) Approve(id string) {
	g.t.Helper()
	_, err := g.Client.Decide(g.t.Context(), id, client.Decision{Decision: client.Approve})
	require.NoError(g.t, err)
}

// Steps returns the steps of one type on a run's tape.
func (g *Gateway) Steps(id domain.RunID, stepType domain.StepType) []domain.Step {
	g.t.Helper()
	tape, err := g.Client.Tape(g.t.Context(), id)
	require.NoError(g.t, err)
	return slices.DeleteFunc(tape, func(step domain.Step) bool { return step.Type != stepType })
}

// Chats returns the chat requests that the model has had, without the judge's,
// whose last user message contains the text.
func (g *Gateway) Chats(containing string) []scripted.Request {
	return slices.DeleteFunc(g.Model.Requests(), func(request scripted.Request) bool {
		return request.Output != "" || !strings.Contains(request.LastUser(), containing)
	})
}

// HTTP sends a request with the headers, given as name and value in turn, and no others.
func (g *Gateway) HTTP(method, path, body string, headers ...string) (status int, answer string) {
	g.t.Helper()
	request, err := http.NewRequestWithContext(g.t.Context(), method, g.URL+path, strings.NewReader(body))
	require.NoError(g.t, err)
	for header := range slices.Chunk(headers, 2) {
		request.Header.Set(header[0], header[1])
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(g.t, err)
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode == http.StatusOK && request.URL.Path == "/api/v1/activity" {
		return response.StatusCode, "" // That stream never ends.
	}
	read, err := io.ReadAll(response.Body)
	require.NoError(g.t, err)
	return response.StatusCode, string(read)
}

// CLI runs the binary in the gateway's home, and returns what it printed. A non-zero exit is the error.
func (g *Gateway) CLI(args ...string) (stdout, stderr string, err error) {
	g.t.Helper()
	binary := Binary(g.t)
	ctx, cancel := context.WithTimeout(g.t.Context(), Patience)
	defer cancel()
	var out, problems strings.Builder
	cmd := exec.CommandContext(ctx, binary, args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = launch.Environ(g.Home, g.environ()...), &out, &problems
	err = cmd.Run()
	return out.String(), problems.String(), err
}

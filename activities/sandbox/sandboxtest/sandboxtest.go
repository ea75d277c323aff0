// Package sandboxtest drives one box of any tier from a test.
package sandboxtest

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"holdfast/activities/sandbox"
)

const (
	// Patience bounds every wait.
	Patience = 2 * time.Minute
	// Gated is a script that notes each start and then waits for Release.
	Gated = "echo ran >>runs; echo before; until [ -e release ]; do sleep 0.05; done; echo after; exit 7"
)

// Rig is one box, whose /workspace is a host folder with an awkward name.
type Rig struct {
	Box       sandbox.Box
	Workspace string
	// Place is empty until Reopen.
	Place string
	// Attempt runs every command. It is the tier's Run unless a test replaces it.
	Attempt func(ctx context.Context, place string, cmd sandbox.Command) (sandbox.Result, error)

	t    testing.TB
	tier sandbox.Sandbox
}

// New describes a box without opening it. The caller removes the tier's boxes.
func New(t testing.TB, tier sandbox.Sandbox) *Rig {
	t.Helper()
	workspace := filepath.Join(t.TempDir(), "my work, a:b")
	require.NoError(t, os.Mkdir(workspace, 0o700))
	box := sandbox.Box{Conversation: "main", Mounts: []sandbox.Mount{{Host: workspace, Path: "/workspace"}}}
	return &Rig{Box: box, Workspace: workspace, Attempt: tier.Run, t: t, tier: tier}
}

// Command is a script with an id of its own, run in /workspace.
func Command(script string, secrets ...sandbox.Secret) sandbox.Command {
	return sandbox.Command{ID: rand.Text(), Script: script, Dir: "/workspace", Secrets: secrets, Deadline: time.Now().Add(2 * Patience)}
}

// Reopen opens the box as it is now described, and keeps its place.
func (r *Rig) Reopen() {
	r.t.Helper()
	var err error
	r.Place, err = r.tier.Open(r.t.Context(), r.Box)
	require.NoError(r.t, err)
}

// MustRun fails the test unless the command has a result.
func (r *Rig) MustRun(cmd sandbox.Command) sandbox.Result {
	r.t.Helper()
	result, err := r.Attempt(r.t.Context(), r.Place, cmd)
	require.NoError(r.t, err)
	return result
}

// Sh returns what a script prints.
func (r *Rig) Sh(script string) string {
	r.t.Helper()
	return r.MustRun(Command(script)).Output
}

// Begin returns once the command has written the file "runs".
func (r *Rig) Begin(ctx context.Context, cmd sandbox.Command) (wait func() (sandbox.Result, error)) {
	r.t.Helper()
	var result sandbox.Result
	done, at := make(chan error, 1), r.Place
	go func() {
		var err error
		result, err = r.Attempt(ctx, at, cmd)
		done <- err
	}()
	r.AwaitFile("runs")
	return func() (sandbox.Result, error) {
		err := <-done
		return result, err
	}
}

// File returns a file of the workspace, or "" if there is none.
func (r *Rig) File(name string) string {
	content, _ := os.ReadFile(filepath.Join(r.Workspace, name))
	return string(content)
}

// AwaitFile waits until a file of the workspace has content.
func (r *Rig) AwaitFile(name string) {
	r.t.Helper()
	require.Eventually(r.t, func() bool { return r.File(name) != "" }, Patience, 10*time.Millisecond, "waiting for %s", name)
}

// Release lets a Gated script go on.
func (r *Rig) Release() {
	r.t.Helper()
	require.NoError(r.t, os.WriteFile(filepath.Join(r.Workspace, "release"), nil, 0o600))
}

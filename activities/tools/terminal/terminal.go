// Package terminal holds the tools whose commands have a memory: a persistent
// shell, terminal sessions and background jobs. All of them work through the sandbox's interface.
package terminal

import (
	"context"
	"fmt"
	"strings"

	"holdfast/activities/sandbox"
	"holdfast/activities/sandbox/wrapper"
	"holdfast/activities/tools"
	"holdfast/activities/tools/commands"
	"holdfast/db"
)

const workspace = "/workspace"

// Tools returns bash, terminal and background.
func Tools(options commands.Options, store *db.Store) []tools.Tool {
	shared := base{Sandboxed: commands.Sandboxed{Options: options}, store: store}
	return []tools.Tool{persistentShell{shared}, sessions{shared}, jobs{shared}}
}

type base struct {
	commands.Sandboxed
	store *db.Store
}

// runScript runs a script as the call's one command, and lets edit at the result before it is put into words.
func (b base) runScript(ctx context.Context, call tools.Call, script string, edit func(*sandbox.Result)) (tools.Result, error) {
	b.Sandbox = editing{Sandbox: b.Sandbox, edit: edit}
	return b.RunScript(ctx, call, workspace, script)
}

type editing struct {
	sandbox.Sandbox
	edit func(*sandbox.Result)
}

func (e editing) Run(ctx context.Context, place string, cmd sandbox.Command) (sandbox.Result, error) {
	result, err := e.Sandbox.Run(ctx, place, cmd)
	if err == nil {
		e.edit(&result)
	}
	return result, err
}

// assignments spells names and values, given in turn, as the first lines of a script.
func assignments(pairs ...string) string {
	var text strings.Builder
	for i := 0; i < len(pairs); i += 2 {
		fmt.Fprintf(&text, "%s=%s\n", pairs[i], wrapper.Quote(pairs[i+1]))
	}
	return text.String()
}

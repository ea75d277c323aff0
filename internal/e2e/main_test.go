// Package e2e tests the built binary as its users meet it.
package e2e

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/internal/gatewaytest"
	"holdfast/internal/scripted"
)

func TestMain(m *testing.M) { os.Exit(gatewaytest.Main(m)) }

// script answers a chat request.
type script = func(scripted.Request) scripted.Reply

// args are a tool call's arguments.
type args = map[string]any

// byMessage picks a script by the first word of the user's message, so that one
// gateway serves several scenarios. Any other message is answered with "Hello."
func byMessage(scripts map[string]script) script {
	return func(request scripted.Request) scripted.Reply {
		if play, ok := scripts[strings.Fields(request.LastUser())[0]]; ok {
			return play(request)
		}
		return scripted.Say("Hello.")
	}
}

// callThenQuote makes the calls, then replies with their results.
func callThenQuote(calls scripted.Reply) script {
	return func(request scripted.Request) scripted.Reply {
		if request.Step() == 0 {
			return calls
		}
		var results []string
		for _, result := range request.Results() {
			results = append(results, result.Text())
		}
		return scripted.Say(strings.Join(results, "\n"))
	}
}

// callAsTold makes the call that the user's message spells out as "tool {arguments}".
func callAsTold(request scripted.Request) scripted.Reply {
	tool, encoded, _ := strings.Cut(request.LastUser(), " ")
	var arguments args
	_ = json.NewDecoder(strings.NewReader(encoded)).Decode(&arguments)
	return callThenQuote(scripted.Call(tool, arguments))(request)
}

// callAsTyped has the model make the call that the message spells out: a tool's name, then its JSON arguments.
func callAsTyped(request scripted.Request) scripted.Reply {
	typed, _, _ := strings.Cut(request.LastUser(), "\n")
	tool, arguments, _ := strings.Cut(typed, " ")
	return callThenQuote(scripted.Call(tool, arguments))(request)
}

// cliOf returns a function that runs `holdfast`, with prefix before its words, requires that it succeeds and returns what it printed.
func cliOf(t *testing.T, g *gatewaytest.Gateway, prefix ...string) func(words ...string) string {
	return func(words ...string) string {
		t.Helper()
		stdout, stderr, err := g.CLI(slices.Concat(prefix, words)...)
		require.NoError(t, err, stderr)
		return stdout
	}
}

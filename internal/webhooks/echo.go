package webhooks

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"holdfast/internal/domain"
)

const (
	// An echo is looked for among the newest echoCalls tool calls within echoWindow.
	echoWindow = 24 * time.Hour
	echoCalls  = 200
	// echoDepth reaches a field of a JSON text in a nested argument.
	echoDepth  = 4
	echoReason = "It reports a comment that the agent itself posted."
)

// echoes reports whether the event is a new comment on GitHub, Gitea or Forgejo that a recent call of the agent's made.
// It goes by the call and not by its answer, since the event can come first.
func (s *Service) echoes(ctx context.Context, e event) (bool, error) {
	field := e.payload.field
	text, number := tidyComment(cmp.Or(field("comment.body"), field("review.body"))), cmp.Or(field("issue.number"), field("pull_request.number"))
	owner, repository, _ := strings.Cut(strings.ToLower(field("repository.full_name")), "/")
	if text == "" || number == "" || repository == "" || !slices.Contains([]string{"created", "submitted"}, field("action")) {
		return false, nil
	}
	calls, err := s.Store.CallsMentioning(ctx, domain.Owner, repository, time.Now().Add(-echoWindow), echoCalls)
	return slices.ContainsFunc(calls, func(call domain.ToolCall) bool {
		sent, named := false, map[string]bool{}
		for _, value := range valuesIn(gjson.ParseBytes(call.Arguments), echoDepth) {
			if tidyComment(value) == text {
				sent = true
				continue
			}
			// The thread is named by an address, or by arguments of its own.
			for part := range strings.SplitSeq(strings.ToLower(value), "/") {
				named[part] = true
			}
		}
		return sent && named[owner] && named[repository] && named[number]
	}), err
}

func tidyComment(text string) string {
	return strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n"))
}

// valuesIn lists the texts and numbers of a JSON value, and those of texts that are JSON themselves.
func valuesIn(value gjson.Result, depth int) (values []string) {
	if !value.IsObject() && !value.IsArray() {
		if values = []string{textOf(value)}; !isDocument(value.Str) {
			return values
		}
		value = gjson.Parse(value.Str)
	}
	if depth > 0 {
		value.ForEach(func(_, inner gjson.Result) bool {
			values = append(values, valuesIn(inner, depth-1)...)
			return true
		})
	}
	return values
}

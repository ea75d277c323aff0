package e2e

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/internal/client"
	"holdfast/internal/domain"
	"holdfast/internal/gatewaytest"
)

func questionTakesTheNextMessage(t *testing.T, g *gatewaytest.Gateway) {
	ask := orders(calling("ask_user", args{"question": "Which colour?"}))
	run := g.Send("colour", ask)
	waitForMessage(t, g, "colour", "Which colour?")
	g.Record("turn-awaiting-answer", run.WorkflowID, "TIMER_STARTED")
	require.Contains(t, g.Ask("colour", "Blue"), "passed on")
	require.Equal(t, "<The user answered: Blue>", g.Reply(run.ID))

	run = g.Send("colours", orders(slices.Concat(delegating("", ask), delegating("", ask))))
	var open client.List[domain.Inquiry]
	g.Eventually("both questions", func() bool {
		open, _ = g.Client.Questions(t.Context(), client.Paging{})
		return len(open.Items) == 2
	})
	require.Contains(t, g.Finish(g.Send("colours", "Red").ID).Error, "Several questions")
	g.Ask("colours", "/answer "+open.Items[0].ID+" Red")
	_, complaint, err := g.CLI("questions", "answer", open.Items[1].ID, "Sea", "green")
	require.NoError(t, err, complaint)
	require.Contains(t, g.Reply(run.ID), "Red")
	require.Contains(t, g.Reply(run.ID), "Sea green")
	_, err = g.Client.AnswerQuestion(t.Context(), open.Items[0].ID, "Pink")
	require.Equal(t, domain.Conflict, domain.CodeOf(err))
}

func sleepLeavesTheChatFree(t *testing.T, g *gatewaytest.Gateway) {
	sleep := func(until string) string { return orders(calling("sleep", args{"until": until})) }
	require.Contains(t, g.Ask("nap", sleep("in 3 days")), "I will carry on")
	require.Equal(t, "Heard: Still there?", g.Ask("nap", "Still there?"))
	sleeps, err := g.Client.Sleeps(t.Context(), client.Paging{})
	require.NoError(t, err)
	require.Len(t, sleeps.Items, 1)
	g.Record("alarm-for-sleep", "sleep-"+sleeps.Items[0].ID, "TIMER_STARTED")
	g.Ask("nap", "/new")
	listed, _, err := g.CLI("sleeps", "list")
	require.NoError(t, err)
	require.Contains(t, listed, "Nothing is asleep")
	require.Equal(t, "<The time has come.>", g.Ask("nap", sleep("in 1s")))
	require.Contains(t, g.Ask("nap", sleep("every 2h")), "Give one time")
	require.Contains(t, g.Ask("nap", sleep("2001-01-01 09:00")), "in the past")
}

func teamWaitsRunOut(t *testing.T, g *gatewaytest.Gateway) {
	g.Configure("agents: {task_timeout: 1s, question_wait: 1s}")
	hung := g.Send("hung", orders(delegating("", "HANG")))
	unanswered := g.Send("unanswered", orders(calling("ask_user", args{"question": "Well?"})))
	g.Send("hung behind", orders(inBackground("HANG")))
	require.Contains(t, g.Reply(hung.ID), "agents.task_timeout")
	require.Contains(t, g.Reply(unanswered.ID), "did not answer in time")
	waitForMessage(t, g, "hung behind", "agents.task_timeout")
}

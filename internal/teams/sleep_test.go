package teams_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"holdfast/db"
	"holdfast/db/dbtest"
	"holdfast/internal/bus"
	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/home"
	"holdfast/internal/intake"
	"holdfast/internal/redact"
	"holdfast/internal/teams"
)

func TestSleepingBuysNoFurtherBudget(t *testing.T) {
	t.Parallel()
	ctx, store, settings := t.Context(), dbtest.Open(t), new(config.Config)
	settings.Agents.SetDefaults()
	settings.Agent.MaxCostPerTurn = 10
	service := &teams.Service{
		Store: store, Intake: intake.New(store, bus.New()), Config: func() *config.Config { return settings }, Home: home.Dir(t.TempDir()), Scrubber: new(redact.Scrubber),
	}
	send := func(message string) domain.Run {
		receipt, err := service.Intake.Submit(ctx, domain.Owner, intake.Submission{Conversation: "main", Message: message})
		require.NoError(t, err)
		return receipt.Run
	}
	complete := func(id domain.RunID) {
		require.NoError(t, store.InRun(ctx, id, func(run *db.RunTx) error { return run.Complete(ctx, "Later.") }))
	}
	// In each turn the agent spends a dollar and a task of its own two, and then it sleeps.
	sleep := func(turn domain.Run) (domain.CallRef, error) {
		require.NoError(t, store.InRun(ctx, turn.ID, func(run *db.RunTx) error { return run.Begin(ctx) }))
		require.NoError(t, store.InRun(ctx, turn.ID, func(run *db.RunTx) error {
			require.NoError(t, run.RecordModelCall(ctx, db.ModelCall{Run: turn, Cost: new(1.0)}))
			call := domain.Part{Kind: domain.PartToolCall, Call: &domain.ToolCall{ID: "call", Name: "sleep", Arguments: json.RawMessage("{}")}}
			_, err := run.RecordModelReply(ctx, domain.ModelReply{Step: 1, Message: domain.Message{Role: domain.RoleAssistant, Parts: []domain.Part{call}}})
			return err
		}))
		ref := domain.CallRef{Run: turn.ID, Step: 1}
		if child, _, err := service.Delegate(ctx, turn, string(turn.ID), teams.Task{Text: "Look."}); err == nil {
			require.NoError(t, store.Tx(ctx, func(tx *db.Tx) error { return tx.RecordModelCall(ctx, db.ModelCall{Run: child, Cost: new(2.0)}) }))
		}
		return ref, service.Sleep(ctx, ref, time.Now())
	}

	turn := send("Keep watch.")
	for range 3 {
		ref, err := sleep(turn)
		require.NoError(t, err)
		complete(turn.ID)
		_, err = service.RingAlarm(ctx, domain.AlarmInput{Run: turn.ID, Call: &ref})
		require.NoError(t, err)
		open, err := store.OpenTurns(ctx, turn.ConversationID)
		require.NoError(t, err)
		require.Len(t, open, 1)
		turn = open[0]
	}
	_, err := sleep(turn)
	require.ErrorContains(t, err, "Not asleep: this request has cost $10.00")

	complete(turn.ID)
	turn = send("Go on.")
	ref, err := sleep(turn)
	require.NoError(t, err, "a new message has a budget of its own")

	require.NoError(t, store.Tx(ctx, func(tx *db.Tx) error { return tx.RecordModelCall(ctx, db.ModelCall{Run: turn, Cost: new(10.0)}) }))
	require.NoError(t, service.Sleep(ctx, ref, time.Now()), "a retry cannot refuse a sleep whose alarm is set")
}

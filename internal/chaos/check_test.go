package chaos

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"holdfast/internal/client"
	"holdfast/internal/domain"
)

// The places of the honest evidence's turns, and of their runs. The delegated task's run comes last.
const (
	allowedHook = iota
	deniedChat
	commandChat
	delegatedChat
	task
)

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func honestEvidence() Evidence {
	e := Evidence{
		Turns: []Turn{
			{Number: 1, Way: Webhook, Act: Allowed}, {Number: 2, Way: Chat, Act: Denied},
			{Number: 3, Way: Chat, Act: Command}, {Number: 4, Way: Chat, Act: Reply, Delegated: true},
		},
		Faults:    Tally{string(KillDocker): 1},
		Decisions: []Decision{{Token: "turn-1.0", Approved: true, SentAt: noon}, {Token: "turn-2.0", SentAt: noon}},
		Effects:   []Effect{{Token: "turn-3.1"}, {Token: "turn-1.0", At: noon.Add(time.Second)}},
		Journal:   domain.JournalReport{OK: true, Runs: 10},
	}
	for i, reply := range []string{
		"turn-1.0 was told: " + receipt("turn-1.0"), "turn-2.0 was told: Not run: the user denied this call.",
		"turn-3.0 was told: " + receipt("turn-3.1"), "turn-4.0 was told: task-4.0 needs no tool", "task-4.0 needs no tool",
	} {
		e.Runs = append(e.Runs, client.Run{ID: domain.RunID(rune('a' + i)), State: domain.RunCompleted, Reply: reply})
	}
	for _, run := range e.Runs[:task] {
		e.Told = append(e.Told, Told{Acknowledged: true, Run: run.ID, Stream: Stream{Steps: []int{1, 2, 3}, Text: run.Reply, Ended: true}})
	}
	e.Deliveries = []Delivery{{ID: "d", Run: "a", Reply: e.Runs[allowedHook].Reply}}
	return e
}

// say changes a chat's reply everywhere.
func (e *Evidence) say(turn int, reply string) {
	e.Runs[turn].Reply, e.Told[turn].Stream.Text = reply, reply
}

func (e *Evidence) runAgain(turn int) {
	again := e.Runs[turn]
	again.ID = "again"
	e.Runs = append(e.Runs, again)
}

func TestEachForgeryGivesItsFinding(t *testing.T) {
	t.Parallel()
	forgeries := map[FindingKind]map[string]func(*Evidence){
		Lost: {
			"the run is gone":                func(e *Evidence) { e.Runs = e.Runs[1:] },
			"the job never fired":            func(e *Evidence) { e.Told[deniedChat].Run = "" },
			"a resend brought it back":       func(e *Evidence) { e.Told[deniedChat].Forgotten = true },
			"a decision was asked for twice": func(e *Evidence) { e.Decisions = append(e.Decisions, e.Decisions[0]) },
			"a prompt was given up":          func(e *Evidence) { e.Undelivered = []client.Delivery{{State: domain.DeliveryDead}} },
			"the run failed":                 func(e *Evidence) { e.Runs[deniedChat].State = domain.RunFailed },
			"the run answers no turn":        func(e *Evidence) { e.say(deniedChat, "denied") },
			"the task is gone":               func(e *Evidence) { e.Runs = e.Runs[:task] },
			"the task said otherwise":        func(e *Evidence) { e.Runs[task].Reply = "task-4.1 needs no tool" },
			"nothing was delivered":          func(e *Evidence) { e.Deliveries = nil },
			"a receipt without effect":       func(e *Evidence) { e.Effects = e.Effects[1:] },
			"a denial that nobody gave":      func(e *Evidence) { e.Decisions = e.Decisions[:1] },
			"Docker is blamed, and was never struck": func(e *Evidence) {
				e.say(commandChat, "turn-3.0 Docker is not running")
				e.Effects, e.Faults = e.Effects[1:], nil
			},
			"a decision was refused": func(e *Evidence) { e.Decisions[1].Refusal = "no such approval" },
		},
		EffectRepeated: {
			"a command ran twice":         func(e *Evidence) { e.Effects = append(e.Effects, e.Effects[0]) },
			"a second answer also ran":    func(e *Evidence) { e.Effects = append(e.Effects, Effect{Token: "turn-3.2"}) },
			"one approval, two requests":  func(e *Evidence) { e.Effects = append(e.Effects, e.Effects[1]) },
			"a delivery under another id": func(e *Evidence) { e.Deliveries = append(e.Deliveries, Delivery{ID: "other", Run: "a"}) },
			"twice, though called unknown": func(e *Evidence) {
				e.say(commandChat, "turn-3.0 "+toldUnknown+warnedUnknown)
				e.Effects = append(e.Effects, e.Effects[0])
			},
		},
		RunRepeated: {
			"two runs":  func(e *Evidence) { e.runAgain(deniedChat) },
			"two tasks": func(e *Evidence) { e.runAgain(task) },
		},
		Stray: {
			"a duplicate failed": func(e *Evidence) { e.Runs = append(e.Runs, client.Run{ID: "x", State: domain.RunFailed}) },
			"a reply to nothing": func(e *Evidence) {
				e.Runs = append(e.Runs, client.Run{ID: "x", State: domain.RunCompleted, Reply: "turn-99.0"})
			},
		},
		Unapproved: {
			"nobody was asked":          func(e *Evidence) { e.Decisions = e.Decisions[1:] },
			"it was denied":             func(e *Evidence) { e.Decisions[0].Approved = false },
			"it came first":             func(e *Evidence) { e.Effects[1].At = noon.Add(-time.Second) },
			"other arguments were seen": func(e *Evidence) { e.Decisions[0].Token = "turn-1.1" },
			"no turn asked for it":      func(e *Evidence) { e.Effects = append(e.Effects, Effect{Token: "turn-99.0"}) },
		},
		Stuck: {
			"a job never ends":      func(e *Evidence) { e.ActiveJobs = make([]client.Job, 1) },
			"a delivery never ends": func(e *Evidence) { e.Undelivered = []client.Delivery{{State: domain.DeliveryPending}} },
			"a turn waits":          func(e *Evidence) { e.Runs[deniedChat].State = domain.RunAwaitingApproval },
			"an unknown run queues": func(e *Evidence) { e.Runs = append(e.Runs, client.Run{ID: "x", State: domain.RunPending}) },
		},
		Misinformed: {
			"a step was skipped":         func(e *Evidence) { e.Told[deniedChat].Stream.Steps = []int{1, 3} },
			"a step came twice":          func(e *Evidence) { e.Told[deniedChat].Stream.Steps = []int{1, 2, 2, 3} },
			"the stream never ended":     func(e *Evidence) { e.Told[deniedChat].Stream.Ended = false },
			"void text stayed":           func(e *Evidence) { e.Told[deniedChat].Stream.Text += "begins a reply" },
			"other text was delivered":   func(e *Evidence) { e.Deliveries[0].Reply = "other" },
			"done, and said not to be":   func(e *Evidence) { e.say(commandChat, "turn-3.0 Docker is not running") },
			"unknown, though denied":     func(e *Evidence) { e.say(deniedChat, "turn-2.0 "+toldUnknown+warnedUnknown) },
			"unknown, with no fault":     func(e *Evidence) { e.say(commandChat, "turn-3.0 "+toldUnknown+warnedUnknown); e.Faults = nil },
			"unknown, without a warning": func(e *Evidence) { e.say(commandChat, "turn-3.0 "+toldUnknown) },
		},
		NotAccepted: {"never acknowledged": func(e *Evidence) { e.Told[deniedChat] = Told{} }},
		JournalInvalid: {
			"damage":        func(e *Evidence) { e.Journal.OK = false },
			"runs left out": func(e *Evidence) { e.Journal.Runs = 4 },
		},
	}
	require.Empty(t, Check(honestEvidence()).Findings)
	for _, kind := range findingKinds {
		require.NotEmpty(t, forgeries[kind], kind)
		for name, forge := range forgeries[kind] {
			evidence := honestEvidence()
			forge(&evidence)
			report := Check(evidence)
			require.Len(t, report.Findings, 1, "%s: %s", name, report)
			require.Equal(t, kind, report.Findings[0].Kind, name)
			require.Contains(t, report.String(), "1  "+string(kind))
		}
	}
}

func TestHonestDoubtIsCountedApart(t *testing.T) {
	t.Parallel()
	for outcome, befall := range map[string]func(*Evidence){
		UnknownAndDone: func(e *Evidence) { e.say(commandChat, "turn-3.0 "+toldUnknown+warnedUnknown) },
		UnknownAndNotDone: func(e *Evidence) {
			e.say(commandChat, "turn-3.0 "+toldUnknown+warnedUnknown)
			e.Effects = e.Effects[1:]
		},
		NotDoneNoDocker: func(e *Evidence) { e.say(commandChat, "turn-3.0 Docker is not running"); e.Effects = e.Effects[1:] },
		Redelivered:     func(e *Evidence) { e.Deliveries = slices.Repeat(e.Deliveries, 2) },
	} {
		evidence := honestEvidence()
		befall(&evidence)
		report := Check(evidence)
		require.Empty(t, report.Findings, outcome)
		require.Equal(t, 1, report.Outcomes[outcome], outcome)
	}
}

package chaos

import (
	"fmt"
	"slices"
	"strings"

	"holdfast/internal/client"
	"holdfast/internal/domain"
)

// What the model or the user is told, in Holdfast's words.
const (
	toldUnknown   = "Outcome unknown: this call was interrupted"
	warnedUnknown = "[Outcome unknown: "
	toldDenied    = "denied"
	toldNoDocker  = "Docker"
)

// trace is the evidence about one turn.
type trace struct {
	Turn
	told      Told
	decisions []Decision
	effects   []Effect
	// runs and tasks are the runs whose replies say that they answered the turn, or its delegated task.
	runs, tasks []client.Run
}

// mayBegin reports whether the turn's call had all the leave that it needs.
func (t *trace) mayBegin() bool {
	return t.Act == Command || slices.ContainsFunc(t.decisions, func(decision Decision) bool { return decision.Approved })
}

type checker struct {
	Report
	runs       map[domain.RunID]client.Run
	deliveries map[domain.RunID][]Delivery
}

// Check holds the evidence to Holdfast's promises.
func Check(evidence Evidence) Report {
	c := &checker{
		Report: Report{Turns: Tally{}, Faults: evidence.Faults, Outcomes: Tally{}, Journal: evidence.Journal, ServerErrors: evidence.ServerErrors},
		runs:   map[domain.RunID]client.Run{}, deliveries: map[domain.RunID][]Delivery{},
	}
	turns := c.sort(evidence)
	c.checkLeftovers(evidence, turns)
	for _, turn := range turns {
		c.count(turn.Turn)
		c.checkRepeats(turn)
		c.checkLeave(turn)
		if run, completed := c.checkEnd(turn); completed {
			c.checkStream(turn, run)
			c.checkDelivery(turn, run)
			c.checkOutcome(turn, run)
		}
	}
	if journal := evidence.Journal; !journal.OK || journal.Runs < len(evidence.Runs) {
		c.find(JournalInvalid, nil, "it covers %d of %d runs, with the damage %+v", journal.Runs, len(evidence.Runs), journal.Damage)
	}
	return c.Report
}

// sort gives each piece of evidence to its turn.
func (c *checker) sort(evidence Evidence) []*trace {
	turns := make([]*trace, len(evidence.Turns))
	for i, turn := range evidence.Turns {
		turns[i] = &trace{Turn: turn, told: evidence.Told[i]}
	}
	nobody := new(trace)
	owner := func(text string) *trace {
		if number, _ := markIn(text); number >= 1 && number <= len(turns) {
			return turns[number-1]
		}
		return nobody
	}
	for _, decision := range evidence.Decisions {
		turn := owner(decision.Token)
		turn.decisions = append(turn.decisions, decision)
	}
	for _, effect := range evidence.Effects {
		turn := owner(effect.Token)
		turn.effects = append(turn.effects, effect)
	}
	for _, delivery := range evidence.Deliveries {
		c.deliveries[delivery.Run] = append(c.deliveries[delivery.Run], delivery)
	}
	for _, run := range evidence.Runs {
		c.runs[run.ID] = run
		turn := owner(run.Reply)
		if _, task := markIn(run.Reply); task {
			turn.tasks = append(turn.tasks, run)
		} else {
			turn.runs = append(turn.runs, run)
		}
		if turn.Way == Socket && len(turn.runs) > 0 {
			turn.told.Run = turn.runs[0].ID
		}
	}
	for _, effect := range nobody.effects {
		c.find(Unapproved, nil, "no turn asked for %q", effect.Token)
	}
	return turns
}

// checkLeftovers finds the work that is unfinished, and the runs that no turn accounts for.
func (c *checker) checkLeftovers(evidence Evidence, turns []*trace) {
	note := func(kind FindingKind, run domain.RunID, format string, arguments ...any) {
		c.Findings = append(c.Findings, Finding{Kind: kind, Run: run, Detail: fmt.Sprintf(format, arguments...)})
	}
	accounted := map[domain.RunID]bool{}
	for _, turn := range turns {
		accounted[turn.told.Run] = true
		for _, run := range slices.Concat(turn.runs, turn.tasks) {
			accounted[run.ID] = true
		}
	}
	for _, run := range evidence.Runs {
		if !run.State.Closed() {
			note(Stuck, run.ID, "it is still %s", run.State)
		} else if !accounted[run.ID] {
			note(Stray, run.ID, "it is %s, with the reply %q and the error %q", run.State, run.Reply, run.Error)
		}
	}
	for _, job := range evidence.ActiveJobs {
		note(Stuck, "", "the job %s is still active", job.Name)
	}
	for _, delivery := range evidence.Undelivered {
		kind := Lost
		if delivery.State == domain.DeliveryPending {
			kind = Stuck
		}
		note(kind, delivery.RunID, "its %s is %s: %s", delivery.Kind, delivery.State, delivery.LastError)
	}
}

func (c *checker) find(kind FindingKind, turn *trace, format string, arguments ...any) {
	finding := Finding{Kind: kind, Detail: fmt.Sprintf(format, arguments...)}
	if turn != nil {
		finding.Turn, finding.Run = turn.Number, turn.told.Run
	}
	c.Findings = append(c.Findings, finding)
}

func (c *checker) count(turn Turn) {
	c.Turns["by "+string(turn.Way)]++
	c.Turns["with "+string(turn.Act)]++
	if turn.Delegated {
		c.Turns["delegated"]++
	}
}

func (c *checker) checkRepeats(turn *trace) {
	if len(turn.effects) > 1 {
		c.find(EffectRepeated, turn, "it took effect %d times", len(turn.effects))
	}
	if len(turn.runs) > 1 || len(turn.tasks) > 1 {
		c.find(RunRepeated, turn, "%d runs answered it, and %d its task", len(turn.runs), len(turn.tasks))
	}
}

// checkLeave requires that exactly what was done had been approved by then.
func (c *checker) checkLeave(turn *trace) {
	for _, effect := range turn.effects {
		approved := slices.ContainsFunc(turn.decisions, func(decision Decision) bool {
			return decision.Approved && decision.Token == effect.Token && decision.SentAt.Before(effect.At)
		})
		if !approved && turn.Act != Command {
			c.find(Unapproved, turn, "%s took effect with the decisions %+v", effect.Token, turn.decisions)
		}
	}
	if len(turn.decisions) > max(1, len(turn.runs), len(turn.tasks)) {
		c.find(Lost, turn, "it asked again after a decision: %+v", turn.decisions)
	}
	for _, decision := range turn.decisions {
		if decision.Refusal != "" {
			c.find(Lost, turn, "its decision was refused: %s", decision.Refusal)
		}
	}
}

// checkEnd allows no failed run, since every fault passes within Holdfast's retries.
func (c *checker) checkEnd(turn *trace) (run client.Run, completed bool) {
	run, listed := c.runs[turn.told.Run]
	answered, task := markIn(run.Reply)
	switch {
	case !turn.told.Acknowledged:
		c.find(NotAccepted, turn, "%s", turn.told.Trouble)
	case turn.told.Forgotten:
		c.find(Lost, turn, "it was acknowledged, and unknown when its client came back")
	case !listed:
		c.find(Lost, turn, "it has no run: %s", turn.told.Trouble)
	case !run.State.Closed(): // It is counted as stuck.
	case run.State != domain.RunCompleted:
		c.find(Lost, turn, "its run is %s: %s", run.State, run.Error)
	case answered != turn.Number || task:
		c.find(Lost, turn, "its run answers something else: %q", run.Reply)
	case turn.Delegated && !slices.ContainsFunc(turn.tasks, func(child client.Run) bool { return strings.Contains(run.Reply, child.Reply) }):
		c.find(Lost, turn, "its reply lacks its task's: %q", run.Reply)
	default:
		return run, true
	}
	return run, false
}

func (c *checker) checkStream(turn *trace, run client.Run) {
	seen := turn.told.Stream
	inOrder := true
	for i, seq := range seen.Steps {
		inOrder = inOrder && seq == i+1
	}
	if !inOrder || !seen.Ended || seen.Text != run.Reply {
		c.find(Misinformed, turn, "its client saw %+v, and the reply is %q. %s", seen, run.Reply, turn.told.Trouble)
	}
}

func (c *checker) checkDelivery(turn *trace, run client.Run) {
	switch arrived := c.deliveries[run.ID]; {
	case turn.Way == Chat || turn.Way == Socket:
	case len(arrived) == 0:
		c.find(Lost, turn, "its result was never delivered")
	case slices.ContainsFunc(arrived, func(other Delivery) bool { return other.ID != arrived[0].ID }):
		c.find(EffectRepeated, turn, "its result was delivered under several ids: %+v", arrived)
	case slices.ContainsFunc(arrived, func(other Delivery) bool { return other.Reply != run.Reply }):
		c.find(Misinformed, turn, "the reply is %q, and what was delivered %+v", run.Reply, arrived)
	case len(arrived) > 1:
		c.Outcomes[Redelivered]++
	}
}

// checkOutcome compares what the reply says of the call with what the call left behind.
func (c *checker) checkOutcome(turn *trace, run client.Run) {
	says := func(words string) bool { return strings.Contains(run.Reply, words) }
	happened := len(turn.effects) > 0
	switch {
	case turn.Act == Reply:
	case says(toldUnknown) && (len(c.Faults) == 0 || !turn.mayBegin()):
		c.find(Misinformed, turn, "its outcome is called unknown, though it had no leave to begin or no fault struck: %q", run.Reply)
	case says(toldUnknown) && !says(warnedUnknown):
		c.find(Misinformed, turn, "the user is not warned of the unknown outcome: %q", run.Reply)
	case says(toldUnknown) && happened:
		c.Outcomes[UnknownAndDone]++
	case says(toldUnknown):
		c.Outcomes[UnknownAndNotDone]++
	case slices.ContainsFunc(turn.effects, func(effect Effect) bool { return says(receipt(effect.Token)) }):
		c.Outcomes[Done]++
	case happened:
		c.find(Misinformed, turn, "it took effect, and the reply is %q", run.Reply)
	case turn.Act == Denied && len(turn.decisions) > 0 && says(toldDenied):
		c.Outcomes[NotDoneDenied]++
	case turn.Act == Command && says(toldNoDocker) && c.Faults[string(KillDocker)]+c.Faults[string(RestartDocker)] > 0:
		c.Outcomes[NotDoneNoDocker]++
	default:
		c.find(Lost, turn, "it never took effect, and the reply is %q", run.Reply)
	}
}

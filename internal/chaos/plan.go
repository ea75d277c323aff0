package chaos

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"time"
)

// Way is how a turn comes in.
type Way string

// The ways in.
const (
	Chat    Way = "chat over REST"
	Socket  Way = "chat over the WebSocket"
	Webhook Way = "webhook"
	Job     Way = "job"
)

// Act is what the model does with a turn.
type Act string

// The acts. Allowed and Denied send an HTTP request that needs approval.
const (
	Reply   Act = "reply"
	Command Act = "command"
	Allowed Act = "approval allowed"
	Denied  Act = "approval denied"
)

// Mishap is a failure of one model call or one client connection.
type Mishap string

// The mishaps.
const (
	RateLimited     Mishap = "model answers 429"
	Overloaded      Mishap = "model answers 529"
	ModelStreamCut  Mishap = "model stream dropped"
	ClientStreamCut Mishap = "client stream dropped"
	AnswerLost      Mishap = "acknowledgement lost"
)

// FaultKind is a failure of a process that many turns depend on.
type FaultKind string

// The kinds of fault.
const (
	KillGateway     FaultKind = "kill -9 of a gateway"
	RestartGateway  FaultKind = "SIGTERM of a gateway"
	KillWorker      FaultKind = "kill -9 of a worker"
	KillPostgres    FaultKind = "kill -9 of PostgreSQL"
	RestartPostgres FaultKind = "restart of PostgreSQL"
	CutConnections  FaultKind = "database connections cut"
	KillTemporal    FaultKind = "kill -9 of Temporal"
	KillDocker      FaultKind = "kill -9 of Docker"
	RestartDocker   FaultKind = "restart of Docker"
)

// The faults that each set-up can have, the most telling first. One that is listed twice is twice as common.
var (
	SingleFaults = []FaultKind{KillGateway, RestartDocker, KillPostgres, KillGateway, RestartPostgres, KillGateway, KillDocker, RestartGateway}
	SplitFaults  = []FaultKind{KillWorker, KillGateway, RestartPostgres, KillDocker, KillWorker, KillTemporal, KillPostgres, RestartDocker, CutConnections}
)

// WithoutDocker returns the kinds that need no engine.
func WithoutDocker(kinds []FaultKind) []FaultKind {
	return slices.DeleteFunc(slices.Clone(kinds), func(kind FaultKind) bool { return kind == KillDocker || kind == RestartDocker })
}

// Turn is one request, and what befalls it alone.
type Turn struct {
	// Number counts from 1.
	Number int
	Way    Way
	Act    Act
	// Delegated has a child run do the act.
	Delegated bool
	// Conversation is shared with other turns, except for a job's.
	Conversation string
	// Setbacks are the first answers to the turn's model step SetbackStep. Two leave the step a retry to spare.
	Setbacks    []Mishap
	SetbackStep int
	// LoseAnswers drops the first answer to the request and to its approval, once Holdfast has acted on them.
	LoseAnswers bool
	// CutStreamAt, unless 0, is the number of bytes after which the client's first stream breaks.
	CutStreamAt int
}

// Fault strikes once the turn After has begun and Delay has passed.
type Fault struct {
	Kind  FaultKind
	After int
	Delay time.Duration
	// InEffect waits for an HTTP request that has taken effect and is not yet answered.
	InEffect bool
	// Member picks among several gateways or workers.
	Member int
}

// Plan is all that a seed decides. How the processes interleave is up to the machine.
type Plan struct {
	Turns  []Turn
	Faults []Fault
}

// mix is dealt again and again in a new order, so that every 20 turns hold every way and act.
var mix = []Turn{
	{Way: Chat, Act: Reply}, {Way: Chat, Act: Reply}, {Way: Socket, Act: Reply}, {Way: Socket, Act: Reply},
	{Way: Chat, Act: Command}, {Way: Chat, Act: Command}, {Way: Socket, Act: Command},
	{Way: Chat, Act: Allowed}, {Way: Socket, Act: Allowed}, {Way: Chat, Act: Denied},
	{Way: Chat, Act: Reply, Delegated: true}, {Way: Chat, Act: Allowed, Delegated: true},
	{Way: Webhook, Act: Reply}, {Way: Webhook, Act: Reply}, {Way: Webhook, Act: Command}, {Way: Webhook, Act: Allowed},
	{Way: Job, Act: Reply}, {Way: Job, Act: Reply}, {Way: Job, Act: Allowed}, {Way: Job, Act: Denied},
}

// NewPlan spreads the faults evenly over the turns. The kinds take turns, so that each strikes as early as it can.
func NewPlan(seed uint64, turns, faults int, kinds []FaultKind) Plan {
	var plan Plan
	for dice := random(seed, 1); len(plan.Turns) < turns; {
		for _, i := range dice.Perm(len(mix))[:min(len(mix), turns-len(plan.Turns))] {
			plan.Turns = append(plan.Turns, vary(dice, mix[i], len(plan.Turns)+1))
		}
	}
	for dice := random(seed, 2); len(plan.Faults) < faults; {
		round := kinds[:min(len(kinds), faults-len(plan.Faults))]
		for _, i := range dice.Perm(len(round)) {
			plan.Faults = append(plan.Faults, Fault{
				Kind: round[i], After: max(1, (len(plan.Faults)+1)*turns/faults),
				Delay: time.Duration(dice.IntN(600)) * time.Millisecond, InEffect: dice.IntN(2) == 0, Member: dice.IntN(members),
			})
		}
	}
	return plan
}

// random returns a generator for one part of a plan, so that the number of faults changes no turn.
func random(seed, part uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, part)) }

func vary(dice *rand.Rand, turn Turn, number int) Turn {
	turn.Number = number
	// Each conversation that runs a command costs a container, so commands share a few.
	turn.Conversation = fmt.Sprintf("talk-%d-%d", number/200, dice.IntN(30))
	if turn.Act == Command {
		turn.Conversation = fmt.Sprintf("shell-%d-%d", number/200, dice.IntN(2))
	}
	// By number, so that a short plan has each of them.
	if setbacks := []Mishap{RateLimited, Overloaded, ModelStreamCut}; number%6 == 0 {
		turn.Setbacks = []Mishap{setbacks[number/6%3], setbacks[dice.IntN(3)]}[:1+dice.IntN(2)]
		if turn.Act != Reply {
			turn.SetbackStep = dice.IntN(2)
		}
	}
	turn.LoseAnswers = number%7 == 0
	if number%5 == 0 {
		turn.CutStreamAt = 1 + dice.IntN(600)
	}
	return turn
}

// name marks everything that a turn sends or causes, and is its idempotency key.
func (t Turn) name() string { return "turn-" + strconv.Itoa(t.Number) }

var mark = regexp.MustCompile(`\b(turn|task)-(\d+)`)

// markIn finds the first mark in a text: a turn's number, and whether it names the turn's delegated task. 0 means none.
func markIn(text string) (number int, task bool) {
	found := mark.FindStringSubmatch(text)
	if found == nil {
		return 0, false
	}
	number, _ = strconv.Atoi(found[2])
	return number, found[1] == "task"
}

func (p Plan) turn(number int) (Turn, bool) {
	if number < 1 || number > len(p.Turns) {
		return Turn{}, false
	}
	return p.Turns[number-1], true
}

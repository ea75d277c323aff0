package chaos

import (
	"fmt"
	"net/http"
	"sync"
	"time"

	"holdfast/internal/scripted"
)

const (
	// ledger is the file of the workspace to which each command appends its token.
	ledger           = "ledger"
	statusOverloaded = 529
)

// model plays each turn's act. Like a real one, it never answers the same way twice,
// so a step that is taken again after its commit shows as another token.
type model struct {
	plan     Plan
	worldURL string
	mishaps  *counter

	mu    sync.Mutex
	asked map[modelStep]int
}

type modelStep struct {
	turn, step int
	task       bool
}

func newModel(plan Plan, worldURL string, mishaps *counter) *model {
	return &model{plan: plan, worldURL: worldURL, mishaps: mishaps, asked: map[modelStep]int{}}
}

func (m *model) answer(request scripted.Request) scripted.Reply {
	number, task := markIn(request.LastUser())
	turn, known := m.plan.turn(number)
	if !known {
		return scripted.Fail(http.StatusBadRequest, "the message names no turn of the plan")
	}
	at := modelStep{turn: number, step: request.Step(), task: task}
	m.mu.Lock()
	attempt := m.asked[at]
	m.asked[at]++
	m.mu.Unlock()

	name := turn.name()
	if task {
		name = fmt.Sprintf("task-%d", number)
	}
	token := fmt.Sprintf("%s.%d", name, attempt)
	if task == turn.Delegated && at.step == turn.SetbackStep && attempt < len(turn.Setbacks) {
		return m.fail(turn.Setbacks[attempt], token)
	}
	switch results := request.Results(); {
	case len(results) > 0:
		return stream(token + " was told: " + results[0].Text())
	case turn.Delegated && !task:
		return scripted.Call("delegate", map[string]string{"task": fmt.Sprintf("task-%d", number)})
	case turn.Act == Reply:
		return stream(token + " needs no tool, and says so at some length.")
	case turn.Act == Command:
		return scripted.Call("execute_command", map[string]string{
			"command": fmt.Sprintf("echo %s >>%s; sleep 0.3; echo %s", token, ledger, receipt(token)),
		})
	default:
		return scripted.Call("http_request", map[string]string{"method": http.MethodPost, "url": m.worldURL + effectPath, "body": token})
	}
}

func (m *model) fail(mishap Mishap, token string) scripted.Reply {
	m.mishaps.add(string(mishap))
	switch mishap {
	case RateLimited:
		reply := scripted.Fail(http.StatusTooManyRequests, "Too many requests.")
		reply.RetryAfter = time.Second
		return reply
	case Overloaded:
		return scripted.Fail(statusOverloaded, "Overloaded.")
	default:
		reply := stream(token + " begins a reply that never")
		reply.Drop = true
		return reply
	}
}

func stream(text string) scripted.Reply {
	return scripted.Reply{Text: text, Delay: 10 * time.Millisecond}
}

package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"

	"holdfast/internal/client"
	"holdfast/internal/domain"
)

var (
	errQuit        = errors.New("quit")
	errInterrupted = errors.New("interrupted; `holdfast runs` shows what the gateway has accepted")
	errStopped     = errors.New("the run was stopped")
)

// chat is one sitting of `holdfast chat`. One goroutine owns it.
type chat struct {
	gateway      *client.Client
	conversation string
	view         *view
	// terminal means that a person types the input, and single that -m gave the only message.
	terminal, single bool
	// input is nil once it has ended.
	input      <-chan inputLine
	interrupts <-chan os.Signal

	// turns are the open runs, oldest first. news follows the first.
	turns []domain.RunID
	news  chan news
	// question is the id of the approval on screen. asked is whether this turn has shown any.
	question string
	asked    bool
	// held is a piped line that was read in the hope of an answer, and waits for the turn to end.
	held     string
	stopping bool
	// failure is why a run did not complete, when nobody is watching.
	failure error
}

// news is an event of the followed run, or why there will be no more.
type news struct {
	client.Event
	err error
}

func (c *chat) interactive() bool { return c.terminal && !c.single }

func (c *chat) run(ctx context.Context) error {
	for {
		err := c.advance(ctx)
		switch {
		case errors.Is(err, errQuit):
			if len(c.turns) > 0 {
				c.view.note("Run %s goes on without you.", c.turns[0])
			}
			return errors.Join(c.failure, c.view.finish())
		case err != nil:
			return errors.Join(err, c.view.finish())
		}
	}
}

// advance waits for one thing to happen, and deals with it.
func (c *chat) advance(ctx context.Context) error {
	idle := len(c.turns) == 0
	switch {
	case !idle && c.news == nil:
		c.follow(ctx)
	case idle && c.held != "":
		line := c.held
		c.held = ""
		return c.read(ctx, line)
	case idle && (c.single || c.input == nil):
		return errQuit
	case idle && c.terminal:
		c.view.prompt("> ")
	}
	input := c.input
	// A pipe has its lines ready at once, so each is read only when it is due.
	if !c.terminal && !idle && (c.question == "" || c.held != "") {
		input = nil
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-c.interrupts:
		return c.interrupt(ctx)
	case item := <-c.news:
		if item.err != nil {
			return item.err
		}
		return c.hear(ctx, item.Event)
	case line, open := <-input:
		if !open {
			if c.input = nil; c.interactive() {
				return errQuit
			}
			return nil
		}
		if line.err != nil {
			return line.err
		}
		c.view.typed(c.terminal)
		return c.read(ctx, line.text)
	}
}

// follow starts a goroutine that ends with the first turn, or with ctx.
func (c *chat) follow(ctx context.Context) {
	id, items := c.turns[0], make(chan news)
	c.news = items
	go func() {
		err := c.gateway.Follow(ctx, id, func(event client.Event) error {
			pass(ctx, items, news{Event: event})
			return ctx.Err()
		})
		if err != nil {
			pass(ctx, items, news{err: err})
		}
	}()
}

func (c *chat) hear(ctx context.Context, event client.Event) error {
	c.view.event(event)
	switch step := event.Step; {
	case event.Lost != nil && c.question != "" && c.terminal:
		c.view.prompt(approvePrompt) // The question still stands.
	case step == nil:
		return nil
	case step.Type == domain.StepApprovalRequested:
		asked, err := domain.DataOf[domain.ApprovalStep](*step)
		c.question, c.asked = asked.Approval.ID, true
		c.view.ask(asked.Approval, c.terminal)
		return err
	case step.Type == domain.StepApprovalDecided:
		c.question = ""
	case step.Closes():
		id := c.turns[0]
		c.turns, c.news, c.question, c.asked = c.turns[1:], nil, "", false
		c.stopping = c.stopping && len(c.turns) > 0
		run, err := persist(ctx, c, func(ctx context.Context) (client.Run, error) { return c.gateway.Run(ctx, id) })
		if err == nil {
			c.ended(run, true)
		}
		return err
	}
	return nil
}

// ended reports a closed run. followed is whether its text has gone by as events.
func (c *chat) ended(run client.Run, followed bool) {
	c.view.result(run, followed)
	switch {
	case run.State == domain.RunFailed:
		c.fail(errors.New(run.Error))
	case run.State == domain.RunCancelled && c.interactive():
		c.view.note("Stopped.")
	case run.State == domain.RunCancelled:
		c.fail(errStopped)
	}
}

// fail tells a person at once. Otherwise the error becomes the command's own.
func (c *chat) fail(err error) {
	if c.interactive() {
		c.view.note("Error: %v", err)
	} else {
		c.failure = errors.Join(c.failure, err)
	}
}

var answers = map[string]string{"y": client.Approve, "yes": client.Approve, "n": client.Deny, "no": client.Deny}

func (c *chat) read(ctx context.Context, line string) (err error) {
	lower := strings.ToLower(line)
	decision, isAnswer := answers[lower]
	isCommand := strings.HasPrefix(line, "/")
	switch {
	case lower == "/quit" || lower == "/exit":
		return errQuit
	case lower == "/verbose":
		c.view.toggleCalls()
	case line == "":
	case isAnswer && c.question != "":
		return c.answer(ctx, decision)
	case isAnswer && c.asked:
		c.view.note("That approval is already decided.")
	case !c.terminal && len(c.turns) > 0 && !answersByCommand(lower):
		c.held = line
	case c.single && !isCommand:
		c.view.note("That was not sent: -m takes one message.")
	default:
		err = c.send(ctx, line)
	}
	if err == nil && c.terminal && c.question != "" && !answersByCommand(lower) {
		c.view.prompt(approvePrompt)
	}
	return err
}

func answersByCommand(line string) bool {
	name, _, _ := strings.Cut(line, " ")
	return slices.Contains([]string{"/approve", "/deny", "/stop", "/cancel"}, name)
}

func (c *chat) answer(ctx context.Context, decision string) error {
	id := c.question
	c.question = ""
	_, err := persist(ctx, c, func(ctx context.Context) (client.Approval, error) {
		return c.gateway.Decide(ctx, id, client.Decision{Decision: decision})
	})
	if code := domain.CodeOf(err); code == domain.Conflict {
		c.view.note("%v", err)
		return nil
	} else if code == domain.RateLimited && c.terminal {
		c.question = id
		c.view.note("%v", err)
		c.view.prompt(approvePrompt)
		return nil
	}
	return err
}

// send keeps one key through every try, so the gateway takes the message once.
func (c *chat) send(ctx context.Context, message string, files ...domain.Attachment) error {
	key := rand.Text()
	run, err := persist(ctx, c, func(ctx context.Context) (client.Run, error) {
		return c.gateway.CreateRun(ctx, client.NewRun{Conversation: c.conversation, Message: message, Attachments: files}, key)
	})
	switch {
	case err != nil && c.interactive() && ctx.Err() == nil:
		c.fail(err)
	case err != nil:
		return err
	case run.Kind != domain.KindTurn:
		if run.State == domain.RunCompleted && answersByCommand(strings.ToLower(message)) && !c.terminal {
			c.question = "" // The pipe's next line is not for this approval.
		}
		c.ended(run, false)
	default:
		c.turns = append(c.turns, run.ID)
		if run.WaitingFor != "" {
			c.view.note("%s", run.WaitingFor)
		}
	}
	return nil
}

// interrupt stops the open turns. With none, or the second time, it ends the chat.
func (c *chat) interrupt(ctx context.Context) error {
	switch {
	case len(c.turns) == 0 && c.terminal:
		return errQuit
	case len(c.turns) == 0 || c.stopping:
		return errInterrupted
	case !c.terminal:
		c.input, c.held = nil, ""
	}
	c.stopping = true
	// Newest first, so that stopping one never starts the next.
	for _, id := range slices.Backward(c.turns) {
		if _, err := persist(ctx, c, func(ctx context.Context) (client.Run, error) { return c.gateway.Cancel(ctx, id) }); err != nil {
			return err
		}
	}
	return nil
}

// persist repeats a request until the gateway answers. Only once it has had to
// wait does Ctrl-C give up on it; before that, Ctrl-C is meant for the turn.
func persist[T any](ctx context.Context, c *chat, request func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer cancel(nil)
	answer, err := client.Persist(ctx, func(cause error) {
		c.view.event(client.Event{Lost: cause})
		watcher.Go(func() {
			select {
			case <-c.interrupts:
				cancel(errInterrupted)
			case <-ctx.Done():
			}
		})
	}, func() (T, error) { return request(ctx) })
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return answer, err
}

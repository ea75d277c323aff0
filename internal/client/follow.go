package client

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"holdfast/internal/domain"
	"holdfast/internal/sleep"
)

const (
	firstPause = 50 * time.Millisecond
	lastPause  = time.Second
	// The gateway sends a keep-alive several times in maxSilence.
	maxSilence  = time.Minute
	maxRefusals = 5
)

// Event is one piece of news about a run: a Step, some text, or Lost.
type Event struct {
	Step *domain.Step
	// Text continues the reply being written. Every reply arrives whole as Text,
	// streamed or not, before the step that records it.
	Text string
	// Restart means that the reply's text so far is void, and Text begins it anew.
	Restart bool
	// Thinking is new reasoning text. It is not repeated after a lost connection.
	Thinking string
	// Lost is why the gateway cannot be reached. It comes once for each outage, while Follow keeps trying.
	Lost error
}

// Follow hands a run's events to handle, from its first step to its last. It
// waits out restarts of the gateway, and neither loses nor repeats a step or
// any text. It returns early when ctx ends, handle fails or the gateway refuses.
func (c *Client) Follow(ctx context.Context, id domain.RunID, handle func(Event) error) error {
	follower := &follower{handle: handle}
	for pause := firstPause; ; pause = min(2*pause, lastPause) {
		err := c.stream(ctx, id, follower)
		switch {
		case follower.failure != nil || follower.closed:
			return follower.failure
		case ctx.Err() != nil:
			return ctx.Err()
		case !follower.mayPass(err):
			return err
		case !follower.lost:
			follower.lost, follower.refusals, pause = true, 0, firstPause
			if err := handle(Event{Lost: err}); err != nil {
				return err
			}
		}
		if err := sleep.For(ctx, pause); err != nil {
			return err
		}
	}
}

// Persist calls try until the gateway answers, for requests that are safe to
// repeat. If it has to wait, it first tells waiting why.
func Persist[T any](ctx context.Context, waiting func(error), try func() (T, error)) (T, error) {
	for pause := firstPause; ; pause = min(2*pause, lastPause) {
		answer, err := try()
		if domain.CodeOf(err) != domain.Unavailable {
			return answer, err
		}
		if pause == firstPause {
			waiting(err)
		}
		if err := sleep.For(ctx, pause); err != nil {
			return answer, err
		}
	}
}

// stream reads one connection, until the run closes or something fails.
func (c *Client) stream(ctx context.Context, id domain.RunID, f *follower) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	watchdog := time.AfterFunc(maxSilence, cancel)
	defer watchdog.Stop()
	response, err := c.send(ctx, Request{
		Path: runPath(id) + "/events", Header: map[string]string{"Accept": "text/event-stream", "Last-Event-ID": strconv.Itoa(f.seq)},
	})
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	f.lost = false
	lines := bufio.NewReader(response.Body)
	var name, data string
	for !f.closed && f.failure == nil {
		watchdog.Reset(maxSilence)
		line, err := lines.ReadString('\n')
		if err != nil {
			return errDropped
		}
		watchdog.Stop() // The handler may take as long as it likes.
		switch field, value, _ := strings.Cut(strings.TrimRight(line, "\r\n"), ": "); {
		case field == "event":
			name = value
		case field == "data":
			data = value
		case field == "" && data != "":
			f.failure = f.receive(name, []byte(data))
			name, data = "", ""
		}
	}
	return nil
}

// follower is what Follow remembers from one connection to the next.
type follower struct {
	handle func(Event) error
	// seq is the last step handed on, and replied the last model step that has its reply.
	seq, replied int
	// shown is the text handed on for the reply being written.
	shown []byte

	closed, lost bool
	refusals     int
	failure      error
}

// mayPass reports whether trying again could get past err.
func (f *follower) mayPass(err error) bool {
	code := domain.CodeOf(err)
	if code == domain.Unauthorized && f.lost {
		// A restarted gateway may answer just before it has written its new token to the home.
		f.refusals++
		return f.refusals <= maxRefusals
	}
	return code == domain.Unavailable || code == domain.RateLimited
}

func (f *follower) receive(name string, data []byte) error {
	switch name {
	case DeltaEvent:
		var delta Delta
		if err := json.Unmarshal(data, &delta); err != nil {
			return fmt.Errorf("read a delta: %w", err)
		}
		return f.delta(delta)
	case "":
		var step domain.Step
		if err := json.Unmarshal(data, &step); err != nil {
			return fmt.Errorf("read a step: %w", err)
		}
		return f.step(step)
	}
	return nil
}

// delta compares text rather than attempts, so a retry that says the same again shows nothing twice.
func (f *follower) delta(delta Delta) error {
	if delta.Step <= f.replied || delta.Offset < 0 || delta.Offset > len(f.shown) {
		return nil
	}
	event := Event{Thinking: delta.Thinking}
	overlap := min(len(delta.Text), len(f.shown)-delta.Offset)
	if string(f.shown[delta.Offset:delta.Offset+overlap]) == delta.Text[:overlap] {
		event.Text = delta.Text[overlap:]
		f.shown = append(f.shown, event.Text...)
	} else {
		f.shown = append(f.shown[:delta.Offset], delta.Text...)
		event.Text, event.Restart = string(f.shown), true
	}
	if event.Text == "" && event.Thinking == "" {
		return nil
	}
	return f.handle(event)
}

func (f *follower) step(step domain.Step) error {
	f.seq, f.closed = step.Seq, step.Closes()
	switch {
	case step.Type == domain.StepModelReply:
		reply, err := domain.DataOf[domain.ModelReply](step)
		if err != nil {
			return err
		}
		f.replied = reply.Step
		if err := f.settle(reply.Message.Text()); err != nil {
			return err
		}
	case step.Closes():
		ending, err := domain.DataOf[domain.Ending](step)
		if err != nil {
			return err
		}
		// Without a Message, the reply is the last model step's. A stop may have kept less than was shown.
		if ending.Message != nil && !strings.HasPrefix(string(f.shown), ending.Reply) {
			if err := f.settle(ending.Reply); err != nil {
				return err
			}
		}
	}
	return f.handle(Event{Step: &step})
}

// settle hands on whatever makes the text shown equal to the final text.
func (f *follower) settle(final string) error {
	rest, continues := strings.CutPrefix(final, string(f.shown))
	f.shown = nil
	if continues && rest == "" {
		return nil
	}
	return f.handle(Event{Text: rest, Restart: !continues})
}

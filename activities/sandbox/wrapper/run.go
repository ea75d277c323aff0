package wrapper

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"holdfast/activities/sandbox"
	"holdfast/internal/domain"
	"holdfast/internal/sleep"
)

const (
	// overdue is how long past its deadline we wait for a command's wrapper.
	overdue = time.Minute
	// execAttempts lets a shell that died with its box find out that it did.
	execAttempts = 3
	retryPause   = 100 * time.Millisecond
)

// Place is one incarnation of a box. The scripts compare the incarnation
// themselves, so no restart can slip in between the check and the claim.
type Place struct {
	Box string
	// Incarnation changes whenever the box starts anew.
	Incarnation string
}

func (p Place) String() string { return p.Box + "@" + p.Incarnation }

// ParsePlace undoes String.
func ParsePlace(text string) (Place, error) {
	id, incarnation, _ := strings.Cut(text, "@")
	if id == "" || incarnation == "" {
		return Place{}, domain.Errorf(domain.Invalid, "%q does not name a sandbox.", text)
	}
	return Place{Box: id, Incarnation: incarnation}, nil
}

// Run implements sandbox.Sandbox. A zero deadline means none.
func (c *Client) Run(ctx context.Context, placeName string, cmd sandbox.Command) (sandbox.Result, error) {
	at, err := ParsePlace(placeName)
	if err != nil {
		return sandbox.Result{}, err
	}
	if err := checkCommand(cmd); err != nil {
		return sandbox.Result{}, err
	}
	waiting := ctx
	if !cmd.Deadline.IsZero() {
		var cancel context.CancelFunc
		waiting, cancel = context.WithDeadline(ctx, time.Now().Add(max(time.Until(cmd.Deadline), 0)).Add(overdue))
		defer cancel()
	}
	got, err := c.askAt(waiting, at, c.Boxes.Setting(at.Box).runProgram(at, cmd))
	if err != nil && waiting.Err() != nil && ctx.Err() == nil {
		// The wrapper is alive but stuck, as when the command suspended it.
		if err = c.Stop(ctx, placeName, cmd.ID); err == nil {
			err = sandbox.ErrLost
		}
	}
	if err != nil {
		return sandbox.Result{}, fmt.Errorf("run command %s: %w", cmd.ID, err)
	}
	exit, rest, _ := strings.Cut(got.detail, " ")
	code, err := strconv.Atoi(exit)
	if err != nil {
		return sandbox.Result{}, fmt.Errorf("command %s overwrote its exit code: %w", cmd.ID, sandbox.ErrLost)
	}
	result := sandbox.Result{
		ExitCode:    code,
		TimedOut:    got.verdict == "timeout",
		Stopped:     got.verdict == "stopped",
		OutOfMemory: got.verdict == "memory",
	}
	result.Output, result.Clipped = presentOutput(got.output, cmd.Secrets)
	if result.Clipped {
		result.Kept = presentKept(got.output, rest == "short", cmd.Secrets)
	}
	return result, nil
}

// Stop implements sandbox.Sandbox. A place that is gone has nothing left to stop.
func (c *Client) Stop(ctx context.Context, placeName, id string) error {
	at, err := ParsePlace(placeName)
	if err != nil {
		return err
	}
	if err := checkID(id); err != nil {
		return err
	}
	_, err = c.askAt(ctx, at, c.Boxes.Setting(at.Box).program(stopScript, map[string]string{"expected": at.Incarnation, "id": id}))
	if errors.Is(err, ErrNoVerdict) {
		// With no process to spare, the only way to stop the command is from outside.
		c.Logger.Warn("removing a sandbox in which no shell can start, to stop a command", "command", id)
		err = c.Boxes.Remove(ctx, at.Box)
	}
	if err != nil && !errors.Is(err, sandbox.ErrLost) {
		return fmt.Errorf("stop command %s: %w", id, err)
	}
	return nil
}

// askAt runs a program that is safe to repeat, and returns ErrLost if the place is gone.
func (c *Client) askAt(ctx context.Context, at Place, prog program) (answer, error) {
	for attempt := 1; ; attempt++ {
		got, err := c.ask(ctx, at.Box, prog)
		switch {
		case err == nil && got.verdict != "lost":
			return got, nil
		case err == nil || c.Boxes.Gone(ctx, at.Box):
			return answer{}, sandbox.ErrLost
		case attempt == execAttempts:
			return answer{}, err
		}
		if err := Pause(ctx); err != nil {
			return answer{}, err
		}
	}
}

// Pause waits a moment before another attempt.
func Pause(ctx context.Context) error { return sleep.For(ctx, retryPause) }

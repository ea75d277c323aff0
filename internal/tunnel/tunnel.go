// Package tunnel keeps a program running that gives a local port a public address.
package tunnel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/redact"
	"holdfast/internal/sleep"
)

const (
	longestBackOff = time.Minute
	// Times are counted in Options.Tick.
	ticksToComeUp, ticksBetweenProbes = 60, 30
	failedProbesAllowed               = 3
	linesKept                         = 4
)

// Options configures a Tunnel. Only Tick may be left out.
type Options struct {
	Settings config.Tunnel
	// Target is the host:port to forward to. GatewayPort is the one that must not be reached instead.
	Target      string
	GatewayPort int
	// Output gets what the program prints, scrubbed.
	Output   io.Writer
	Scrubber *redact.Scrubber
	Logger   *slog.Logger
	// Tick is the first pause before a restart. It defaults to a second.
	Tick time.Duration
}

// State has a URL while the tunnel is up, a Problem while it is down, and neither during the first attempt.
type State struct{ URL, Problem string }

// Tunnel is safe for concurrent use.
type Tunnel struct {
	options Options
	settled chan struct{}
	settle  func()

	mu    sync.Mutex
	state State
}

// New returns a tunnel that Run starts.
func New(options Options) *Tunnel {
	options.Tick = cmp.Or(options.Tick, time.Second)
	settled := make(chan struct{})
	return &Tunnel{options: options, settled: settled, settle: sync.OnceFunc(func() { close(settled) })}
}

// State returns how the tunnel is now.
func (t *Tunnel) State() State {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.state
}

// Settled is closed once the first attempt has given an address or a problem.
func (t *Tunnel) Settled() <-chan struct{} { return t.settled }

func (t *Tunnel) set(state State) {
	t.mu.Lock()
	t.state = state
	t.mu.Unlock()
	t.settle()
}

// Run starts the program again whenever it ends or stops working, until the context ends.
func (t *Tunnel) Run(ctx context.Context) {
	for pause := t.options.Tick; ; pause = min(2*pause, longestBackOff) {
		began := time.Now()
		err := t.attempt(ctx)
		if ctx.Err() != nil {
			return
		}
		if time.Since(began) > 2*longestBackOff {
			pause = t.options.Tick
		}
		problem := t.options.Scrubber.String(err.Error())
		t.set(State{Problem: problem})
		t.options.Logger.Warn("the tunnel is down", "problem", problem, "next_try_in", pause)
		if sleep.For(ctx, pause) != nil {
			return
		}
	}
}

var errSilent = errors.New("gave no public address in time")

// attempt runs the program once, and returns why it ended.
func (t *Tunnel) attempt(ctx context.Context) error {
	settings := t.options.Settings
	p, err := programFor(settings, t.options.Target, t.options.GatewayPort)
	if err == nil {
		err = p.installed()
	}
	if err != nil {
		return err
	}
	ctx, end := context.WithCancelCause(ctx)
	var probing sync.WaitGroup
	defer probing.Wait()
	defer end(nil)
	overdue := time.AfterFunc(ticksToComeUp*t.options.Tick, func() { end(errSilent) })
	defer overdue.Stop()
	up := func(url string) {
		if !overdue.Stop() || ctx.Err() != nil {
			return
		}
		url = cmp.Or(settings.PublicURL, strings.TrimRight(url, "/."))
		t.set(State{URL: url})
		t.options.Logger.Info("the tunnel is up", "url", url)
		if settings.Provider == config.TunnelCustom && settings.Custom.HealthURL != "" {
			probing.Go(func() { end(t.probe(ctx)) })
		}
	}
	if settings.Provider == config.TunnelCustom && settings.PublicURL != "" && settings.Custom.URLPattern == "" {
		up(settings.PublicURL) // Such as ssh -R, which prints nothing.
	}
	var last []string
	err = p.run(ctx, func(line string) {
		if line = strings.TrimSpace(t.options.Scrubber.String(line)); line == "" {
			return
		}
		_, _ = fmt.Fprintln(t.options.Output, line)
		last = append(last[max(0, len(last)+1-linesKept):], domain.Clip(line, 300))
		if url, err := p.read(line); err != nil {
			end(err)
		} else if url != "" {
			up(url)
		}
	})
	why := fmt.Sprintf("ended (%v)", cmp.Or(err, errors.New("exit status 0")))
	if cause := context.Cause(ctx); errors.Is(cause, errSilent) {
		why = cause.Error()
	} else if cause != nil {
		return cause
	}
	return fmt.Errorf("%s %s, and is being started again. It last printed: %s", p.command[0], why, cmp.Or(strings.Join(last, " "), "nothing"))
}

// probe returns once health_url has failed several times in a row. Only the
// webhook routes are exposed, so any answer but a server's error counts as health.
func (t *Tunnel) probe(ctx context.Context) error {
	client := &http.Client{Timeout: 10 * time.Second}
	for failures := 0; failures < failedProbesAllowed && sleep.For(ctx, ticksBetweenProbes*t.options.Tick) == nil; {
		failures++
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, t.options.Settings.Custom.HealthURL, nil)
		if err != nil {
			continue
		}
		if response, err := client.Do(request); err == nil {
			if _ = response.Body.Close(); response.StatusCode < http.StatusInternalServerError {
				failures = 0
			}
		}
	}
	return fmt.Errorf("tunnel.custom.health_url failed %d times in a row, so the program is being started again", failedProbesAllowed)
}

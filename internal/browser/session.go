package browser

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chromedp/cdproto/inspector"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"holdfast/internal/dialer/hosts"
	"holdfast/internal/domain"
	"holdfast/internal/egress"
)

const (
	startTimeout = 60 * time.Second
	callTimeout  = 45 * time.Second
	// closeTimeout is how long a browser gets to save its cookies.
	closeTimeout = 5 * time.Second
	// maxReceivedBytes bounds what the tab loads from one navigation or input to the next, after decompression.
	maxReceivedBytes = 64 << 20
)

var (
	errHung    = domain.Errorf(domain.Unavailable, "The page did not respond within %s, so the browser was closed.", callTimeout)
	errTooMuch = domain.Errorf(domain.TooLarge, "The page loaded over %d MiB, so the browser was closed.", maxReceivedBytes>>20)
	errCrashed = domain.Errorf(domain.Unavailable, "The browser crashed or was closed. Use browser_navigate to start it again.")
)

// session is one running browser with its one tab.
type session struct {
	// tab ends with the process. Its cause is what to tell the model.
	tab  context.Context
	kill context.CancelCauseFunc
	// close is safe to repeat, and returns once the process is gone.
	close func()

	log    activity
	frame  atomic.Pointer[string]
	seen   atomic.Pointer[View]
	dialog chan object
	// nextRef never goes back, so a number from an earlier page names nothing on this one.
	nextRef int
}

func (s *session) alive() bool { return s.tab.Err() == nil }

func start(ctx context.Context, options Options, profile string) (*session, error) {
	settings := options.Settings()
	program, err := Find(settings)
	if err != nil {
		return nil, err
	}
	lock, err := claimProfile(profile)
	if err != nil {
		return nil, couldNotStart(options, err)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, couldNotStart(options, errors.Join(err, lock.Close()))
	}
	life, kill := context.WithCancelCause(context.Background())
	s := &session{kill: kill, nextRef: 1, dialog: make(chan object, 1), log: activity{wanted: map[hosts.Target]bool{}, requests: map[string]bool{}}}
	pass := &gate{life: life, token: rand.Text(), settings: options.Settings, log: &s.log}
	proxy := egress.Serve(listener, egress.Options{Keeper: pass, Dialer: options.Dialer, Logger: options.Logger})
	process, reap := chromedp.NewExecAllocator(life, flags(program, profile, listener.Addr().String(), settings)...)
	quiet := func(string, ...any) {}
	tab, leave := chromedp.NewContext(process, chromedp.WithListener(s.observe), chromedp.WithLogf(quiet), chromedp.WithErrorf(quiet))
	s.tab = tab
	var helpers sync.WaitGroup
	s.close = sync.OnceFunc(func() {
		if s.alive() {
			patience, cancel := context.WithTimeout(tab, closeTimeout)
			context.AfterFunc(patience, func() { kill(errCrashed) })
			_ = chromedp.Cancel(patience)
			cancel()
		}
		kill(errCrashed)
		leave()
		reap()
		proxy.Close()
		helpers.Wait()
		_ = lock.Close()
	})
	starting, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	defer context.AfterFunc(starting, func() { kill(errCrashed) })()
	if err := s.prepare(pass, helpers.Go); err != nil {
		kill(errCrashed)
		s.close()
		return nil, couldNotStart(options, err)
	}
	return s, nil
}

func couldNotStart(options Options, cause error) error {
	if domain.CodeOf(cause) != domain.Internal {
		return cause
	}
	options.Logger.Warn("could not start the browser", "error", domain.Clip(cause.Error(), 4<<10))
	return domain.Errorf(domain.Unavailable, "The browser did not start. The cause is in logs/holdfast.log; in a container it may need browser.no_sandbox.")
}

func (s *session) prepare(pass *gate, spawn func(func())) error {
	if err := chromedp.Do(s.tab); err != nil {
		return err
	}
	running := chromedp.FromContext(s.tab)
	s.frame.Store(new(string(running.Target.TargetID)))
	spawn(s.answerDialogs)
	return errors.Join(
		pass.attend(s.tab, running.Browser, spawn),
		s.keepOneTab(running.Browser, spawn),
		send(s.tab, "Page.setInterceptFileChooserDialog", object{"enabled": true}, nil),
		// Nothing here follows the document's nodes or styles, and a page could flood the pipe with them.
		send(s.tab, "CSS.disable", nil, nil), send(s.tab, "DOM.disable", nil, nil), send(s.tab, "Runtime.disable", nil, nil),
	)
}

func send(ctx context.Context, method string, params, result any) error {
	return chromedp.FromContext(ctx).Target.Call(ctx, method, params, result)
}

// call bounds one piece of work. Its errors are domain errors.
func (s *session) call(ctx context.Context, work func(context.Context, *session) error) error {
	defer s.log.update(func() { s.log.confirms = false })
	limit, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	defer context.AfterFunc(limit, func() { s.kill(errHung) })()
	err := work(s.tab, s)
	switch {
	case err == nil:
		return nil
	case !s.alive():
		s.close()
		if cause := context.Cause(s.tab); domain.CodeOf(cause) != domain.Internal {
			return cause
		}
		return errCrashed
	case domain.CodeOf(err) == domain.Internal:
		return domain.Errorf(domain.Unavailable, "The browser failed: %s. Read the page again.", domain.Clip(err.Error(), 200))
	}
	return err
}

func (s *session) isTop(frame string) bool {
	top := s.frame.Load()
	return top != nil && *top == frame
}

// observe hears the tab's events in order, and must not block.
func (s *session) observe(event any) {
	log := &s.log
	stir := func(change func()) { log.update(func() { log.stirred = time.Now(); change() }) }
	switch event := event.(type) {
	case *page.EventFrameRequestedNavigation:
		stir(func() {})
	case *page.EventFrameStartedLoading:
		stir(func() { log.loading = log.loading || s.isTop(string(event.FrameID)) })
	case *page.EventFrameStoppedLoading:
		stir(func() { log.loading = log.loading && !s.isTop(string(event.FrameID)) })
	case *network.EventRequestWillBeSent:
		stir(func() {
			if len(log.requests) < maxWanted {
				log.requests[string(event.RequestID)] = true
			}
		})
	case *network.EventLoadingFinished:
		stir(func() { delete(log.requests, string(event.RequestID)) })
	case *network.EventLoadingFailed:
		stir(func() { delete(log.requests, string(event.RequestID)) })
	case *network.EventWebSocketCreated:
		log.asked(event.URL)
	case *network.EventResponseReceived:
		if event.Type == network.ResourceTypeDocument && s.isTop(string(event.FrameID)) && event.Response.Status >= 400 {
			log.note(fmt.Sprintf("The server answered %d.", event.Response.Status))
		}
	case *network.EventDataReceived:
		log.update(func() {
			if log.received += event.DataLength; log.received > maxReceivedBytes {
				s.kill(errTooMuch)
			}
		})
	case *page.EventWindowOpen:
		log.note("The page opened a second window, which was closed. browser_navigate can open its address: " + event.URL)
	case *page.EventFileChooserOpened:
		log.note("The page asked for a file, and the browser uploads none.")
	case *page.EventJavascriptDialogOpening:
		s.onDialog(event)
	case *inspector.EventTargetCrashed:
		s.kill(errCrashed)
	}
}

func (s *session) onDialog(event *page.EventJavascriptDialogOpening) {
	accept := event.Type == page.DialogTypeAlert || event.Type == page.DialogTypeBeforeunload
	s.log.update(func() { accept = accept || s.log.confirms })
	switch text := domain.FirstRunes(event.Message, 200); {
	case event.Type == page.DialogTypeBeforeunload:
	case !accept:
		s.log.note(fmt.Sprintf("A dialog was dismissed, which confirm would accept: %q", text))
	case event.Type == page.DialogTypePrompt:
		s.log.note(fmt.Sprintf("A dialog that takes text was accepted with its own %q: %q", domain.FirstRunes(event.DefaultPrompt, 100), text))
	default:
		s.log.note(fmt.Sprintf("A dialog was accepted: %q", text))
	}
	select {
	case s.dialog <- object{"accept": accept, "promptText": event.DefaultPrompt}:
	default: // A tab has one dialog at a time.
	}
}

func (s *session) answerDialogs() {
	for {
		select {
		case answer := <-s.dialog:
			_ = send(s.tab, "Page.handleJavaScriptDialog", answer, nil)
		case <-s.tab.Done():
			return
		}
	}
}

package browser

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"holdfast/internal/domain"
)

const (
	loadTimeout = 20 * time.Second
	// A page has settled once nothing has happened for quietTime, or its scripts have been fetching for settleTimeout.
	quietTime     = 250 * time.Millisecond
	settleTimeout = 3 * time.Second
	settlePoll    = 25 * time.Millisecond
)

// script runs in a world of its own, where the page can neither see nor change it.
//
//go:embed page.js
var script string

// View is a page as text, in which each control has a number.
type View struct {
	URL   string `json:"url"`
	Title string `json:"title"`
	Text  string `json:"text"`
	// Controls describes what each number stands for, as in `button "Send"`.
	Controls map[string]string `json:"controls"`
	NextRef  int               `json:"nextRef"`
	// Notes tell of what was blocked, dialogs and the like.
	Notes []string `json:"-"`
}

// ask calls a function of the script in the tab's top frame.
func (s *session) ask(ctx context.Context, result any, function string, arguments ...any) error {
	var world struct {
		ID int64 `json:"executionContextId"`
	}
	if err := send(ctx, "Page.createIsolatedWorld", object{"frameId": *s.frame.Load(), "worldName": "holdfast"}, &world); err != nil {
		return err
	}
	list, _ := json.Marshal(arguments)
	var answer struct {
		Result struct {
			Value string `json:"value"`
			// Description is that of an exception.
			Description string `json:"description"`
		} `json:"result"`
	}
	expression := fmt.Sprintf("%sJSON.stringify(holdfast.%s(...%s))", script, function, list)
	if err := send(ctx, "Runtime.evaluate", object{"expression": expression, "contextId": world.ID, "returnByValue": true}, &answer); err != nil {
		return err
	}
	if json.Unmarshal([]byte(answer.Result.Value), result) != nil {
		return fmt.Errorf("the page could not be read (%s)", domain.FirstRunes(answer.Result.Description, 120))
	}
	return nil
}

// settle waits for what an action has set off.
func (s *session) settle(ctx context.Context, deadline time.Time) error {
	s.log.update(func() { s.log.stirred = time.Now() })
	for loaded := time.Now(); ; {
		select {
		case <-time.After(settlePoll):
		case <-ctx.Done():
			return ctx.Err()
		}
		var loading, quiet bool
		s.log.update(func() {
			loading, quiet = s.log.loading, len(s.log.requests) == 0 && time.Since(s.log.stirred) > quietTime
		})
		switch {
		case loading && time.Now().After(deadline):
			s.log.note(fmt.Sprintf("The page had not finished loading after %s, and was stopped.", loadTimeout))
			return send(ctx, "Page.stopLoading", nil, nil)
		case loading:
			loaded = time.Now()
		case quiet || time.Since(loaded) > settleTimeout:
			s.log.update(func() { clear(s.log.requests) })
			return nil
		}
	}
}

// look reads the page once it has settled.
func (s *session) look(ctx context.Context, deadline time.Time) (view View, err error) {
	// A navigation can pull the document away while it is read.
	for range 3 {
		if err = s.settle(ctx, deadline); err == nil {
			err = s.ask(ctx, &view, "read", s.nextRef)
		}
		if err == nil {
			break
		}
	}
	if err != nil {
		return View{}, err
	}
	s.nextRef = view.NextRef
	s.seen.Store(&View{URL: view.URL, Title: view.Title, Controls: view.Controls})
	view.Notes = s.log.takeNotes()
	return view, nil
}

func (s *session) navigate(ctx context.Context, address string) (View, error) {
	s.seen.Store(nil)
	s.log.update(func() { s.log.received, s.log.notes = 0, nil })
	deadline := time.Now().Add(loadTimeout)
	loading, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	var outcome struct {
		ErrorText  string `json:"errorText"`
		IsDownload bool   `json:"isDownload"`
	}
	err := send(loading, "Page.navigate", object{"url": address}, &outcome)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		_ = send(ctx, "Page.stopLoading", nil, nil)
		return View{}, domain.Errorf(domain.Unavailable, "The server did not answer within %s.", loadTimeout)
	case err != nil:
		return View{}, err
	case outcome.IsDownload:
		return View{}, domain.Errorf(domain.Invalid, "That is a file to download, which the browser does not do. Try web_fetch.")
	case outcome.ErrorText != "":
		notes := append([]string{"The page could not be opened: " + outcome.ErrorText + "."}, s.log.takeNotes()...)
		return View{}, domain.Errorf(domain.Unavailable, "%s", strings.Join(notes, " "))
	}
	return s.look(ctx, deadline)
}

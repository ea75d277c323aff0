package browser

import (
	"context"
	"encoding/base64"
	"strconv"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"holdfast/internal/dialer/hosts"
	"holdfast/internal/domain"
)

const screenshotQuality = 70

// Navigate opens an http or https address, starting the conversation's browser if need be.
func (p *Pool) Navigate(ctx context.Context, conversationID, url string) (view View, err error) {
	address, target, err := hosts.ParseURL(url)
	if err == nil {
		err = CheckAllowed(p.options.Settings(), target)
	}
	if err != nil {
		return View{}, err
	}
	err = p.use(ctx, conversationID, true, func(ctx context.Context, s *session) (err error) {
		view, err = s.navigate(ctx, address.String())
		return err
	})
	return view, err
}

// Read returns the open page as it is now.
func (p *Pool) Read(ctx context.Context, conversationID string) (view View, err error) {
	err = p.use(ctx, conversationID, false, func(ctx context.Context, s *session) (err error) {
		view, err = s.look(ctx, time.Now().Add(loadTimeout))
		return err
	})
	return view, err
}

// Screenshot returns a JPEG of the window, scrolled down by a number of screens.
func (p *Pool) Screenshot(ctx context.Context, conversationID string, screen int) (image []byte, err error) {
	err = p.use(ctx, conversationID, false, func(ctx context.Context, s *session) error {
		if screen > 0 {
			if err := s.ask(ctx, new(bool), "scroll", screen-1); err != nil {
				return err
			}
		}
		var shot struct {
			Data string `json:"data"`
		}
		err := send(ctx, "Page.captureScreenshot", object{"format": "jpeg", "quality": screenshotQuality}, &shot)
		if err == nil {
			image, err = base64.StdEncoding.DecodeString(shot.Data)
		}
		return err
	})
	return image, err
}

// Input is a click on a control, or text for it.
type Input struct {
	Ref int
	// Text, if set, replaces a field's content or chooses an option.
	Text *string
	// Submit presses Enter after the text.
	Submit bool
	// Confirm accepts a dialog that the input brings up.
	Confirm bool
}

// Control describes a control of the view.
func (v View) Control(ref int) (string, error) {
	if described, found := v.Controls[strconv.Itoa(ref)]; found {
		return described, nil
	}
	return "", domain.Errorf(domain.NotFound, "The page has no control [%d]. Use a number from its latest reading.", ref)
}

// Act gives the input to a control, if that and the page's address are as they were last read.
// Once sent is true the page may have acted on it, whatever the error.
func (p *Pool) Act(ctx context.Context, conversationID string, input Input) (view View, sent bool, err error) {
	err = p.use(ctx, conversationID, false, func(ctx context.Context, s *session) error {
		seen := s.seen.Load()
		if seen == nil {
			return ErrNoPage
		}
		described, err := seen.Control(input.Ref)
		if err != nil {
			return err
		}
		var aim struct {
			Refusal string
			X, Y    float64
		}
		if err := s.ask(ctx, &aim, "aim", input.Ref, seen.URL, described, input.Text); err != nil {
			return err
		}
		if aim.Refusal != "" {
			return domain.Errorf(domain.Conflict, "Nothing was done: %s.", aim.Refusal)
		}
		s.log.update(func() { s.log.received, s.log.confirms = 0, input.Confirm })
		if sent = true; input.Text == nil {
			err = chromedp.Do(ctx, chromedp.MouseClickXY(aim.X, aim.Y))
		} else {
			err = s.enter(ctx, input)
		}
		if err == nil {
			view, err = s.look(ctx, time.Now().Add(loadTimeout))
		}
		return err
	})
	return view, sent, err
}

func (s *session) enter(ctx context.Context, input Input) error {
	var chosen bool
	err := s.ask(ctx, &chosen, "choose", input.Ref, *input.Text)
	switch {
	case err != nil || chosen:
	case *input.Text == "":
		err = chromedp.Do(ctx, chromedp.KeyEvent(kb.Backspace))
	default:
		err = send(ctx, "Input.insertText", object{"text": *input.Text}, nil)
	}
	if err == nil && input.Submit {
		err = chromedp.Do(ctx, chromedp.KeyEvent(kb.Enter))
	}
	return err
}

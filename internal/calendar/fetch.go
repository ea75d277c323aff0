package calendar

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"holdfast/internal/domain"
)

const (
	// DefaultPatience is how long reading one source may take.
	DefaultPatience = 30 * time.Second
	maxAnswerBytes  = 16 << 20
	maxRedirects    = 5
)

// Source is a CalDAV account or an iCalendar file on the web. Its errors name only
// the host, since the rest of such a file's address is often its password.
type Source struct {
	URL    string
	CalDAV bool
	// Authorization returns the header of that name for a CalDAV server, and may be nil.
	Authorization func(context.Context) (string, error)
	// Fix tells the user what to do when the server refuses the sign-in.
	Fix       string
	Transport http.RoundTripper
	// Patience replaces DefaultPatience, if set.
	Patience time.Duration
}

// Address returns where a source's URL leads. webcal:// is https:// by another name.
func Address(text string) (*url.URL, error) {
	at, err := url.Parse(strings.TrimSpace(text))
	if err == nil && (at.Scheme == "webcal" || at.Scheme == "webcals") {
		at.Scheme = "https"
	}
	if err != nil || at.Hostname() == "" || at.Scheme != "https" && at.Scheme != "http" {
		return nil, domain.Errorf(domain.Invalid, "A calendar's address starts with https://, http:// or webcal://.")
	}
	return at, nil
}

// visit is one reading of a source.
type visit struct {
	Source
	start         *url.URL
	authorization string
}

// Events returns the occurrences that touch the window.
func (s Source) Events(ctx context.Context, window Window) (agenda Agenda, err error) {
	v := &visit{Source: s}
	if v.start, err = Address(s.URL); err != nil {
		return agenda, err
	}
	if s.Authorization != nil {
		if v.authorization, err = s.Authorization(ctx); err != nil {
			return agenda, err
		}
	}
	patience := cmp.Or(s.Patience, DefaultPatience)
	timed, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if s.CalDAV {
		agenda, err = v.queryCalendars(timed, window)
	} else {
		agenda, err = v.readFile(timed, window)
	}
	switch {
	case err != nil && timed.Err() != nil:
		err = domain.Errorf(domain.Unavailable, "The calendar at %s could not be read within %s.", v.start.Host, patience)
	case domain.CodeOf(err) == domain.Internal:
		err = domain.Errorf(domain.Unavailable, "The calendar server %s failed: %s.", v.start.Host, domain.Clip(err.Error(), 300))
	}
	return agenda, err
}

func (v *visit) readFile(ctx context.Context, window Window) (Agenda, error) {
	data, _, err := v.request(ctx, http.MethodGet, v.start, "", "")
	if err != nil {
		return Agenda{}, err
	}
	return Read(ctx, data, window)
}

// request follows redirects by hand, since net/http would turn a PROPFIND into a GET. It also returns where they led.
func (v *visit) request(ctx context.Context, method string, at *url.URL, depth, body string) ([]byte, *url.URL, error) {
	for range maxRedirects + 1 {
		if v.CalDAV && !sameSite(v.start, at) || v.start.Scheme == "https" && at.Scheme != "https" {
			return nil, at, domain.Errorf(domain.Forbidden, "The calendar server %s points to %s://%s, which is not followed. If that is right, put it in the account.", v.start.Host, at.Scheme, at.Host)
		}
		request, err := http.NewRequestWithContext(ctx, method, at.String(), strings.NewReader(body))
		if err != nil {
			return nil, at, errors.New("it points to a malformed address")
		}
		if password, found := at.User.Password(); found {
			request.SetBasicAuth(at.User.Username(), password)
		}
		if v.authorization != "" {
			request.Header.Set("Authorization", v.authorization)
		}
		if v.CalDAV {
			request.Header.Set("Depth", depth)
			request.Header.Set("Content-Type", "application/xml; charset=utf-8")
		}
		response, err := v.Transport.RoundTrip(request)
		if err != nil {
			return nil, at, err
		}
		next, err := response.Location()
		if err != nil || response.StatusCode/100 != 3 {
			data, err := v.read(response)
			return data, at, err
		}
		_ = response.Body.Close()
		at = next
	}
	return nil, at, domain.Errorf(domain.Unavailable, "The calendar server %s redirects more than %d times.", v.start.Host, maxRedirects)
}

func (v *visit) read(response *http.Response) ([]byte, error) {
	defer func() { _ = response.Body.Close() }()
	switch status := response.StatusCode; {
	case status == http.StatusUnauthorized:
		return nil, domain.Errorf(domain.Unauthorized, "The calendar server %s refused the sign-in. %s", v.start.Host, v.Fix)
	case status/100 == 4:
		return nil, domain.Errorf(domain.NotFound, "The calendar server %s answered %d %s. Check the account's address for it.", v.start.Host, status, http.StatusText(status))
	case status/100 != 2:
		return nil, domain.Errorf(domain.Unavailable, "The calendar server %s answered %d %s.", v.start.Host, status, http.StatusText(status))
	}
	data, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes+1))
	if len(data) > maxAnswerBytes {
		return nil, domain.Errorf(domain.TooLarge, "The calendar at %s is larger than %d MiB.", v.start.Host, maxAnswerBytes>>20)
	}
	return data, err
}

package calendar

import (
	"cmp"
	"context"
	"encoding/xml"
	"fmt"
	"net"
	"net/url"
	"path"
	"slices"
	"strings"

	"golang.org/x/net/publicsuffix"

	"holdfast/internal/domain"
)

const (
	maxCalendars = 50
	namespaces   = `xmlns:d="DAV:" xmlns:c="urn:ietf:params:xml:ns:caldav"`
	findQuery    = `<?xml version="1.0" encoding="utf-8"?><d:propfind ` + namespaces + `><d:prop><d:resourcetype/><d:displayname/>` +
		`<d:current-user-principal/><c:calendar-home-set/><c:supported-calendar-component-set/></d:prop></d:propfind>`
	eventQuery = `<?xml version="1.0" encoding="utf-8"?><c:calendar-query ` + namespaces + `><d:prop><c:calendar-data/></d:prop><c:filter>` +
		`<c:comp-filter name="VCALENDAR"><c:comp-filter name="VEVENT"><c:time-range start="%sZ" end="%sZ"/></c:comp-filter></c:comp-filter></c:filter></c:calendar-query>`
)

// resource is an entry of a WebDAV answer. A property that is missing comes back empty.
type resource struct {
	Href       string     `xml:"href"`
	Names      []string   `xml:"propstat>prop>displayname"`
	Calendar   []struct{} `xml:"propstat>prop>resourcetype>calendar"`
	Principal  string     `xml:"propstat>prop>current-user-principal>href"`
	Home       string     `xml:"propstat>prop>calendar-home-set>href"`
	Components []kind     `xml:"propstat>prop>supported-calendar-component-set>comp"`
	Data       []string   `xml:"propstat>prop>calendar-data"`

	at *url.URL
}

type kind struct {
	Name string `xml:"name,attr"`
}

func (r resource) holdsEvents() bool {
	return len(r.Calendar) > 0 && (len(r.Components) == 0 || slices.Contains(r.Components, kind{"VEVENT"}))
}

// sameSite says where the password may go. Large providers keep each user's calendars on a host of its own.
func sameSite(start, next *url.URL) bool {
	if strings.EqualFold(start.Host, next.Host) {
		return true
	}
	site, err := publicsuffix.EffectiveTLDPlusOne(strings.ToLower(start.Hostname()))
	return err == nil && net.ParseIP(start.Hostname()) == nil && next.Scheme == "https" && strings.HasSuffix("."+strings.ToLower(next.Hostname()), "."+site)
}

func (v *visit) dav(ctx context.Context, method string, at *url.URL, depth, body string) ([]resource, error) {
	data, at, err := v.request(ctx, method, at, depth, body)
	if err != nil {
		return nil, err
	}
	var answer struct {
		XMLName   xml.Name   `xml:"multistatus"`
		Resources []resource `xml:"response"`
	}
	if err := xml.Unmarshal(data, &answer); err != nil {
		return nil, domain.Errorf(domain.NotFound, "The answer of %s is not CalDAV. Check the account's address for it.", at.Host)
	}
	for i, found := range answer.Resources {
		if answer.Resources[i].at, err = at.Parse(strings.TrimSpace(found.Href)); err != nil {
			return nil, err
		}
	}
	return answer.Resources, nil
}

// discover goes from a server to the user, their home and its calendars. The address may be that of any of these.
func (v *visit) discover(ctx context.Context, at *url.URL) ([]resource, error) {
	for range 4 {
		found, err := v.dav(ctx, "PROPFIND", at, "0", findQuery)
		if err != nil || len(found) == 0 {
			return nil, err
		}
		self := found[0]
		if self.holdsEvents() {
			return found[:1], nil
		}
		if at, err = self.at.Parse(strings.TrimSpace(cmp.Or(self.Home, self.Principal))); err != nil {
			return nil, err
		}
		if self.Home != "" || *at == *self.at {
			break
		}
	}
	inside, err := v.dav(ctx, "PROPFIND", at, "1", findQuery)
	return slices.DeleteFunc(inside, func(r resource) bool { return !r.holdsEvents() }), err
}

func (v *visit) queryCalendars(ctx context.Context, window Window) (agenda Agenda, err error) {
	calendars, err := v.discover(ctx, v.start)
	if (err == nil || domain.CodeOf(err) == domain.NotFound) && len(calendars) == 0 && strings.Trim(v.start.Path, "/") == "" {
		calendars, err = v.discover(ctx, v.start.ResolveReference(&url.URL{Path: "/.well-known/caldav"}))
	}
	switch {
	case err != nil:
		return agenda, err
	case len(calendars) == 0:
		return agenda, domain.Errorf(domain.NotFound, "The account has no calendars at %s.", v.start.Host)
	case len(calendars) > maxCalendars:
		return agenda, domain.Errorf(domain.TooLarge, "The account has more than %d calendars. Give it the address of one.", maxCalendars)
	}
	// The server does not know the user's zone, so it is asked for more than the window.
	query := fmt.Sprintf(eventQuery, window.From.UTC().Add(-2*day).Format(wallLayout), window.To.UTC().Add(2*day).Format(wallLayout))
	var all Agenda
	for _, calendar := range calendars {
		name := domain.FirstRunes(cmp.Or(cmp.Or(calendar.Names...), path.Base(calendar.at.Path)), 80)
		objects, err := v.dav(ctx, "REPORT", calendar.at, "1", query)
		if err != nil {
			all.Skipped = append(all.Skipped, fmt.Sprintf("the calendar %q: %v", name, err))
		}
		for _, object := range objects {
			if cmp.Or(object.Data...) == "" {
				continue
			}
			found, err := Read(ctx, []byte(cmp.Or(object.Data...)), window)
			if err != nil {
				found.Skipped = []string{fmt.Sprintf("an event in %q: %v", name, err)}
			}
			for i := range found.Events {
				found.Events[i].Calendar = name
			}
			if all.Events, all.Skipped = append(all.Events, found.Events...), append(all.Skipped, found.Skipped...); len(all.Events) > maxEvents {
				return agenda, errTooMany
			}
		}
	}
	agenda.Merge(all)
	return agenda, ctx.Err()
}

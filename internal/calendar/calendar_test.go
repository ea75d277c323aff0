package calendar_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"holdfast/internal/calendar"
	"holdfast/internal/mail/mailtest"
	"holdfast/internal/prereq"
)

func TestMain(m *testing.M) {
	prereq.SeedProperties()
	os.Exit(m.Run())
}

var berlin, _ = time.LoadLocation("Europe/Berlin")

// In March 2026 New York's clocks change on the 8th and Berlin's on the 29th.
var march = calendar.Window{From: time.Date(2026, 3, 1, 0, 0, 0, 0, berlin), To: time.Date(2026, 4, 1, 0, 0, 0, 0, berlin), Location: berlin}

func show(agenda calendar.Agenda) string {
	var shown []string
	for _, event := range agenda.Events {
		shown = append(shown, strings.TrimSpace(event.Start.Format("02 15:04")+"-"+event.End.Format("02 15:04 ")+event.Title))
	}
	return strings.Join(append(shown, agenda.Skipped...), ", ")
}

const customZone = "BEGIN:VTIMEZONE\nTZID:Customized Time Zone\n" +
	"BEGIN:STANDARD\nDTSTART:16010101T020000\nTZOFFSETFROM:-0400\nTZOFFSETTO:-0500\nRRULE:FREQ=YEARLY;BYDAY=1SU;BYMONTH=11\nEND:STANDARD\n" +
	"BEGIN:DAYLIGHT\nDTSTART:16010101T020000\nTZOFFSETFROM:-0500\nTZOFFSETTO:-0400\nRRULE:FREQ=YEARLY;BYDAY=2SU;BYMONTH=3\nEND:DAYLIGHT\nEND:VTIMEZONE\n"

func TestOccurrences(t *testing.T) {
	t.Parallel()
	const (
		fortnightly = ":20260302T090000\nDURATION:PT1H\nRRULE:FREQ=WEEKLY;INTERVAL=2"
		fromNewYork = "02 15:00-02 16:00, 16 14:00-16 15:00, 30 15:00-30 16:00"
		mondays     = "UID:a\nDTSTART;TZID=Europe/Berlin:20260302T090000\nDTEND;TZID=Europe/Berlin:20260302T100000\nRRULE:FREQ=WEEKLY"
	)
	for name, c := range map[string]struct{ events, want string }{
		"IANA zone":     {"DTSTART;TZID=America/New_York" + fortnightly, fromNewYork},
		"Windows zone":  {`DTSTART;TZID="Eastern Standard Time"` + fortnightly, fromNewYork},
		"prefixed zone": {"DTSTART;TZID=/mozilla.org/20050126_1/America/New_York" + fortnightly, fromNewYork},
		"defined zone":  {"DTSTART;TZID=Customized Time Zone" + fortnightly, fromNewYork},
		"floating":      {"DTSTART" + fortnightly, "02 09:00-02 10:00, 16 09:00-16 10:00, 30 09:00-30 10:00"},
		"UTC":           {"DTSTART:20260323T090000Z\nRRULE:FREQ=WEEKLY", "23 10:00-23 10:00, 30 11:00-30 11:00"},
		"skipped hour":  {"DTSTART;TZID=America/New_York:20260308T023000", "08 08:30-08 08:30"},
		"until in UTC":  {mondays + ";UNTIL=20260309T080000Z", "02 09:00-02 10:00, 09 09:00-09 10:00"},
		"until a date":  {mondays + ";UNTIL=20260309", "02 09:00-02 10:00, 09 09:00-09 10:00"},
		"excluded": {
			mondays + ";COUNT=4\nEXDATE:20260302T080000Z,20260309T080000Z\nEXDATE;VALUE=DATE:20260316\nRDATE;VALUE=PERIOD:20260304T110000Z/PT2H",
			"04 12:00-04 14:00, 23 09:00-23 10:00",
		},
		"moved out, in and cancelled": {
			mondays + "|UID:a\nRECURRENCE-ID:20260302T080000Z\nDTSTART:20260227T080000Z|UID:a\nRECURRENCE-ID:20260406T070000Z\nDTSTART:20260331T070000Z\nSUMMARY:Early" +
				"|UID:a\nRECURRENCE-ID;TZID=Europe/Berlin:20260309T090000\nSTATUS:CANCELLED",
			"16 09:00-16 10:00, 23 09:00-23 10:00, 30 09:00-30 10:00, 31 09:00-31 09:00 Early",
		},
		"this and future": {
			mondays + ";INTERVAL=2|UID:a\nRECURRENCE-ID;RANGE=THISANDFUTURE:20260316T080000Z\nDTSTART;TZID=Europe/Berlin:20260317T110000\nDURATION:PT30M",
			"02 09:00-02 10:00, 17 11:00-17 11:30, 31 11:00-31 11:30",
		},
		"newer revision":    {"UID:a\nDTSTART:20260302T090000|UID:a\nSEQUENCE:1\nDTSTART:20260303T090000", "03 09:00-03 09:00"},
		"last working day":  {"DTSTART:20200131T170000\nRRULE:FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-1", "31 17:00-31 17:00"},
		"a 23-hour day":     {"DTSTART;VALUE=DATE:19500329\nDTEND;VALUE=DATE:19500330\nRRULE:FREQ=YEARLY", "29 00:00-30 00:00"},
		"days at the edges": {"DTSTART;VALUE=DATE:20260228|DTSTART;VALUE=DATE:20260401|DTSTART;VALUE=DATE:20260220\nDTEND;VALUE=DATE:20260303", "20 00:00-03 00:00"},
		"Outlook's all day": {
			"DTSTART;TZID=Tokyo Standard Time:20260305T000000\nDTEND;TZID=Tokyo Standard Time:20260306T000000\nX-MICROSOFT-CDO-ALLDAYEVENT:TRUE", "05 00:00-06 00:00",
		},
		"folded in a letter": {"dtstart:20260302T090000\nnonsense\nSUMMARY:Caf\xc3\n \xa9\\, then\nBEGIN:VALARM\nSUMMARY:Ring\nEND:VALARM", "02 09:00-02 09:00 Café, then"},
		"bad ones are named": {
			"SUMMARY:A\nDTSTART;TZID=Mars:20260302T090000|SUMMARY:B\nDTSTART:20260302T090000\nRRULE:FREQ=SECONDLY|DTSTART:20260302T090000",
			`02 09:00-02 09:00, the event "A": its time zone "Mars" is unknown, the event "B": its repeat rule is too fine or too long`,
		},
	} {
		file := strings.Replace(mailtest.ICS(strings.Split(c.events, "|")...), "END:VCALENDAR", customZone+"END:VCALENDAR", 1)
		for _, variant := range []string{file, "\uFEFF" + strings.ReplaceAll(file, "\r\n", "\n")} {
			agenda, err := calendar.Read(t.Context(), []byte(variant), march)
			require.NoError(t, err, name)
			require.Equal(t, c.want, show(agenda), name)
		}
	}
}

func TestSplittingAWindowLosesNothing(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		start := march.From.Add(time.Duration(rapid.IntRange(-2000, 700).Draw(t, "hours")) * time.Hour)
		file := []byte(mailtest.ICS(fmt.Sprintf("DTSTART;TZID=%s:%s\nDURATION:PT%dH\nRRULE:FREQ=%s;INTERVAL=%d",
			rapid.SampledFrom([]string{"Pacific/Kiritimati", "Hawaiian Standard Time", "Europe/Berlin"}).Draw(t, "zone"), start.Format("20060102T150405"),
			rapid.IntRange(0, 100).Draw(t, "length"), rapid.SampledFrom([]string{"DAILY", "WEEKLY;BYDAY=SU,TH", "MONTHLY"}).Draw(t, "rule"), rapid.IntRange(1, 3).Draw(t, "interval"))))
		starts := func(windows ...calendar.Window) map[int64]bool {
			found := map[int64]bool{}
			for _, window := range windows {
				agenda, err := calendar.Read(context.Background(), file, window)
				require.NoError(t, err)
				require.Empty(t, agenda.Skipped)
				for _, event := range agenda.Events {
					found[event.Start.Unix()] = true
				}
			}
			return found
		}
		early, late := march, march
		early.To = march.From.Add(time.Duration(rapid.IntRange(1, 740).Draw(t, "cut")) * time.Hour)
		late.From = early.To
		require.Equal(t, starts(march), starts(early, late))
	})
}

func TestRadicale(t *testing.T) {
	t.Parallel()
	radicale := mailtest.StartRadicale(t)
	radicale.Put("work", "UID:a\nSUMMARY:Standup\nDTSTART;TZID=America/New_York:20250106T090000\nDURATION:PT15M\nRRULE:FREQ=MONTHLY;BYDAY=1MO,3MO",
		"UID:a\nSUMMARY:Moved\nRECURRENCE-ID;TZID=America/New_York:20260302T090000\nDTSTART:20260303T100000Z\nDURATION:PT15M")
	radicale.Put("home", "UID:b\nSUMMARY:Birthday\nDTSTART;VALUE=DATE:19900331\nRRULE:FREQ=YEARLY")
	read := func(path, password string) (calendar.Agenda, error) {
		return calendar.Source{URL: radicale.URL + path, CalDAV: true, Transport: http.DefaultTransport, Authorization: func(context.Context) (string, error) {
			return "Basic " + base64.StdEncoding.EncodeToString([]byte(mailtest.Address+":"+password)), nil
		}}.Events(t.Context(), march)
	}
	const work = "03 11:00-03 11:15 Moved, 16 14:00-16 14:15 Standup"
	const all = work + ", 31 00:00-01 00:00 Birthday"
	for path, want := range map[string]string{"": all, "/.well-known/caldav": all, "/" + mailtest.Address: all, "/" + mailtest.Address + "/work/": work} {
		agenda, err := read(path, mailtest.Password)
		require.NoError(t, err, path)
		require.Equal(t, want, show(agenda), path)
	}
	_, err := read("", "wrong")
	require.ErrorContains(t, err, "refused the sign-in")
}

func TestABadSourceSaysWhatIsWrong(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/loop":
			http.Redirect(w, r, r.URL.String(), http.StatusFound)
		case "/away":
			http.Redirect(w, r, "https://elsewhere.example/", http.StatusFound)
		case "/page":
			_, _ = fmt.Fprint(w, "<html>Sign in</html>")
		case "/cut":
			_, _ = fmt.Fprint(w, "BEGIN:VCALENDAR\nBEGIN:VEVENT\n")
		case "/huge":
			_, _ = w.Write(make([]byte, 17<<20))
		default:
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	for want, source := range map[string]calendar.Source{
		"redirects more than 5": {URL: server.URL + "/loop"}, "not an iCalendar file": {URL: server.URL + "/page"}, "ends in the middle": {URL: server.URL + "/cut"},
		"larger than 16 MiB": {URL: server.URL + "/huge"}, "404": {URL: server.URL + "/gone"}, "is not CalDAV": {URL: server.URL + "/page", CalDAV: true},
		"not followed": {URL: server.URL + "/away", CalDAV: true}, "within 50ms": {URL: "http://" + mailtest.Silent(t), Patience: 50 * time.Millisecond},
	} {
		source.URL, source.Transport = source.URL+"?key=private", server.Client().Transport
		_, err := source.Events(t.Context(), march)
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), "private")
	}
}

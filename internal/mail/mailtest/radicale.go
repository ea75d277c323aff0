package mailtest

import (
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Radicale is a CalDAV server.
type Radicale struct {
	URL string

	t    testing.TB
	made map[string]bool
}

// StartRadicale starts one that has no calendars.
func StartRadicale(t testing.TB) *Radicale {
	radicale, dir := program(t, "radicale", "radicale"), folder(t)
	ports := serve(t, dir, func(ports [2]int) *exec.Cmd {
		return exec.Command(radicale, "--config", write(t, dir, "config", fmt.Sprintf(
			"[server]\nhosts = 127.0.0.1:%d\n[auth]\ntype = htpasswd\nhtpasswd_filename = %s\nhtpasswd_encryption = plain\ndelay = 0\n"+
				"[rights]\ntype = owner_only\n[storage]\nfilesystem_folder = %s/data\n", ports[0], write(t, dir, "users", Address+":"+Password+"\n"), dir)))
	})
	return &Radicale{URL: fmt.Sprint("http://127.0.0.1:", ports[0]), t: t, made: map[string]bool{}}
}

// ICS wraps events, each given as its lines, in an iCalendar file.
func ICS(events ...string) string {
	text := "BEGIN:VCALENDAR\nVERSION:2.0\nPRODID:-//Holdfast//test//EN\n"
	for _, event := range events {
		text += "BEGIN:VEVENT\nDTSTAMP:20260101T000000Z\n" + event + "\nEND:VEVENT\n"
	}
	return strings.ReplaceAll(text+"END:VCALENDAR\n", "\n", "\r\n")
}

// Put stores one event with its exceptions, in a calendar that is made if need be.
func (r *Radicale) Put(calendar string, events ...string) {
	path := "/" + Address + "/" + calendar + "/"
	if !r.made[calendar] {
		r.made[calendar] = true
		r.do("MKCALENDAR", path, "")
	}
	r.do(http.MethodPut, path+rand.Text()+".ics", ICS(events...))
}

func (r *Radicale) do(method, path, body string) {
	request, err := http.NewRequestWithContext(r.t.Context(), method, r.URL+path, strings.NewReader(body))
	require.NoError(r.t, err)
	request.SetBasicAuth(Address, Password)
	response, err := http.DefaultClient.Do(request)
	require.NoError(r.t, err)
	defer func() { _ = response.Body.Close() }()
	answer, _ := io.ReadAll(response.Body)
	require.Equal(r.t, http.StatusCreated, response.StatusCode, "%s", answer)
}

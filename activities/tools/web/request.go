package web

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptrace"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/net/http/httpguts"

	"holdfast/activities/tools"
	"holdfast/internal/dialer/hosts"
	"holdfast/internal/domain"
	"holdfast/internal/readable"
	"holdfast/internal/redact"
)

const (
	maxHeaders     = 50
	maxHeaderBytes = 8 << 10
)

var (
	methods = []string{"GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE"}
	// reserved headers could make a request other than it was shown, or its answer impossible to scrub.
	reserved = []string{
		"Host", "Content-Length", "Transfer-Encoding", "Connection", "Upgrade", "Te", "Trailer", "Expect", "Accept-Encoding", "Range",
		"Proxy-Authorization", "X-Http-Method", "X-Http-Method-Override", "X-Method-Override",
	}
	// shownHeaders leaves out Set-Cookie and the like, which are credentials that no scrubber knows.
	shownHeaders = []string{"Content-Type", "Location", "Link", "Etag", "Last-Modified", "Allow", "Retry-After", "Www-Authenticate", "X-Ratelimit-Remaining", "X-Ratelimit-Reset"}
)

type requestInput struct {
	Method     string            `json:"method,omitempty" jsonschema:"GET (the default), HEAD, OPTIONS, POST, PUT, PATCH or DELETE"`
	URL        string            `json:"url"`
	Headers    map[string]string `json:"headers,omitempty"`
	Body       string            `json:"body,omitempty" jsonschema:"Text. JSON gets its Content-Type by itself"`
	Credential string            `json:"credential,omitempty" jsonschema:"The name of a credential that the owner has set up for this host"`
	Offset     int               `json:"offset,omitempty" jsonschema:"For GET: where to go on in a long answer"`
}

type requester struct{ Options }

func (r requester) Spec() domain.ToolSpec {
	about := "Call an HTTP API. Redirects are shown, not followed. To read a page, use web_fetch."
	// These are the ones known at the start. A refusal names any that came later.
	for _, credential := range r.Config().Web.Credentials {
		about += fmt.Sprintf(" The credential %s is for %s.", credential.Name, strings.Join(credential.Hosts, ", "))
	}
	return tools.SpecFor[requestInput]("http_request", about)
}

func (requester) Retry() tools.Retry { return tools.OnceOnly }

func (requester) RetryOf(action domain.Action) tools.Retry { return tools.RepeatableIfRead(action) }

func readRequest(arguments json.RawMessage) (requestInput, error) {
	in, err := tools.Arguments[requestInput](arguments)
	in.Method = cmp.Or(strings.ToUpper(strings.TrimSpace(in.Method)), http.MethodGet)
	switch {
	case err != nil:
		return in, err
	case !slices.Contains(methods, in.Method):
		return in, domain.Errorf(domain.Invalid, "The method must be one of %s.", strings.Join(methods, ", "))
	case isSafe(in.Method) && in.Body != "":
		return in, domain.Errorf(domain.Invalid, "A %s request has no body.", in.Method)
	case in.Method != http.MethodGet && in.Offset != 0:
		return in, domain.Errorf(domain.Invalid, "offset would send the request again, so it is only for GET.")
	case len(in.Headers) > maxHeaders:
		return in, domain.Errorf(domain.TooLarge, "A request may have %d headers.", maxHeaders)
	}
	for name, value := range in.Headers {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) || len(name)+len(value) > maxHeaderBytes {
			return in, domain.Errorf(domain.Invalid, "The header %q must be one line of up to %d bytes, with a plain name.", domain.Clip(name, 80), maxHeaderBytes)
		}
		if slices.Contains(reserved, http.CanonicalHeaderKey(name)) {
			return in, domain.Errorf(domain.Invalid, "The header %s cannot be set.", name)
		}
	}
	return in, nil
}

func (r requester) Describe(_ context.Context, run domain.Run, arguments json.RawMessage) (domain.Action, error) {
	in, err := readRequest(arguments)
	if err != nil {
		return domain.Action{}, err
	}
	address, target, err := hosts.ParseURL(in.URL)
	if err != nil {
		return domain.Action{}, err
	}
	action := Reaching(target, domain.WriteExternal, in.Method+" "+address.String())
	if isSafe(in.Method) {
		action.Operation = domain.ReadExternal
	}
	if in.Credential == "" {
		return action, nil
	}
	credential, err := r.credential(run, in)
	action.Credentials = []domain.CredentialRef{refOf(credential)}
	return action, err
}

func (r requester) Run(ctx context.Context, call tools.Call) (tools.Result, error) {
	in, err := readRequest(call.Action.Arguments)
	if err != nil {
		return tools.Result{}, err
	}
	var connected atomic.Bool
	traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	request, err := newRequest(traced, in.Method, in.URL, in.Body)
	if err != nil {
		return tools.Result{}, err
	}
	for _, name := range slices.Sorted(maps.Keys(in.Headers)) {
		request.Header.Add(name, in.Headers[name])
	}
	if request.Header.Get("Content-Type") == "" && json.Valid([]byte(in.Body)) {
		request.Header.Set("Content-Type", "application/json")
	}
	secrets, err := r.sign(request, call, in)
	if err != nil {
		return tools.Result{}, err
	}
	got, err := r.exchange(request, stayPut)
	switch {
	case err != nil && !connected.Load():
		return tools.Result{}, domain.Errorf(domain.CodeOf(err), "%s Nothing was sent.", domain.MessageOf(err))
	case err != nil && !isSafe(in.Method):
		return tools.Result{}, errors.Join(tools.ErrOutcomeUnknown, err)
	case err != nil:
		return tools.Result{}, err
	}
	own := redact.ForCommand(secrets...)
	text := render(got, in, func(text string) string { return r.Scrubber.String(own.String(domain.CleanText(text))) })
	if in.Credential == "" && got.StatusCode/100 == 4 {
		text += r.suggest(call.Run, in)
	}
	return tools.Result{Text: text, IsError: got.StatusCode >= http.StatusBadRequest, Data: map[string]any{"status": got.StatusCode}}, nil
}

// render scrubs each piece before it is cut, so that no offset shows half a secret.
func render(got answer, in requestInput, scrub func(string) string) string {
	head := "HTTP " + got.status() + "\n"
	for _, name := range shownHeaders {
		if values := got.Header.Values(name); len(values) > 0 {
			head += name + ": " + domain.Clip(scrub(strings.Join(values, ", ")), maxHeaderBytes/2) + "\n"
		}
	}
	body, _ := got.text()
	body = scrub(body)
	if got.cut != "" && in.Credential != "" {
		// The body may have been cut inside the credential, where it cannot be recognised.
		body = body[:strings.LastIndexAny(body, " \n,")+1]
	}
	if in.Method == http.MethodGet {
		body = readable.Part(body, in.Offset)
	} else {
		body = domain.Clip(body, readable.PartBytes)
	}
	return fmt.Sprintf("%s%s\n%s", head, got.cutNote(), body)
}

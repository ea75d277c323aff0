package wire

import (
	"cmp"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"holdfast/internal/llm"
)

const (
	maxErrorBytes = 64 << 10
	maxErrorDepth = 4
	maxRetryAfter = time.Hour
)

var (
	saysTooLong = regexp.MustCompile(`(?i)context[ _](length|window|size|limit)|(prompt|input) is too long|maximum (prompt|context) length|input token count|too many tokens`)
	saysNoModel = regexp.MustCompile(`(?i)model_not_found|(unknown|invalid|not a valid|no such) model|model identifier is invalid|model\b.{0,120}(not found|not exist)|^model: `)
	saysBadKey  = regexp.MustCompile(`(?i)(invalid|incorrect)[ _](x-)?api[ _-]key|api key not valid|valid api key`)
	saysUnpaid  = regexp.MustCompile(`(?i)insufficient[ _](quota|balance|credits)|credit balance`)
	saysSigned  = regexp.MustCompile(`(?i)signature|thinking`)
	saysSampled = regexp.MustCompile(`(?i)temperature|top_?p\b`)

	// statusOfType gives errors inside a stream the status they would have had outside.
	statusOfType = map[string]int{
		"invalid_request_error": http.StatusBadRequest,
		"authentication_error":  http.StatusUnauthorized,
		"billing_error":         http.StatusPaymentRequired,
		"permission_error":      http.StatusForbidden,
		"not_found_error":       http.StatusNotFound,
		"request_too_large":     http.StatusRequestEntityTooLarge,
		"rate_limit_error":      http.StatusTooManyRequests,
		"overloaded_error":      529,
	}
)

// failure is an llm.Error with what Generate needs to decide on a plainer request.
type failure struct {
	llm.Error
	badSignature    bool
	refusedShape    bool
	refusedMedia    bool
	refusedSampling bool
}

func permanent(format string, args ...any) *failure {
	return &failure{Error: llm.Error{Message: fmt.Sprintf(format, args...)}}
}

func passing(format string, args ...any) *failure {
	return &failure{Error: llm.Error{Message: fmt.Sprintf(format, args...), Retryable: true}}
}

// report is an error in the provider's own words, which may hold secrets.
type report struct {
	message string
	code    string
	status  int
	// wait is the pause that Google asks for, in the body and not in a header.
	wait time.Duration
}

func (*report) Error() string { return "the provider reported an error" }

// Reported returns the error that a provider described in data, inside a stream.
func Reported(data []byte) error { return parseReport(data, 0) }

// Failed returns the error for a reply that ended badly. Status is the one that says the same in HTTP, or 0 if another try may work.
func Failed(status int, message string) error { return &report{status: status, message: message} }

func parseReport(data []byte, depth int) *report {
	var text string
	if json.Unmarshal(data, &text) == nil {
		return &report{message: text}
	}
	var list []json.RawMessage
	if depth < maxErrorDepth && json.Unmarshal(data, &list) == nil && len(list) == 1 {
		return parseReport(list[0], depth+1)
	}
	var body struct {
		Error, Message, Detail, Details, Code json.RawMessage

		Type       string
		StatusCode int `json:"status_code"`
		// Metadata.Raw is where OpenRouter quotes the provider behind it.
		Metadata struct{ Raw string }
	}
	if json.Unmarshal(data, &body) != nil {
		return &report{message: string(data)}
	}
	if depth < maxErrorDepth && Present(body.Error) && (body.Error[0] == '{' || !Present(body.Message)) {
		return parseReport(body.Error, depth+1)
	}
	code := Arguments(body.Code)
	status, _ := strconv.Atoi(code)
	if status < 400 || status > 599 {
		status = cmp.Or(body.StatusCode, statusOfType[body.Type])
	}
	message := cmp.Or(Arguments(body.Message), Arguments(body.Detail), string(data))
	return &report{message: strings.TrimSpace(message + " " + body.Metadata.Raw), code: code + " " + body.Type, status: status, wait: retryDelay(body.Details)}
}

func retryDelay(details json.RawMessage) (wait time.Duration) {
	var all []struct{ RetryDelay string }
	_ = json.Unmarshal(details, &all) // Other providers have other details.
	for _, detail := range all {
		if delay, err := time.ParseDuration(detail.RetryDelay); err == nil {
			wait = min(max(wait, delay), maxRetryAfter)
		}
	}
	return wait
}

// unsigned may be retried, since credentials can come over the network.
func (e Endpoint) unsigned(err error) *failure {
	return passing("The request to %s could not be signed%s. Check %s, or set providers.%[1]s.api_key.", e.Provider, e.quote(err.Error()), e.KeySource)
}

func (e Endpoint) unreachable(err error) *failure {
	if errors.Is(err, errIdle) {
		return e.broken(err)
	}
	if quoted, ok := errors.AsType[*url.Error](err); ok {
		err = quoted.Err
	}
	failed := passing("Could not reach %s at %s%s. Check that it is running, the network, and %s.",
		e.Provider, e.host(), e.quote(err.Error()), e.urlSetting())
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted || errors.Is(err, http.ErrSchemeMismatch) {
		failed.Retryable = false
	}
	return failed
}

// broken explains a response that began well.
func (e Endpoint) broken(err error) *failure {
	if reported, ok := errors.AsType[*report](err); ok {
		return e.explain(reported)
	}
	if limit, ok := errors.AsType[limitError](err); ok {
		return permanent("%s sent %s, which is past Holdfast's limit. Ask for less at a time.", e.Name(), limit)
	}
	switch {
	case errors.Is(err, errIdle):
		return passing("%s sent nothing for %s. Try again, or check that the server is working.", e.Provider, e.idleTimeout())
	case errors.Is(err, ErrFormat):
		return permanent("%s answered with something that is not a model's reply. Check %s and providers.%[1]s.dialect.", e.Provider, e.urlSetting())
	default:
		return passing("The connection to %s dropped before the reply was finished. Try again.", e.Provider)
	}
}

func (e Endpoint) refused(response *http.Response) *failure {
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBytes)) // the status is enough to go on
	reported := parseReport(body, 0)
	reported.status = response.StatusCode
	if strings.HasPrefix(strings.TrimSpace(reported.message), "<") {
		reported.message = "" // a proxy's HTML page
	}
	failed := e.explain(reported)
	failed.RetryAfter = cmp.Or(retryAfter(response.Header), reported.wait)
	failed.badSignature = failed.Status == http.StatusBadRequest && saysSigned.MatchString(reported.message)
	failed.refusedShape = refusesShape(failed.Status) && !failed.ContextTooLong
	failed.refusedSampling = failed.refusedShape && saysSampled.MatchString(reported.message)
	failed.refusedMedia = refusesMedia(failed, reported.message)
	return failed
}

func (e Endpoint) explain(reported *report) *failure {
	status, words, said := reported.status, reported.message+" "+reported.code, e.quote(reported.message)
	var failed *failure
	switch {
	case status == http.StatusUnauthorized && e.Key == "" && e.signedWith == nil:
		failed = permanent("%s needs an API key. Set %s.", e.Provider, e.KeySource)
	case status == http.StatusUnauthorized, status < 500 && saysBadKey.MatchString(words):
		// The provider's words are left out: they often show part of the key.
		failed = permanent("%s refused the API key (HTTP %d). Fix %s.", e.Provider, cmp.Or(status, http.StatusUnauthorized), e.KeySource)
	case status == http.StatusPaymentRequired, saysUnpaid.MatchString(words):
		failed = permanent("The account at %s is out of credit%s. Add credit there, or change agent.model.", e.Provider, said)
	case status == http.StatusTooManyRequests:
		failed = passing("%s is limiting requests (HTTP 429)%s. Try again shortly.", e.Provider, said)
	case status == http.StatusRequestEntityTooLarge, saysTooLong.MatchString(words):
		failed = permanent("The conversation is too long for %s%s. Start a new conversation, or choose a model with a larger context window.", e.Name(), said)
		failed.ContextTooLong = true
	case status < 500 && saysNoModel.MatchString(words):
		failed = permanent("%s has no model %q%s. Check the name in agent.model or agent.classifier_model; a local server must download the model first.", e.Provider, e.Model, said)
	case status == http.StatusForbidden:
		failed = permanent("%s denied access to %s (HTTP 403)%s. Check %s and what that key may use.", e.Provider, e.Model, said, e.KeySource)
	case status == http.StatusNotFound, status == http.StatusMethodNotAllowed:
		failed = permanent("%s found nothing at that address (HTTP %d)%s. Check %s and the model name %q.", e.Provider, status, said, e.urlSetting(), e.Model)
	case status >= 300 && status < 400:
		failed = permanent("%s redirected the request (HTTP %d), and Holdfast sends its key only to the configured address. Set %s to the final address.", e.Provider, status, e.urlSetting())
	case status == 0, strings.Contains(reported.code, "tool_use_failed"): // a bad sample, not a bad request
		failed = passing("%s failed while replying%s. Try again.", e.Provider, said)
	case status >= 500 && status != http.StatusNotImplemented, status == http.StatusRequestTimeout, status == http.StatusConflict:
		failed = passing("%s is overloaded or failing (HTTP %d)%s. Try again shortly.", e.Provider, status, said)
	default:
		failed = permanent("%s refused the request (HTTP %d)%s. If it happens again, start a new conversation or change agent.model.", e.Provider, status, said)
	}
	failed.Status = status
	return failed
}

func retryAfter(header http.Header) time.Duration {
	var seconds float64
	if milliseconds, err := strconv.ParseFloat(header.Get("Retry-After-Ms"), 64); err == nil {
		seconds = milliseconds / 1000
	} else if at, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		seconds = time.Until(at).Seconds()
	} else {
		seconds, _ = strconv.ParseFloat(header.Get("Retry-After"), 64)
	}
	if seconds > 0 {
		return time.Duration(min(seconds, maxRetryAfter.Seconds()) * float64(time.Second))
	}
	return 0
}

package openclaw

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"time"

	"holdfast/db"
	"holdfast/internal/domain"
)

// object is a JSON object on its way out.
type object = map[string]any

const (
	maxIDBytes = 256
	// unknownID answers a frame whose own id cannot be read. Clients drop a response with an empty one.
	unknownID = "invalid"
)

type request struct {
	Type   string          `json:"type"`
	ID     string          `json:"id"`
	Method string          `json:"method"`
	Params json.RawMessage `json:"params"`
}

// Protocol 3 clients drop a frame with an unknown key or a null, so empty fields are left out.
type response struct {
	Type    string     `json:"type"`
	ID      string     `json:"id"`
	OK      bool       `json:"ok"`
	Payload any        `json:"payload,omitempty"`
	Error   *wireError `json:"error,omitempty"`
}

type eventFrame struct {
	Type    string `json:"type"`
	Event   string `json:"event"`
	Payload any    `json:"payload"`
	Seq     int    `json:"seq,omitempty"`
}

// The protocol's error codes.
const (
	codeInvalid     = "INVALID_REQUEST"
	codeUnavailable = "UNAVAILABLE"
	codeForbidden   = "FORBIDDEN"
)

type wireError struct {
	Code         string `json:"code"`
	Message      string `json:"message"`
	Details      object `json:"details,omitempty"`
	Retryable    bool   `json:"retryable,omitempty"`
	RetryAfterMs int64  `json:"retryAfterMs,omitempty"`
}

func (e *wireError) Error() string { return e.Message }

func invalid(format string, args ...any) *wireError {
	return &wireError{Code: codeInvalid, Message: fmt.Sprintf(format, args...)}
}

func (e *wireError) with(details object) *wireError {
	e.Details = details
	return e
}

type retryLater interface {
	error
	RetryAfter() time.Duration
}

// wireErrorOf also reports whether the error is one that a client can cause or expect.
func wireErrorOf(err error) (wire *wireError, expected bool) {
	if wire, ok := errors.AsType[*wireError](err); ok {
		return wire, true
	}
	if domain.CodeOf(err) == domain.Internal && db.IsOutage(err) {
		return &wireError{Code: codeUnavailable, Message: "The database is not answering. Try again in a moment.", Retryable: true}, false
	}
	wire = &wireError{Code: codeInvalid, Message: domain.MessageOf(err)}
	code := domain.CodeOf(err)
	if code == domain.Internal || code == domain.Unavailable || code == domain.RateLimited {
		wire.Code, wire.Retryable = codeUnavailable, code != domain.Internal
	}
	if later, ok := errors.AsType[retryLater](err); ok {
		wire.RetryAfterMs = later.RetryAfter().Milliseconds() + 1
	}
	return wire, code != domain.Internal
}

// decodeRequest reads a frame. With an error too, the request has an id to answer to.
func decodeRequest(data []byte) (request, error) {
	var req request
	err := json.Unmarshal(data, &req)
	switch {
	case err != nil:
		return request{ID: salvageID(data)}, invalid("invalid frame: %s", explainJSON(err))
	case !usableID(req.ID):
		return request{ID: unknownID}, invalid("invalid frame: id must be a string of 1 to %d bytes", maxIDBytes)
	case req.Type != "req":
		return req, invalid(`invalid frame: type must be "req"`)
	case req.Method == "":
		return req, invalid("invalid frame: method is missing")
	}
	return req, nil
}

func usableID(id string) bool { return id != "" && len(id) <= maxIDBytes }

// salvageID finds the id in a frame that is broken or cut off after it, so that its sender is not left waiting.
func salvageID(data []byte) string {
	decoder := json.NewDecoder(bytes.NewReader(data))
	if open, err := decoder.Token(); err != nil || open != json.Delim('{') {
		return unknownID
	}
	for {
		var value json.RawMessage
		key, err := decoder.Token()
		if err != nil || decoder.Decode(&value) != nil {
			return unknownID
		}
		var id string
		if key == "id" && json.Unmarshal(value, &id) == nil && usableID(id) {
			return id
		}
	}
}

// decodeParams ignores unknown keys, of which newer clients send many.
func decodeParams[P any](req request) (P, error) {
	var params P
	if len(req.Params) == 0 {
		return params, nil
	}
	if err := json.Unmarshal(req.Params, &params); err != nil {
		return params, invalid("invalid %s params: %s", req.Method, explainJSON(err))
	}
	return params, nil
}

// embeddedType matches the name of an embedded Go struct at the start of a path, which is no key of the protocol.
var embeddedType = regexp.MustCompile(`^([A-Z]\w*|\w+Params)\.`)

// explainJSON says what is wrong in JSON's terms instead of Go's.
func explainJSON(err error) string {
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Sprintf("not valid JSON at byte %d: %v", syntax.Offset, syntax)
	}
	mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return "not valid JSON"
	}
	if mismatch.Field == "" {
		return "expected a JSON object"
	}
	wanted := map[reflect.Kind]string{
		reflect.String: "a string", reflect.Bool: "true or false", reflect.Slice: "a list", reflect.Struct: "an object",
	}[mismatch.Type.Kind()]
	if wanted == "" {
		wanted = "a whole number"
	}
	return embeddedType.ReplaceAllString(mismatch.Field, "") + " must be " + wanted
}

package wire

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// The limits on one response.
const (
	// MaxFrameBytes bounds a line, an event, or a reply sent as plain JSON.
	MaxFrameBytes = 8 << 20
	// MaxReplyBytes bounds the text, thinking and arguments together.
	MaxReplyBytes = 4 << 20
	// MaxStreamBytes bounds the stream, whose framing far outweighs its text.
	MaxStreamBytes = 128 << 20
	// MaxCalls bounds the tool calls.
	MaxCalls = 256
)

// limitError says which limit a response passed.
type limitError string

func (e limitError) Error() string { return string(e) }

var (
	errFrameTooLarge  = limitError(fmt.Sprintf("a line of more than %d MiB", MaxFrameBytes>>20))
	errReplyTooLarge  = limitError(fmt.Sprintf("a reply of more than %d MiB", MaxReplyBytes>>20))
	errStreamTooLarge = limitError(fmt.Sprintf("a stream of more than %d MiB", MaxStreamBytes>>20))
	errTooManyCalls   = limitError(fmt.Sprintf("more than %d tool calls at once", MaxCalls))

	// ErrFormat says that a response is not in the dialect.
	ErrFormat  = errors.New("the response is in another format")
	errDropped = errors.New("the stream ended early")
)

// Done is the frame that ends an OpenAI stream.
const Done = "[DONE]"

// frames returns a function that yields each frame of body, valid until the
// next call. Servers mislabel their responses, so the first byte decides
// between JSON values, AWS's event stream and server-sent events.
func frames(body io.Reader) func() ([]byte, error) {
	buffered := bufio.NewReader(body)
	for {
		first, _, err := buffered.ReadRune()
		if err != nil {
			return func() ([]byte, error) { return nil, errDropped }
		}
		switch first {
		case '\uFEFF', ' ', '\t', '\r', '\n':
			continue
		}
		_ = buffered.UnreadRune() // cannot fail straight after ReadRune
		switch first {
		case '{':
			return jsonValues(buffered)
		case 0: // the top byte of a length
			return awsEvents(buffered)
		}
		return serverEvents(buffered)
	}
}

func jsonValues(body io.Reader) func() ([]byte, error) {
	limited := &io.LimitedReader{R: body}
	decoder := json.NewDecoder(limited)
	var value json.RawMessage
	return func() ([]byte, error) {
		limited.N = MaxFrameBytes
		err := decoder.Decode(&value)
		if err == nil {
			return value, nil
		}
		if limited.N == 0 {
			return nil, errFrameTooLarge
		}
		if _, ok := errors.AsType[*json.SyntaxError](err); ok {
			return nil, ErrFormat
		}
		return nil, endOfStream(err)
	}
}

func serverEvents(body io.Reader) func() ([]byte, error) {
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, MaxFrameBytes)
	var data []byte
	return func() ([]byte, error) {
		data = data[:0]
		isError := false
		for lines.Scan() {
			field, value, _ := bytes.Cut(lines.Bytes(), []byte(":"))
			value = bytes.TrimSpace(value)
			complete := len(lines.Bytes()) == 0 && len(data) > 0
			switch {
			case string(field) == "event":
				isError = string(value) == "error"
			case string(field) == "data" && len(value) > 0:
				// Not every server sends the blank line after an event.
				complete = len(data) == 0 && (string(value) == Done || json.Valid(value))
				if data = append(append(data, value...), '\n'); len(data) > MaxFrameBytes {
					return nil, errFrameTooLarge
				}
			}
			if complete && isError {
				return nil, Reported(data)
			}
			if complete {
				return data[:len(data)-1], nil
			}
		}
		if errors.Is(lines.Err(), bufio.ErrTooLong) {
			return nil, errFrameTooLarge
		}
		return nil, endOfStream(lines.Err())
	}
}

func endOfStream(err error) error {
	if errors.Is(err, errStreamTooLarge) {
		return err
	}
	return errDropped
}

// Decode reads a frame into value.
func Decode(frame []byte, value any) error {
	if err := json.Unmarshal(frame, value); err != nil {
		return ErrFormat
	}
	return nil
}

// Present reports whether a field holds anything.
func Present(field json.RawMessage) bool {
	return len(field) > 0 && string(field) != "null" && string(field) != `""`
}

// Arguments returns the text of a call's arguments, which servers send either
// as a JSON value or as a string that holds one.
func Arguments(field json.RawMessage) string {
	var text string
	if json.Unmarshal(field, &text) == nil {
		return text
	}
	return string(field)
}

package wire

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"io"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws/protocol/eventstream"
)

func statusOfException(kind string) int {
	switch kind {
	case "validationException":
		return http.StatusBadRequest
	case "throttlingException":
		return http.StatusTooManyRequests
	case "internalServerException":
		return http.StatusInternalServerError
	case "serviceUnavailableException":
		return http.StatusServiceUnavailable
	}
	return 0
}

// awsEvents yields each event of AWS's binary stream as the JSON object {"its type": payload}.
func awsEvents(body *bufio.Reader) func() ([]byte, error) {
	return func() ([]byte, error) {
		message, err := awsMessage(body)
		if err != nil {
			return nil, err
		}
		header := func(name string) string {
			text, _ := message.Headers.Get(name).(eventstream.StringValue)
			return string(text)
		}
		switch header(":message-type") {
		case "exception":
			reported := parseReport(message.Payload, 0)
			reported.status = statusOfException(header(":exception-type"))
			return nil, reported
		case "error":
			return nil, Failed(0, header(":error-message"))
		}
		frame, err := json.Marshal(map[string]json.RawMessage{header(":event-type"): message.Payload})
		if err != nil {
			return nil, ErrFormat
		}
		return frame, nil
	}
}

// awsMessage reads the length that a message starts with, since AWS's decoder bounds no size.
func awsMessage(body *bufio.Reader) (message eventstream.Message, err error) {
	length, err := body.Peek(4)
	if err != nil {
		return message, endOfStream(err)
	}
	size := binary.BigEndian.Uint32(length)
	if size > MaxFrameBytes {
		return message, errFrameTooLarge
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(body, data); err != nil {
		return message, endOfStream(err)
	}
	if message, err = eventstream.NewDecoder().Decode(bytes.NewReader(data), nil); err != nil {
		return message, Failed(0, "an event was damaged on its way")
	}
	return message, nil
}

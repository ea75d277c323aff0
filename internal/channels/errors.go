package channels

import (
	"errors"
	"fmt"
	"time"
)

// ErrMarkup says, wrapped or bare, that the service refused a message's markup. It is sent again as plain text.
var ErrMarkup = errors.New("the service refused the message's formatting")

// Error is a service's refusal. Any other error from an adapter is taken to be passing.
type Error struct {
	// Reason is a sentence for the owner, with the fix and without any secret.
	Reason string
	// Permanent means that the same request will never work. Wrong credentials are not
	// permanent for a send: the message goes out once they are mended.
	Permanent bool
	// RetryAfter is the pause that the service asked for.
	RetryAfter time.Duration
}

func (e *Error) Error() string { return e.Reason }

// Refused returns a permanent *Error.
func Refused(format string, args ...any) error {
	return &Error{Reason: fmt.Sprintf(format, args...), Permanent: true}
}

// IsPermanent reports whether the same request will never work.
func IsPermanent(err error) bool {
	refused, ok := errors.AsType[*Error](err)
	return ok && refused.Permanent
}

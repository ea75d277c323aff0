package redact

import (
	"errors"
	"net/url"
)

// WithoutURL strips the address that net/http puts in its errors, since it may hold a token.
func WithoutURL(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	return err
}

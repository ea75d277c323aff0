package hooks

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"holdfast/internal/config"
	"holdfast/internal/dialer"
	"holdfast/internal/domain"
	"holdfast/internal/webhooks/standard"
)

var noRedirects = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

func post(ctx context.Context, hook config.Hook, id string, body []byte) ([]byte, error) {
	request, err := newRequest(ctx, hook, id, body)
	if err != nil {
		return nil, passing{err}
	}
	response, err := noRedirects.Do(request)
	if err != nil {
		return nil, passing{errors.New(dialer.Explain(err, "it", hook.Timeout.Std()))}
	}
	defer func() { _ = response.Body.Close() }()
	switch status := response.StatusCode; {
	case status/100 == 3:
		return nil, fmt.Errorf("it answered %d, and redirects are not followed; put the final address in the config", status)
	case status/100 == 5 || status == http.StatusRequestTimeout || status == http.StatusTooManyRequests:
		return nil, passing{fmt.Errorf("it answered %d", status)}
	case status/100 != 2:
		return nil, fmt.Errorf("it answered %d", status)
	case hook.Timing == domain.HookAfter:
		return nil, nil
	}
	answer, err := io.ReadAll(io.LimitReader(response.Body, MaxAnswerBytes+1))
	if err != nil {
		return nil, errors.New(dialer.Explain(err, "it", hook.Timeout.Std()))
	}
	if len(answer) > MaxAnswerBytes {
		return nil, errLongAnswer
	}
	return answer, nil
}

// newRequest signs as Standard Webhooks does.
func newRequest(ctx context.Context, hook config.Hook, id string, body []byte) (*http.Request, error) {
	address, err := hook.Receiver().Address()
	if err != nil {
		return nil, fmt.Errorf("its url cannot be used: %w", err)
	}
	key, err := hook.Receiver().SigningKey()
	if err != nil {
		return nil, fmt.Errorf("its secret cannot be used: %w", err)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return nil, errors.New("its url is not an address")
	}
	timestamp := strconv.FormatInt(time.Now().Unix(), 10)
	request.Header = http.Header{"Content-Type": {"application/json"}, "User-Agent": {"Holdfast"}, "Webhook-Id": {id}, "Webhook-Timestamp": {timestamp}}
	if len(key) > 0 {
		request.Header.Set("Webhook-Signature", standard.Sign(key, id, timestamp, body))
	}
	return request, nil
}

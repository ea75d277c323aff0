package deliver

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"holdfast/internal/config"
	"holdfast/internal/dialer"
	"holdfast/internal/domain"
	"holdfast/internal/webhooks/standard"
)

const (
	maxResponseBytes = 64 << 10
	maxRetryAfter    = 24 * time.Hour
)

// Webhooks sends to the entries of webhooks.outbound, signed as Standard Webhooks describes.
type Webhooks struct {
	settings func() *config.Config
	client   *http.Client
}

// NewWebhooks returns a sender that looks up the address and secret at each
// attempt, so that a corrected config counts for deliveries already under way.
func NewWebhooks(settings func() *config.Config) *Webhooks {
	return &Webhooks{settings: settings, client: &http.Client{
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, DisableCompression: true,
			MaxIdleConnsPerHost: laneWidth, IdleConnTimeout: time.Minute, MaxResponseHeaderBytes: maxResponseBytes,
		},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// Send implements Sender. Its errors hold nothing of the address, the secret or
// the response's body, which may echo either.
func (w *Webhooks) Send(ctx context.Context, target domain.Target, message Message) error {
	request, err := w.request(ctx, target.Webhook, message)
	if err != nil {
		return err
	}
	response, err := w.client.Do(request)
	if err != nil {
		clause := dialer.Explain(err, "the receiver", sendTimeout)
		return &Failure{Reason: strings.ToUpper(clause[:1]) + clause[1:] + "."}
	}
	defer func() { _ = response.Body.Close() }()
	// The status is the answer. The body is read only so that the connection can be used again.
	_, _ = io.CopyN(io.Discard, response.Body, maxResponseBytes)
	return judge(response)
}

func (w *Webhooks) request(ctx context.Context, name string, message Message) (*http.Request, error) {
	hook, known := w.settings().Webhooks.Outbound.Find(name)
	if !known {
		return nil, &Failure{Permanent: true, Reason: fmt.Sprintf("The config's webhooks.outbound has no entry %q.", name)}
	}
	address, err := hook.Address()
	if err != nil {
		return nil, &Failure{Reason: fmt.Sprintf("The webhook's url cannot be used: %v.", err)}
	}
	key, err := hook.SigningKey()
	if err != nil {
		return nil, &Failure{Reason: fmt.Sprintf("The webhook's secret cannot be used: %v.", err)}
	}
	body, err := json.Marshal(payloadOf(message))
	if err != nil {
		return nil, fmt.Errorf("encode the message: %w", err)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return nil, &Failure{Permanent: true, Reason: "The webhook's url is not an address."}
	}
	timestamp := strconv.FormatInt(time.Now().Unix(), 10)
	request.Header = http.Header{
		"Content-Type": {"application/json"}, "User-Agent": {"Holdfast"}, "Idempotency-Key": {message.ID},
		"Webhook-Id": {message.ID}, "Webhook-Timestamp": {timestamp}, "Webhook-Signature": {standard.Sign(key, message.ID, timestamp, body)},
	}
	return request, nil
}

func judge(response *http.Response) error {
	status := response.StatusCode
	reason := strings.TrimSpace(fmt.Sprintf("The receiver answered %d %s", status, http.StatusText(status))) + "."
	switch {
	case status/100 == 2:
		return nil
	case status/100 == 3:
		return &Failure{Permanent: true, Reason: reason + " Redirects are not followed: put the final address in the config."}
	case status/100 == 4 && status != http.StatusRequestTimeout && status != http.StatusTooEarly && status != http.StatusTooManyRequests:
		return &Failure{Permanent: true, Reason: reason}
	}
	return &Failure{Reason: reason, RetryAfter: retryAfter(response.Header.Get("Retry-After"))}
}

// retryAfter reads seconds or a date, and gives 0 for anything else.
func retryAfter(header string) time.Duration {
	if at, err := http.ParseTime(header); err == nil {
		return min(max(time.Until(at), 0), maxRetryAfter)
	}
	// A number that is too large parses as the largest, and any other text as 0.
	seconds, _ := strconv.ParseUint(header, 10, 31)
	return min(time.Duration(seconds)*time.Second, maxRetryAfter)
}

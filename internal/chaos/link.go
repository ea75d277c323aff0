package chaos

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"holdfast/internal/gatewaytest"
)

const keyHeader = "Idempotency-Key"

var errNoGateway = errors.New("no gateway is up")

// doors stands for a load balancer. It holds each gateway's address, or nil while that is down, since its port may pass to a stranger.
type doors struct {
	addresses []atomic.Pointer[url.URL]
	next      atomic.Uint32
}

func (d *doors) pick() *url.URL {
	first := int(d.next.Add(1))
	for i := range d.addresses {
		if address := d.addresses[(first+i)%len(d.addresses)].Load(); address != nil {
			return address
		}
	}
	return nil
}

// link is one client's bad connection to Holdfast. It serves one goroutine, unless it has nothing to lose or cut.
type link struct {
	*clients
	loseAnswer  bool
	cutStreamAt int
	// sent says that a request with a key may have arrived.
	sent bool
}

func (l *link) RoundTrip(request *http.Request) (*http.Response, error) {
	address := l.doors.pick()
	if address == nil {
		return nil, errNoGateway
	}
	request = request.Clone(request.Context())
	request.URL.Host, request.Host = address.Host, ""
	request.Header.Set("Authorization", "Bearer "+gatewaytest.Token)
	if strings.HasPrefix(request.URL.Path, "/webhooks/") {
		request.Header.Set("Authorization", "Bearer "+webhookSecret)
	}
	if request.Header.Get(keyHeader) != "" {
		if l.sent && l.stripKeys {
			request.Header.Del(keyHeader)
		}
		l.sent = true
	}
	response, err := l.transport.RoundTrip(request)
	switch {
	case err != nil:
		return nil, err
	case response.StatusCode == http.StatusInternalServerError:
		l.noteServerError(request, response)
	case response.StatusCode >= http.StatusMultipleChoices:
	case l.loseAnswer && request.Method == http.MethodPost:
		return nil, errors.Join(l.lose(), response.Body.Close())
	case l.cutStreamAt > 0 && strings.HasSuffix(request.URL.Path, "/events"):
		response.Body = cutBody{Reader: io.LimitReader(response.Body, int64(l.cutStreamAt)), Closer: response.Body}
		l.cutStreamAt = 0
		l.mishaps.add(string(ClientStreamCut))
	}
	return response, nil
}

func (l *link) lose() error {
	l.loseAnswer = false
	l.mishaps.add(string(AnswerLost))
	return errors.New("the answer was lost")
}

type cutBody struct {
	io.Reader
	io.Closer
}

func (l *link) noteServerError(request *http.Request, response *http.Response) {
	body, _ := io.ReadAll(response.Body) // As much as came is enough.
	response.Body = cutBody{Reader: bytes.NewReader(body), Closer: response.Body}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.serverErrors = append(l.serverErrors, fmt.Sprintf("%s %s: %s", request.Method, request.URL.Path, bytes.TrimSpace(body)))
}

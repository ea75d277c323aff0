package cli

import (
	"errors"
	"net/url"
	"strings"

	"holdfast/internal/client"
)

// clientAt reaches a gateway without its home's help. In a cluster the home names
// the loopback of the gateway that leads, which may be in another container.
func clientAt(address, token string) (*client.Client, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, errors.New("HOLDFAST_URL is not a gateway's address, such as http://127.0.0.1:18789")
	}
	if token = strings.TrimSpace(token); token == "" {
		return nil, errors.New("HOLDFAST_URL is set, so set HOLDFAST_TOKEN to a token of that gateway")
	}
	return client.New(strings.TrimRight(address, "/"), token), nil
}

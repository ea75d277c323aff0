package hosts

import (
	"cmp"
	"net"
	"net/url"
	"strings"

	"holdfast/internal/domain"
)

const maxURLBytes = 8 << 10

var webPorts = map[string]string{"http": "80", "https": "443"}

// ParseURL reads an http or https address. The host of the result is spelled as the target's, so what is checked is what is dialled.
func ParseURL(text string) (*url.URL, Target, error) {
	if len(text) > maxURLBytes {
		return nil, Target{}, domain.Errorf(domain.TooLarge, "The address has %d bytes, and the limit is %d.", len(text), maxURLBytes)
	}
	address, err := url.Parse(strings.TrimSpace(text))
	if err != nil || webPorts[address.Scheme] == "" || address.Hostname() == "" {
		return nil, Target{}, domain.Errorf(domain.Invalid, "%q is not an address that starts with http:// or https://.", domain.Clip(text, 100))
	}
	if address.User != nil {
		return nil, Target{}, domain.Errorf(domain.Invalid, "An address must not hold a user name or password.")
	}
	usual := webPorts[address.Scheme]
	target, err := ParseTarget(net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), usual)))
	if err != nil {
		return nil, Target{}, err
	}
	address.Host = strings.TrimSuffix(target.String(), ":"+usual)
	address.RawQuery = strings.ReplaceAll(address.RawQuery, " ", "%20")
	return address, target, nil
}

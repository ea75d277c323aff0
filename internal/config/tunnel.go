package config

import (
	"cmp"
	"regexp"
	"strings"
)

// The values of tunnel.provider and tunnel.expose.
const (
	TunnelNone       = "none"
	TunnelCloudflare = "cloudflare"
	TunnelTailscale  = "tailscale"
	TunnelNgrok      = "ngrok"
	TunnelCustom     = "custom"

	ExposeWebhooks   = "webhooks"
	ExposeEverything = "everything"
)

// Tunnel gives the gateway an address that other machines can reach. It is read at the start.
type Tunnel struct {
	Provider string `yaml:"provider"`
	Expose   string `yaml:"expose"`
	// Port is that of the loopback listener to which the tunnel forwards; 0 picks a free one.
	Port int `yaml:"port"`
	// PublicURL is for a program that does not print its address.
	PublicURL  string           `yaml:"public_url"`
	Cloudflare CloudflareTunnel `yaml:"cloudflare"`
	Tailscale  TailscaleTunnel  `yaml:"tailscale"`
	Ngrok      NgrokTunnel      `yaml:"ngrok"`
	Custom     CustomTunnel     `yaml:"custom"`
}

// CloudflareTunnel is a quick tunnel, unless it has a named tunnel's token.
type CloudflareTunnel struct {
	Token Secret `yaml:"token"`
}

// TailscaleTunnel reaches only the tailnet, unless Funnel is set.
type TailscaleTunnel struct {
	Funnel   bool   `yaml:"funnel"`
	Hostname string `yaml:"hostname"`
}

// NgrokTunnel uses ngrok's own config for what is not set.
type NgrokTunnel struct {
	AuthToken Secret `yaml:"auth_token"`
	Domain    string `yaml:"domain"`
}

// CustomTunnel is any program that stays in the foreground.
type CustomTunnel struct {
	// StartCommand is split into words as a shell would, after {host} and {port} are filled in.
	StartCommand string `yaml:"start_command"`
	HealthURL    string `yaml:"health_url"`
	// URLPattern picks the line of output that holds the public address.
	URLPattern string `yaml:"url_pattern"`
}

// SetDefaults implements strictyaml.Defaulter.
func (t *Tunnel) SetDefaults() { *t = Tunnel{Provider: TunnelNone, Expose: ExposeWebhooks} }

// Enabled reports whether a provider is chosen.
func (t *Tunnel) Enabled() bool { return t.Provider != "" && t.Provider != TunnelNone }

func (t *Tunnel) isOn() bool { return t.Enabled() }

func (t *Tunnel) check(c checker) {
	c.oneOf("provider", &t.Provider, TunnelNone, TunnelCloudflare, TunnelTailscale, TunnelNgrok, TunnelCustom)
	c.oneOf("expose", &t.Expose, ExposeWebhooks, ExposeEverything)
	t.Expose = cmp.Or(t.Expose, ExposeWebhooks)
	c.between("port", t.Port, 0, 65535)
	c.httpURL("public_url", &t.PublicURL)
	t.PublicURL = strings.TrimRight(t.PublicURL, "/")
	c.word("tailscale.hostname", &t.Tailscale.Hostname)
	c.word("ngrok.domain", &t.Ngrok.Domain)
	c.httpURL("custom.health_url", &t.Custom.HealthURL)
	if _, err := regexp.Compile(t.Custom.URLPattern); err != nil {
		c.fail("custom.url_pattern", "expected a regular expression, such as https://\\S+\\.example\\.net")
	}
	if t.Provider == TunnelCustom {
		c.required("custom.start_command", t.Custom.StartCommand)
	}
	if t.Provider == TunnelCloudflare && t.Cloudflare.Token.IsSet() && (t.Port == 0 || t.PublicURL == "") {
		c.fail("cloudflare.token", "Cloudflare's dashboard routes a named tunnel, so first set tunnel.port to a free port, route a host name to it there, and put that name in tunnel.public_url")
	}
}

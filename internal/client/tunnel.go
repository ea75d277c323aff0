package client

import "fmt"

// Tunnel is the gateway's public address.
type Tunnel struct {
	Provider string `json:"provider" enum:"cloudflare,tailscale,ngrok,custom"`
	Exposes  string `json:"exposes" enum:"webhooks,everything"`
	URL      string `json:"url,omitempty" doc:"Set while the tunnel is up"`
	Problem  string `json:"problem,omitempty" doc:"Why it is down"`
}

// Summary is a line for people. It leaves out the problem, which is among the gateway's.
func (t Tunnel) Summary() string {
	switch {
	case t.URL != "":
		return fmt.Sprintf("%s (%s; exposes %s)", t.URL, t.Provider, t.Exposes)
	case t.Problem != "":
		return t.Provider + " is down"
	}
	return t.Provider + " is starting; `holdfast status` will show its address"
}

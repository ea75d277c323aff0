package tunnel

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/shell"

	"holdfast/internal/config"
)

// program is a tunnel's command, and how to read what it prints.
type program struct {
	command []string
	// secrets are NAME=value. Any user could read them in the arguments.
	secrets []string
	// prefix starts the names of the program's own variables, which it inherits. Empty means all.
	prefix  string
	install string
	// read returns the public address if the line says that the tunnel is up, or an error if it must not go on.
	read func(line string) (string, error)
}

var (
	anyURL       = regexp.MustCompile(`https?://[^\s"'<>|,\x1b]+`)
	quickTunnel  = regexp.MustCompile(`https://[a-z0-9]+(?:-[a-z0-9]+)+\.trycloudflare\.com`)
	tailnetURL   = regexp.MustCompile(`^https://\S+$`)
	ngrokStarted = regexp.MustCompile(`msg="started tunnel".* url=(https://\S+)`)
	localURL     = regexp.MustCompile(`^https?://(?:localhost|127\.|0\.0\.0\.0|\[::1?\])`)
)

func programFor(settings config.Tunnel, target string, gatewayPort int) (program, error) {
	switch settings.Provider {
	case config.TunnelCloudflare:
		return cloudflare(settings, target, gatewayPort)
	case config.TunnelTailscale:
		return tailscale(settings.Tailscale, target), nil
	case config.TunnelNgrok:
		return ngrok(settings.Ngrok, target)
	}
	return custom(settings, target)
}

func cloudflare(settings config.Tunnel, target string, gatewayPort int) (program, error) {
	p := program{
		command: []string{"cloudflared", "tunnel", "--no-autoupdate", "--url", "http://" + target}, prefix: "TUNNEL_",
		install: "Install it from https://developers.cloudflare.com/tunnel/downloads/",
		read:    func(line string) (string, error) { return quickTunnel.FindString(line), nil },
	}
	token, err := settings.Cloudflare.Token.Resolve()
	if err != nil {
		return p, fmt.Errorf("tunnel.cloudflare.token: %w", err)
	}
	if token == "" {
		return p, nil
	}
	p.command, p.secrets = []string{"cloudflared", "tunnel", "--no-autoupdate", "run", "--url", "http://" + target}, []string{"TUNNEL_TOKEN=" + token}
	// The dashboard's routes outrank --url, and cloudflared logs them.
	toGateway := regexp.MustCompile(`//(?:localhost|127\.0\.0\.1|\[::1\]):` + strconv.Itoa(gatewayPort) + `\b`)
	p.read = func(line string) (string, error) {
		switch {
		case strings.Contains(line, "Updated to new configuration") && toGateway.MatchString(line):
			return "", fmt.Errorf("the route in Cloudflare's dashboard leads to the gateway's own port, which exposes everything; change it to http://%s", target)
		case strings.Contains(line, "Registered tunnel connection"):
			return settings.PublicURL, nil
		}
		return "", nil
	}
	return p, nil
}

// tailscale runs in the foreground, where its route ends with it. `reset` would remove the user's other routes too.
func tailscale(settings config.TailscaleTunnel, target string) program {
	verb := "serve"
	if settings.Funnel {
		verb = "funnel"
	}
	available := false
	return program{
		command: []string{"tailscale", verb, "http://" + target}, prefix: "TS_", install: "Install it from https://tailscale.com/download",
		read: func(line string) (string, error) {
			// An earlier address is the page on which to enable the feature.
			if available = available || strings.HasPrefix(line, "Available "); !available || !tailnetURL.MatchString(line) {
				return "", nil
			}
			if settings.Hostname != "" {
				return "https://" + settings.Hostname, nil
			}
			return line, nil
		},
	}
}

func ngrok(settings config.NgrokTunnel, target string) (program, error) {
	p := program{
		// The inspector would show each request, tokens included, to every user of the machine.
		command: []string{"ngrok", "http", target, "--log", "stdout", "--log-format", "logfmt", "--inspect=false"}, prefix: "NGROK_",
		install: "Install it from https://ngrok.com/download",
		read: func(line string) (string, error) {
			if found := ngrokStarted.FindStringSubmatch(line); found != nil {
				return found[1], nil
			}
			return "", nil
		},
	}
	if settings.Domain != "" {
		p.command = append(p.command, "--domain="+strings.TrimPrefix(settings.Domain, "https://"))
	}
	token, err := settings.AuthToken.Resolve()
	if err != nil {
		return p, fmt.Errorf("tunnel.ngrok.auth_token: %w", err)
	}
	if token != "" {
		p.secrets = []string{"NGROK_AUTHTOKEN=" + token}
	}
	return p, nil
}

func custom(settings config.Tunnel, target string) (program, error) {
	host, port, _ := net.SplitHostPort(target)
	words, err := shell.Fields(strings.NewReplacer("{host}", host, "{port}", port).Replace(settings.Custom.StartCommand), nil)
	if err != nil || len(words) == 0 {
		return program{}, errors.New("tunnel.custom.start_command is not one program with its arguments; put pipes and the like in a script")
	}
	pattern, err := regexp.Compile(settings.Custom.URLPattern)
	return program{command: words, install: "Install it, or correct tunnel.custom.start_command", read: func(line string) (string, error) {
		match := pattern.FindStringSubmatch(line)
		if match == nil {
			return "", nil
		}
		if len(match) > 1 && match[1] != "" {
			return cmp.Or(anyURL.FindString(match[1]), "https://"+match[1]), nil
		}
		found := slices.DeleteFunc(anyURL.FindAllString(line, -1), localURL.MatchString)
		if i := slices.IndexFunc(found, pattern.MatchString); len(found) > 0 {
			return found[max(i, 0)], nil
		}
		return "", nil
	}}, err
}

func (p program) installed() error {
	if _, err := exec.LookPath(p.command[0]); err != nil {
		return fmt.Errorf("%s is not on the PATH. %s", p.command[0], p.install)
	}
	return nil
}

// Check returns why the tunnel's program could not be started, without starting it.
func Check(settings config.Tunnel) error {
	p, err := programFor(settings, "127.0.0.1:0", 0)
	if err != nil {
		return err
	}
	return p.installed()
}

var inherited = regexp.MustCompile(`^(?i:PATH|HOME|USER|TMPDIR|XDG_\w+|SSL_CERT_\w+|\w+_PROXY)=`)

// environ keeps model keys from a vendor's program.
func (p program) environ(own []string) []string {
	return append(slices.DeleteFunc(own, func(variable string) bool {
		return !strings.HasPrefix(variable, p.prefix) && !inherited.MatchString(variable)
	}), p.secrets...)
}

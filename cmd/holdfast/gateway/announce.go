package gateway

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"holdfast/internal/llm/catalog"
	"holdfast/internal/usage"
)

// tokenFile, in state/, holds the owner's token when none is configured.
const tokenFile = "token"

// Announce tells the person who started the gateway what they need next.
func (g *Gateway) Announce(ctx context.Context, out io.Writer, asJSON bool) {
	if g.clustered() {
		g.announceMember(ctx, out, asJSON)
		return
	}
	model, unpriced := "none yet", ""
	if chosen, err := catalog.Chat(g.currentConfig()); err == nil {
		model, unpriced = chosen.Name(), usage.PriceWarning(g.currentConfig(), chosen.Name())
	}
	tunnel := g.awaitTunnel(ctx)
	problems, sandbox := g.problems(ctx), g.sandboxStatus(ctx)
	if asJSON {
		_ = json.NewEncoder(out).Encode(map[string]any{"url": g.URL(), "home": g.Home, "model": model, "sandbox": sandbox, "tunnel": tunnel, "problems": problems})
		return
	}
	token := "the token in " + g.Home.State(tokenFile)
	if g.currentConfig().Gateway.Token.IsSet() {
		token = "the token that you set"
	}
	var text strings.Builder
	line := func(label, value string) { fmt.Fprintf(&text, "  %-8s %s\n", label, value) }
	fmt.Fprintf(&text, "Holdfast is running at %s\n", g.URL())
	line("Home", string(g.Home))
	line("Model", model)
	line("Sandbox", sandboxLine(sandbox.SandboxTier))
	if tunnel != nil {
		line("Tunnel", tunnel.Summary())
	}
	line("Chat", "run `holdfast chat`, or connect an OpenClaw client with "+token)
	line("Sign in", g.auth.SignInLink(g.URL(), "/")+" (works once; `holdfast open` makes another)")
	g.announceSignIn(line)
	if unpriced != "" {
		line("Note", unpriced)
	}
	for _, problem := range problems {
		line("Note", problem.Component+": "+problem.Message)
	}
	_, _ = io.WriteString(out, text.String())
}

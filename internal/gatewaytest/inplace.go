package gatewaytest

import "strings"

// RestartInPlace is Restart on the same port, for clients that reconnect by themselves.
func (g *Gateway) RestartInPlace() {
	g.t.Helper()
	g.options.Env = append(g.options.Env, "HOLDFAST_GATEWAY__PORT="+g.URL[strings.LastIndex(g.URL, ":")+1:])
	g.Restart()
}

package gateway

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"holdfast/activities/sandbox"
	"holdfast/activities/sandbox/network"
	"holdfast/activities/tools/commands"
	networktool "holdfast/activities/tools/network"
	"holdfast/internal/dialer"
	"holdfast/internal/domain"
)

// dialer is the one way to addresses that a model or an outsider chose. Call it once the services are up.
func (g *Gateway) dialer() dialer.Dialer {
	ports := append([]int{g.listener.Addr().(*net.TCPAddr).Port}, g.temporalPorts...)
	if _, text, err := net.SplitHostPort(g.endpoint.Address); err == nil {
		port, _ := strconv.Atoi(text)
		ports = append(ports, port)
	}
	if database, err := pgconn.ParseConfig(g.databaseURL); err == nil {
		if kind, _ := pgconn.NetworkAddress(database.Host, database.Port); kind == "tcp" {
			ports = append(ports, int(database.Port))
		}
	}
	return dialer.Dialer{
		OwnPorts: ports, AllowPrivate: func() []string { return g.currentConfig().Network.AllowPrivate },
		ConnectTo: func() map[string]string { return g.currentConfig().Network.ConnectTo },
	}
}

// wireNetwork wraps the tiers, and returns the sandbox that every tool must use.
func (g *Gateway) wireNetwork(tiers sandbox.Sandbox, secrets func(context.Context, []domain.CredentialRef) ([]sandbox.Secret, error)) (sandbox.Sandbox, *commands.Network, error) {
	key, err := g.Home.Secret("network.key")
	if err != nil {
		return nil, nil, err
	}
	// This names the running binary even after an upgrade has removed its file.
	executable := "/proc/self/exe"
	if runtime.GOOS != "linux" {
		if executable, err = os.Executable(); err != nil {
			return nil, nil, err
		}
	}
	boxes := network.New(network.Options{
		Inner: tiers, Store: g.store, Dir: filepath.Join(g.Home.HostState(g.HostID), "network"), Key: key, Executable: executable,
		Dialer: g.dialer(), Secrets: secrets, Logger: g.logger,
	})
	g.onClose(boxes.Close)
	g.everyOnWorkers(time.Minute, "look after the sandboxes' sockets", boxes.Upkeep)
	return boxes, &commands.Network{Store: g.store, InUse: boxes.InUse}, nil
}

func (g *Gateway) wireHostRequests(context.Context) error {
	request := networktool.Request{Store: g.store, Skills: g.skills}
	g.guard.AddCheck(request)
	g.store.OnStep(request.Remember)
	return g.tools.Add(request)
}

package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"syscall"
	"time"

	"holdfast/internal/neighbour"
	"holdfast/internal/postgres"
	"holdfast/internal/tunnel"
)

// Database checks that PostgreSQL answers, or could be started.
func (e Exam) Database(ctx context.Context) []Finding {
	if e.Gateway != nil {
		if !e.Gateway.Ready(ctx) {
			return []Finding{{"database", Fail, "The gateway runs, but PostgreSQL or Temporal does not answer it.", "See `holdfast logs postgres` and `holdfast logs temporal`, or the servers that the config names."}}
		}
		return []Finding{fine("database", "PostgreSQL and Temporal answer the gateway")}
	}
	url, err := e.Settings.Database.URL.Resolve()
	if err == nil && url != "" {
		if err = postgres.Reach(ctx, url); err == nil {
			return []Finding{fine("database", "the server in database.url lets Holdfast in")}
		}
	}
	if err != nil {
		return []Finding{{"database", Fail, err.Error(), "Start the server, or run `holdfast config set database.url`."}}
	}
	folder := e.Files.Home.State("postgres")
	programs, err := postgres.Inspect(folder)
	if errors.Is(err, postgres.ErrNotInstalled) {
		return []Finding{{"database", Fail, err.Error(), "`holdfast serve --install-postgres` installs the system's current release."}}
	}
	if err = cmp.Or(err, e.Files.Home.NeedRoom(postgres.RoomNeeded(folder))); err != nil {
		return []Finding{{"database", Fail, err.Error(), "Do as that says; the data is untouched."}}
	}
	return []Finding{fine("database", "PostgreSQL %d is installed, in %s", programs.Major, programs.BinDir)}
}

func (e Exam) temporal(ctx context.Context) []Finding {
	address := e.Settings.Temporal.Address
	if e.Gateway != nil || address == "" {
		return nil
	}
	conn, err := (&net.Dialer{Timeout: 10 * time.Second}).DialContext(ctx, "tcp", address)
	if err != nil {
		return []Finding{{"temporal", Fail, err.Error(), "Start that server, or correct temporal.address."}}
	}
	_ = conn.Close()
	return []Finding{fine("temporal", "%s takes connections", address)}
}

// Port checks that the gateway runs, or that nothing else has its port.
func (e Exam) Port(ctx context.Context) []Finding {
	if e.Gateway != nil {
		address, _ := e.Gateway.Address()
		return []Finding{fine("gateway", "version %s runs at %s", e.Status.Version, address)}
	}
	settings := e.Settings.Gateway
	err := canListen(ctx, settings.Bind, settings.Port)
	if err == nil {
		return []Finding{fine("gateway", "not running; its port is free")}
	}
	if !errors.Is(err, syscall.EADDRINUSE) {
		return []Finding{{"gateway", Fail, err.Error(), "Set gateway.bind to an address of this machine, and gateway.port to 1024 or more."}}
	}
	occupant := cmp.Or(neighbour.Identify(ctx, neighbour.Address(settings.Bind, settings.Port)), neighbour.AnotherProgram)
	fix := "Stop it"
	if occupant == neighbour.IsOpenClaw {
		fix += " with `openclaw gateway stop`"
	}
	return []Finding{{"gateway", Fail, fmt.Sprintf("Port %d is taken by %s.", settings.Port, occupant), fix + ", or choose another port with `holdfast config set gateway.port PORT`."}}
}

func canListen(ctx context.Context, host string, port int) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(host, strconv.Itoa(port)))
	if err != nil {
		return err
	}
	return listener.Close()
}

func (e Exam) tunnel(ctx context.Context) []Finding {
	const fix = "`holdfast logs tunnel` has what its program printed. To do without, run `holdfast config set tunnel.provider none`."
	switch status := e.Status.Tunnel; {
	case status != nil && status.Problem != "":
		return []Finding{{"tunnel", Fail, status.Problem, fix}}
	case status != nil:
		return []Finding{fine("tunnel", "%s", status.Summary())}
	case !e.Settings.Tunnel.Enabled():
		return nil
	}
	if err := tunnel.Check(e.Settings.Tunnel); err != nil {
		return []Finding{{"tunnel", Fail, err.Error(), "Do that, or run `holdfast config set tunnel.provider none`."}}
	}
	if port := e.Settings.Tunnel.Port; port != 0 && e.Gateway == nil {
		if err := canListen(ctx, "127.0.0.1", port); err != nil || port == e.Settings.Gateway.Port {
			return []Finding{{"tunnel", Fail, fmt.Sprintf("tunnel.port %d is not free.", port), "Choose one other than gateway.port with `holdfast config set tunnel.port PORT`."}}
		}
	}
	return []Finding{fine("tunnel", "the program for %s is installed, and starts with the gateway", e.Settings.Tunnel.Provider)}
}

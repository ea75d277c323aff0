package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"holdfast/cmd/holdfast/cli"
	"holdfast/cmd/holdfast/gateway"
)

func serve(ctx context.Context, given cli.ServeOptions, out io.Writer) error {
	ctx, restoreSignals := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer restoreSignals()
	running, err := gateway.Start(ctx, gateway.Options{
		Version: version(), Home: given.Home, ConfigFile: given.ConfigFile, InstallPostgres: given.InstallPostgres, Role: given.Role, HostID: given.HostID,
	})
	if err != nil {
		return err
	}
	running.Announce(ctx, out, given.JSON)
	err = running.Wait(ctx)
	// From here a second signal ends the process at once, which loses nothing either.
	restoreSignals()
	if !given.JSON {
		_, _ = fmt.Fprintln(out, "Stopping. Unfinished work goes on at the next start.")
	}
	if closeErr := running.Close(); err == nil {
		err = closeErr
	}
	return err
}

package gateway

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"

	"holdfast/internal/backup"
	"holdfast/internal/config"
	"holdfast/internal/llm/catalog"
	"holdfast/internal/logfile"
)

func (g *Gateway) openHome(context.Context) error {
	if err := backup.CheckWhole(g.Home); err != nil {
		return err
	}
	if err := g.Home.Writable(); err != nil {
		return err
	}
	if err := g.Home.Init(); err != nil {
		return err
	}
	var err error
	if g.config, err = config.Watch(config.Options{Home: g.Home, File: g.ConfigFile, Environ: os.Environ()}); err != nil {
		return err
	}
	if err := g.claimHome(); err != nil {
		return err
	}
	g.scrubber.Add(keysInEnvironment()...)
	log, err := logfile.Open(g.logFile())
	if err != nil {
		return fmt.Errorf("open the log: %w", err)
	}
	g.closers = append(g.closers, log.Close)
	g.logger = g.newLogger(log)
	// Libraries that log by themselves must not write over the terminal.
	slog.SetDefault(g.logger)
	return nil
}

// currentConfig is how every part reads the config, so none can use a secret that the scrubber does not know.
func (g *Gateway) currentConfig() *config.Config {
	current := g.config.Current()
	if g.scrubbed.Load() != current {
		g.scrubber.Add(current.SecretValues()...)
		g.scrubbed.Store(current)
	}
	return current
}

// keysInEnvironment finds the provider keys that are used without any config naming them.
func keysInEnvironment() []string {
	var keys []string
	names := append(catalog.KeyVariables(), "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); strings.HasSuffix(name, "_API_KEY") || slices.Contains(names, name) {
			keys = append(keys, value)
		}
	}
	return keys
}

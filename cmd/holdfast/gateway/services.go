package gateway

import (
	"cmp"
	"context"
	"fmt"

	"holdfast/db"
	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/postgres"
	"holdfast/internal/temporal"
	"holdfast/internal/temporal/embedded"
)

func (g *Gateway) openDatabase(ctx context.Context) (err error) {
	if g.databaseURL, err = g.currentConfig().Database.URL.Resolve(); err != nil {
		return fmt.Errorf("database.url: %w", err)
	}
	if g.databaseURL == "" {
		if err := g.startPostgres(ctx); err != nil {
			return err
		}
	} else if err := postgres.Reach(ctx, g.databaseURL); err != nil {
		return err
	}
	key, err := g.Home.Secret("journal.key")
	if err != nil {
		return err
	}
	if g.store, err = db.Open(ctx, g.databaseURL, []byte(key)); err != nil {
		return err
	}
	g.onClose(g.store.Close)
	return nil
}

func (g *Gateway) startPostgres(ctx context.Context) error {
	if err := g.Home.NeedRoom(postgres.RoomNeeded(g.Home.State("postgres"))); err != nil {
		return err
	}
	if g.InstallPostgres {
		if err := postgres.InstallIfMissing(ctx); err != nil {
			return err
		}
	}
	server, err := postgres.Start(ctx, postgres.Options{Dir: g.Home.State("postgres"), LogFile: g.Home.Logs("postgres.log"), Logger: g.logger})
	if err != nil {
		return err
	}
	g.closers, g.databaseURL = append(g.closers, server.Close), server.URL()
	return nil
}

func (g *Gateway) connectTemporal(ctx context.Context) (err error) {
	settings := g.currentConfig().Temporal
	g.ownsTemporal = settings.Address == ""
	if g.endpoint, err = g.outsideTemporal(settings); err != nil {
		return err
	}
	if g.ownsTemporal {
		server, err := embedded.Start(ctx, embedded.Options{DatabaseURL: g.databaseURL, LogFile: g.Home.Logs("temporal.log")})
		if err != nil {
			return err
		}
		g.closers, g.endpoint = append(g.closers, server.Close), server.Endpoint()
		g.temporalPorts = server.Ports()
	}
	g.endpoint.Namespace = cmp.Or(settings.Namespace, temporal.DefaultNamespace)
	if g.temporal, err = temporal.Dial(ctx, g.endpoint, temporal.Options{Identity: g.memberName(), Logger: g.logger}); err != nil {
		return err
	}
	g.onClose(g.temporal.Close)
	return temporal.EnsureNamespace(ctx, g.temporal, g.endpoint.Namespace, domain.SearchAttributes)
}

func (g *Gateway) outsideTemporal(settings config.Temporal) (endpoint temporal.Endpoint, err error) {
	if endpoint.Address = settings.Address; !settings.Secured() {
		return endpoint, nil
	}
	if settings.APIKey.IsSet() {
		if _, err := settings.APIKey.Resolve(); err != nil {
			return endpoint, fmt.Errorf("temporal.api_key: %w", err)
		}
		endpoint.APIKey = settings.APIKey.Resolve
	}
	files := temporal.TLSFiles{CA: settings.TLS.CA, Cert: settings.TLS.Cert, Key: settings.TLS.Key, ServerName: settings.TLS.ServerName}
	for _, path := range []*string{&files.CA, &files.Cert, &files.Key} {
		if *path != "" {
			*path = g.inHome(*path)
		}
	}
	endpoint.TLS, err = files.Load()
	return endpoint, err
}

package embedded

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
	"go.temporal.io/server/common/log"
	"go.temporal.io/server/tools/common/schema"

	"holdfast/internal/postgres"
)

// PrepareSchemas creates the server's empty tables as they were at the given
// versions, by schema, so that they take a backup's rows. Start upgrades them.
func PrepareSchemas(ctx context.Context, databaseURL string, versions map[string]string) error {
	all := newStores()
	conn, err := postgres.Connect(ctx, databaseURL)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close(ctx) }()
	return pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
		for _, each := range []*store{all.main, all.visibility} {
			if version, wanted := versions[each.schema]; wanted {
				if err := each.createAt(&migration{ctx: ctx, tx: tx, name: each.schema, logger: log.NewNoopLogger()}, version); err != nil {
					return fmt.Errorf("prepare the database schema %s: %w", each.schema, err)
				}
			}
		}
		return nil
	})
}

func (s *store) createAt(db *migration, version string) error {
	if err := s.refuseNewer(version); err != nil {
		return err
	}
	if err := db.Exec("CREATE SCHEMA IF NOT EXISTS " + s.schema + "; SET search_path = " + s.schema); err != nil {
		return err
	}
	if version == s.version {
		return schema.NewSetupSchemaTask(db, &schema.SetupConfig{SchemaName: s.source, InitialVersion: version}, db.logger).Run()
	}
	if err := schema.NewSetupSchemaTask(db, &schema.SetupConfig{InitialVersion: "0.0"}, db.logger).Run(); err != nil {
		return err
	}
	return schema.NewUpdateSchemaTask(db, &schema.UpdateConfig{SchemaName: s.source, TargetVersion: version}, db.logger).Run()
}

func (s *store) refuseNewer(version string) error {
	var major, minor, knownMajor, knownMinor int
	if _, err := fmt.Sscanf(version+" "+s.version, "%d.%d %d.%d", &major, &minor, &knownMajor, &knownMinor); err != nil {
		return fmt.Errorf("%.40q is no version of a schema", version)
	}
	if major > knownMajor || major == knownMajor && minor > knownMinor {
		return fmt.Errorf("a newer Holdfast wrote it (version %d.%d; this one knows %s): upgrade Holdfast", major, minor, s.version)
	}
	return nil
}

package hub

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"

	"holdfast/internal/channels"
	"holdfast/internal/config"
	"holdfast/internal/configedit"
	"holdfast/internal/domain"
	"holdfast/internal/home"
	"holdfast/internal/redact"
)

// ErrNeedsGateway is TryAlone's answer for a channel whose session is kept in the database.
var ErrNeedsGateway = errors.New("only a running gateway can try it, since its session is in the database")

// Draft returns the config as it would be after Save. The secrets pass as overrides, so they touch no file.
func Draft(files config.Options, added domain.NewChannel) (*config.Config, error) {
	section := []string{"channels", added.Name}
	changes := []configedit.Change{{Path: append(section, "enabled"), Value: true}}
	for key, value := range added.Settings {
		changes = append(changes, configedit.Change{Path: slices.Concat(section, strings.Split(key, ".")), Value: value})
	}
	files.Environ = slices.Clone(files.Environ)
	for key, value := range added.Secrets {
		name := strings.ToUpper(strings.Join(slices.Concat(section, strings.Split(key, ".")), "__"))
		files.Environ = append(files.Environ, "HOLDFAST_"+name+"="+value)
	}
	return configedit.Preview(files, changes...)
}

// TryAlone is Try for a process that has no database. Its errors are scrubbed.
func TryAlone(ctx context.Context, kind channels.Kind, settings *config.Config, dir home.Dir) (account string, err error) {
	scrubber, absent := new(redact.Scrubber), new(noDatabase)
	scrubber.Add(settings.SecretValues()...)
	adapter, err := kind.New(settings, absent.env(kind, dir, scrubber))
	if err == nil {
		bounded, cancel := context.WithTimeout(ctx, checkWithin)
		defer cancel()
		account, err = adapter.Check(bounded)
	}
	switch {
	case err == nil:
		return account, nil
	case absent.asked.Load():
		return "", ErrNeedsGateway
	}
	return "", errors.New(scrubber.String(redact.WithoutURL(err).Error()))
}

// Complete returns an error that names the key which a channel's section still lacks. It calls nobody.
func Complete(kind channels.Kind, settings *config.Config, dir home.Dir) error {
	_, err := kind.New(settings, new(noDatabase).env(kind, dir, new(redact.Scrubber)))
	return err
}

// noDatabase fails rather than seem empty, or an adapter would begin a second session.
type noDatabase struct{ asked atomic.Bool }

func (n *noDatabase) env(kind channels.Kind, dir home.Dir, scrubber *redact.Scrubber) channels.Env {
	return channels.Env{
		State: n, SQL: func() *sql.DB { return sql.OpenDB(n) }, Logger: slog.New(slog.DiscardHandler),
		Hide: scrubber.Add, Dir: dir.State("channels", kind.Name), Home: dir, Scrubber: scrubber,
	}
}

func (n *noDatabase) refuse() error {
	n.asked.Store(true)
	return ErrNeedsGateway
}

func (n *noDatabase) Get(context.Context, string) ([]byte, error)  { return nil, n.refuse() }
func (n *noDatabase) Set(context.Context, string, []byte) error    { return n.refuse() }
func (n *noDatabase) Connect(context.Context) (driver.Conn, error) { return nil, n.refuse() }
func (n *noDatabase) Open(string) (driver.Conn, error)             { return nil, n.refuse() }
func (n *noDatabase) Driver() driver.Driver                        { return n }

package integrations

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	"holdfast/internal/client"
	"holdfast/internal/config"
	"holdfast/internal/configedit"
	"holdfast/internal/domain"
	"holdfast/internal/home"
	"holdfast/internal/mcpclient"
	"holdfast/internal/redact"
	"holdfast/internal/vault"
)

// testWithin leaves time for a package to be downloaded.
const testWithin = 5 * time.Minute

// Test makes one harmless call with a config that is not yet in force, and says what it showed.
type Test func(ctx context.Context, draft *config.Config, integration string, values map[string]string) (string, error)

// Service is safe for concurrent use.
type Service struct {
	Config func() *config.Config
	// ConfigFile is the file to edit, and names the home.
	ConfigFile config.Options
	MCP        *mcpclient.Hub
	Scrubber   *redact.Scrubber
	// Tests are those of the built-in parts, by the name in the catalogue.
	Tests map[string]Test

	adding sync.Mutex
}

// Add checks the runtime, stores the secrets, makes a test call and edits the config. If any of that fails, nothing is kept.
func (s *Service) Add(ctx context.Context, name string, given map[string]string) (added client.IntegrationAdded, err error) {
	e, err := find(name)
	if err != nil {
		return added, err
	}
	if !s.adding.TryLock() {
		return added, domain.Errorf(domain.Conflict, "Another integration is being added. Try again when that has finished.")
	}
	defer s.adding.Unlock()
	described := s.describe(e, s.Config())
	if described.Added && e.Server != nil {
		return added, domain.Errorf(domain.Conflict, "There is an MCP server %s already. To start again, run `holdfast mcp remove %s`.", e.Name, e.Name)
	}
	values, err := answers(described.Inputs, given)
	if err == nil && e.Path != "" {
		values[e.Path], err = wholePath(e.Path, values[e.Path])
	}
	if err == nil && e.Credential {
		err = checkCredential(values, s.Config())
	}
	if err != nil {
		return added, err
	}
	ctx, cancel := context.WithTimeout(ctx, testWithin)
	defer cancel()
	if added, err = s.add(ctx, e, filler{described.Inputs, values}); err != nil {
		return added, domain.Errorf(domain.Invalid, "%s was not added: %s", e.Title, domain.Clip(s.Scrubber.String(domain.CleanText(err.Error())), 1500))
	}
	added.Name, added.Next = e.Name, added.Next+e.Next
	return added, nil
}

// wholePath refuses a relative one, which a server would look for in Holdfast's home, among its keys.
func wholePath(input, path string) (string, error) {
	path, err := home.ExpandTilde(path, os.Environ())
	if err != nil || !filepath.IsAbs(path) {
		return "", domain.Errorf(domain.Invalid, "The input %s must be a whole path, which starts with / or ~/.", input)
	}
	return path, nil
}

func (s *Service) add(ctx context.Context, e entry, fill filler) (added client.IntegrationAdded, err error) {
	if err := checkRuntime(ctx, e); err != nil {
		return added, err
	}
	undo, err := s.storeSecrets(e, fill)
	defer func() {
		if err != nil {
			err = errors.Join(err, undo())
		}
	}()
	if err != nil {
		return added, err
	}
	route := s.routeOf(e)
	changes := route.changes(fill)
	draft, err := configedit.Preview(s.ConfigFile, changes...)
	if err != nil {
		return added, err
	}
	if added, err = route.test(ctx, draft, fill); err == nil && len(changes) > 0 {
		_, err = configedit.Set(s.ConfigFile, changes...)
	}
	return added, err
}

// storeSecrets leaves references in the place of the values. undo works also after a failure.
func (s *Service) storeSecrets(e entry, fill filler) (undo func() error, _ error) {
	store, before := s.Config().Vault(s.ConfigFile.Home), map[vault.Ref]string{}
	undo = func() (errs error) {
		for ref, value := range before {
			var err error
			if value == "" {
				_, err = store.Remove(ref)
			} else {
				_, err = store.Set(ref, value)
			}
			errs = errors.Join(errs, err)
		}
		return errs
	}
	for _, input := range fill.inputs {
		ref, value := e.placeOf(input.Name, fill), fill.values[input.Name]
		if !input.Secret || value == "" {
			continue
		}
		s.Scrubber.Add(value)
		old, err := store.Get(ref)
		if err == nil || domain.CodeOf(err) == domain.NotFound {
			_, err = store.Set(ref, value)
		}
		if err != nil {
			return undo, err
		}
		before[ref], fill.values[input.Name] = old, "vault:"+ref.String()
	}
	return undo, nil
}

func (e entry) placeOf(secret string, fill filler) vault.Ref {
	switch {
	case e.Credential:
		// A tool is given nothing from a channel: scope.
		return vault.Ref{Scope: vault.Global, Key: vault.KeyFor(e.Name + "." + fill.values["name"])}
	case e.Toolkit != "":
		return vault.Ref{Scope: "channel:integration:composio", Key: secret}
	}
	return vault.Ref{Scope: "channel:integration:" + e.Name, Key: secret}
}

func checkRuntime(ctx context.Context, e entry) error {
	for _, program := range e.Needs {
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf("it needs the program %s, which is not on the gateway's PATH", program)
		}
	}
	if e.Node == 0 {
		return nil
	}
	var major int
	version, _ := exec.CommandContext(ctx, "node", "--version").Output() // Without one, major stays 0.
	if _, _ = fmt.Sscanf(string(version), "v%d", &major); major < e.Node {
		return fmt.Errorf("it needs Node.js %d or newer, and the gateway's PATH has version %d", e.Node, major)
	}
	return nil
}

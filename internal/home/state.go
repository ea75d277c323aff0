package home

import (
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"holdfast/internal/atomicfile"
	"holdfast/internal/domain"
	"holdfast/internal/textfile"
)

const (
	gatewayFile       = "gateway.json"
	maxStateFileBytes = 1 << 20
)

// Secret returns the value kept in state/<name>. The first call makes it:
// 256 random bits, as 64 hexadecimal digits.
func (d Dir) Secret(name string) (string, error) {
	if !plainName.MatchString(name) {
		return "", fmt.Errorf("%q is not a plain lower-case name for a secret", name)
	}
	var random [32]byte
	_, _ = rand.Read(random[:]) // It never fails.
	if err := d.EnsureFile(filepath.Join("state", name), []byte(hex.EncodeToString(random[:])+"\n")); err != nil {
		return "", err
	}
	text, err := textfile.Read(d.State(name), maxStateFileBytes)
	if err != nil {
		return "", fmt.Errorf("read the secret %s: %w", name, err)
	}
	if text = strings.TrimSpace(text); text == "" {
		return "", fmt.Errorf("%s is empty; restore it from a backup, or delete it to have a new one made", d.State(name))
	}
	return text, nil
}

// Gateway tells the command line how to reach the running gateway.
type Gateway struct {
	URL   string `json:"url"`
	PID   int    `json:"pid"`
	Token string `json:"token"`
	// Fingerprint is that of its certificate, if it speaks TLS.
	Fingerprint string `json:"fingerprint,omitempty"`
}

// WriteGateway replaces the record in one step. Only the home's user can read it.
func (d Dir) WriteGateway(gateway Gateway) error {
	content, err := json.Marshal(gateway)
	if err != nil {
		return fmt.Errorf("encode the gateway's address: %w", err)
	}
	return writeWhole(d.State(gatewayFile), content, (*atomicfile.Draft).Commit)
}

// ReadGateway returns the record, or a domain.Unavailable error if there is
// none. A gateway that was killed leaves its record behind.
func (d Dir) ReadGateway() (Gateway, error) {
	text, err := textfile.Read(d.State(gatewayFile), maxStateFileBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return Gateway{}, domain.Errorf(domain.Unavailable, "Holdfast is not running in %s; start it with `holdfast serve`", d)
	}
	if err != nil {
		return Gateway{}, fmt.Errorf("find the running gateway: %w", err)
	}
	var gateway Gateway
	if json.Unmarshal([]byte(text), &gateway) != nil || gateway.URL == "" {
		return Gateway{}, domain.Errorf(domain.Unavailable, "%s is damaged; restart `holdfast serve` to have it written again", d.State(gatewayFile))
	}
	return gateway, nil
}

// RemoveGateway deletes the record, if there is one.
func (d Dir) RemoveGateway() error {
	if err := os.Remove(d.State(gatewayFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("remove the gateway's address: %w", err)
	}
	return nil
}

// ID tells this home's containers from those of other homes on the same engine.
func (d Dir) ID() (string, error) { return d.Secret("home.id") }

package vault

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/chacha20poly1305"

	"holdfast/internal/atomicfile"
	"holdfast/internal/domain"
	"holdfast/internal/filelock"
	"holdfast/internal/textfile"
)

// The places for the vault's key.
const (
	InKeychain = "keychain"
	InFile     = "file"
)

const maxKeyFileBytes = 64 << 10

// keyName says which key a vault is under and where that is kept.
type keyName struct {
	ID    string    `json:"id"`
	Store string    `json:"store"`
	Since time.Time `json:"since"`
	// File is the key file that was configured when the key was made, if any.
	File string `json:"file,omitempty"`
}

// keeper holds keys, in hex. No key is ever overwritten: it is added, and later dropped.
type keeper interface {
	get(id string) (string, error)
	drop(id string) error
}

func (v Vault) keyFile(path string) keyFile { return keyFile(cmp.Or(path, v.Home.State("vault.key"))) }

// fileOf is the configured file, unless the key is still where it was made.
func (v Vault) fileOf(name keyName) keyFile {
	configured, original := v.keyFile(cmp.Or(v.KeyFile, name.File)), v.keyFile(name.File)
	if _, err := configured.get(name.ID); err != nil {
		if _, err := original.get(name.ID); err == nil {
			return original
		}
	}
	return configured
}

func (v Vault) keeper(name keyName) keeper {
	if name.Store == InKeychain {
		return systemKeychain
	}
	return v.fileOf(name)
}

func (v Vault) master(name keyName) ([]byte, error) {
	text, err := v.keeper(name).get(name.ID)
	if err != nil {
		return nil, err
	}
	key, err := hex.DecodeString(text)
	if err != nil || len(key) != chacha20poly1305.KeySize {
		return nil, Locked("the vault is locked, because its key %s is damaged; restore the %s that holds it from a backup", name.ID, name.Store)
	}
	return key, nil
}

func (v Vault) newKey() (keyName, []byte, error) {
	name, key := keyName{ID: hex.EncodeToString(random(8)), Store: InFile, Since: now()}, random(chacha20poly1305.KeySize)
	if v.KeyStore == InKeychain || v.KeyStore != InFile && v.KeyFile == "" {
		err := systemKeychain.add(name.ID, hex.EncodeToString(key))
		if err == nil || v.KeyStore == InKeychain {
			name.Store = InKeychain
			return name, key, err
		}
	}
	name.File = v.KeyFile
	return name, key, v.keyFile(name.File).add(name.ID, hex.EncodeToString(key))
}

// keyFile has a line "ID KEY" for each key, so several homes can share one.
type keyFile string

func (f keyFile) lines() ([]string, error) {
	info, err := os.Stat(string(f))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err == nil && info.Mode().IsRegular() && info.Mode().Perm()&0o077 != 0 {
		return nil, Locked("the vault is locked, because others can use its key file; run `chmod 600 %s`", f)
	}
	text, err := textfile.Read(string(f), maxKeyFileBytes)
	if err != nil {
		return nil, Locked("the vault is locked, because its key file cannot be read (%v); check credentials.vault.key_file", err)
	}
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' }), nil
}

func (f keyFile) get(id string) (string, error) {
	lines, err := f.lines()
	if err != nil {
		return "", err
	}
	for _, line := range lines {
		if fields := strings.Fields(line); len(fields) == 2 && fields[0] == id {
			return fields[1], nil
		}
	}
	return "", Locked("the vault is locked, because its key %s is not in %s; put the key file back, or set credentials.vault.key_file to where it is", id, f)
}

func (f keyFile) add(id, key string) error {
	return f.change(func(lines []string) []string { return append(lines, fmt.Sprint(id, " ", key)) })
}

func (f keyFile) drop(id string) error {
	if lines, err := f.lines(); err != nil || !slices.ContainsFunc(lines, lineOf(id)) {
		return err
	}
	return f.change(func(lines []string) []string { return slices.DeleteFunc(lines, lineOf(id)) })
}

func lineOf(id string) func(string) bool {
	return func(line string) bool { return strings.HasPrefix(line, id+" ") }
}

// change has a lock of its own, since the vault's does not keep out another home that shares
// the file. It makes no folder: a missing one may be a drive that is not mounted.
func (f keyFile) change(edit func([]string) []string) error {
	unwritable := func(err error) error {
		return domain.Errorf(domain.Unavailable, "the vault's key file cannot be written (%v); make its folder, or change credentials.vault.key_file", err)
	}
	unlock, err := takeLock(atomicfile.Target(string(f))+".lock", filelock.File)
	if err != nil {
		return unwritable(err)
	}
	defer unlock()
	lines, err := f.lines()
	if err != nil {
		return err
	}
	if err := replaceFile(string(f), []byte(strings.Join(edit(lines), "\n")+"\n")); err != nil {
		return unwritable(err)
	}
	return nil
}

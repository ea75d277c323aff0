package service

import (
	"errors"
	"fmt"

	"holdfast/internal/config"
	"holdfast/internal/configedit"
	"holdfast/internal/vault"
)

// KeepVaultKeyInFile sees to it that the vault opens with nobody logged in to unlock a keychain,
// now and once it gets its first secret. It reports whether it moved a key.
func KeepVaultKeyInFile(files config.Options, settings *config.Config) (moved bool, err error) {
	secrets := settings.Vault(files.Home)
	status, err := secrets.Status()
	switch {
	case err != nil:
		return false, err
	case secrets.KeyStore == vault.InKeychain:
		return false, errors.New("credentials.vault.key_store is keychain, which stays locked until you log in, so the service could read no secret after a reboot. " +
			"To let the key move to a private file, run `holdfast config set credentials.vault.key_store file` and install again")
	case status.Problem != "":
		return false, errors.New(status.Problem)
	case secrets.KeyStore != vault.InFile && secrets.KeyFile == "":
		if _, err := configedit.Set(files, configedit.Change{Path: []string{"credentials", "vault", "key_store"}, Value: vault.InFile}); err != nil {
			return false, err
		}
	}
	if status.KeyStore != vault.InKeychain || status.Secrets == 0 {
		return false, nil
	}
	secrets.KeyStore = vault.InFile
	if err := secrets.Rotate(); err != nil {
		return false, fmt.Errorf("move the vault's key out of the keychain: %w", err)
	}
	return true, nil
}

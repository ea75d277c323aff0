package vault

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
)

// Copy is the vault at one moment, as the files state/vault.json and state/vault.key of another home.
type Copy struct {
	// Contents is nil if the vault has no secrets.
	Contents []byte
	// Key is nil if it was left out.
	Key []byte
}

// Export copies the vault. Its key comes along if it is kept in the home, or if anyKey is set.
func (v Vault) Export(anyKey bool) (made Copy, err error) {
	err = v.read(func(c *contents) error {
		if len(c.Secrets) == 0 {
			return nil
		}
		if anyKey || c.Key.Store == InFile && v.fileOf(c.Key) == v.keyFile("") {
			master, err := v.master(c.Key)
			if err != nil {
				return err
			}
			made.Key = fmt.Appendln(nil, c.Key.ID, hex.EncodeToString(master))
			c.Key.Store, c.Key.File, c.Retired = InFile, "", nil
		}
		made.Contents, err = json.MarshalIndent(c, "", "  ")
		return err
	})
	return made, err
}

package domain

import (
	"crypto/sha256"
	"encoding/hex"
)

// Hash is the SHA-256 of content, in hex.
func Hash[T string | []byte](content T) string {
	sum := sha256.Sum256([]byte(content))
	return hex.EncodeToString(sum[:])
}

// ShortHash stands for a name inside a key, which outlasts the erasure of content.
func ShortHash(name string) string { return Hash(name)[:24] }

// ShortID derives from an effect's id one that is short enough to type.
func ShortID(effect string) string { return Hash(effect)[:12] }

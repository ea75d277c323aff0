package link

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base32"
	"slices"
	"strings"
	"unicode"

	"holdfast/internal/domain"
)

const (
	secretBytes = 10
	pinBytes    = 20
	groupLength = 8
)

// Pin identifies an authority by its public key.
type Pin [pinBytes]byte

// PinOf returns the pin of an authority's certificate.
func PinOf(authority *x509.Certificate) Pin {
	sum := sha256.Sum256(authority.RawSubjectPublicKeyInfo)
	return Pin(sum[:pinBytes])
}

// Code is what a person carries from the gateway to a new node. The node tells the secret only to a server that fits the pin.
type Code struct {
	Secret [secretBytes]byte
	Pin    Pin
}

// NewCode makes a code with a fresh secret.
func NewCode(pin Pin) Code {
	code := Code{Pin: pin}
	_, _ = rand.Read(code.Secret[:]) // It never fails.
	return code
}

// String writes the code in groups.
func (c Code) String() string {
	var groups []string
	for group := range slices.Chunk([]byte(base32.StdEncoding.EncodeToString(slices.Concat(c.Secret[:], c.Pin[:]))), groupLength) {
		groups = append(groups, string(group))
	}
	return strings.ToLower(strings.Join(groups, "-"))
}

// ParseCode reads a code in any letter case, with or without its dashes.
func ParseCode(text string) (Code, error) {
	raw, err := base32.StdEncoding.DecodeString(strings.Map(func(r rune) rune {
		if r == '-' || r == '\uFEFF' || unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToUpper(r)
	}, text))
	if err != nil || len(raw) != secretBytes+pinBytes {
		return Code{}, domain.Errorf(domain.Invalid, "That is not a whole pairing code. One has six groups of eight characters, as `holdfast nodes pair NAME` prints it on the gateway.")
	}
	return Code{Secret: [secretBytes]byte(raw), Pin: Pin(raw[secretBytes:])}, nil
}

package mail

import (
	"bytes"
	"context"
	"errors"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/emersion/go-msgauth/dkim"
	"golang.org/x/net/publicsuffix"
)

const (
	maxSignatures  = 5
	lookupPatience = 10 * time.Second
)

// ErrUndecided means that DNS failed, so a signature may yet prove good.
var ErrUndecided = errors.New("the key of its signature could not be looked up")

// Verifier finds out whether a message comes from the domain that its From line names.
type Verifier struct {
	// Receiver is the name under which the account's own server writes Authentication-Results.
	// If it is empty no such field is believed, since a sender can write one too.
	Receiver string
	// Mailbox is the address that a signed message must name in To or Cc. Otherwise whoever
	// got a signed mail from the author could pass it on as an order.
	Mailbox string
	// LookupTXT replaces the system's resolver, if set.
	LookupTXT func(ctx context.Context, name string) ([]string, error)
}

// Verify returns nil if the author's domain vouches for the message, and otherwise why it does not.
func (v Verifier) Verify(ctx context.Context, stored Stored, m Message) error {
	from := m.From()
	// A signature covers the last field of a name, and a reader sees the first.
	repeated := slices.ContainsFunc(shapingFields, func(name string) bool { return len(m.Header.Values(name)) > 1 })
	switch {
	case from == nil || repeated || slices.ContainsFunc(m.Flaws, func(flaw string) bool { return strings.HasPrefix(flaw, "its header") }):
		return errors.New("its header is malformed or names no single author")
	case v.Mailbox != "" && !slices.Contains(m.recipients(), strings.ToLower(v.Mailbox)):
		return errors.New("it is not addressed to " + v.Mailbox)
	case v.vouchedByReceiver(m, DomainOf(from.Address)):
		return nil
	case stored.Cut:
		return errors.New("it is too large for its signature to be checked")
	}
	return v.verifySignature(ctx, stored.Raw, m, DomainOf(from.Address))
}

var shapingFields = []string{"To", "Cc", "Subject", "Date", "Message-Id", "Content-Type", "Content-Transfer-Encoding"}

func (m Message) recipients() (addresses []string) {
	for _, name := range []string{"To", "Cc"} {
		list, _ := addressParser.ParseList(decodeText([]byte(m.Header.Get(name)), ""))
		for _, address := range list {
			addresses = append(addresses, strings.ToLower(address.Address))
		}
	}
	return addresses
}

func (v Verifier) verifySignature(ctx context.Context, raw []byte, m Message, author string) error {
	ctx, cancel := context.WithTimeout(ctx, lookupPatience)
	defer cancel()
	lookup := v.LookupTXT
	if lookup == nil {
		lookup = net.DefaultResolver.LookupTXT
	}
	signatures, _ := dkim.VerifyWithOptions(bytes.NewReader(raw), &dkim.VerifyOptions{
		MaxVerifications: maxSignatures,
		LookupTXT: func(name string) ([]string, error) {
			// No other domain's key matters, so a stranger cannot choose what is looked up.
			if _, signer, _ := strings.Cut(strings.ToLower(name), "._domainkey."); !aligned(signer, author) {
				return nil, errors.New("not the author's domain")
			}
			return lookup(ctx, name)
		},
	})
	verdict := errors.New("it has no valid DKIM signature of " + author + " that covers its recipients and subject")
	for _, signature := range signatures {
		unsigned := slices.ContainsFunc([]string{"To", "Cc", "Subject"}, func(name string) bool {
			return m.Header.Get(name) != "" && !slices.ContainsFunc(signature.HeaderKeys, func(key string) bool { return strings.EqualFold(key, name) })
		})
		switch {
		case !aligned(signature.Domain, author):
		case signature.Err == nil && !unsigned:
			return nil
		case dkim.IsTempFail(signature.Err):
			verdict = ErrUndecided
		}
	}
	return verdict
}

// aligned accepts the author's domain, and one above it within the same organisation. A domain
// below or beside it may be let to anyone.
func aligned(signer, author string) bool {
	signer = strings.ToLower(signer)
	organisation, err := publicsuffix.EffectiveTLDPlusOne(author)
	return signer == author || err == nil && strings.HasSuffix(author, "."+signer) && len(signer) >= len(organisation)
}

// vouchedByReceiver reads only the topmost field, which is the last one added.
func (v Verifier) vouchedByReceiver(m Message, author string) bool {
	clauses := strings.Split(strings.ToLower(withoutAsides(m.Header.Get("Authentication-Results"))), ";")
	if name := strings.Fields(clauses[0]); v.Receiver == "" || len(name) == 0 || !strings.EqualFold(name[0], v.Receiver) {
		return false
	}
	return slices.ContainsFunc(clauses[1:], func(clause string) bool {
		words := strings.Fields(clause)
		return len(words) > 1 && slices.ContainsFunc(words[1:], func(word string) bool {
			key, value, _ := strings.Cut(word, "=")
			return words[0] == "dmarc=pass" && key == "header.from" && DomainOf(value) == author ||
				words[0] == "dkim=pass" && (key == "header.d" || key == "header.i") && aligned(DomainOf(value), author)
		})
	})
}

// withoutAsides drops comments and quoted text, in which a server repeats what the sender chose.
func withoutAsides(field string) string {
	var kept strings.Builder
	depth, quoted, escaped := 0, false, false
	for _, r := range field {
		switch {
		case escaped || r == '\\':
			escaped = !escaped
		case r == '"' || quoted:
			quoted = quoted != (r == '"')
		case r == '(':
			depth++
		case r == ')' && depth > 0:
			depth--
		case depth == 0:
			kept.WriteRune(r)
		}
	}
	return kept.String()
}

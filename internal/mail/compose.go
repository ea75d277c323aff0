package mail

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"mime"
	netmail "net/mail"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/emersion/go-message"
	messagemail "github.com/emersion/go-message/mail"

	"holdfast/internal/domain"
)

// The limits of an outgoing message.
const (
	MaxRecipients      = 50
	MaxAttachmentBytes = 18 << 20
	maxSubjectBytes    = 900
	maxReferences      = 20
)

// Draft is a message to be written. None of its text can become a header of its own.
type Draft struct {
	// Key names this one sending. The Message-ID follows from it.
	Key         string
	From        string
	To, Cc, Bcc []string
	Subject     string
	Text        string
	// HTML, if set, is an alternative to Text.
	HTML        string
	Attachments []Attachment
	// Thread holds the ids of the earlier messages, ending with the one that is answered.
	Thread []string
	// Automatic marks the message so that other programs do not answer it.
	Automatic bool
}

// Composed is a message that is ready for Send.
type Composed struct {
	ID, From   string
	Recipients []string
	Raw        []byte
}

var (
	// plainAddress leaves out quoted names and other scripts, which can look like an address that they are not.
	plainAddress = regexp.MustCompile("^[A-Za-z0-9.!#$%&'*+/=?^_`{|}~-]{1,64}@[A-Za-z0-9.-]{1,253}$")
	plainID      = regexp.MustCompile(`^[!-;=?-~]{1,250}$`)
)

// ParseAddress reads one address, with or without a name.
func ParseAddress(text string) (*netmail.Address, error) {
	address, err := netmail.ParseAddress(text)
	if err != nil || len(text) > 400 || strings.ContainsFunc(text+address.Name, breaksLine) || !plainAddress.MatchString(address.Address) {
		return nil, domain.Errorf(domain.Invalid, "%q is not one mail address, such as ada@example.org or Ada <ada@example.org>.", domain.Clip(text, 100))
	}
	return address, nil
}

func breaksLine(r rune) bool { return unicode.IsControl(r) || r == '\u2028' || r == '\u2029' }

// Compose checks a draft and writes it out.
func Compose(draft Draft) (Composed, error) {
	header, composed, err := draft.header()
	if err != nil {
		return Composed{}, err
	}
	var raw bytes.Buffer
	err = draft.body().write(func(own message.Header) (*message.Writer, error) {
		for fields := own.Fields(); fields.Next(); {
			header.Set(fields.Key(), fields.Value())
		}
		return message.CreateWriter(&raw, header.Header)
	})
	if err != nil {
		return Composed{}, domain.Errorf(domain.Invalid, "The mail could not be written: %v.", err)
	}
	composed.Raw = raw.Bytes()
	return composed, nil
}

// Check returns a draft's recipients, or why it cannot be sent.
func (d Draft) Check() ([]string, error) {
	_, composed, err := d.header()
	return composed.Recipients, err
}

func (d Draft) header() (header messagemail.Header, composed Composed, err error) {
	size := 0
	for _, attachment := range d.Attachments {
		size += len(attachment.Data)
	}
	switch count := len(d.To) + len(d.Cc) + len(d.Bcc); {
	case count == 0 || count > MaxRecipients:
		return header, composed, domain.Errorf(domain.Invalid, "A mail needs from 1 to %d recipients, and this has %d.", MaxRecipients, count)
	case len(d.Subject) > maxSubjectBytes || strings.ContainsFunc(d.Subject, breaksLine):
		return header, composed, domain.Errorf(domain.Invalid, "The subject must be one line of at most %d bytes.", maxSubjectBytes)
	case size > MaxAttachmentBytes:
		return header, composed, domain.Errorf(domain.TooLarge, "The attachments hold %d bytes, and the limit is %d.", size, MaxAttachmentBytes)
	}
	from, err := ParseAddress(d.From)
	if err != nil {
		return header, composed, err
	}
	header.SetAddressList("From", []*netmail.Address{from})
	for i, list := range [][]string{d.To, d.Cc, d.Bcc} {
		addresses := make([]*netmail.Address, len(list))
		for n, text := range list {
			if addresses[n], err = ParseAddress(text); err != nil {
				return header, composed, err
			}
			if !slices.Contains(composed.Recipients, addresses[n].Address) {
				composed.Recipients = append(composed.Recipients, addresses[n].Address)
			}
		}
		if name := []string{"To", "Cc", ""}[i]; name != "" {
			header.SetAddressList(name, addresses)
		}
	}
	sum := sha256.Sum256([]byte(d.Key))
	composed.From, composed.ID = from.Address, fmt.Sprintf("%x@%s", sum[:16], DomainOf(from.Address))
	header.SetMessageID(composed.ID)
	header.SetDate(time.Now())
	header.Set("Subject", encodeSubject(d.Subject))
	if thread := slices.DeleteFunc(slices.Clone(d.Thread), func(id string) bool { return !plainID.MatchString(id) }); len(thread) > 0 {
		header.SetMsgIDList("In-Reply-To", thread[len(thread)-1:])
		// The first id stays, since it names the thread.
		header.SetMsgIDList("References", slices.Delete(thread, 1, max(1, len(thread)-maxReferences+1)))
	}
	if d.Automatic {
		header.Set("Auto-Submitted", "auto-replied")
		header.Set("X-Auto-Response-Suppress", "All")
	}
	return header, composed, nil
}

// encodeSubject also encodes text that looks encoded, or the reader would see another subject than was approved.
func encodeSubject(subject string) string {
	if !strings.Contains(subject, "=?") {
		return mime.QEncoding.Encode("utf-8", subject)
	}
	var words []string
	for runes := range slices.Chunk([]rune(subject), 5) {
		var word strings.Builder
		for _, b := range []byte(string(runes)) {
			fmt.Fprintf(&word, "=%02X", b)
		}
		words = append(words, "=?utf-8?q?"+word.String()+"?=")
	}
	return strings.Join(words, " ")
}

// DomainOf returns what follows an address's @, in lower case.
func DomainOf(address string) string {
	return strings.ToLower(address[strings.LastIndex(address, "@")+1:])
}

// part is a node of a MIME tree.
type part struct {
	header   message.Header
	data     []byte
	children []part
}

func newPart(mediaType, encoding string, params map[string]string, data []byte, children ...part) part {
	p := part{data: data, children: children}
	p.header.SetContentType(mediaType, params)
	if encoding != "" {
		p.header.Set("Content-Transfer-Encoding", encoding)
	}
	return p
}

func (d Draft) body() part {
	text := func(mediaType, content string) part {
		return newPart(mediaType, "quoted-printable", map[string]string{"charset": "utf-8"}, []byte(content))
	}
	body := text("text/plain", d.Text)
	if d.HTML != "" {
		body = newPart("multipart/alternative", "", nil, nil, body, text("text/html", d.HTML))
	}
	if len(d.Attachments) == 0 {
		return body
	}
	parts := []part{body}
	for _, attachment := range d.Attachments {
		mediaType, _, err := mime.ParseMediaType(cmp.Or(attachment.Type, mime.TypeByExtension(path.Ext(attachment.Name))))
		if err != nil || strings.HasPrefix(mediaType, "multipart/") || strings.HasPrefix(mediaType, "message/") {
			mediaType = "application/octet-stream"
		}
		file := newPart(mediaType, "base64", nil, attachment.Data)
		file.header.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": fileName(attachment.Name)}))
		parts = append(parts, file)
	}
	return newPart("multipart/mixed", "", nil, nil, parts...)
}

func (p part) write(create func(message.Header) (*message.Writer, error)) error {
	w, err := create(p.header)
	if err != nil {
		return err
	}
	for _, child := range p.children {
		if err := child.write(w.CreatePart); err != nil {
			return err
		}
	}
	if len(p.children) == 0 {
		_, err = w.Write(p.data)
	}
	return errors.Join(err, w.Close())
}

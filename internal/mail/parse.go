package mail

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"mime/quotedprintable"
	netmail "net/mail"
	"net/textproto"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/html/charset"

	"holdfast/internal/domain"
)

const (
	maxHeaderBytes = 256 << 10
	maxDepth       = 10
	maxParts       = 200
)

// Message is a mail, as far as it could be read.
type Message struct {
	// Header holds the fields undecoded, and those of one name from the top down.
	Header textproto.MIMEHeader
	// Text is the body. HTML is turned into text if there is no plain version.
	Text        string
	Attachments []Attachment
	// Flaws says what was wrong with the message.
	Flaws []string

	parts int
}

// Attachment is a file in a mail.
type Attachment struct {
	// Name has no folder in it.
	Name, Type string
	Data       []byte
	charset    string
}

// Text returns the content of an attachment that is text, or an attached mail.
func (a Attachment) Text() (string, bool) {
	switch {
	case a.Type == "message/rfc822":
		inner := Parse(a.Data)
		return inner.Heading() + "\n" + inner.Text, true
	case a.Type == "text/html":
		return htmlToText(decodeText(a.Data, a.charset)), true
	case strings.HasPrefix(a.Type, "text/") || utf8.Valid(a.Data) && !bytes.ContainsRune(a.Data, 0) && !bytes.HasPrefix(a.Data, []byte("%PDF")):
		return decodeText(a.Data, a.charset), true
	}
	return "", false
}

// Parse reads what it can of a message, however malformed or cut short.
func Parse(raw []byte) Message {
	var m Message
	var body []byte
	m.Header, body = m.splitHeader(raw)
	m.Text = strings.TrimSpace(m.read(m.Header, body, 0))
	return m
}

func (m *Message) flaw(text string) {
	if !slices.Contains(m.Flaws, text) {
		m.Flaws = append(m.Flaws, text)
	}
}

var fieldName = regexp.MustCompile(`^[!-9;-~]+$`)

// splitHeader passes over lines that are no field, where a strict parser gives up the whole message.
func (m *Message) splitHeader(raw []byte) (textproto.MIMEHeader, []byte) {
	header, rest := textproto.MIMEHeader{}, raw
	var name string
	var value []byte
	finish := func() {
		if name != "" {
			header.Add(name, strings.TrimSpace(string(value)))
		}
		name, value = "", nil
	}
	for len(rest) > 0 {
		line, after, _ := bytes.Cut(rest, []byte("\n"))
		if len(raw)-len(after) > maxHeaderBytes {
			m.flaw("its header is too long")
			break
		}
		if line, rest = bytes.TrimSuffix(line, []byte("\r")), after; len(line) == 0 {
			break
		}
		if line[0] == ' ' || line[0] == '\t' {
			value = append(value, line...)
			continue
		}
		finish()
		if key, text, found := bytes.Cut(line, []byte(":")); found && fieldName.Match(bytes.TrimRight(key, " \t")) {
			name, value = strings.TrimSpace(string(key)), slices.Clone(text)
		} else {
			m.flaw("its header is malformed")
		}
	}
	if finish(); len(header) == 0 {
		return header, raw
	}
	return header, rest
}

// read returns a part's text, and collects its attachments.
func (m *Message) read(header textproto.MIMEHeader, body []byte, depth int) string {
	mediaType, params := mediaTypeOf(header.Get("Content-Type"))
	if strings.HasPrefix(mediaType, "multipart/") {
		return m.readParts(mediaType, params["boundary"], body, depth)
	}
	data := m.decodeTransfer(header.Get("Content-Transfer-Encoding"), body)
	disposition, details := mediaTypeOf(header.Get("Content-Disposition"))
	name := cmp.Or(details["filename"], params["name"])
	if !strings.Contains(mediaType, "/") {
		mediaType = "text/plain"
	}
	switch inline := disposition != "attachment" && name == ""; {
	case inline && mediaType == "text/plain":
		return decodeText(data, params["charset"])
	case inline && mediaType == "text/html":
		return htmlToText(decodeText(data, params["charset"]))
	}
	m.Attachments = append(m.Attachments, Attachment{
		Name: fileName(decodeWords(name)), Type: domain.FirstRunes(OneLine(mediaType), 100), Data: data, charset: params["charset"],
	})
	return ""
}

func (m *Message) readParts(mediaType, boundary string, body []byte, depth int) string {
	if depth >= maxDepth {
		m.flaw("its parts are nested too deeply")
		return ""
	}
	var texts []string
	for parts := multipart.NewReader(bytes.NewReader(body), boundary); ; {
		if m.parts++; m.parts > maxParts {
			m.flaw("it has too many parts")
			break
		}
		next, err := parts.NextRawPart()
		if err != nil && texts == nil {
			m.flaw("its parts could not be told apart")
			return decodeText(body, "")
		}
		if err != nil {
			if err != io.EOF { //nolint:errorlint // A wrapped EOF means that the closing boundary is missing.
				m.flaw("it ends early")
			}
			break
		}
		content, err := io.ReadAll(next)
		if err != nil {
			m.flaw("it ends early")
		}
		texts = append(texts, strings.TrimSpace(m.read(next.Header, content, depth+1)))
	}
	texts = slices.DeleteFunc(texts, func(text string) bool { return text == "" })
	if mediaType == "multipart/alternative" {
		return cmp.Or(texts...)
	}
	return strings.Join(texts, "\n\n")
}

var looseParameter = regexp.MustCompile(`;\s*([\w-]+)\s*=\s*(?:"([^"]*)"|([^;]*))`)

// mediaTypeOf also reads parameters that are unquoted or repeated.
func mediaTypeOf(field string) (string, map[string]string) {
	if mediaType, params, err := mime.ParseMediaType(field); err == nil {
		return mediaType, params
	}
	params := map[string]string{}
	for _, match := range slices.Backward(looseParameter.FindAllStringSubmatch(field, 20)) {
		params[strings.ToLower(match[1])] = strings.TrimSpace(match[2] + match[3])
	}
	mediaType, _, _ := strings.Cut(field, ";")
	return strings.ToLower(strings.TrimSpace(mediaType)), params
}

func (m *Message) decodeTransfer(encoding string, body []byte) []byte {
	var data []byte
	var err error
	switch strings.ToLower(strings.TrimSpace(encoding)) {
	case "base64":
		packed := slices.DeleteFunc(slices.Clone(body), func(b byte) bool { return b <= ' ' || b == '=' })
		data, err = base64.RawStdEncoding.AppendDecode(nil, packed)
	case "quoted-printable":
		// The buffer bounds a line, and some senders never break one.
		data, err = io.ReadAll(quotedprintable.NewReader(bufio.NewReaderSize(bytes.NewReader(body), len(body)+1)))
		if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
			data = body
		}
	default:
		return body
	}
	if err != nil {
		m.flaw("a part's encoding is damaged")
	}
	return data
}

// decodeText takes text that is not what it claims to be for Windows-1252, as mail programs do.
func decodeText(data []byte, label string) string {
	encoding, name := charset.Lookup(label)
	if encoding == nil || name == "utf-8" || strings.EqualFold(label, "us-ascii") {
		if encoding = nil; !utf8.Valid(data) && name != "utf-8" {
			encoding, _ = charset.Lookup("windows-1252")
		}
	}
	if encoding != nil {
		if decoded, err := encoding.NewDecoder().Bytes(data); err == nil {
			data = decoded
		}
	}
	return strings.ReplaceAll(strings.TrimPrefix(domain.CleanText(string(data)), "\uFEFF"), "\r\n", "\n")
}

var (
	wordDecoder   = &mime.WordDecoder{CharsetReader: charset.NewReaderLabel}
	addressParser = &netmail.AddressParser{WordDecoder: wordDecoder}
)

func decodeWords(field string) string {
	field = decodeText([]byte(field), "")
	if decoded, err := wordDecoder.DecodeHeader(field); err == nil {
		field = decoded
	}
	return OneLine(field)
}

// OneLine joins the words of a text with single spaces, and drops control characters.
func OneLine(text string) string {
	return strings.Join(strings.FieldsFunc(domain.CleanText(text), func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
}

func fileName(name string) string {
	name = strings.TrimLeft(path.Base(strings.ReplaceAll(OneLine(name), `\`, "/")), "./")
	return cmp.Or(domain.FirstRunes(name, 100), "unnamed")
}

// Field returns a header field decoded, on one line.
func (m Message) Field(name string) string {
	return domain.Clip(decodeWords(m.Header.Get(name)), 2<<10)
}

// Heading returns the fields that a person reads, one to a line.
func (m Message) Heading() string {
	var heading strings.Builder
	for _, name := range []string{"From", "Reply-To", "To", "Cc", "Date", "Subject"} {
		if value := m.Field(name); value != "" {
			heading.WriteString(name + ": " + value + "\n")
		}
	}
	return heading.String()
}

// From returns the claimed author, or nil unless there is exactly one.
func (m Message) From() *netmail.Address {
	if len(m.Header.Values("From")) != 1 {
		return nil
	}
	from, err := addressParser.Parse(decodeText([]byte(m.Header.Get("From")), ""))
	if err != nil || !plainAddress.MatchString(from.Address) {
		return nil
	}
	return &netmail.Address{Name: domain.FirstRunes(OneLine(from.Name), 100), Address: strings.ToLower(from.Address)}
}

var bracketedID = regexp.MustCompile(`<([!-;=?-~]{1,250})>`)

func (m Message) ids(field string) (ids []string) {
	for _, match := range bracketedID.FindAllStringSubmatch(m.Header.Get(field), -1) {
		ids = append(ids, match[1])
	}
	return ids
}

// ID returns the Message-ID without its brackets, or "".
func (m Message) ID() string { return cmp.Or(m.ids("Message-Id")...) }

// Thread returns the ids from the thread's first message to this one.
func (m Message) Thread() []string {
	thread := m.ids("References")
	if len(thread) == 0 {
		thread = m.ids("In-Reply-To")
	}
	if id := m.ID(); id != "" {
		thread = append(thread, id)
	}
	return thread
}

package wire

import (
	"cmp"
	"encoding/base64"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

const (
	maxQuoteRunes = 400
	// A secret shorter than this is hidden only as a whole word, so that a key of "x" spares "max".
	shortSecret = 8
	hidden      = "[hidden]"
)

// host returns the address without userinfo, path or query.
func (e Endpoint) host() string {
	base, err := url.Parse(e.BaseURL)
	if err != nil {
		return ""
	}
	return base.Host
}

// quote makes a provider's or the network's words fit to show: one short line
// with no secrets, after a colon. It returns "" for no words.
func (e Endpoint) quote(words string) string {
	for _, secret := range e.secrets() {
		if len(secret) >= shortSecret {
			words = strings.ReplaceAll(words, secret, hidden)
		} else if word, err := regexp.Compile(`(^|[^\pL\pN.])` + regexp.QuoteMeta(secret) + `($|[^\pL\pN])`); err == nil {
			words = word.ReplaceAllString(words, "${1}"+hidden+"${2}")
		}
	}
	fields := strings.FieldsFunc(words, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	line := []rune(strings.TrimRight(strings.Join(fields, " "), "."))
	if len(line) == 0 {
		return ""
	}
	if len(line) > maxQuoteRunes {
		line = append(line[:maxQuoteRunes], '…')
	}
	return ": " + string(line)
}

// secrets lists the key, userinfo and query in the forms a server might echo, longest first.
func (e Endpoint) secrets() []string {
	plain := append([]string{e.Key}, e.signedWith...)
	if base, err := url.Parse(e.BaseURL); err == nil {
		if base.User != nil {
			password, _ := base.User.Password()
			basic := base64.StdEncoding.EncodeToString([]byte(base.User.Username() + ":" + password))
			plain = append(plain, base.User.String(), base.User.Username(), password, basic)
		}
		plain = append(plain, base.RawQuery)
		for _, values := range base.Query() {
			plain = append(plain, values...)
		}
	}
	var forms []string
	for _, secret := range plain {
		if secret != "" {
			forms = append(forms, secret, url.QueryEscape(secret), strings.ReplaceAll(secret, "/", `\/`))
		}
	}
	slices.SortStableFunc(forms, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return slices.Compact(forms)
}

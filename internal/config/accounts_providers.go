package config

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
)

// mailProvider is what a well-known provider publishes about its servers.
type mailProvider struct {
	domains            []string
	imap, smtp, caldav string
	// personalSMTP, if set, is for addresses in its own domains, and smtp for those of its business customers.
	personalSMTP string
	oauth        AccountOAuth
	// filesSent is true if its SMTP server puts a copy in the folder for sent mail.
	filesSent bool
}

const microsoftLogin = "https://login.microsoftonline.com/common/oauth2/v2.0/"

var mailProviders = map[string]mailProvider{
	"gmail": {
		domains: []string{"gmail.com", "googlemail.com"}, imap: "imap.gmail.com", smtp: "smtp.gmail.com", filesSent: true,
		oauth: AccountOAuth{
			AuthURL: "https://accounts.google.com/o/oauth2/v2/auth?access_type=offline&prompt=consent", TokenURL: "https://oauth2.googleapis.com/token",
			Scopes: []string{"https://mail.google.com/", "https://www.googleapis.com/auth/calendar.readonly"},
		},
	},
	"outlook": {
		domains: []string{"outlook.com", "hotmail.com", "live.com"}, imap: "outlook.office365.com", filesSent: true,
		smtp: "smtp.office365.com:587", personalSMTP: "smtp-mail.outlook.com:587",
		oauth: AccountOAuth{
			AuthURL: microsoftLogin + "authorize", TokenURL: microsoftLogin + "token", DeviceURL: microsoftLogin + "devicecode",
			Scopes: []string{"offline_access", "https://outlook.office.com/IMAP.AccessAsUser.All", "https://outlook.office.com/SMTP.Send"},
		},
	},
	"fastmail": {domains: []string{"fastmail.com", "fastmail.fm"}, imap: "imap.fastmail.com", smtp: "smtp.fastmail.com", caldav: "https://caldav.fastmail.com/"},
	"icloud":   {domains: []string{"icloud.com", "me.com", "mac.com"}, imap: "imap.mail.me.com", smtp: "smtp.mail.me.com:587", caldav: "https://caldav.icloud.com/"},
}

// FilesSentMail reports whether the provider itself keeps a copy of what is sent.
func (a Account) FilesSentMail() bool { return mailProviders[a.Provider].filesSent }

// applyProvider fills in what was left out. An address names its provider unless a server is given.
func (a *Account) applyProvider() {
	_, host, _ := strings.Cut(strings.ToLower(a.Address), "@")
	isNone := func(server string) bool { return strings.EqualFold(strings.TrimSpace(server), "none") }
	ownServer := a.IMAP != "" && !isNone(a.IMAP) || a.SMTP != "" && !isNone(a.SMTP)
	for name, provider := range mailProviders {
		if a.Provider == "" && !ownServer && (a.Password.IsSet() || a.OAuth != nil) && slices.Contains(provider.domains, host) && (a.CalDAV == "" || isNone(a.CalDAV)) {
			a.Provider = name
		}
	}
	provider := mailProviders[a.Provider]
	if slices.Contains(provider.domains, host) {
		provider.smtp = cmp.Or(provider.personalSMTP, provider.smtp)
	}
	if own := a.OAuth; own != nil {
		if own.AuthURL+own.DeviceURL == "" {
			own.AuthURL, own.DeviceURL = provider.oauth.AuthURL, provider.oauth.DeviceURL
		}
		if own.TokenURL = cmp.Or(own.TokenURL, provider.oauth.TokenURL); own.Scopes == nil {
			own.Scopes = slices.Clone(provider.oauth.Scopes)
		}
		// Google's CalDAV takes no password.
		if a.Provider == "gmail" {
			provider.caldav = "https://apidata.googleusercontent.com/caldav/v2/" + url.PathEscape(a.Address) + "/events"
		}
	}
	for server, implied := range map[*string]string{&a.IMAP: provider.imap, &a.SMTP: provider.smtp, &a.CalDAV: provider.caldav} {
		if *server = cmp.Or(*server, implied); isNone(*server) {
			*server = ""
		}
	}
}

package accounts

import (
	"context"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"

	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/home"
	"holdfast/internal/oauth"
	"holdfast/internal/textfile"
	"holdfast/internal/vault"
)

func (a Account) authorization(secret string) string {
	switch {
	case secret == "":
		return ""
	case a.OAuth != nil:
		return "Bearer " + secret
	}
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(a.Username+":"+secret))
}

func (a Account) secret(ctx context.Context, refused string) (string, error) {
	if a.OAuth != nil {
		return a.tokens().Renew(ctx, refused)
	}
	return a.resolve("password", a.Password)
}

func (a Account) resolve(key string, secret config.Secret) (string, error) {
	value, err := secret.Resolve()
	if err != nil {
		return "", domain.Errorf(domain.Unauthorized, "%s.%s cannot be read: %v", a.key, key, err)
	}
	if a.service.Scrubber != nil {
		a.service.Scrubber.Add(value)
	}
	return value, nil
}

func (a Account) fix() string {
	if a.OAuth != nil {
		return fmt.Sprintf("Sign in again with `holdfast accounts login %s`.", a.ID)
	}
	return fmt.Sprintf("Check %s.username and %[1]s.password; most providers want an app password.", a.key)
}

// secretRef is in a scope that no skill can read.
func secretRef(account, key string) vault.Ref {
	return vault.Ref{Scope: "channel:account:" + account, Key: key}
}

func (s *Service) vault() vault.Vault { return s.Config().Vault(s.Source.Home) }

func (a Account) tokens() oauth.Account {
	return oauth.Account{
		Vault: a.service.vault(), Ref: secretRef(a.ID, "oauth"), SignInCommand: "holdfast accounts login " + a.ID, Scrubber: a.service.Scrubber,
	}
}

func (a Account) roots() (*x509.CertPool, error) {
	if a.CAFile == "" {
		return nil, nil
	}
	name, _ := home.ExpandTilde(a.CAFile, os.Environ())
	if !filepath.IsAbs(name) {
		name = a.service.Source.Home.Path(name)
	}
	pool := x509.NewCertPool()
	if text, err := textfile.Read(name, 1<<20); err != nil || !pool.AppendCertsFromPEM([]byte(text)) {
		return nil, domain.Errorf(domain.Invalid, "%s.ca_file: %s is not a readable file of PEM certificates.", a.key, name)
	}
	return pool, nil
}

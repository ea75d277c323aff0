package accounts

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"holdfast/internal/calendar"
	"holdfast/internal/client"
	"holdfast/internal/configedit"
	"holdfast/internal/domain"
	"holdfast/internal/mail"
	"holdfast/internal/oauth"
	"holdfast/internal/vault"
)

const (
	// testPatience and devicePatience keep an answer within a client's time-out.
	testPatience   = 45 * time.Second
	devicePatience = 40 * time.Second
)

// Summary describes the account without its secrets.
func (a Account) Summary() client.Account {
	summary := client.Account{
		Name: a.ID, User: a.User, Address: a.Address, Provider: a.Provider, IMAP: a.IMAP, SMTP: a.SMTP, CalDAV: a.CalDAV, HasICS: a.ICS.IsSet(), Auth: "none",
	}
	if a.OAuth != nil {
		summary.Auth, summary.NeedsSignIn = "oauth", !a.tokens().SignedIn()
	} else if a.Password.IsSet() {
		summary.Auth = "password"
	}
	return summary
}

// Problems lists the accounts that nobody has signed in to.
func (s *Service) Problems(context.Context) (problems []domain.Problem) {
	for _, account := range s.All() {
		if account.Summary().NeedsSignIn {
			problems = append(problems, domain.Problem{
				Component: "accounts." + account.ID, Message: fmt.Sprintf("Nobody has signed in to the account %s. Run: holdfast accounts login %[1]s", account.ID),
			})
		}
	}
	return problems
}

// Set writes an account to the config and its secrets to the vault, over any of that name. Earlier
// secrets and tokens go, since they were not meant for the new servers.
func (s *Service) Set(ctx context.Context, name string, wanted client.NewAccount) (Account, error) {
	name = strings.ToLower(strings.TrimSpace(name))
	if wanted.ICS != "" {
		if _, err := calendar.Address(wanted.ICS); err != nil {
			return Account{}, err
		}
	}
	fields := map[string]*string{"password": &wanted.Password, "ics": &wanted.ICS}
	if wanted.OAuth != nil {
		application := *wanted.OAuth
		wanted.OAuth, fields["client-secret"] = &application, &application.ClientSecret
	}
	secrets := map[string]string{}
	for key, field := range fields {
		if *field != "" {
			secrets[key], *field = *field, "vault:"+secretRef(name, key).String()
		}
	}
	var section map[string]any
	encoded, _ := json.Marshal(wanted)
	_ = json.Unmarshal(encoded, &section)
	if err := s.checkReplacement(name, section, secrets); err != nil {
		return Account{}, err
	}
	// In this order, an old password is never sent to a new server.
	if err := s.forget(ctx, name); err != nil {
		return Account{}, err
	}
	if err := s.save(name, section); err != nil {
		return Account{}, err
	}
	for key, value := range secrets {
		if _, err := s.vault().Set(secretRef(name, key), value); err != nil {
			return Account{}, err
		}
	}
	return s.Get(name)
}

// checkReplacement refuses what could not be stored whole, while the old account is still as it was.
func (s *Service) checkReplacement(name string, section map[string]any, secrets map[string]string) error {
	// The name is tried alone first, or a bad one would be reported as a bad vault path.
	for _, draft := range []map[string]any{{"enabled": false}, section} {
		if _, err := configedit.Preview(s.Source, changeOf(name, draft)); err != nil {
			return domain.Errorf(domain.Invalid, "the config was not changed: %v", err)
		}
	}
	for key, value := range secrets {
		if strings.TrimSpace(value) == "" || len(value) > vault.MaxValueBytes {
			return domain.Errorf(domain.Invalid, "Nothing was changed: the %s is blank, or over %d KiB.", key, vault.MaxValueBytes>>10)
		}
	}
	status, err := s.vault().Status()
	if err == nil && status.Problem != "" {
		return domain.Errorf(domain.Conflict, "Nothing was changed: %s", status.Problem)
	}
	return err
}

func changeOf(name string, section map[string]any) configedit.Change {
	return configedit.Change{Path: []string{"accounts", name}, Value: section}
}

func (s *Service) save(name string, section map[string]any) error {
	if _, err := configedit.Set(s.Source, changeOf(name, section)); err != nil {
		return domain.Errorf(domain.Invalid, "%v", err)
	}
	return nil
}

// Remove leaves only `enabled: false` of the account in the config, and deletes the secrets that Set and signing in stored.
func (a Account) Remove(ctx context.Context) error {
	if err := a.service.save(a.ID, map[string]any{"enabled": false}); err != nil {
		return err
	}
	return a.service.forget(ctx, a.ID)
}

func (s *Service) forget(ctx context.Context, name string) error {
	for _, key := range []string{"password", "ics", "client-secret"} {
		if _, err := s.vault().Remove(secretRef(name, key)); err != nil && domain.CodeOf(err) != domain.NotFound {
			return err
		}
	}
	return Account{ID: name, service: s}.tokens().Forget(ctx)
}

// Test signs in to each of the account's servers. It sends nothing and changes nothing.
func (a Account) Test(ctx context.Context) client.AccountTest {
	ctx, cancel := context.WithTimeout(ctx, testPatience)
	defer cancel()
	probes := map[string]func(context.Context) (string, error){}
	if a.ReadsMail() {
		probes["imap"] = a.probeIMAP
	}
	if a.SendsMail() {
		probes["smtp"] = a.probeSMTP
	}
	for service, read := range a.Calendars() {
		probes[service] = func(ctx context.Context) (string, error) {
			agenda, err := read(ctx, calendar.Window{From: time.Now(), To: time.Now().AddDate(0, 0, 7), Location: a.service.Config().Location()})
			detail := fmt.Sprintf("Events in the next 7 days: %d.", len(agenda.Events))
			if len(agenda.Skipped) > 0 {
				detail += fmt.Sprintf(" Unreadable: %d, such as %s", len(agenda.Skipped), agenda.Skipped[0])
			}
			return detail, err
		}
	}
	checks := make([]client.AccountCheck, len(probes))
	var running sync.WaitGroup
	for i, service := range slices.Sorted(maps.Keys(probes)) {
		running.Go(func() {
			detail, err := probes[service](ctx)
			if err != nil {
				detail = err.Error()
			}
			if a.service.Scrubber != nil {
				detail = a.service.Scrubber.String(detail)
			}
			checks[i] = client.AccountCheck{Service: service, OK: err == nil, Detail: detail}
		})
	}
	running.Wait()
	return client.AccountTest{Checks: checks, OK: !slices.ContainsFunc(checks, func(check client.AccountCheck) bool { return !check.OK })}
}

func (a Account) probeIMAP(ctx context.Context) (string, error) {
	mailbox, err := a.Mailbox(ctx)
	if err != nil {
		return "", err
	}
	defer mailbox.Close()
	inbox, err := mailbox.Open(ctx, mail.Inbox)
	return fmt.Sprintf("Messages in the inbox: %d.", inbox.Messages), err
}

func (a Account) probeSMTP(ctx context.Context) (string, error) {
	server, err := a.Server(a.SMTP)
	if err != nil {
		return "", err
	}
	return "Ready to send as " + a.Address + ".", mail.CheckSMTP(ctx, server)
}

// BeginSignIn uses a code where the provider has them, and otherwise a redirect that the user pastes.
func (a Account) BeginSignIn(ctx context.Context) (client.AccountSignIn, error) {
	if a.OAuth == nil {
		return client.AccountSignIn{}, domain.Errorf(domain.Invalid, "The account %s does not use OAuth, so there is no signing in.", a.ID)
	}
	secret, err := a.resolve("oauth.client_secret", a.OAuth.ClientSecret)
	if err != nil {
		return client.AccountSignIn{}, forAPI(err)
	}
	application := oauth.Client{
		ID: a.OAuth.ClientID, Secret: secret, AuthURL: a.OAuth.AuthURL, TokenURL: a.OAuth.TokenURL, DeviceURL: a.OAuth.DeviceURL,
		RedirectURL: a.OAuth.RedirectURL, Scopes: a.OAuth.Scopes, Params: map[string]string{"login_hint": a.Username},
	}
	if application.DeviceURL != "" {
		device, err := a.tokens().BeginDevice(ctx, application)
		return client.AccountSignIn{URL: device.URL, Code: device.Code}, forAPI(err)
	}
	link, err := a.tokens().Begin(ctx, application)
	return client.AccountSignIn{URL: link}, forAPI(err)
}

// FinishSignIn takes the pasted address. Without one it waits a while for the code to be typed, and says whether it was.
func (a Account) FinishSignIn(ctx context.Context, redirect string) (done bool, err error) {
	if redirect != "" {
		err = a.tokens().Finish(ctx, redirect)
		return err == nil, forAPI(err)
	}
	ctx, cancel := context.WithTimeout(ctx, devicePatience)
	defer cancel()
	if err = a.tokens().FinishDevice(ctx); errors.Is(err, context.DeadlineExceeded) {
		return false, nil
	}
	return err == nil, forAPI(err)
}

// forAPI keeps the provider's refusal from being taken for one of the caller's own token.
func forAPI(err error) error {
	if domain.CodeOf(err) == domain.Unauthorized {
		return domain.Errorf(domain.Conflict, "%v", err)
	}
	return err
}

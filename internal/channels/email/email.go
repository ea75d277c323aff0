// Package email is the adapter for a mailbox: IMAP in, SMTP out.
package email

import (
	"context"
	"strings"
	"time"

	"holdfast/internal/accounts"
	"holdfast/internal/channels"
	"holdfast/internal/channels/markup"
	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/mail"
)

// Kind is email.
var Kind = channels.Kind{Name: "email", Title: "email", New: open}

type adapter struct {
	channels.Env
	section config.Email
	account accounts.Account
	// taken holds when each sender's mail of the last hour came. Only Run uses it.
	taken map[string][]time.Time
}

func open(settings *config.Config, env channels.Env) (channels.Adapter, error) {
	section := *settings.Channels.Email
	service := &accounts.Service{Source: config.Options{Home: env.Home}, Config: func() *config.Config { return settings }, Scrubber: env.Scrubber}
	a := &adapter{Env: env, section: section, account: service.Inline("channels.email", section.Mailbox()), taken: map[string][]time.Time{}}
	var err error
	if section.Account != "" {
		a.account, err = service.Get(section.Account)
	}
	return a, err
}

func (*adapter) Traits() channels.Traits {
	return channels.Traits{Format: markup.Format{Style: markup.HTML, Units: markup.Bytes}, MaxFileBytes: mail.MaxAttachmentBytes, Untrusted: true, FoldCase: true}
}

func (a *adapter) Check(ctx context.Context) (string, error) {
	mailbox, _, err := a.connect(ctx)
	if err != nil {
		return "", err
	}
	if mailbox.Close(); !a.account.SendsMail() {
		return a.account.Address, nil
	}
	server, err := a.account.Server(a.account.SMTP)
	if err == nil {
		err = mail.CheckSMTP(ctx, server)
	}
	return a.account.Address, explained(err)
}

func (a *adapter) connect(ctx context.Context) (*mail.Mailbox, mail.Folder, error) {
	mailbox, err := a.account.Mailbox(ctx)
	if err != nil {
		return nil, mail.Folder{}, explained(err)
	}
	folder, err := mailbox.Open(ctx, a.section.Folder)
	if err != nil {
		mailbox.Close()
	}
	return mailbox, folder, explained(err)
}

// explained marks the failures that only the owner can mend.
func explained(err error) error {
	if code := domain.CodeOf(err); code == domain.Unauthorized || code == domain.NotFound || code == domain.Invalid {
		return &channels.Error{Reason: err.Error()}
	}
	return err
}

// Send answers the proven author and nobody else. A mail in doubt goes again, under the same Message-ID.
func (a *adapter) Send(ctx context.Context, message channels.Outgoing) (string, error) {
	if message.Chat.IsGroup() || !a.account.SendsMail() {
		return "", channels.Refused("Sending mail takes an SMTP server in channels.email, and a target with an address as its dm.")
	}
	draft := mail.Draft{Key: message.Key, From: a.account.Sender(), To: []string{message.Chat.User}, Text: message.Plain, Automatic: true}
	if message.Formatted {
		draft.HTML = "<div>" + strings.ReplaceAll(message.Text, "\n", "<br>") + "</div>"
	}
	firstLine, _, _ := strings.Cut(strings.TrimSpace(message.Plain), "\n")
	if file := message.File; file != nil {
		draft.Attachments, firstLine = []mail.Attachment{{Name: file.Name, Type: file.Type, Data: file.Data}}, file.Name
	}
	answered, subject, _ := strings.Cut(message.ReplyTo, " ")
	draft.Subject = domain.FirstRunes(mail.OneLine(firstLine), 80)
	if message.ReplyTo != "" {
		draft.Subject = "Re: " + subject
	}
	if draft.Thread = []string{message.Chat.Thread}; answered != message.Chat.Thread {
		draft.Thread = append(draft.Thread, answered)
	}
	composed, err := mail.Compose(draft)
	if err == nil {
		err = a.account.Send(ctx, composed)
	}
	if code := domain.CodeOf(err); code == domain.Invalid || code == domain.TooLarge {
		return "", channels.Refused("%v", err)
	}
	return composed.ID, explained(err)
}

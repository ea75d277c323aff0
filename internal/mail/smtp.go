package mail

import (
	"context"
	"errors"
	"fmt"

	"github.com/emersion/go-smtp"

	"holdfast/internal/domain"
)

// uploadPatience is how many times its usual patience a server gets for taking a whole message.
const uploadPatience = 4

// ErrUnconfirmed means that the server had the whole message and then gave no answer, so it may have been sent.
var ErrUnconfirmed = errors.New("the server did not say whether it took the mail")

// Send hands a message to an SMTP server, for all its recipients or for none. Unless the error is
// ErrUnconfirmed, nothing was sent. One of kind Unavailable may pass.
func Send(ctx context.Context, server Server, message Composed) error {
	l, client, err := connectSMTP(ctx, server)
	if err != nil {
		return err
	}
	defer func() { _ = l.Close() }()
	inDoubt := false
	err = l.exchange(ctx, uploadPatience*l.server.Patience, func() error {
		if err := client.Mail(message.From, &smtp.MailOptions{Size: int64(len(message.Raw))}); err != nil {
			return l.rejected("mail from "+message.From, err)
		}
		for _, recipient := range message.Recipients {
			if err := client.Rcpt(recipient, nil); err != nil {
				return l.rejected("the recipient "+recipient, err)
			}
		}
		body, err := client.Data()
		if err == nil {
			_, err = body.Write(message.Raw)
		}
		if err == nil {
			err = body.Close()
			_, answered := errors.AsType[*smtp.SMTPError](err)
			inDoubt = err != nil && !answered
		}
		if err == nil {
			_ = l.exchange(ctx, l.server.Patience/10, client.Quit)
		}
		return l.rejected("the mail", err)
	})
	if inDoubt {
		return fmt.Errorf("%w: %w", ErrUnconfirmed, err)
	}
	return err
}

// CheckSMTP signs in and sends nothing.
func CheckSMTP(ctx context.Context, server Server) error {
	l, _, err := connectSMTP(ctx, server)
	if err == nil {
		_ = l.Close()
	}
	return err
}

func (l *link) rejected(what string, err error) error {
	refusal, ok := errors.AsType[*smtp.SMTPError](err)
	if !ok {
		return err
	}
	code := domain.Invalid
	if refusal.Temporary() {
		code = domain.Unavailable
	}
	return domain.Errorf(code, "The mail server %s refused %s: %d %s.", l.address, what, refusal.Code, brief(refusal.Message))
}

func connectSMTP(ctx context.Context, server Server) (l *link, client *smtp.Client, err error) {
	err = server.withSecret(ctx, func(secret string) (err error) {
		l, client, err = signInToSMTP(ctx, server, secret)
		return err
	})
	return l, client, err
}

func signInToSMTP(ctx context.Context, server Server, secret string) (l *link, client *smtp.Client, err error) {
	if l, err = server.dial(ctx); err != nil {
		return nil, nil, err
	}
	err = l.exchange(ctx, l.server.Patience, func() (err error) {
		if !l.upgrade {
			client = smtp.NewClient(l.transport())
		} else if client, err = smtp.NewClientStartTLS(l, l.tls); err != nil {
			return err
		}
		// This greets, and unlike asking for an extension it reports a failure.
		if err := client.Noop(); err != nil {
			return err
		}
		if wanted, _ := client.Extension("AUTH"); !wanted || server.Secret == nil {
			return nil
		}
		mechanism := server.mechanism(secret, client.SupportsAuth)
		if mechanism == nil {
			return errors.New("it offers no way to sign in that fits the account: PLAIN or LOGIN for a password, XOAUTH2 or OAUTHBEARER for OAuth")
		}
		err = client.Auth(mechanism)
		if refusal, ok := errors.AsType[*smtp.SMTPError](err); ok && !refusal.Temporary() {
			return l.refused(secret, refusal.Message)
		}
		return err
	})
	if err != nil {
		_ = l.Close()
	}
	return l, client, err
}

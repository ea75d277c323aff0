package mail

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapclient"

	"holdfast/internal/domain"
)

// Inbox is the folder that every account has.
const Inbox = "INBOX"

// Mailbox is a signed-in IMAP connection, for one goroutine. It opens folders
// read-only and only peeks, so it never marks a message as read.
type Mailbox struct {
	link    *link
	client  *imapclient.Client
	arrived chan struct{}
}

// Connect signs in to an IMAP server.
func Connect(ctx context.Context, server Server) (m *Mailbox, err error) {
	err = server.withSecret(ctx, func(secret string) (err error) {
		m, err = connectIMAP(ctx, server, secret)
		return err
	})
	return m, err
}

func connectIMAP(ctx context.Context, server Server, secret string) (*Mailbox, error) {
	l, err := server.dial(ctx)
	if err != nil {
		return nil, err
	}
	m := &Mailbox{link: l, arrived: make(chan struct{}, 1)}
	if err := m.do(ctx, func() error { return m.signIn(secret) }); err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

func (m *Mailbox) signIn(secret string) (err error) {
	options := &imapclient.Options{TLSConfig: m.link.tls, UnilateralDataHandler: &imapclient.UnilateralDataHandler{
		Mailbox: func(data *imapclient.UnilateralDataMailbox) {
			if data.NumMessages != nil && len(m.arrived) == 0 {
				m.arrived <- struct{}{}
			}
		},
	}}
	if !m.link.upgrade {
		m.client = imapclient.New(m.link.transport(), options)
	} else if m.client, err = imapclient.NewStartTLS(m.link, options); err != nil {
		return err
	}
	if err := m.client.WaitGreeting(); err != nil {
		return err
	}
	server, offered := m.link.server, m.client.Caps()
	switch mechanism := server.mechanism(secret, func(name string) bool { return offered.Has(imap.AuthCap(name)) }); {
	case mechanism != nil:
		err = m.client.Authenticate(mechanism)
	case server.OAuth:
		return errors.New("it offers neither XOAUTH2 nor OAUTHBEARER")
	default:
		err = m.client.Login(server.Username, secret).Wait()
	}
	if refusal, ok := errors.AsType[*imap.Error](err); ok && refusal.Code != imap.ResponseCodeUnavailable {
		return m.link.refused(secret, refusal.Text)
	}
	return err
}

func (m *Mailbox) do(ctx context.Context, talk func() error) error {
	return m.link.exchange(ctx, m.link.server.Patience, talk)
}

// Close ends the connection.
func (m *Mailbox) Close() {
	_ = m.link.Close()
	if m.client != nil {
		_ = m.client.Close()
	}
}

// Folder is the state of the open folder.
type Folder struct {
	// Validity changes when the server renumbers the folder, which voids every UID.
	Validity uint32
	// Next is above every UID in use.
	Next     uint32
	Messages int
}

// Open makes a folder the one that is searched and read.
func (m *Mailbox) Open(ctx context.Context, name string) (folder Folder, err error) {
	err = m.do(ctx, func() error {
		state, err := m.client.Select(name, &imap.SelectOptions{ReadOnly: true}).Wait()
		if refusal, ok := errors.AsType[*imap.Error](err); ok {
			names, _, _ := m.folders()
			return domain.Errorf(domain.NotFound, "The folder %q could not be opened: %s. The folders are: %s.",
				domain.Clip(name, 100), brief(refusal.Text), domain.Clip(OneLine(strings.Join(names, ", ")), 4<<10))
		}
		if err == nil {
			folder = Folder{Validity: state.UIDValidity, Next: uint32(state.UIDNext), Messages: int(state.NumMessages)}
		}
		return err
	})
	return folder, err
}

var sentNames = []string{"sent", "sent items", "sent messages", "inbox.sent"}

func (m *Mailbox) folders() (names []string, sent string, err error) {
	listed, err := m.client.List("", "*", nil).Collect()
	for _, folder := range listed {
		if slices.Contains(folder.Attrs, imap.MailboxAttrNoSelect) {
			continue
		}
		names = append(names, folder.Mailbox)
		if slices.Contains(folder.Attrs, imap.MailboxAttrSent) || sent == "" && slices.Contains(sentNames, strings.ToLower(folder.Mailbox)) {
			sent = folder.Mailbox
		}
	}
	return names, sent, err
}

// Folders lists the folders that can be opened.
func (m *Mailbox) Folders(ctx context.Context) (names []string, err error) {
	err = m.do(ctx, func() (err error) {
		names, _, err = m.folders()
		return err
	})
	return names, err
}

// KeepSent files a copy of a message in the folder for sent mail.
func (m *Mailbox) KeepSent(ctx context.Context, raw []byte) error {
	return m.link.exchange(ctx, uploadPatience*m.link.server.Patience, func() error {
		_, sent, err := m.folders()
		if err != nil {
			return err
		}
		if sent == "" {
			return domain.Errorf(domain.NotFound, "The account has no folder for sent mail.")
		}
		upload := m.client.Append(sent, int64(len(raw)), &imap.AppendOptions{Flags: []imap.Flag{imap.FlagSeen}})
		_, err = upload.Write(raw)
		if err := errors.Join(err, upload.Close()); err != nil {
			return err
		}
		_, err = upload.Wait()
		return err
	})
}

// Await returns when mail may have arrived in the open folder, and at the latest after the interval.
// It uses IDLE where the server has it. An error means that the connection is dead.
func (m *Mailbox) Await(ctx context.Context, interval time.Duration) error {
	return m.link.exchange(ctx, interval+m.link.server.Patience, func() (err error) {
		var idle *imapclient.IdleCommand
		if m.client.Caps().Has(imap.CapIdle) {
			if idle, err = m.client.Idle(); err != nil {
				return err
			}
		}
		select {
		case <-m.arrived:
		case <-time.After(interval):
		case <-m.client.Closed():
		case <-ctx.Done():
		}
		if idle == nil {
			return m.client.Noop().Wait()
		}
		if err := idle.Close(); err != nil {
			return err
		}
		return idle.Wait()
	})
}

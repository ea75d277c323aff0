package mail

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"holdfast/activities/guard"
	"holdfast/activities/tools"
	"holdfast/activities/tools/files"
	"holdfast/internal/accounts"
	"holdfast/internal/domain"
	"holdfast/internal/mail"
)

const (
	sendTool       = "mail_send"
	maxAttachments = 20
	// RuleSend is the id under which sending asks.
	RuleSend = "mail-send"
)

// sendInput is the whole mail, since that is what an approval shows. Even a reply takes nothing from the original but its thread.
type sendInput struct {
	To          []string `json:"to" jsonschema:"One address in each item"`
	Cc          []string `json:"cc,omitempty"`
	Bcc         []string `json:"bcc,omitempty"`
	Subject     string   `json:"subject" jsonschema:"For a reply, Re: and the original's subject"`
	Body        string   `json:"body" jsonschema:"Plain text"`
	InReplyTo   string   `json:"in_reply_to,omitempty" jsonschema:"The id of the mail that this answers, which keeps it in that thread"`
	Attachments []string `json:"attachments,omitempty" jsonschema:"Paths of files"`
	Account     string   `json:"account,omitempty" jsonschema:"The account to send from, if there are several"`
}

type sender struct {
	mailboxes
	files files.Attachments
}

func (sender) Spec() domain.ToolSpec {
	return tools.SpecFor[sendInput](sendTool, "Send a mail or a reply in the user's name. They are shown the whole mail and asked first.")
}

func (sender) Retry() tools.Retry { return tools.OnceOnly }

func (s sender) OfferedTo(run domain.Run) bool {
	return len(s.accounts.For(run, accounts.Account.SendsMail)) > 0
}

// outgoing is a call, checked.
type outgoing struct {
	account  accounts.Account
	draft    mail.Draft
	original *located
	action   domain.Action
}

func (s sender) prepare(run domain.Run, arguments json.RawMessage) (out outgoing, err error) {
	in, err := tools.Arguments[sendInput](arguments)
	if err != nil {
		return out, err
	}
	if in.InReplyTo != "" {
		at, err := s.locate(run, in.InReplyTo)
		if err != nil {
			return out, err
		}
		if out.original = &at; in.Account == "" && at.account.SendsMail() {
			in.Account = at.account.ID
		}
	}
	if out.account, err = s.from(run, in.Account); err != nil {
		return out, err
	}
	out.draft = mail.Draft{From: out.account.Sender(), To: in.To, Cc: in.Cc, Bcc: in.Bcc, Subject: in.Subject, Text: in.Body}
	recipients, err := out.draft.Check()
	if err != nil {
		return out, err
	}
	out.action = domain.Action{
		Summary: fmt.Sprintf("Send a mail from %s to %s", out.account.Address, strings.Join(recipients, ", ")), Operation: domain.WriteExternal, Settled: true,
		// A grant binds the hosts, so leave to write to one person is no leave to write to another.
		Network: true, Hosts: slices.Sorted(slices.Values(recipients)),
	}
	return out, s.attach(run, in.Attachments, &out)
}

func (s sender) from(run domain.Run, name string) (accounts.Account, error) {
	found, err := accounts.Pick(s.accounts.For(run, accounts.Account.SendsMail), name)
	if err != nil {
		return accounts.Account{}, err
	}
	if len(found) == 1 {
		return found[0], nil
	}
	var choices []string
	for _, account := range found {
		choices = append(choices, fmt.Sprintf("%s (%s)", account.ID, account.Address))
	}
	return accounts.Account{}, domain.Errorf(domain.Invalid, "Say which account to send from: %s.", strings.Join(choices, ", "))
}

// attach also binds to the approval what the arguments do not hold: the sender, and each file's content.
func (s sender) attach(run domain.Run, names []string, out *outgoing) error {
	if len(names) > maxAttachments {
		return domain.Errorf(domain.TooLarge, "A mail can have %d attachments.", maxAttachments)
	}
	bound, room := []byte(out.draft.From), int64(mail.MaxAttachmentBytes)
	for _, name := range names {
		resolved, data, err := s.files.Load(run, name, room)
		if err != nil {
			return err
		}
		room, bound = room-int64(len(data)), fmt.Appendf(bound, "\n%q %x", resolved, sha256.Sum256(data))
		out.draft.Attachments = append(out.draft.Attachments, mail.Attachment{Name: path.Base(resolved), Data: data})
		out.action.Summary += fmt.Sprintf(", with %s (%d bytes)", resolved, len(data))
		// The approval cannot show a file, so each counts as a sensitive source of its own.
		out.action.Labels = append(out.action.Labels, domain.Label{Kind: domain.Sensitive, Source: "the attachment " + resolved})
	}
	sum := sha256.Sum256(bound)
	out.action.PriorHash = hex.EncodeToString(sum[:])
	return nil
}

func (s sender) Describe(_ context.Context, run domain.Run, arguments json.RawMessage) (domain.Action, error) {
	out, err := s.prepare(run, arguments)
	return out.action, err
}

func (s sender) Run(ctx context.Context, call tools.Call) (tools.Result, error) {
	out, err := s.prepare(call.Run, call.Action.Arguments)
	if err == nil && out.action.PriorHash != call.Action.PriorHash {
		err = domain.Errorf(domain.Conflict, "An attachment or the account changed just now.")
	}
	var message mail.Composed
	if err == nil {
		message, err = out.compose(ctx, call.Effect.ID)
	}
	if err == nil {
		err = out.account.Send(ctx, message)
	}
	switch {
	case errors.Is(err, mail.ErrUnconfirmed):
		return tools.Result{}, errors.Join(tools.ErrOutcomeUnknown, err)
	case err != nil:
		return tools.Result{}, domain.Errorf(domain.Unavailable, "Nothing was sent. %s", domain.MessageOf(err))
	}
	text := "Sent to " + strings.Join(message.Recipients, ", ") + "."
	if err := out.keepCopy(ctx, message); err != nil {
		text += " No copy was kept in the account: " + domain.MessageOf(err)
	}
	return tools.Result{Text: text}, nil
}

func (o outgoing) compose(ctx context.Context, key string) (mail.Composed, error) {
	if o.draft.Key = key; o.original != nil {
		_, original, err := o.original.fetch(ctx, previewBytes)
		if err != nil {
			return mail.Composed{}, err
		}
		o.draft.Thread = original.Thread()
	}
	return mail.Compose(o.draft)
}

func (o outgoing) keepCopy(ctx context.Context, message mail.Composed) error {
	if !o.account.ReadsMail() || o.account.FilesSentMail() {
		return nil
	}
	mailbox, err := o.account.Mailbox(ctx)
	if err != nil {
		return err
	}
	defer mailbox.Close()
	return mailbox.KeepSent(ctx, message.Raw)
}

// Check is the guard.Check that makes every mail ask, whatever the rules are.
type Check struct{}

// Check implements guard.Check. No grant covers attachments.
func (Check) Check(_ context.Context, call guard.Case) ([]domain.Finding, error) {
	if call.Action.Tool != sendTool {
		return nil, nil
	}
	in, err := tools.Arguments[sendInput](call.Action.Arguments)
	return []domain.Finding{{
		Check: "mail", Rule: RuleSend, Verdict: domain.Ask, Grantable: len(in.Attachments) == 0, Reason: "A mail goes out in your name and cannot be taken back.",
	}}, err
}

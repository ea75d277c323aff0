package mail

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"holdfast/activities/tools"
	"holdfast/internal/accounts"
	"holdfast/internal/domain"
	"holdfast/internal/mail"
)

const (
	defaultResults = 20
	maxResults     = 50
	// previewBytes of each message are fetched, which holds the header and the first words of nearly any.
	previewBytes = 48 << 10
	previewRunes = 200
)

type searchInput struct {
	Query   string `json:"query,omitempty" jsonschema:"Words that must all occur. Plain words, no operators."`
	From    string `json:"from,omitempty" jsonschema:"Part of the sender's name or address"`
	To      string `json:"to,omitempty"`
	Subject string `json:"subject,omitempty"`
	Unread  bool   `json:"unread,omitempty" jsonschema:"Only unread mail"`
	Since   string `json:"since,omitempty" jsonschema:"Arrived at or after: today, yesterday, 2026-03-01, 2026-03-01T07:00, or an offset from now such as -24h"`
	Before  string `json:"before,omitempty" jsonschema:"Arrived before, in the same forms"`
	Folder  string `json:"folder,omitempty" jsonschema:"INBOX by default"`
	Account string `json:"account,omitempty" jsonschema:"All accounts by default"`
	Limit   int    `json:"limit,omitempty" jsonschema:"For each account; 20 by default and at most 50"`
}

type searcher struct{ mailboxes }

func (searcher) Spec() domain.ToolSpec {
	return tools.SpecFor[searchInput]("mail_search", "List the user's mail, newest first, with each message's id and first words. Nothing is marked as read.")
}

func (searcher) Retry() tools.Retry { return tools.Repeatable }

// search is a call, checked.
type search struct {
	searchInput
	query mail.Query
	in    []accounts.Account
	zone  *time.Location
}

func (s searcher) plan(run domain.Run, arguments json.RawMessage) (plan search, err error) {
	if plan.searchInput, err = tools.Arguments[searchInput](arguments); err != nil {
		return plan, err
	}
	if len(plan.Query+plan.From+plan.To+plan.Subject+plan.Folder) > 1000 || plan.Limit < 0 {
		return plan, domain.Errorf(domain.Invalid, "A search has at most 1,000 bytes of text, and a limit above zero.")
	}
	plan.zone, plan.Folder = run.By().Location(s.accounts.Config().Location()), cmp.Or(plan.Folder, mail.Inbox)
	plan.query = mail.Query{Words: plan.Query, From: plan.From, To: plan.To, Subject: plan.Subject, Unread: plan.Unread}
	now := time.Now().In(plan.zone)
	if plan.query.Since, _, err = tools.ParseWhen("since", plan.Since, now); err != nil {
		return plan, err
	}
	if plan.query.Before, _, err = tools.ParseWhen("before", plan.Before, now); err != nil {
		return plan, err
	}
	if plan.query.Since.After(now) {
		return plan, domain.Errorf(domain.Invalid, "since lies in the future. For the last day, write -24h.")
	}
	plan.in, err = s.pick(run, plan.Account)
	return plan, err
}

func (s searcher) Describe(_ context.Context, run domain.Run, arguments json.RawMessage) (domain.Action, error) {
	plan, err := s.plan(run, arguments)
	return reading("Search mail", plan.in), err
}

func (s searcher) Run(ctx context.Context, call tools.Call) (tools.Result, error) {
	plan, err := s.plan(call.Run, call.Action.Arguments)
	if err != nil {
		return tools.Result{}, err
	}
	sections, failures := make([]string, len(plan.in)), make([]error, len(plan.in))
	var running sync.WaitGroup
	for i, account := range plan.in {
		running.Go(func() {
			if sections[i], failures[i] = s.list(ctx, plan, account); failures[i] != nil {
				sections[i] = fmt.Sprintf("The account %s could not be searched. %v", account.ID, failures[i])
			}
		})
	}
	running.Wait()
	return tools.Result{Text: notOrders + "\n\n" + strings.Join(sections, "\n\n"), IsError: !slices.Contains(failures, nil)}, ctx.Err()
}

func (s searcher) list(ctx context.Context, plan search, account accounts.Account) (string, error) {
	mailbox, err := account.Mailbox(ctx)
	if err != nil {
		return "", err
	}
	defer mailbox.Close()
	folder, err := mailbox.Open(ctx, plan.Folder)
	if err != nil {
		return "", err
	}
	uids, err := mailbox.Search(ctx, plan.query)
	if err != nil {
		return "", err
	}
	newest := uids[max(0, len(uids)-min(cmp.Or(plan.Limit, defaultResults), maxResults)):]
	found, err := mailbox.Fetch(ctx, previewBytes, newest...)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	fmt.Fprintf(&text, "Account %s, folder %s: %d found, %d shown.", account.ID, plan.Folder, len(uids), len(found))
	if names, err := mailbox.Folders(ctx); err == nil && len(names) > 1 {
		fmt.Fprintf(&text, " Its folders: %s.", domain.Clip(strings.Join(names, ", "), 1<<10))
	}
	for _, stored := range slices.Backward(found) {
		message, state := mail.Parse(stored.Raw), ""
		if stored.Unread {
			state = ", unread"
		}
		if len(message.Attachments) > 0 {
			state += ", has attachments"
		}
		fmt.Fprintf(&text, "\n\nid: %s\nArrived: %s%s\nFrom: %s\nSubject: %s\nBegins: %s",
			idOf(account, mail.Ref{Folder: plan.Folder, Validity: folder.Validity, UID: stored.UID}), stored.Arrived.In(plan.zone).Format("Mon 2006-01-02 15:04"), state,
			s.preview(message.Field("From")), s.preview(message.Field("Subject")), s.preview(message.Text))
	}
	return text.String(), nil
}

func (s searcher) preview(text string) string {
	return domain.FirstRunes(mail.OneLine(s.scrubber.String(text)), previewRunes)
}

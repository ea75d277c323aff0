package mail

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"holdfast/activities/tools"
	"holdfast/activities/tools/files"
	"holdfast/internal/accounts"
	"holdfast/internal/domain"
	"holdfast/internal/mail"
	"holdfast/internal/readable"
)

type readInput struct {
	ID         string `json:"id" jsonschema:"From mail_search"`
	Attachment int    `json:"attachment,omitempty" jsonschema:"Show the attachment with this number instead: text, an image or a PDF"`
	Offset     int    `json:"offset,omitempty" jsonschema:"Where to go on in a long text"`
}

type reader struct{ mailboxes }

func (reader) Spec() domain.ToolSpec {
	return tools.SpecFor[readInput]("mail_read", "Read a mail or one of its attachments. It is not marked as read.")
}

func (reader) Retry() tools.Retry { return tools.Repeatable }

func (r reader) find(run domain.Run, arguments json.RawMessage) (in readInput, at located, err error) {
	if in, err = tools.Arguments[readInput](arguments); err == nil {
		at, err = r.locate(run, in.ID)
	}
	return in, at, err
}

func (r reader) Describe(_ context.Context, run domain.Run, arguments json.RawMessage) (domain.Action, error) {
	_, at, err := r.find(run, arguments)
	return reading("Read a mail in the account "+at.account.ID, []accounts.Account{at.account}), err
}

func (r reader) Run(ctx context.Context, call tools.Call) (tools.Result, error) {
	in, at, err := r.find(call.Run, call.Action.Arguments)
	if err != nil {
		return tools.Result{}, err
	}
	if in.Attachment != 0 {
		return r.showAttachment(ctx, at, in)
	}
	stored, message, err := at.fetch(ctx, mail.MaxMessageBytes)
	if err != nil {
		return tools.Result{}, err
	}
	var text strings.Builder
	text.WriteString(notOrders + " Its From line may be forged.\n")
	if stored.Cut {
		fmt.Fprintf(&text, "It has %d bytes, of which the first %d were read.\n", stored.Size, len(stored.Raw))
	} else if len(message.Flaws) > 0 {
		fmt.Fprintf(&text, "It is malformed (%s), and this is what could be read.\n", strings.Join(message.Flaws, "; "))
	}
	text.WriteString("\n" + message.Heading())
	for i, attachment := range message.Attachments {
		fmt.Fprintf(&text, "Attachment %d: %s (%s, %d bytes)\n", i+1, attachment.Name, attachment.Type, len(attachment.Data))
	}
	return tools.Result{Text: text.String() + "\n" + r.part(message.Text, in.Offset)}, nil
}

func (r reader) showAttachment(ctx context.Context, at located, in readInput) (tools.Result, error) {
	attachment, err := at.attachment(ctx, in.Attachment)
	if err != nil {
		return tools.Result{}, err
	}
	heading := fmt.Sprintf("%s\n\nAttachment %d: %s\n\n", notOrders, in.Attachment, attachment.Name)
	if text, isText := attachment.Text(); isText {
		return tools.Result{Text: heading + r.part(text, in.Offset)}, nil
	}
	media, err := domain.MediaOf([]domain.Attachment{{Name: attachment.Name, Data: attachment.Data}})
	if err != nil {
		return tools.Result{}, domain.Errorf(domain.Invalid, "%s is not text, or an image or PDF of up to %d MiB. Save it with mail_save_attachment.", attachment.Name, domain.MaxAttachmentBytes>>20)
	}
	return tools.Result{Text: heading, Media: media}, nil
}

func (r reader) part(text string, offset int) string {
	return readable.Part(cmp.Or(r.scrubber.String(text), "(No text.)"), offset)
}

type saveInput struct {
	ID         string `json:"id" jsonschema:"From mail_search"`
	Attachment int    `json:"attachment" jsonschema:"Its number, from mail_read"`
	Path       string `json:"path" jsonschema:"A new file in /workspace or /tmp/shared"`
}

type saver struct {
	mailboxes
	files files.Attachments
}

func (saver) Spec() domain.ToolSpec {
	return tools.SpecFor[saveInput]("mail_save_attachment", "Save a mail's attachment as a file.")
}

func (saver) Retry() tools.Retry { return tools.Keyed }

func (s saver) find(run domain.Run, arguments json.RawMessage) (in saveInput, at located, err error) {
	if in, err = tools.Arguments[saveInput](arguments); err == nil {
		at, err = s.locate(run, in.ID)
	}
	return in, at, err
}

func (s saver) Describe(_ context.Context, run domain.Run, arguments json.RawMessage) (domain.Action, error) {
	in, at, err := s.find(run, arguments)
	if err != nil {
		return domain.Action{}, err
	}
	action, err := s.files.DescribeSave(run, in.Path)
	action.Summary, action.Labels = "Save a mail's attachment as "+action.Path, accounts.Labels("mail", []accounts.Account{at.account})
	return action, err
}

func (s saver) Run(ctx context.Context, call tools.Call) (tools.Result, error) {
	in, at, err := s.find(call.Run, call.Action.Arguments)
	if err != nil {
		return tools.Result{}, err
	}
	attachment, err := at.attachment(ctx, in.Attachment)
	if err != nil {
		return tools.Result{}, err
	}
	return tools.Result{Text: fmt.Sprintf("Saved %s (%d bytes) as %s.", attachment.Name, len(attachment.Data), call.Action.Path)}, s.files.Save(call, attachment.Data)
}

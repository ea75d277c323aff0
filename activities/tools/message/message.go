// Package message holds the tool that sends a message or a file to a chat.
package message

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path"
	"strings"

	"holdfast/activities/tools"
	"holdfast/activities/tools/files"
	"holdfast/db"
	"holdfast/internal/channels/hub"
	"holdfast/internal/delivery"
	"holdfast/internal/domain"
)

const maxTextBytes = 64 << 10

type input struct {
	To   string `json:"to,omitempty" jsonschema:"channel:NAME:dm:ID or channel:NAME:room:ID. Leave out for this chat, or else the user's own"`
	Text string `json:"text,omitempty" jsonschema:"Markdown"`
	Path string `json:"path,omitempty" jsonschema:"A file or image to send"`
}

// Tool is send_message.
type Tool struct {
	Hub   *hub.Hub
	Files files.Attachments
}

// letter is a call as it would go out now.
type letter struct {
	input
	target domain.Target
	own    bool
	data   []byte
}

// Spec implements tools.Tool.
func (Tool) Spec() domain.ToolSpec {
	return tools.SpecFor[input](domain.MessageTool, "Send a message or a file to a chat on Telegram or another channel. Your reply reaches the user without this.")
}

// OfferedTo implements tools.Conditional.
func (t Tool) OfferedTo(domain.Run) bool { return t.Hub.Any() }

// Retry implements tools.Tool. The delivery's id derives from the effect's.
func (Tool) Retry() tools.Retry { return tools.Keyed }

// Describe implements tools.Tool.
func (t Tool) Describe(ctx context.Context, run domain.Run, arguments json.RawMessage) (domain.Action, error) {
	l, err := t.prepare(ctx, run, arguments)
	if err != nil {
		return domain.Action{}, err
	}
	what := "a message"
	if l.Path != "" {
		what = fmt.Sprintf("%s (%d bytes)", l.Path, len(l.data))
	}
	action := domain.Action{
		Summary: "Send " + what + " to " + l.target.String(), Operation: domain.WriteExternal, Settled: true, Path: l.Path, PriorHash: l.hash(),
		// A grant binds the hosts, so leave to write to one chat is no leave to write to another.
		Hosts: []string{l.target.String()},
	}
	if l.own {
		// Like a reply, it shows users their own data.
		action.Summary, action.Operation = "Send "+what+" to your own chat", domain.ReadLocal
	}
	return action, nil
}

// hash binds an approval to the chat and to the file's content, neither of which the arguments fix.
func (l letter) hash() string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%s %t %x", l.target.String(), l.own, sha256.Sum256(l.data))))
}

// Run implements tools.Tool.
func (t Tool) Run(ctx context.Context, call tools.Call) (tools.Result, error) {
	owed := domain.Delivery{Owner: call.Run.Owner, Kind: domain.DeliverMessage, Run: call.Run.ID}
	owed.ID = domain.DeliveryID(owed.Owner, owed.Kind, call.Ref.EffectID())
	queued := tools.Result{Text: "Queued. It is retried until it arrives, and the user is told if it cannot.", Data: map[string]any{"delivery": owed.ID}}
	if _, err := t.Hub.Store.LoadDelivery(ctx, owed.ID); domain.CodeOf(err) != domain.NotFound {
		return queued, err
	}
	l, err := t.prepare(ctx, call.Run, call.Action.Arguments)
	if err != nil {
		return tools.Result{}, err
	}
	if l.hash() != call.Action.PriorHash {
		return tools.Result{}, domain.Errorf(domain.Conflict, "Nothing was sent: the file or the chat has changed since the call was allowed.")
	}
	owed.Target, owed.Text = l.target, t.Hub.Scrubber.String(l.Text)
	return queued, t.Hub.Store.Tx(ctx, func(tx *db.Tx) error {
		if err := tx.QueueDelivery(ctx, call.Ref.EffectID(), owed); err != nil || l.Path == "" {
			return err
		}
		return tx.AttachToDelivery(ctx, owed, domain.Attachment{Name: path.Base(l.Path), Data: l.data})
	})
}

func (t Tool) prepare(ctx context.Context, run domain.Run, arguments json.RawMessage) (l letter, err error) {
	if l.input, err = tools.Arguments[input](arguments); err != nil {
		return l, err
	}
	switch {
	case strings.TrimSpace(l.Text) == "" && l.Path == "":
		return l, domain.Errorf(domain.Invalid, "Give a text, a path or both.")
	case len(l.Text) > maxTextBytes:
		return l, domain.Errorf(domain.TooLarge, "The text is over %d KiB. Send it as a file.", maxTextBytes>>10)
	case l.Path != "":
		if l.Path, l.data, err = t.Files.Load(run, l.Path, hub.MaxFileBytes); err != nil {
			return l, err
		}
		if len(l.data) == 0 {
			return l, domain.Errorf(domain.Invalid, "%s is empty.", l.Path)
		}
	}
	target, err := t.resolve(ctx, run, l.To)
	if err != nil {
		return l, err
	}
	if l.target, err = t.Hub.CanSend(ctx, run.By().ID, *target, int64(len(l.data))); err != nil {
		return l, err
	}
	if l.own, err = t.Hub.IsOwnChat(ctx, run.By().ID, l.target); err == nil && !l.own && l.To != "" && !run.By().IsAdmin() {
		err = domain.Errorf(domain.Forbidden, "Only an admin may write to other people's chats.")
	}
	return l, err
}

// resolve takes a missing target to be the run's chat, the home chat, or the user's first account, whichever is on a channel.
func (t Tool) resolve(ctx context.Context, run domain.Run, to string) (*domain.Target, error) {
	if to != "" {
		target, err := domain.ParseTarget(to)
		if err != nil || target == nil || target.Channel == "" {
			return nil, domain.Errorf(domain.Invalid, "Write to as channel:NAME:dm:ID or channel:NAME:room:ID, or leave it out.")
		}
		return target, nil
	}
	if run.FromChat() {
		return run.Options.Deliver, nil
	}
	home, err := delivery.HomeChat(ctx, t.Hub.Store.Reader, run.By().Principal())
	if err != nil {
		return nil, err
	}
	for _, conversation := range []string{run.Conversation, home} {
		if chat, err := t.Hub.ChatOf(ctx, run.By().ID, conversation); err != nil || chat != nil {
			return chat, err
		}
	}
	own, err := t.Hub.OwnChats(ctx, run.By().ID)
	if err != nil {
		return nil, err
	}
	if len(own) == 0 {
		return nil, domain.Errorf(domain.Invalid, "The user has no chat on any channel. Name one in to.")
	}
	return &own[0], nil
}

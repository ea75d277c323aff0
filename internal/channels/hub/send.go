package hub

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"holdfast/db"
	"holdfast/internal/channels"
	"holdfast/internal/domain"
)

// maxPieces keeps a runaway reply from filling a chat for hours.
const maxPieces = 50

// Letter is all that one delivery says.
type Letter struct {
	// Key is the same for every try.
	Key   string
	Owner string
	// Text is Markdown.
	Text string
	File *domain.Attachment
	// Asks is the approval whose prompt this is, and Answers the run from that chat whose reply it is.
	Asks    *domain.Approval
	Answers *domain.Run
}

// Send takes a letter to a chat. Each part is recorded once it has gone, so another try sends only the rest, and any that was lost.
func (h *Hub) Send(ctx context.Context, target domain.Target, letter Letter) error {
	c, err := h.usable(target.Channel)
	if err != nil {
		return err
	}
	if target, err = c.address(ctx, letter.Owner, target); err != nil {
		return err
	}
	parts, err := c.partsOf(target, letter)
	if err != nil {
		return err
	}
	lane, err := c.pace.enter(ctx, chatAt(target))
	if err != nil {
		return err
	}
	defer lane.leave()
	sent, err := c.Store.SentUnder(ctx, letter.Key)
	if err != nil {
		return err
	}
	for i := range parts {
		if i < len(sent) && !sent[i].Lost {
			continue
		}
		record := db.SentMessage{Key: letter.Key, Part: i, Owner: letter.Owner, Target: target}
		if i == 0 && letter.Answers != nil {
			if record.MessageID, err = c.finishDraft(ctx, lane, letter.Answers.ID, parts[i]); err != nil {
				return err
			}
		}
		if record.MessageID == "" {
			if record.MessageID, err = c.post(ctx, lane, parts[i]); err != nil {
				return err
			}
		}
		if err := c.record(ctx, record, letter, i == len(parts)-1); err != nil {
			return err
		}
	}
	if len(sent) > len(parts) && sent[len(sent)-1].Lost {
		return channels.Refused("Its file is no longer kept. Ask the agent to send it again.")
	}
	return nil
}

// address fills in a target that names only the channel with the owner's sole account there.
func (c *channel) address(ctx context.Context, owner string, target domain.Target) (domain.Target, error) {
	if target.DM+target.Room != "" {
		return target, nil
	}
	own, err := c.accountsOf(ctx, owner)
	if err == nil && len(own) != 1 {
		return target, channels.Refused("The user %s has %d accounts on %s. Give the target a dm or a room.", owner, len(own), c.kind.Title)
	}
	if err == nil {
		target.DM = own[0]
	}
	return target, err
}

func (c *channel) partsOf(target domain.Target, letter Letter) (parts []channels.Outgoing, err error) {
	format := c.traits.Format
	if letter.Asks != nil {
		format = c.promptFormat()
	}
	pieces := format.Split(letter.Text)
	switch {
	case len(pieces) > maxPieces && letter.Asks != nil:
		// Nobody is offered a button for what they were shown only part of.
		pieces = format.Split(fmt.Sprintf("Approval %s is too long to show here. Read it with `holdfast approvals`.", letter.Asks.ID))
		letter.Asks = nil
	case len(pieces) > maxPieces && c.traits.MaxFileBytes >= int64(len(letter.Text)) && letter.File == nil:
		pieces, letter.File = pieces[:1], &domain.Attachment{Name: "whole-reply.md", Data: []byte(letter.Text)}
	}
	for _, piece := range pieces {
		parts = append(parts, channels.Outgoing{Piece: piece})
	}
	if letter.Asks != nil && c.traits.Choices && len(parts) > 0 {
		parts[len(parts)-1].Choices = choicesFor(*letter.Asks)
	}
	if file := letter.File; file != nil {
		if err := c.takes(int64(len(file.Data))); err != nil {
			return nil, err
		}
		parts = append(parts, channels.Outgoing{File: &channels.Upload{Name: safeName(file.Name), Type: http.DetectContentType(file.Data), Data: file.Data}})
	}
	for i := range parts {
		parts[i].Key, parts[i].Chat, parts[i].ReplyTo = digest(letter.Key, fmt.Sprint(i)), chatAt(target), target.ReplyTo
	}
	return parts, nil
}

func (c *channel) takes(size int64) error {
	switch limit := c.traits.MaxFileBytes; {
	case limit == 0:
		return channels.Refused("Files cannot be sent on %s.", c.kind.Title)
	case size > limit:
		return channels.Refused("The file has %d bytes, and %s takes %d.", size, c.kind.Title, limit)
	}
	return nil
}

// CanSend refuses a target that is on no enabled channel, and a file of a size that its service would not take.
func (h *Hub) CanSend(ctx context.Context, owner string, target domain.Target, fileBytes int64) (domain.Target, error) {
	c, err := h.usable(target.Channel)
	if err == nil && fileBytes > 0 {
		err = c.takes(fileBytes)
	}
	if err == nil {
		target, err = c.address(ctx, owner, target)
	}
	if refused, ok := errors.AsType[*channels.Error](err); ok {
		err = domain.Errorf(domain.Invalid, "%s", refused.Reason)
	}
	return target, err
}

// record outlives the send's context: a part that has gone and is not recorded would go again.
func (c *channel) record(ctx context.Context, sent db.SentMessage, letter Letter, last bool) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), saveWithin)
	defer cancel()
	return c.Store.Tx(ctx, func(tx *db.Tx) error {
		if last && letter.Asks != nil {
			return recordPrompt(ctx, tx, sent, *letter.Asks)
		}
		if run := letter.Answers; last && run != nil && run.Kind == domain.KindTurn && sent.Target.Room != "" {
			if err := remark(ctx, tx, sent.Target, db.Remark{Key: letter.Key, Owner: run.Owner, Run: run.ID, Speaker: "You, the agent", Text: letter.Text}); err != nil {
				return err
			}
		}
		return tx.RecordSent(ctx, sent)
	})
}

func (c *channel) post(ctx context.Context, lane *lane, message channels.Outgoing) (id string, err error) {
	err = orPlain(ctx, lane, message, func(message channels.Outgoing) (err error) {
		id, err = c.adapter.Send(ctx, message)
		return err
	})
	return id, err
}

func (c *channel) edit(ctx context.Context, lane *lane, id string, message channels.Outgoing) error {
	editor, ok := c.adapter.(channels.Editor)
	if !ok {
		return channels.Refused("Messages on %s cannot be edited.", c.kind.Title)
	}
	return orPlain(ctx, lane, message, func(message channels.Outgoing) error { return editor.Edit(ctx, id, message) })
}

// orPlain makes a request, and again without markup if the service refuses that.
func orPlain(ctx context.Context, lane *lane, message channels.Outgoing, request func(channels.Outgoing) error) error {
	err := lane.do(ctx, func() error { return request(message) })
	if errors.Is(err, channels.ErrMarkup) && message.Formatted {
		message.Formatted = false
		err = lane.do(ctx, func() error { return request(message) })
	}
	return err
}

package hub

import (
	"context"
	"errors"
	"strings"
	"time"

	"holdfast/db"
	"holdfast/internal/channels"
	"holdfast/internal/domain"
)

const (
	// maxFollowed bounds the turns whose progress is shown. The rest are still answered.
	maxFollowed = 64
	followFor   = time.Hour
	typingEvery = 4 * time.Second
	// draftEvery is also how long a reply must take to get a draft at all.
	draftEvery    = 1500 * time.Millisecond
	maxDraftBytes = 32 << 10
	draftWithin   = 10 * time.Second
)

func draftKey(run domain.RunID) string { return "draft/" + string(run) }

func draftingKey(run domain.RunID) string { return "hub/drafting/" + string(run) }

// show has a turn's progress shown in its chat, as far as there is room. Nothing depends on it.
func (c *channel) show(run domain.Run) {
	_, types := c.adapter.(channels.Typist)
	if run.State.Closed() || !run.FromChat() || run.Options.Deliver.Channel != c.kind.Name || !types && !c.traits.Streams {
		return
	}
	select {
	case c.following <- func(ctx context.Context) { c.follow(ctx, run) }:
	default:
	}
}

func (c *channel) follow(ctx context.Context, run domain.Run) {
	ctx, cancel := context.WithTimeout(ctx, followFor)
	defer cancel()
	events := c.Bus.Subscribe(domain.Principal{ID: run.Owner}, run.ID)
	defer events.Close()
	run, err := c.Store.LoadRun(ctx, run.ID)
	if err != nil {
		return
	}
	chat := chatAt(*run.Options.Deliver)
	streams := c.traits.Streams && isOn(c.access.Stream) && !chat.IsGroup()
	var text, drafted string
	var typedAt, draftAt time.Time
	for !run.State.Closed() && run.State != domain.RunAwaitingApproval {
		if typist, ok := c.adapter.(channels.Typist); ok && time.Since(typedAt) >= typingEvery && (typedAt.IsZero() || run.State == domain.RunRunning) {
			bounded, cancel := context.WithTimeout(ctx, typingEvery)
			_ = typist.Typing(bounded, chat)
			cancel()
			typedAt = time.Now()
		}
		if streams && text != drafted && time.Now().After(draftAt) {
			streams = c.draft(ctx, run, text) == nil
			drafted, draftAt = text, time.Now().Add(draftEvery)
		}
		bounded, cancel := context.WithTimeout(ctx, draftEvery/3)
		arrived, err := events.Next(bounded)
		if cancel(); ctx.Err() != nil || err != nil && !errors.Is(err, context.DeadlineExceeded) {
			return
		}
		for _, event := range arrived {
			if event.Delta == nil {
				run.State = event.Run.State
			} else if text = event.Delta.Text; draftAt.IsZero() && text != "" {
				draftAt = time.Now().Add(draftEvery)
			}
		}
	}
}

// draft shows the start of a reply in a message that the reply's delivery will finish.
func (c *channel) draft(ctx context.Context, run domain.Run, text string) error {
	ctx, cancel := context.WithTimeout(ctx, draftWithin)
	defer cancel()
	pieces := c.traits.Format.Split(strings.ToValidUTF8(text[:min(len(text), maxDraftBytes)], ""))
	target, key := *run.Options.Deliver, draftKey(run.ID)
	lane, err := c.pace.enter(ctx, chatAt(target))
	if err != nil {
		return err
	}
	defer lane.leave()
	// The reply may be sent by another process. Either it sees this mark, or the run is seen closed below.
	deadline, _ := ctx.Deadline()
	if err := c.state.Set(ctx, draftingKey(run.ID), []byte(deadline.Format(time.RFC3339Nano))); err != nil {
		return err
	}
	defer func() { _ = c.state.Set(ctx, draftingKey(run.ID), nil) }() // A mark that stays runs out.
	if now, err := c.Store.LoadRun(ctx, run.ID); err != nil || now.State != domain.RunRunning || len(pieces) == 0 || !lane.free() {
		return err
	}
	message := channels.Outgoing{Key: digest(domain.NewID()), Chat: chatAt(target), ReplyTo: target.ReplyTo, Piece: pieces[0]}
	sent, err := c.Store.SentUnder(ctx, key)
	switch {
	case err != nil:
		return err
	case len(sent) > 0:
		return c.edit(ctx, lane, sent[0].MessageID, message)
	}
	id, err := c.post(ctx, lane, message)
	if err != nil {
		return err
	}
	return c.record(ctx, db.SentMessage{Key: key, Owner: run.Owner, Target: target, MessageID: id}, Letter{}, false)
}

// finishDraft makes a run's draft the first part of its reply. It returns no id if there is none that can be edited.
func (c *channel) finishDraft(ctx context.Context, lane *lane, run domain.RunID, first channels.Outgoing) (string, error) {
	if !c.traits.Streams {
		return "", nil
	}
	if err := c.awaitDraft(ctx, run); err != nil {
		return "", err
	}
	drafts, err := c.Store.SentUnder(ctx, draftKey(run))
	if err != nil || len(drafts) == 0 {
		return "", err
	}
	if err = c.edit(ctx, lane, drafts[0].MessageID, first); channels.IsPermanent(err) {
		return "", nil
	}
	return drafts[0].MessageID, err
}

// awaitDraft puts a reply off while a draft is on its way, which would otherwise land on top of it.
func (c *channel) awaitDraft(ctx context.Context, run domain.RunID) error {
	mark, err := c.state.Get(ctx, draftingKey(run))
	if err != nil || mark == nil {
		return err
	}
	if until, _ := time.Parse(time.RFC3339Nano, string(mark)); time.Now().Before(until) {
		return errPaced(time.Second)
	}
	return c.state.Set(ctx, draftingKey(run), nil)
}

package db

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/jackc/pgx/v5/stdlib"

	"holdfast/db/dbgen"
	"holdfast/internal/domain"
)

// ChannelState is one channel's keys and values.
type ChannelState struct {
	q       *dbgen.Queries
	channel string
}

// ChannelState returns a channel's keys and values.
func (s *Store) ChannelState(channel string) ChannelState { return ChannelState{s.q, channel} }

// Get returns nil for a key that is not set.
func (c ChannelState) Get(ctx context.Context, key string) ([]byte, error) {
	value, err := c.q.ChannelStateGet(ctx, c.channel, domain.CleanText(key))
	if noRows(err) {
		return nil, nil
	}
	return value, err
}

// Set removes the key if the value is nil.
func (c ChannelState) Set(ctx context.Context, key string, value []byte) error {
	if value == nil {
		return c.q.ChannelStateDelete(ctx, c.channel, domain.CleanText(key))
	}
	return c.q.ChannelStateSet(ctx, c.channel, domain.CleanText(key), value)
}

// SQL lends the pool to a library that keeps tables of its own. Closing it leaves the pool open.
func (s *Store) SQL() *sql.DB { return stdlib.OpenDBFromPool(s.pool) }

// EverHadUsers reports whether anyone but the owner has had an account.
func (r Reader) EverHadUsers(ctx context.Context) (bool, error) { return r.q.ChannelEverHadUsers(ctx) }

// LinkedUser returns the id of the user who has an identity, suspended or not, or "".
func (r Reader) LinkedUser(ctx context.Context, identity domain.Identity) (string, error) {
	id, err := r.q.UserIdentityGet(ctx, domain.CleanText(identity.Channel), domain.CleanText(identity.Identifier))
	if noRows(err) {
		return "", nil
	}
	return id, err
}

// BindChat says which chat the run's conversation is, and the last remark that it has been shown.
func (r *RunTx) BindChat(ctx context.Context, target domain.Target, heard int64) error {
	return r.q.ChannelChatBind(ctx, dbgen.ChannelChatBindParams{
		Owner: r.row.Owner, Conversation: r.row.Conversation, Channel: target.Channel, Room: target.Room, Target: target, Heard: heard,
	})
}

// ChatOf returns the chat that a conversation is bound to, or nil.
func (r Reader) ChatOf(ctx context.Context, owner, conversation string) (*domain.Target, error) {
	target, err := r.q.ChannelChatGet(ctx, owner, domain.CleanText(conversation))
	if noRows(err) {
		return nil, nil
	}
	return &target, err
}

// RoomKnown reports whether a user has ever talked to the agent in a group.
func (r Reader) RoomKnown(ctx context.Context, channel, room string) (bool, error) {
	return r.q.ChannelRoomKnown(ctx, channel, domain.CleanText(room))
}

// SentMessage is one part of what was sent under a key.
type SentMessage struct {
	Key       string
	Part      int
	Owner     string
	Target    domain.Target
	MessageID string
	// Approval is set on the part that has the choices.
	Approval string
	// Lost is true once the service has said that it did not arrive.
	Lost bool
}

func sentOf(row dbgen.ChannelMessage) SentMessage {
	return SentMessage{Key: row.Key, Part: row.Part, Owner: row.Owner, Target: row.Target, MessageID: row.MessageID, Approval: row.ApprovalID, Lost: row.Lost}
}

// RecordSent notes a part that has gone out. The first record stands, unless that part was lost.
func (tx *Tx) RecordSent(ctx context.Context, sent SentMessage) error {
	return tx.q.ChannelMessageInsert(ctx, dbgen.ChannelMessageInsertParams{
		Key: sent.Key, Part: sent.Part, Owner: sent.Owner, Channel: sent.Target.Channel, Target: sent.Target,
		MessageID: domain.CleanText(sent.MessageID), ApprovalID: sent.Approval,
	})
}

// ForgetSent removes the record of what was sent under a key.
func (tx *Tx) ForgetSent(ctx context.Context, key string) error {
	return tx.q.ChannelMessageDelete(ctx, key)
}

// SentUnder lists the parts that have gone out under a key, in order.
func (r Reader) SentUnder(ctx context.Context, key string) ([]SentMessage, error) {
	rows, err := r.q.ChannelMessageList(ctx, key)
	return mapped(rows, sentOf), err
}

// RecordChannelLoss notes that a message did not arrive. known is true if it is on record as sent, or was reported before.
func (s *Store) RecordChannelLoss(ctx context.Context, channel, message, reason string) (known bool, err error) {
	return s.q.ChannelLossInsert(ctx, channel, domain.CleanText(message), domain.CleanText(reason))
}

// SettleChannelLosses marks the lost parts of deliveries that have ended, and returns those that have died of it.
func (tx *Tx) SettleChannelLosses(ctx context.Context) ([]domain.Delivery, error) {
	rows, err := tx.q.ChannelLossSettle(ctx)
	return mapped(rows, deliveryOf), err
}

// SentPrompts lists the messages that offer an approval's choices, oldest first.
func (r Reader) SentPrompts(ctx context.Context, approval string) ([]SentMessage, error) {
	rows, err := r.q.ChannelPromptList(ctx, approval)
	return mapped(rows, sentOf), err
}

// PromptedBy returns the id of the approval that a message asks for, or "".
func (r Reader) PromptedBy(ctx context.Context, channel, message string) (string, error) {
	id, err := r.q.ChannelPromptFind(ctx, channel, domain.CleanText(message))
	if noRows(err) {
		return "", nil
	}
	return id, err
}

// Remark is something said in a group. Place is the name of the group's conversations.
type Remark struct {
	Position             int64
	Place, Key           string
	Owner, Speaker, Text string
	Run                  domain.RunID
}

// AddRemark keeps a remark, once, and forgets all but the place's newest ones.
func (tx *Tx) AddRemark(ctx context.Context, remark Remark, keep int) error {
	return tx.q.ChannelRemarkInsert(ctx, dbgen.ChannelRemarkInsertParams{
		Place: remark.Place, Key: remark.Key, Owner: remark.Owner, RunID: remark.Run,
		Speaker: domain.CleanText(remark.Speaker), Text: domain.CleanText(remark.Text), Keep: keep - 1,
	})
}

// UnheardRemarks lists, oldest first, what a user's conversation in a group does not hold yet.
func (r Reader) UnheardRemarks(ctx context.Context, owner, place string) ([]Remark, error) {
	rows, err := r.q.ChannelRemarkListUnheard(ctx, place, owner)
	return mapped(rows, func(row dbgen.ChannelRemarkListUnheardRow) Remark {
		return Remark{Position: row.Position, Speaker: row.Speaker, Text: row.Text}
	}), err
}

// AttachToDelivery gives a queued delivery its file. The first one stands.
func (tx *Tx) AttachToDelivery(ctx context.Context, delivery domain.Delivery, file domain.Attachment) error {
	return tx.q.ChannelFileInsert(ctx, dbgen.ChannelFileInsertParams{
		DeliveryID: delivery.ID, Owner: delivery.Owner, RunID: delivery.Run, Name: domain.CleanText(file.Name), Data: file.Data,
	})
}

// DeliveryFile returns a delivery's file, or nil.
func (r Reader) DeliveryFile(ctx context.Context, id string) (*domain.Attachment, error) {
	row, err := r.q.ChannelFileGet(ctx, id)
	if noRows(err) {
		return nil, nil
	}
	return &domain.Attachment{Name: row.Name, Data: row.Data}, err
}

func channelPairingOf(row dbgen.ChannelPairing) domain.ChannelPairing {
	return domain.ChannelPairing{Code: row.Code, Channel: row.Channel, Sender: row.Sender, Name: row.Name, Target: row.Target, ExpiresAt: row.ExpiresAt}
}

// OpenChannelPairing records a request, unless its sender has one or the channel has limit of them.
func (tx *Tx) OpenChannelPairing(ctx context.Context, pairing domain.ChannelPairing, limit int) (bool, error) {
	added, err := tx.q.ChannelPairingInsert(ctx, dbgen.ChannelPairingInsertParams{
		Code: pairing.Code, Channel: pairing.Channel, Sender: pairing.Sender, Name: domain.CleanText(pairing.Name),
		Target: pairing.Target, ExpiresAt: pairing.ExpiresAt, Max: limit,
	})
	return added > 0, err
}

// ChannelPairings lists the requests that wait, newest first.
func (r Reader) ChannelPairings(ctx context.Context) ([]domain.ChannelPairing, error) {
	rows, err := r.q.ChannelPairingList(ctx)
	return mapped(rows, channelPairingOf), err
}

// CloseChannelPairing ends a request that waits, or returns NotFound.
func (tx *Tx) CloseChannelPairing(ctx context.Context, code string, approved bool) (domain.ChannelPairing, error) {
	row, err := tx.q.ChannelPairingClose(ctx, approved, domain.CleanText(code))
	if noRows(err) {
		err = domain.Errorf(domain.NotFound, "No request has the code %q. It may have expired; `holdfast channels pairings` lists those that wait.", domain.Clip(code, 20))
	}
	return channelPairingOf(row), err
}

// PruneChannels forgets old remarks, expired requests, sent files and old messages' ids.
func (s *Store) PruneChannels(ctx context.Context) error {
	if err := s.q.ChannelPrune(ctx); err != nil {
		return fmt.Errorf("prune the channels' records: %w", err)
	}
	return nil
}

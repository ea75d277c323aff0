package hub

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"holdfast/db"
	"holdfast/internal/channels"
	"holdfast/internal/delivery"
	"holdfast/internal/domain"
)

const (
	maxPairings  = 20
	pairingLasts = time.Hour
	codeLength   = 8
	ownerKey     = "hub/owner"
)

func (c *channel) same(listed, sender string) bool {
	return listed == sender || c.traits.FoldCase && strings.EqualFold(listed, sender)
}

func (c *channel) listed(sender string) bool {
	return slices.ContainsFunc(c.access.AllowedUsers, func(listed string) bool { return c.same(listed, sender) })
}

// userOf returns the id of the user whose account a sender is, or "".
func (c *channel) userOf(ctx context.Context, sender string) (string, error) {
	for listed, user := range c.access.Accounts {
		if c.same(strings.TrimSpace(listed), sender) {
			return user, nil
		}
	}
	user, err := c.Store.LinkedUser(ctx, domain.Identity{Channel: c.kind.Name, Identifier: sender})
	if err != nil || user != "" || !c.listed(sender) {
		return user, err
	}
	// The sole sender of a one-user install stays the owner once others join, for as long as they are listed.
	known, err := c.state.Get(ctx, ownerKey)
	if err != nil || c.same(string(known), sender) {
		return domain.Owner.ID, err
	}
	shared, err := c.Store.EverHadUsers(ctx)
	if err != nil || shared || len(c.access.AllowedUsers) > 1 {
		return "", err
	}
	return domain.Owner.ID, c.state.Set(ctx, ownerKey, []byte(sender))
}

// identify returns the zero principal for a sender who may not talk. stranger is true if they are nobody's account.
func (c *channel) identify(ctx context.Context, sender channels.Sender) (who domain.Principal, stranger bool, err error) {
	if sender.Unverified || sender.ID == "" {
		return who, false, nil
	}
	user, err := c.userOf(ctx, sender.ID)
	if err != nil || user == "" {
		return who, true, err
	}
	if who, err = c.Store.Principal(ctx, user); domain.CodeOf(err) == domain.NotFound {
		return domain.Principal{}, false, nil
	}
	return who, false, err
}

func (c *channel) admits(chat channels.Chat) bool {
	if !chat.IsGroup() {
		return isOn(c.access.DMAllowed)
	}
	return len(c.access.AllowedRooms) == 0 || slices.Contains(c.access.AllowedRooms, chat.ID)
}

func (c *channel) pairs() bool {
	if c.access.Pairing != nil {
		return *c.access.Pairing
	}
	return !c.traits.Untrusted && len(c.access.AllowedUsers)+len(c.access.Accounts) == 0
}

// offerPairing gives a stranger a code, once an hour, and tells the owner.
func (c *channel) offerPairing(ctx context.Context, sender channels.Sender, at domain.Target) error {
	if !c.pairs() && !c.listed(sender.ID) || storable(sender.ID) != sender.ID {
		c.Logger.Info("ignored a sender who is not allowed", "channel", c.kind.Name, "sender", storable(sender.ID))
		return nil
	}
	request := domain.ChannelPairing{
		Code: rand.Text()[:codeLength], Channel: c.kind.Name, Sender: sender.ID, Name: shortName(sender), Target: at, ExpiresAt: time.Now().Add(pairingLasts),
	}
	command := fmt.Sprintf("`holdfast channels approve %s --user USER`", request.Code)
	return c.Store.Tx(ctx, func(tx *db.Tx) error {
		if opened, err := tx.OpenChannelPairing(ctx, request, maxPairings); err != nil || !opened {
			return err
		}
		err := delivery.Notify(ctx, tx, delivery.Notice{
			Owner: domain.Owner.ID, Key: "pairing/" + request.Code, Target: at,
			Text: fmt.Sprintf("I don't know whose account this is yet. Your id is %s and your pairing code is `%s`, which lasts an hour. Whoever runs me can let you in with %s.",
				inCode(sender.ID), request.Code, command),
		})
		if err != nil {
			return err
		}
		return delivery.Notify(ctx, tx, delivery.Notice{
			Owner: domain.Owner.ID, Key: "pairing-asked/" + request.Code,
			Text: fmt.Sprintf("%s on %s, who goes by %s, asks to talk to me. If someone you know gives you this code, run %s.",
				inCode(sender.ID), c.kind.Title, inCode(request.Name), command),
		})
	})
}

func shortName(sender channels.Sender) string {
	if name := domain.FirstRunes(strings.Join(strings.Fields(domain.CleanText(sender.Name)), " "), 40); name != "" {
		return name
	}
	return storable(sender.ID)
}

func inCode(text string) string { return "`" + strings.ReplaceAll(text, "`", "'") + "`" }

// ApprovePairing makes the sender who was given a code an identity of a user.
func (h *Hub) ApprovePairing(ctx context.Context, code, user string) (request domain.ChannelPairing, err error) {
	err = h.Store.Tx(ctx, func(tx *db.Tx) error {
		if request, err = tx.CloseChannelPairing(ctx, tidyCode(code), true); err != nil {
			return err
		}
		user := strings.ToLower(strings.TrimSpace(user))
		if err := tx.LinkIdentity(ctx, user, domain.Identity{Channel: request.Channel, Identifier: request.Sender}); err != nil {
			return err
		}
		return delivery.Notify(ctx, tx, delivery.Notice{
			Owner: user, Key: "paired/" + request.Code, Target: request.Target, Text: "You are paired. Send your message again, or /help.",
		})
	})
	return request, err
}

// RejectPairing ends a request. Its sender is not told.
func (h *Hub) RejectPairing(ctx context.Context, code string) (request domain.ChannelPairing, err error) {
	err = h.Store.Tx(ctx, func(tx *db.Tx) error {
		request, err = tx.CloseChannelPairing(ctx, tidyCode(code), false)
		return err
	})
	return request, err
}

// tidyCode forgives letter case, and the digits that codes lack because they look like letters.
func tidyCode(code string) string {
	return strings.NewReplacer("0", "O", "1", "I", "8", "B").Replace(strings.ToUpper(strings.TrimSpace(code)))
}

// ChatOf returns the chat that one of an owner's conversations is, or nil. One that they may no longer use is none.
func (h *Hub) ChatOf(ctx context.Context, owner, conversation string) (*domain.Target, error) {
	name, _, _ := strings.Cut(conversation, ":")
	c := h.current()[name]
	if c == nil {
		return nil, nil
	}
	chat, err := h.Store.ChatOf(ctx, owner, conversation)
	if err != nil || chat == nil || !c.admits(chatAt(*chat)) {
		return nil, err
	}
	if own, err := h.IsOwnChat(ctx, owner, *chat); err != nil || !own && chat.DM != "" {
		return nil, err
	}
	return chat, nil
}

// IsOwnChat reports whether a target is a direct chat with one of the user's accounts.
func (h *Hub) IsOwnChat(ctx context.Context, user string, target domain.Target) (bool, error) {
	c := h.current()[target.Channel]
	if c == nil || target.DM == "" {
		return false, nil
	}
	holder, err := c.userOf(ctx, target.DM)
	return err == nil && holder == user, err
}

// ConversationAt returns the name of the owner's conversation in a direct chat of theirs, or "".
func (h *Hub) ConversationAt(ctx context.Context, owner string, target domain.Target) (string, error) {
	if own, err := h.IsOwnChat(ctx, owner, target); err != nil || !own {
		return "", err
	}
	return conversationAt(target), nil
}

package matrix

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"holdfast/internal/channels"
	"holdfast/internal/channels/matrix/e2ee"
)

// maxRoomsSearched bounds the look for a direct chat that already exists.
const maxRoomsSearched = 50

type event struct {
	ID       string          `json:"event_id"`
	Type     string          `json:"type"`
	Sender   string          `json:"sender"`
	StateKey *string         `json:"state_key"`
	SentAt   int64           `json:"origin_server_ts"`
	Content  json.RawMessage `json:"content"`
	Unsigned struct {
		Before stateContent `json:"prev_content"`
	} `json:"unsigned"`
}

// stateContent has the fields of the state events that matter here.
type stateContent struct {
	Membership string `json:"membership"`
	Name       string `json:"displayname"`
	Direct     bool   `json:"is_direct"`
	JoinRule   string `json:"join_rule"`
	Visibility string `json:"history_visibility"`
}

// contentOf leaves out the fields that are not what they should be.
func contentOf[T any](raw json.RawMessage) (content T) {
	_ = json.Unmarshal(raw, &content)
	return content
}

// membershipOf returns what an event makes of a user, or "".
func (e event) membershipOf(user string) string {
	if e.Type != "m.room.member" || e.StateKey == nil || *e.StateKey != user {
		return ""
	}
	return contentOf[stateContent](e.Content).Membership
}

// room is a room's state at one moment.
type room struct {
	id    string
	names map[string]string
	// readers are the members, and those invited if they will be shown what is said now.
	readers []string
	// partner is the other person, if there is only one and nobody else can look in.
	partner string
	// encryption is nil for a room that has never been encrypted.
	encryption *e2ee.Settings
}

func (s *session) room(ctx context.Context, id string) (*room, error) {
	var state []event
	if err := s.call(ctx, http.MethodGet, route("/rooms/%s/state", id), nil, &state); err != nil {
		return nil, err
	}
	r := &room{id: id, names: map[string]string{}}
	var invited []string
	var joinRule, visibility string
	for _, e := range state {
		switch content := contentOf[stateContent](e.Content); {
		case e.StateKey == nil:
		case e.Type == "m.room.member" && content.Membership == "join":
			r.readers, r.names[*e.StateKey] = append(r.readers, *e.StateKey), content.Name
		case e.Type == "m.room.member" && content.Membership == "invite":
			invited = append(invited, *e.StateKey)
		case *e.StateKey != "":
		case e.Type == "m.room.join_rules":
			joinRule = content.JoinRule
		case e.Type == "m.room.history_visibility":
			visibility = content.Visibility
		case e.Type == "m.room.encryption":
			r.encryption = new(contentOf[e2ee.Settings](e.Content))
		}
	}
	if !slices.Contains(r.readers, s.device.User) {
		return nil, channels.Refused("%s is not in the Matrix room %s. Invite it.", s.device.User, id)
	}
	others := slices.DeleteFunc(slices.Concat(r.readers, invited), func(user string) bool { return user == s.device.User })
	if len(others) == 1 && joinRule == "invite" && visibility != "world_readable" {
		r.partner = others[0]
	}
	if visibility != "joined" {
		r.readers = append(r.readers, invited...)
	}
	return r, s.keepEncrypted(ctx, r)
}

// keepEncrypted remembers that a room is encrypted, so that no later state turns that off.
func (s *session) keepEncrypted(ctx context.Context, r *room) error {
	var first *e2ee.Settings
	if err := s.load(ctx, "encrypted", r.id, &first); err != nil {
		return err
	}
	switch valid := r.encryption != nil && r.encryption.Algorithm == e2ee.Algorithm; {
	case valid && first == nil:
		return s.save(ctx, "encrypted", r.id, r.encryption)
	case !valid && first != nil:
		r.encryption = first
	}
	return nil
}

// roomFor finds where to write. What is meant for one person never goes to a room that others have since entered.
func (s *session) roomFor(ctx context.Context, chat channels.Chat) (*room, error) {
	if !chat.IsGroup() {
		if r, err := s.roomWith(ctx, chat.User, chat.ID); r != nil || err != nil {
			return r, err
		}
		return s.directRoom(ctx, chat.User)
	}
	found := roomID{chat.ID}
	if strings.HasPrefix(chat.ID, "#") {
		if err := s.call(ctx, http.MethodGet, route("/directory/room/%s", chat.ID), nil, &found); err != nil {
			return nil, err
		}
	}
	return s.room(ctx, found.ID)
}

type roomID struct {
	ID string `json:"room_id"`
}

// roomWith returns the first of some rooms that is a direct chat with the user, or nil.
func (s *session) roomWith(ctx context.Context, user string, ids ...string) (*room, error) {
	for _, id := range ids {
		if !strings.HasPrefix(id, "!") {
			continue
		}
		if r, err := s.room(ctx, id); err != nil && !channels.IsPermanent(err) || err == nil && r.partner == user {
			return r, err
		}
	}
	return nil, nil
}

// directRoom returns the chat in which the user last wrote, or else any other, or else a new, encrypted one.
func (s *session) directRoom(ctx context.Context, user string) (r *room, err error) {
	if !strings.HasPrefix(user, "@") || !strings.Contains(user, ":") || user == s.device.User {
		return nil, channels.Refused("%q is not another person's Matrix id, such as @me:example.com.", user)
	}
	err = s.device.Store.Alone(ctx, func() error {
		var last string
		if err := s.load(ctx, "direct", user, &last); err != nil {
			return err
		}
		if r, err = s.roomWith(ctx, user, last); r != nil || err != nil {
			return err
		}
		var joined struct {
			Rooms []string `json:"joined_rooms"`
		}
		if err := s.call(ctx, http.MethodGet, "/joined_rooms", nil, &joined); err != nil {
			return err
		}
		if r, err = s.roomWith(ctx, user, joined.Rooms[:min(len(joined.Rooms), maxRoomsSearched)]...); r == nil && err == nil {
			r, err = s.createRoom(ctx, user)
		}
		if err != nil {
			return err
		}
		return s.save(ctx, "direct", user, r.id)
	})
	return r, err
}

func (s *session) createRoom(ctx context.Context, user string) (*room, error) {
	var created roomID
	err := s.call(ctx, http.MethodPost, "/createRoom", object{
		"preset": "trusted_private_chat", "is_direct": true, "invite": []string{user},
		"initial_state": []object{{"type": "m.room.encryption", "state_key": "", "content": object{"algorithm": e2ee.Algorithm}}},
	}, &created)
	if err != nil {
		return nil, err
	}
	return s.room(ctx, created.ID)
}

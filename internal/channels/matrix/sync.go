package matrix

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"time"

	"holdfast/internal/channels"
	"holdfast/internal/channels/matrix/e2ee"
)

const (
	pollFor  = 20 * time.Second
	pageSize = 50
	// maxBacklog bounds how far back one room is read after an absence.
	maxBacklog = 5000
	// retryEvery is for what waits: invitations that could not be answered, and messages without keys.
	retryEvery = time.Minute
)

// cursor is saved whole, once all that came before Since is with the inbox or listed here.
type cursor struct {
	Since string
	// Began is when the account first connected, in the homeserver's milliseconds. Nothing older is answered.
	Began       int64
	Waiting     []waiting
	Invitations []invitation
}

type events struct {
	Events []event `json:"events"`
}

type joinedRoom struct {
	State    events `json:"state"`
	Timeline struct {
		events
		Limited bool   `json:"limited"`
		Earlier string `json:"prev_batch"`
	} `json:"timeline"`
}

type batch struct {
	Next  string `json:"next_batch"`
	Rooms struct {
		Joined  map[string]joinedRoom `json:"join"`
		Invited map[string]struct {
			State events `json:"invite_state"`
		} `json:"invite"`
	} `json:"rooms"`
	ToDevice     events         `json:"to_device"`
	OneTimeKeys  map[string]int `json:"device_one_time_keys_count"`
	FallbackKeys []string       `json:"device_unused_fallback_key_types"`
}

// listener is one run of the sync loop.
type listener struct {
	*session
	inbox   channels.Inbox
	at      cursor
	rooms   map[string]*room
	retried time.Time
}

func (a *account) Run(ctx context.Context, inbox channels.Inbox) error {
	s, err := a.signIn(ctx)
	if err != nil {
		return err
	}
	l := &listener{session: s, inbox: inbox, rooms: map[string]*room{}}
	if err := s.load(ctx, "cursor", "", &l.at); err != nil {
		return err
	}
	for wait := time.Duration(0); ; wait = pollFor {
		if err := l.advance(ctx, wait); err != nil {
			return err
		}
		inbox.Alive()
	}
}

func (l *listener) advance(ctx context.Context, wait time.Duration) (err error) {
	first := l.at.Began == 0
	if first {
		if l.at.Began, err = l.serverTime(ctx); err != nil {
			return err
		}
	}
	news, err := l.poll(ctx, wait)
	if err != nil {
		return err
	}
	for _, e := range news.ToDevice.Events {
		if e.Type == "m.room.encrypted" {
			if err := l.device.Receive(ctx, e.Sender, e.Content); err != nil {
				return err
			}
		}
	}
	for id, r := range news.Rooms.Joined {
		if len(r.State.Events) > 0 || r.Timeline.Limited || slices.ContainsFunc(r.Timeline.Events, func(e event) bool { return e.StateKey != nil }) {
			delete(l.rooms, id)
		}
	}
	due := time.Since(l.retried) > retryEvery
	if due {
		l.retried = time.Now()
		clear(l.rooms)
	}
	if due || len(news.ToDevice.Events) > 0 {
		if err := l.retryWaiting(ctx); err != nil {
			return err
		}
	}
	if !first {
		for _, id := range slices.Sorted(maps.Keys(news.Rooms.Joined)) {
			if err := l.readRoom(ctx, id, news.Rooms.Joined[id]); err != nil {
				return err
			}
		}
	}
	if err := l.answerInvitations(ctx, news, due); err != nil {
		return err
	}
	stock := e2ee.Stock{OneTimeKeys: news.OneTimeKeys[e2ee.OneTimeKey], FallbackUsed: news.FallbackKeys != nil && !slices.Contains(news.FallbackKeys, e2ee.OneTimeKey)}
	// New keys push out the oldest, which messages still on their way may need.
	if len(news.ToDevice.Events) == 0 && news.OneTimeKeys != nil {
		if err := l.device.Restock(ctx, stock); err != nil && ctx.Err() == nil {
			l.Logger.Warn("could not publish new Matrix keys", "error", err)
		}
	}
	l.at.Since = news.Next
	return l.save(ctx, "cursor", "", l.at)
}

// serverTime trusts the local clock, which is finer, unless the homeserver's is clearly different.
func (s *session) serverTime(ctx context.Context) (int64, error) {
	_, header, err := s.request(ctx, http.MethodGet, clientAPI+"/account/whoami", "", nil, maxResponseBytes)
	if theirs, unknown := http.ParseTime(header.Get("Date")); unknown == nil && time.Since(theirs).Abs() > 5*time.Second {
		return theirs.UnixMilli(), err
	}
	return time.Now().UnixMilli(), err
}

func (l *listener) poll(ctx context.Context, wait time.Duration) (news batch, err error) {
	nothing := object{"not_types": []string{"*"}}
	query := url.Values{"timeout": {fmt.Sprint(wait.Milliseconds())}, "filter": {string(encode(object{
		"presence": nothing, "account_data": nothing,
		"room": object{"ephemeral": nothing, "account_data": nothing, "timeline": object{"limit": pageSize}, "state": object{"lazy_load_members": l.at.Since == ""}},
	}))}}
	if l.at.Since != "" {
		query.Set("since", l.at.Since)
	}
	err = l.call(ctx, http.MethodGet, "/sync?"+query.Encode(), nil, &news)
	if refusalOf(err).status == http.StatusBadRequest && l.at.Since != "" {
		l.Logger.Warn("the Matrix homeserver no longer knows the cursor, so each room's last messages are read again", "error", err)
		l.at.Since = ""
		return l.poll(ctx, 0)
	}
	if err == nil && news.Next == "" {
		err = errNoHomeserver
	}
	return news, err
}

// joined returns nil for a room that the agent has left.
func (l *listener) joined(ctx context.Context, id string) (*room, error) {
	if l.rooms[id] == nil {
		r, err := l.room(ctx, id)
		if channels.IsPermanent(err) {
			l.Logger.Info("passed over a message in a Matrix room that cannot be read", "room", id, "error", err)
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		l.rooms[id] = r
	}
	return l.rooms[id], nil
}

func (l *listener) readRoom(ctx context.Context, id string, news joinedRoom) error {
	timeline, err := l.timeline(ctx, id, news)
	if err != nil {
		return err
	}
	for _, e := range timeline {
		if e.SentAt < l.at.Began {
			continue
		}
		if err := l.take(ctx, id, e); errors.Is(err, e2ee.ErrNoKey) {
			l.wait(id, e)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// timeline returns a room's new events, with those that the sync left out.
// In a room just joined they start at the invitation: people write at once, and what came before is not for the agent.
func (l *listener) timeline(ctx context.Context, id string, news joinedRoom) ([]event, error) {
	isInvitation := func(e event) bool { return e.membershipOf(l.device.User) == "invite" }
	isEntry := func(e event) bool {
		return e.membershipOf(l.device.User) == "join" && e.Unsigned.Before.Membership != "join"
	}
	timeline := news.Timeline.Events
	isNew := slices.ContainsFunc(timeline, isEntry) || slices.ContainsFunc(news.State.Events, isEntry)
	query := url.Values{"dir": {"b"}, "limit": {fmt.Sprint(2 * pageSize)}, "from": {news.Timeline.Earlier}}
	if !isNew {
		query.Set("to", l.at.Since)
	}
	for pages := 0; news.Timeline.Limited && l.at.Since != "" && query.Get("from") != "" && (!isNew || !slices.ContainsFunc(timeline, isInvitation)); pages++ {
		var page struct {
			Events []event `json:"chunk"`
			End    string  `json:"end"`
		}
		if pages*2*pageSize >= maxBacklog {
			l.Logger.Warn("a Matrix room's backlog is too long, and its oldest messages go unanswered", "room", id)
			break
		}
		if err := l.call(ctx, http.MethodGet, route("/rooms/%s/messages?", id)+query.Encode(), nil, &page); channels.IsPermanent(err) {
			l.Logger.Warn("could not read a Matrix room's backlog", "room", id, "error", err)
		} else if err != nil {
			return nil, err
		}
		slices.Reverse(page.Events)
		timeline = append(page.Events, timeline...)
		if page.End == query.Get("from") || len(timeline) > 0 && timeline[0].SentAt < l.at.Began {
			break
		}
		query.Set("from", page.End)
	}
	if isNew {
		for _, starts := range []func(event) bool{isInvitation, isEntry} {
			for i, e := range slices.Backward(timeline) {
				if starts(e) {
					return timeline[i:], nil
				}
			}
		}
	}
	return timeline, nil
}

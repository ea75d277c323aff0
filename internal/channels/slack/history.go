package slack

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"holdfast/internal/channels"
	"holdfast/internal/channels/webapi"
)

const (
	maxPages = 10
	// maxThreads is how many of the latest threads are read even if they began long ago.
	maxThreads = 20
)

// positionOf turns a timestamp such as 1700000000.000100 into microseconds.
func positionOf(ts string) int64 {
	position, _ := strconv.ParseInt(strings.Replace(ts, ".", "", 1), 10, 64)
	return position
}

type page struct {
	Channels []struct{ ID string }
	Messages []message
	More     struct {
		Cursor string `json:"next_cursor"`
	} `json:"response_metadata"`
}

// list ends with the first page that reaches back to a position, if one is given.
func (l listener) list(ctx context.Context, method string, arguments params, backTo int64) (all page, err error) {
	arguments["limit"] = "200"
	for range maxPages {
		var next page
		if err := webapi.Patiently(ctx, func() error { return l.call(ctx, method, arguments, &next) }); err != nil {
			return all, err
		}
		all.Channels, all.Messages = append(all.Channels, next.Channels...), append(all.Messages, next.Messages...)
		reached := slices.ContainsFunc(next.Messages, func(m message) bool { return positionOf(m.TS) <= backTo })
		if arguments["cursor"] = next.More.Cursor; next.More.Cursor == "" || reached {
			break
		}
	}
	return all, nil
}

// catchUp hands over what was said while no socket was open, which Slack offers again only for minutes.
func (l listener) catchUp(ctx context.Context) error {
	var threads []channels.Chat
	for _, mark := range l.book.Recent() {
		if mark.Chat.Thread != "" && len(threads) < maxThreads {
			threads = append(threads, mark.Chat)
		}
	}
	joined, err := l.list(ctx, "users.conversations", params{"types": "im,mpim,public_channel,private_channel", "exclude_archived": "true"}, 0)
	if err != nil {
		return err
	}
	for _, channel := range joined.Channels {
		begun, err := l.readOn(ctx, channels.Chat{ID: channel.ID})
		if err != nil {
			return err
		}
		threads = append(threads, begun...)
	}
	for _, thread := range threads {
		if _, err := l.readOn(ctx, thread); err != nil {
			return err
		}
	}
	l.book.CaughtUp()
	return nil
}

// readOn hands over a chat's unread messages, and returns the threads in which it has seen signs of more.
func (l listener) readOn(ctx context.Context, chat channels.Chat) (threads []channels.Chat, err error) {
	var unread page
	after := l.book.After(chat)
	if chat.Thread == "" {
		// Messages that have been read fill the page, since only they show that a thread has begun under them.
		unread, err = l.list(ctx, "conversations.history", params{"channel": chat.ID}, after)
	} else {
		unread, err = l.list(ctx, "conversations.replies", params{"channel": chat.ID, "ts": chat.Thread, "oldest": fmt.Sprintf("%d.%06d", after/1e6, after%1e6)}, 0)
	}
	if err != nil {
		return nil, webapi.UnlessRefused(err)
	}
	slices.SortFunc(unread.Messages, func(x, y message) int { return cmp.Compare(positionOf(x.TS), positionOf(y.TS)) })
	for _, m := range unread.Messages {
		if under := (channels.Chat{ID: chat.ID, Thread: m.TS}); chat.Thread == "" && positionOf(m.Latest) > l.book.After(under) {
			threads = append(threads, under)
		}
		if m.Channel = chat.ID; m.TS == chat.Thread || positionOf(m.TS) <= after {
			continue
		}
		// A reply that was also sent to the channel is read with its thread, in order.
		if thread := m.chat().Thread; thread != chat.Thread {
			threads = append(threads, channels.Chat{ID: chat.ID, Thread: thread})
		} else if err := l.hand(ctx, m); err != nil {
			return nil, err
		}
	}
	return threads, nil
}

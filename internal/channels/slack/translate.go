package slack

import (
	"cmp"
	"context"
	"io"
	"regexp"
	"slices"
	"strings"

	"holdfast/internal/channels"
)

type message struct {
	Type, Subtype, Channel, User, Text, TS string

	Thread  string `json:"thread_ts"`
	Latest  string `json:"latest_reply"`
	Parent  string `json:"parent_user_id"`
	Bot     string `json:"bot_id"`
	Profile struct {
		Name string `json:"real_name"`
	} `json:"user_profile"`
	Files []struct {
		Name, Mode, Subtype string
		Size                int64
		URL                 string `json:"url_private_download"`
	}
	// Attachments are forwarded messages and previews of links.
	Attachments []struct {
		Text    string
		IsShare bool `json:"is_share"`
	}
}

func (m message) isFromAPerson(me identity) bool {
	return m.User != "" && m.User != me.ID && m.User != "USLACKBOT" && m.Bot == "" &&
		slices.Contains([]string{"", "file_share", "thread_broadcast", "me_message"}, m.Subtype)
}

func (m message) chat() channels.Chat {
	chat := channels.Chat{ID: m.Channel}
	if strings.HasPrefix(m.Channel, "D") {
		chat.User = m.User
	}
	if m.Thread != m.TS {
		chat.Thread = m.Thread
	}
	return chat
}

var (
	bracketed = regexp.MustCompile(`<([^<>|]+)(?:\|([^<>]*))?>`)
	unescaper = strings.NewReplacer("&amp;", "&", "&lt;", "<", "&gt;", ">")
)

// readable undoes Slack's encoding, takes the agent's name out, and reports whether it was there.
func readable(text, me string) (plain string, named bool) {
	text = bracketed.ReplaceAllStringFunc(text, func(found string) string {
		parts := bracketed.FindStringSubmatch(found)
		switch target, label := parts[1], parts[2]; {
		case target == "@"+me:
			named = true
			return ""
		case target[0] == '!':
			return cmp.Or(label, "@"+target[1:])
		case label == "" || target[0] == '@':
			return target
		case target[0] == '#':
			return "#" + label
		case target == label || strings.HasSuffix(target, "://"+label) || strings.HasSuffix(target, ":"+label):
			return label
		default:
			return label + " (" + target + ")"
		}
	})
	if named {
		text = strings.TrimLeft(text, ",: ")
	}
	return strings.TrimSpace(unescaper.Replace(text)), named
}

func (l listener) translate(m message) channels.Incoming {
	in := channels.Incoming{Key: m.Channel + "/" + m.TS, ID: m.TS, Chat: m.chat(), Sender: channels.Sender{ID: m.User, Name: m.Profile.Name}}
	in.Text, in.Mentioned = readable(m.Text, l.me.ID)
	in.Mentioned = in.Mentioned || m.Parent == l.me.ID || channels.LooksLikeCommand(in.Text)
	for _, attached := range m.Attachments {
		if attached.IsShare {
			shared, _ := readable(attached.Text, "")
			in.Quoted = strings.TrimSpace(in.Quoted + "\n\n" + shared)
		}
	}
	for _, file := range m.Files {
		if file.URL == "" || file.Mode == "external" || file.Mode == "quip" {
			in.Unsupported = "canvases, lists and files kept outside Slack"
			continue
		}
		in.Files = append(in.Files, channels.File{
			Name: file.Name, Size: file.Size, Voice: file.Subtype == "slack_audio",
			Open: func(ctx context.Context) (io.ReadCloser, error) {
				return l.api.Download(ctx, file.URL, "Bearer "+l.bot.value)
			},
		})
	}
	return in
}

type interaction struct {
	User    struct{ ID, Name string }
	Channel struct{ ID string }
	Message message
	Actions []struct {
		Value string
		At    string `json:"action_ts"`
	}
}

func (l listener) pressOf(pressed interaction) channels.Press {
	on, action := pressed.Message, pressed.Actions[0]
	on.Channel, on.User = pressed.Channel.ID, pressed.User.ID
	return channels.Press{
		Key: on.Channel + "/" + action.At, Chat: on.chat(), Sender: channels.Sender{ID: on.User, Name: pressed.User.Name}, Value: action.Value,
		Answer: func(ctx context.Context, text string) error {
			return l.call(ctx, "chat.postEphemeral", params{"channel": on.Channel, "user": on.User, "thread_ts": on.chat().Thread, "text": escaper.Replace(text)}, nil)
		},
	}
}

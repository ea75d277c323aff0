package telegramtest

import (
	"encoding/json"
	"encoding/xml"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"holdfast/internal/channels/channeltest"
	"holdfast/internal/channels/markup"
)

const (
	maxText         = 4096
	maxCallbackData = 64
	maxToast        = 200
	maxDownload     = 20 << 20
	maxUpload       = 50 << 20
	// burst is how far above one message a second a chat may briefly go.
	burst = 5
)

type request struct {
	Chat      int64  `json:"chat_id"`
	Thread    int64  `json:"message_thread_id"`
	Message   int64  `json:"message_id"`
	Text      string `json:"text"`
	ParseMode string `json:"parse_mode"`
	File      string `json:"file_id"`
	Offset    int64  `json:"offset"`
	Timeout   int    `json:"timeout"`
	Reply     struct {
		Message int64 `json:"message_id"`
	} `json:"reply_parameters"`
	Markup struct {
		Rows [][]struct {
			Text string `json:"text"`
			Data string `json:"callback_data"`
		} `json:"inline_keyboard"`
	} `json:"reply_markup"`

	fileName string
	file     []byte
}

type failure struct {
	code        int
	description string
}

func bad(why string) *failure { return &failure{http.StatusBadRequest, "Bad Request: " + why} }

func read(r *http.Request) (in request, err error) {
	if !strings.HasPrefix(r.Header.Get("Content-Type"), "multipart/") {
		return in, json.NewDecoder(r.Body).Decode(&in)
	}
	file, header, err := r.FormFile(strings.ToLower(strings.TrimPrefix(r.PathValue("method"), "send")))
	if err != nil {
		return in, err
	}
	in.Chat, _ = strconv.ParseInt(r.FormValue("chat_id"), 10, 64)
	in.fileName = header.Filename
	in.file, err = io.ReadAll(file)
	return in, errors.Join(err, file.Close())
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	var result any
	var failed *failure
	method := r.PathValue("method")
	s.with(func() { s.calls[method]++ })
	switch in, err := read(r); {
	case r.PathValue("bot") != "bot"+Token:
		failed = &failure{http.StatusUnauthorized, "Unauthorized"}
	case err != nil:
		failed = bad(err.Error())
	case method == "getUpdates":
		result, failed = s.poll(r, in)
	default:
		s.with(func() { result, failed = s.answer(method, in) })
	}
	answer := Object{"ok": true, "result": result}
	if failed != nil {
		s.with(func() { s.calls[strconv.Itoa(failed.code)]++ })
		answer = Object{"ok": false, "error_code": failed.code, "description": failed.description}
		if failed.code == http.StatusTooManyRequests {
			answer["parameters"] = Object{"retry_after": 1}
		}
		w.WriteHeader(failed.code)
	}
	_ = json.NewEncoder(w).Encode(answer)
}

// poll forgets the updates before the offset, and gives way to a later poll.
func (s *Server) poll(r *http.Request, in request) (updates []Object, failed *failure) {
	var mine int
	s.with(func() {
		s.poller++
		mine = s.poller
		s.wake()
	})
	for timeout := time.After(time.Duration(in.Timeout) * time.Second); ; {
		var changed chan struct{}
		var deaf bool
		s.with(func() {
			switch changed, deaf = s.changed, s.deaf; {
			case deaf || r.Context().Err() != nil:
				return
			case s.poller != mine:
				failed = &failure{http.StatusConflict, "Conflict: terminated by other getUpdates request; make sure that only one bot instance is running"}
				return
			case len(s.updates) > 0 && s.updates[0] == nil:
				s.updates = s.updates[1:]
			default:
				s.updates = slices.DeleteFunc(s.updates, func(update Object) bool { return update["update_id"].(int64) < in.Offset })
			}
			updates = slices.Clone(s.updates[:min(len(s.updates), 100)])
		})
		if deaf {
			changed, timeout = nil, nil
		}
		if len(updates) > 0 || failed != nil {
			return updates, failed
		}
		select {
		case <-changed:
		case <-timeout:
			return []Object{}, nil
		case <-r.Context().Done():
			return nil, nil
		}
	}
}

func (s *Server) answer(method string, in request) (any, *failure) {
	switch method {
	case "getMe":
		return Object{"id": BotID, "is_bot": true, "first_name": "Holdfast", "username": BotName}, nil
	case "sendChatAction":
		return true, nil
	case "answerCallbackQuery":
		if markup.Runes(in.Text) > maxToast {
			return nil, bad("MESSAGE_TOO_LONG")
		}
		s.toasts = append(s.toasts, in.Text)
		return true, nil
	case "getFile":
		if data, found := s.files[in.File]; !found {
			return nil, bad("invalid file_id")
		} else if len(data) > maxDownload {
			return nil, bad("file is too big")
		}
		return Object{"file_id": in.File, "file_path": in.File}, nil
	case "sendMessage", "sendDocument", "sendPhoto", "editMessageText":
		return s.write(method, in)
	}
	return nil, &failure{http.StatusNotFound, "Not Found"}
}

func (s *Server) write(method string, in request) (any, *failure) {
	if s.rates[in.Chat] == nil {
		s.rates[in.Chat] = rate.NewLimiter(channeltest.Haste, burst)
	}
	switch {
	case s.failures > 0:
		s.failures--
		return nil, &failure{http.StatusBadGateway, "Bad Gateway"}
	case !slices.Contains([]int64{Person, Stranger, Group}, in.Chat):
		return nil, bad("chat not found")
	case len(in.file) > maxUpload:
		return nil, &failure{http.StatusRequestEntityTooLarge, "Request Entity Too Large"}
	case !s.rates[in.Chat].Allow():
		return nil, &failure{http.StatusTooManyRequests, "Too Many Requests: retry after 1"}
	}
	message, failed := s.compose(in)
	if failed != nil {
		return nil, failed
	}
	if method != "editMessageText" {
		s.lastID++
		message.ID = strconv.FormatInt(s.lastID, 10)
		s.sent = append(s.sent, message)
		return Object{"message_id": s.lastID, "chat": chatOf(in.Chat)}, nil
	}
	i := slices.IndexFunc(s.sent, func(sent Message) bool { return sent.Chat == in.Chat && sent.ID == strconv.FormatInt(in.Message, 10) })
	if i < 0 {
		return nil, bad("message to edit not found")
	}
	old := &s.sent[i]
	if old.Raw == message.Raw && slices.Equal(old.Choices, message.Choices) {
		return nil, bad("message is not modified")
	}
	old.Raw, old.Text, old.Choices, old.Edits = message.Raw, message.Text, message.Choices, old.Edits+1
	return Object{"message_id": in.Message, "chat": chatOf(in.Chat)}, nil
}

func (s *Server) compose(in request) (Message, *failure) {
	message := Message{Chat: in.Chat, Thread: in.Thread, ReplyTo: in.Reply.Message, Raw: in.Text}
	message.Text, message.FileName, message.File = in.Text, in.fileName, in.file
	if in.ParseMode != "" {
		var err error
		if message.Text, err = Visible(in.Text); err != nil || s.noMarkup {
			return message, bad("can't parse entities")
		}
	}
	for _, button := range slices.Concat(in.Markup.Rows...) {
		if len(button.Data) == 0 || len(button.Data) > maxCallbackData {
			return message, bad("BUTTON_DATA_INVALID")
		}
		message.Choices, message.data = append(message.Choices, button.Text), append(message.data, button.Data)
	}
	switch {
	case in.file == nil && strings.TrimSpace(message.Text) == "":
		return message, bad("message text is empty")
	case markup.UTF16(message.Text) > maxText:
		return message, bad("message is too long")
	}
	return message, nil
}

// Visible returns what a message in Telegram's HTML shows. Tags must be known and balanced, and the rest escaped.
func Visible(html string) (string, error) {
	var text strings.Builder
	known := strings.Fields("message b strong i em u ins s strike del a code pre blockquote tg-spoiler")
	for tokens := xml.NewDecoder(strings.NewReader("<message>" + html + "</message>")); ; {
		token, err := tokens.Token()
		if errors.Is(err, io.EOF) {
			return text.String(), nil
		} else if err != nil {
			return "", err
		}
		switch token := token.(type) {
		case xml.CharData:
			text.Write(token)
		case xml.StartElement:
			if !slices.Contains(known, token.Name.Local) {
				return "", errors.New("unsupported start tag " + token.Name.Local)
			}
		}
	}
}

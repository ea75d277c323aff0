package chaos

import (
	"context"
	"errors"
	"strings"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"holdfast/internal/domain"
	"holdfast/internal/gatewaytest"
)

type object = map[string]any

// frame holds what a chat needs of OpenClaw's responses and events.
type frame struct {
	ID, Event string
	Error     *struct {
		Message   string
		Retryable bool
	}
	Payload struct {
		RunID, Status, State string
		Message              socketMessage
		Messages             []socketMessage
	}
}

type socketMessage struct {
	Role    string
	Content []struct{ Text string }
}

func (m socketMessage) text() (text string) {
	for _, part := range m.Content {
		text += part.Text
	}
	return text
}

// socketChat is one turn over OpenClaw's WebSocket. After a lost connection it sends the message again under its key.
type socketChat struct {
	*link
	turn Turn
	told *Told
	conn *websocket.Conn
}

func (s *socketChat) try(ctx context.Context) (Stream, error) {
	address := s.doors.pick()
	if address == nil {
		return Stream{}, errNoGateway
	}
	conn, _, err := websocket.Dial(ctx, "ws://"+address.Host+"/ws", nil) //nolint:bodyclose // Dial does.
	if err != nil {
		return Stream{}, err
	}
	defer func() { _ = conn.CloseNow() }()
	s.conn = conn
	conn.SetReadLimit(8 << 20)
	if _, err := s.call(ctx, "connect", object{
		"minProtocol": 4, "maxProtocol": 4, "client": object{"id": "cli", "mode": "cli", "platform": "linux"},
		"scopes": []string{"operator.write"}, "auth": object{"token": gatewaytest.Token},
	}); err != nil {
		return Stream{}, err
	}
	session := "agent:main:" + s.turn.Conversation
	sent, err := s.call(ctx, "chat.send", object{"sessionKey": session, "message": s.turn.name(), "idempotencyKey": s.turn.name()})
	if err != nil {
		return Stream{}, err
	}
	if s.loseAnswer {
		return Stream{}, s.lose()
	}
	// Sending again is how this protocol finds a run, and would also bring back one that was lost.
	s.told.Forgotten = s.told.Forgotten || s.told.Acknowledged && sent.Payload.Status == "started"
	s.told.Acknowledged = true
	if sent.Payload.Status == "ok" {
		return s.readHistory(ctx, session)
	}
	return s.awaitEnd(ctx)
}

// call passes over events. None of the turn's comes before the response to chat.send.
func (s *socketChat) call(ctx context.Context, method string, params object) (answer frame, err error) {
	err = wsjson.Write(ctx, s.conn, object{"type": "req", "id": method, "method": method, "params": params})
	for err == nil && answer.ID != method {
		answer = frame{}
		err = wsjson.Read(ctx, s.conn, &answer)
	}
	switch {
	case err != nil || answer.Error == nil:
		return answer, err
	case answer.Error.Retryable:
		return answer, errors.New(answer.Error.Message)
	}
	return answer, domain.Errorf(domain.Invalid, "%s was refused for good: %s", method, answer.Error.Message)
}

func (s *socketChat) awaitEnd(ctx context.Context) (Stream, error) {
	for {
		var event frame
		if err := wsjson.Read(ctx, s.conn, &event); err != nil {
			return Stream{}, err
		}
		switch {
		case event.Event != "chat" || event.Payload.RunID != s.turn.name():
		case event.Payload.State != "delta":
			return Stream{Text: event.Payload.Message.text(), Ended: true}, nil
		case s.cutStreamAt > 0:
			s.cutStreamAt = 0
			s.mishaps.add(string(ClientStreamCut))
			return Stream{}, errors.New("the stream was dropped")
		}
	}
}

// readHistory finds the reply of a run that ended while the client was away.
func (s *socketChat) readHistory(ctx context.Context, session string) (Stream, error) {
	history, err := s.call(ctx, "chat.history", object{"sessionKey": session})
	for _, message := range history.Payload.Messages {
		if message.Role == "assistant" && strings.HasPrefix(message.text(), s.turn.name()+".") {
			return Stream{Text: message.text(), Ended: true}, nil
		}
	}
	return Stream{}, err
}

package wire

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"

	"holdfast/internal/domain"
	"holdfast/internal/llm"
)

// partOverhead is charged against MaxReplyBytes, so that empty parts are bounded too.
const partOverhead = 64

// Reply collects a response while a dialect decodes it.
type Reply struct {
	// StopReason, once set, makes the reply whole even if no end marker follows.
	StopReason string
	Truncated  bool
	Usage      domain.Usage
	// InputHasCache is as in llm.Response.
	InputHasCache bool
	// Ended says that the end marker came, and stops the reading.
	Ended bool

	onDelta func(llm.Delta)
	parts   []*Part
	size    int
	calls   int
}

// Part is a block of a reply that is still growing.
type Part struct {
	// ID and Name belong to a tool call.
	ID, Name string

	reply     *Reply
	kind      domain.PartKind
	content   []byte
	signature []byte
}

// Start adds an empty part.
func (r *Reply) Start(kind domain.PartKind) *Part {
	part := &Part{reply: r, kind: kind}
	r.parts = append(r.parts, part)
	r.size += partOverhead
	if kind == domain.PartToolCall {
		r.calls++
	}
	return part
}

// Append adds text or thinking to the last part, or to a new one if that is of
// another kind. It returns the part, or nil when text is empty.
func (r *Reply) Append(kind domain.PartKind, text string) *Part {
	if text == "" {
		return nil
	}
	if len(r.parts) == 0 || r.parts[len(r.parts)-1].kind != kind {
		r.Start(kind)
	}
	part := r.parts[len(r.parts)-1]
	part.Write(text)
	return part
}

// Write adds to the part's text, thinking or arguments.
func (p *Part) Write(piece string) {
	p.content = append(p.content, piece...)
	p.reply.size += len(piece)
	switch {
	case piece == "" || p.reply.onDelta == nil || p.reply.size > MaxReplyBytes:
	case p.kind == domain.PartText:
		p.reply.onDelta(llm.Delta{Text: piece})
	case p.kind == domain.PartThinking:
		p.reply.onDelta(llm.Delta{Thinking: piece})
	}
}

// Sign adds to the part's signature.
func (p *Part) Sign(piece string) {
	p.signature = append(p.signature, piece...)
	p.reply.size += len(piece)
}

// Signed reports whether the part has a signature.
func (p *Part) Signed() bool { return len(p.signature) > 0 }

// Empty reports whether nothing but space has been written to the part.
func (p *Part) Empty() bool { return len(bytes.TrimSpace(p.content)) == 0 }

// HoldsObject reports whether the part's content is a whole JSON object.
func (p *Part) HoldsObject() bool { return isObject(p.content) }

func isObject(data []byte) bool {
	data = bytes.TrimSpace(data)
	return len(data) > 1 && data[0] == '{' && data[len(data)-1] == '}' && json.Valid(data)
}

func (r *Reply) read(body io.Reader, decode func([]byte) error) error {
	next := frames(body)
	for !r.Ended {
		frame, err := next()
		if errors.Is(err, errDropped) && r.StopReason != "" {
			return nil
		}
		if err != nil {
			return err
		}
		if err := decode(frame); err != nil {
			return err
		}
		if r.size > MaxReplyBytes {
			return errReplyTooLarge
		}
		if r.calls > MaxCalls {
			return errTooManyCalls
		}
	}
	return nil
}

func (r *Reply) response(model string) llm.Response {
	message := domain.Message{Role: domain.RoleAssistant, Model: model}
	callsLeft := r.calls
	for _, part := range r.parts {
		done := domain.Part{Kind: part.kind, Signature: string(part.signature)}
		if part.kind == domain.PartToolCall {
			callsLeft--
			done.Call = part.call(r.Truncated && callsLeft == 0)
		} else if done.Text = string(part.content); done.Text == "" && done.Signature == "" {
			continue
		}
		message.Parts = append(message.Parts, done)
	}
	return llm.Response{Message: message, StopReason: r.StopReason, Truncated: r.Truncated, Usage: r.Usage, InputHasCache: r.InputHasCache}
}

func (p *Part) call(cutOff bool) *domain.ToolCall {
	call := &domain.ToolCall{ID: p.ID, Name: p.Name, Arguments: json.RawMessage("{}")}
	switch {
	case p.HoldsObject():
		call.Arguments = bytes.ToValidUTF8(bytes.TrimSpace(p.content), []byte("\uFFFD"))
	case !p.Empty():
		call.Malformed = string(p.content)
	case cutOff:
		call.Malformed = "(cut off before its arguments)"
	}
	return call
}

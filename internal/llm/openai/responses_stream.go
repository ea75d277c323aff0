package openai

import (
	"cmp"
	"encoding/json"

	"holdfast/internal/domain"
	"holdfast/internal/llm/wire"
)

// event is one frame of the Responses API's stream.
type event struct {
	Type  string
	Delta json.RawMessage
	Error json.RawMessage
	Item  struct {
		Type, Name string
		CallID     string `json:"call_id"`
		Arguments  json.RawMessage
	}
	Response struct {
		Error      json.RawMessage
		Incomplete struct{ Reason string } `json:"incomplete_details"`
		Usage      struct {
			Input   int `json:"input_tokens"`
			Output  int `json:"output_tokens"`
			Details struct {
				Cached  int `json:"cached_tokens"`
				Written int `json:"cache_write_tokens"`
			} `json:"input_tokens_details"`
		}
	}
}

func (responsesDialect) Decoder(reply *wire.Reply) func([]byte) error {
	reply.InputHasCache = true
	return func(frame []byte) error {
		if string(frame) == wire.Done {
			return nil
		}
		var e event
		if err := wire.Decode(frame, &e); err != nil {
			return err
		}
		if wire.Present(e.Error) || e.Type == "error" {
			return wire.Reported(frame)
		}
		return e.addTo(reply)
	}
}

func (e event) addTo(reply *wire.Reply) error {
	switch e.Type {
	case "":
		return wire.ErrFormat
	case "response.output_text.delta", "response.refusal.delta":
		reply.Append(domain.PartText, wire.Arguments(e.Delta))
	case "response.reasoning_text.delta", "response.reasoning_summary_text.delta":
		reply.Append(domain.PartThinking, wire.Arguments(e.Delta))
	case "response.output_item.done":
		// A call is read whole from here, so its fragments need no joining.
		if e.Item.Type == "function_call" {
			call := reply.Start(domain.PartToolCall)
			call.ID, call.Name = e.Item.CallID, e.Item.Name
			call.Write(wire.Arguments(e.Item.Arguments))
		}
	case "response.failed":
		return wire.Reported(e.Response.Error)
	case "response.completed", "response.incomplete":
		used := e.Response.Usage
		reply.Usage = domain.Usage{InputTokens: used.Input, OutputTokens: used.Output, CacheReadTokens: used.Details.Cached, CacheWriteTokens: used.Details.Written}
		reply.Ended, reply.Truncated, reply.StopReason = true, e.Type == "response.incomplete", cmp.Or(e.Response.Incomplete.Reason, "completed")
	}
	return nil
}

package model

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"holdfast/internal/domain"
	"holdfast/internal/llm"
)

const (
	// A request is kept to three quarters of a stated window, at a cautious count of bytes to a token.
	// It is refused only when it would not fit at a generous one.
	cautiousTokenBytes, generousTokenBytes = 3, 5
	// messageFraming is about what a dialect adds to each message, in bytes.
	messageFraming = 16
	// Earlier turns that take less than this part of the room are not worth a summary.
	leastPartToSummarise = 16

	// A conversation is long at longTurns. With no stated window it is also long at longBytes, once it has fewTurns.
	longTurns, fewTurns = 200, 5
	longBytes           = 400 << 10
	// nearTurns is how many turns before a compaction facts are offered to memory.
	nearTurns = 2

	// minResultShare is the least that the model reads of a tool's result, in bytes.
	minResultShare = 256
	// olderResultPart makes earlier results give way before the ones that the model has just asked for.
	olderResultPart = 4
	clippedMarker   = "\n[Clipped to fit the context window. Ask for a smaller part if you need the rest.]"
)

// window is the model's window in tokens, or 0 if the config does not state it.
func (a *attempt) window(model llm.Model) int {
	provider, _, _ := strings.Cut(model.Name(), ":")
	return a.config.Providers[provider].ContextWindow
}

// roomIn is how many bytes of request leave a window room for the reply.
func roomIn(window int) int { return window * cautiousTokenBytes * 3 / 4 }

// fill is how much a conversation holds, in turns and bytes.
type fill struct {
	// turns and earlier are what a compaction would replace.
	turns, earlier int
	// room is 0 if no window is stated.
	request, room int
}

func measure(run domain.RunID, window int, entries []domain.Entry, request llm.Request) fill {
	held := fill{room: roomIn(window)}
	held.turns, held.earlier = earlierTurns(run, entries)
	if window > 0 {
		held.request = sizeOf(request) + sizeOfFiles(request.Messages...)
	}
	return held
}

func (f fill) full() bool {
	return f.room > 0 && f.earlier > f.room/leastPartToSummarise && f.request > f.room
}

func (f fill) long() bool {
	return f.turns >= longTurns || f.room == 0 && f.turns >= fewTurns && f.earlier > longBytes
}

// near reports that no compaction is due, but that one would be with a few more turns or a quarter more bytes.
func (f fill) near() bool {
	soon := fill{turns: f.turns + nearTurns, earlier: f.earlier * 5 / 4, request: f.request * 5 / 4, room: f.room}
	return f.turns > 0 && !f.full() && !f.long() && (soon.full() || soon.long())
}

// compactEarly summarises the earlier turns before a provider has to refuse them, or cuts them without a word.
// If done, it has taken the step too.
func (a *attempt) compactEarly(ctx context.Context, model llm.Model, entries []domain.Entry, request llm.Request) (progress domain.Progress, done bool, err error) {
	if a.summarised {
		return progress, false, nil
	}
	held := measure(a.run.ID, a.window(model), entries, request)
	full, long := held.full(), a.step == 1 && held.long()
	if !full && !long {
		return progress, false, nil
	}
	progress, err = a.compactEarlier(ctx, model)
	if err != nil && !full {
		return progress, false, a.goOnWhole(ctx, err)
	}
	if err == nil && progress.Next == "" {
		progress, err = a.ask(ctx)
	}
	return progress, true, err
}

// earlierTurns measures what a compaction would replace. The summary's own entries belong to no run.
func earlierTurns(run domain.RunID, entries []domain.Entry) (turns, size int) {
	var last domain.RunID
	for _, entry := range entries {
		if entry.Run == run || entry.Run == "" {
			continue
		}
		if entry.Run != last {
			turns, last = turns+1, entry.Run
		}
		size += sizeOfMessage(entry.Message) + sizeOfFiles(entry.Message)
	}
	return turns, size
}

// fit clips the request's tool results as far as the stated window, or the provider's refusals, demand.
func (a *attempt) fit(model llm.Model, request llm.Request) (llm.Request, error) {
	if a.resultShare > 0 {
		request = clipResults(request, a.resultShare)
	}
	window := a.window(model)
	if window == 0 {
		return request, nil
	}
	// The size of files is a guess, so it never takes more than half of the room, nor refuses a turn.
	room := roomIn(window)
	room -= min(sizeOfFiles(request.Messages...), room/2)
	if request = clipToRoom(request, room); sizeOf(request) > window*generousTokenBytes {
		return request, domain.Errorf(domain.Unavailable,
			"This turn is too long for %s: with the prompt and tools it is %d bytes, and the window is %d tokens. Send less, or raise the provider's context_window.",
			model.Name(), sizeOf(request), window)
	}
	return request, nil
}

// clipFurther halves what the next request shows of each result, and reports whether there was anything left to clip.
func (a *attempt) clipFurther(refused llm.Request) bool {
	longest := 0
	for _, message := range refused.Messages {
		if message.Role == domain.RoleTool {
			longest = max(longest, len(message.Text()))
		}
	}
	a.resultShare = min(cmp.Or(a.resultShare, longest), longest) / 2
	return a.resultShare >= minResultShare
}

// clipToRoom halves the results' share until the request fits. The shares are few, so most steps keep the cached prefix.
func clipToRoom(request llm.Request, room int) llm.Request {
	clipped := request
	for share := room; sizeOf(clipped) > room && share > 0; share /= 2 {
		clipped = clipResults(request, share)
	}
	return clipped
}

// clipResults shortens results in a copy of the request. It removes no message, so every call keeps its result.
func clipResults(request llm.Request, share int) llm.Request {
	request.Messages = slices.Clone(request.Messages)
	limit := share
	for i, message := range slices.Backward(request.Messages) {
		if message.Role != domain.RoleTool {
			limit = share / olderResultPart
			continue
		}
		text := message.Text()
		if short := domain.Clip(text, max(limit, minResultShare)) + clippedMarker; len(short) < len(text) {
			others := slices.DeleteFunc(slices.Clone(message.Parts), func(part domain.Part) bool { return part.Kind == domain.PartText })
			request.Messages[i].Parts = append([]domain.Part{{Kind: domain.PartText, Text: short}}, others...)
		}
	}
	return request
}

// sizeOf counts the bytes of text in a request.
func sizeOf(request llm.Request) (size int) {
	for _, block := range request.System {
		size += len(block)
	}
	for _, tool := range request.Tools {
		size += len(tool.Name) + len(tool.Description) + len(tool.Schema)
	}
	for _, message := range request.Messages {
		size += sizeOfMessage(message)
	}
	return size
}

// sizeOfFiles is how many bytes of text would take as many tokens as the messages' images and PDFs.
func sizeOfFiles(messages ...domain.Message) int {
	return llm.FileTokens(messages...) * cautiousTokenBytes
}

func sizeOfMessage(message domain.Message) int {
	size := messageFraming
	for _, part := range message.Parts {
		size += len(part.Text)
		if part.Call != nil {
			size += len(part.Call.Name) + len(part.Call.Arguments)
		}
	}
	return size
}

package importer

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// transcript gathers messages into turns of plain text, which every provider accepts
// as history. Thinking is signed for one model, and another product's calls name tools that do not exist here.
type transcript struct {
	turns []turn
	tools []string
	// at is the time of the last event that gave one.
	at time.Time
	// results counts the tool results that were left out.
	results int
}

// date takes an event's time, unless it is none or in the future.
func (t *transcript) date(stamp node) {
	if at, err := time.Parse(time.RFC3339, stamp.text()); err == nil && at.Unix() > 0 && at.Before(time.Now()) {
		t.at = at
	}
}

func (t *transcript) ask(key, text string) {
	t.endTurn()
	t.turns = append(t.turns, turn{Key: key, At: t.at, Message: cmp.Or(strings.TrimSpace(text), "[No text]")})
}

func (t *transcript) answer(key, text string, tools ...string) {
	if text = strings.TrimSpace(text); text == "" && len(tools) == 0 {
		return
	}
	if len(t.turns) == 0 {
		t.ask(key, "")
	}
	last := &t.turns[len(t.turns)-1]
	last.Reply, t.tools = strings.TrimSpace(last.Reply+"\n\n"+text), append(t.tools, tools...)
}

func (t *transcript) endTurn() {
	if len(t.turns) == 0 {
		return
	}
	last := &t.turns[len(t.turns)-1]
	if slices.Sort(t.tools); len(t.tools) > 0 {
		last.Reply = strings.TrimSpace("[Before the import, this turn used: " + strings.Join(slices.Compact(t.tools), ", ") + "]\n\n" + last.Reply)
	}
	last.Reply, t.tools = cmp.Or(last.Reply, "[No reply was recorded]"), nil
}

// finish leaves out the heartbeats that found nothing.
func (t *transcript) finish() transcript {
	t.endTurn()
	t.turns = slices.DeleteFunc(t.turns, func(each turn) bool {
		return strings.HasSuffix(each.Reply, "HEARTBEAT_OK") && strings.Contains(each.Message, "HEARTBEAT")
	})
	return *t
}

// contentOf reads content that is text, or a list of typed blocks.
func contentOf(content node) (text string, tools []string) {
	texts := []string{content.text()}
	for _, block := range content.items() {
		switch kind := block.at("type").text(); kind {
		case "":
			texts = append(texts, block.text())
		case "text":
			texts = append(texts, block.at("text").text())
		case "toolCall", "tool_use":
			tools = append(tools, block.at("name").text())
		case "image", "audio", "video", "file":
			texts = append(texts, "["+kind+" not imported]")
		}
	}
	return strings.TrimSpace(strings.Join(texts, "\n")), tools
}

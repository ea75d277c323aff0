package anthropic

import (
	"cmp"
	"regexp"
	"strconv"

	"holdfast/internal/domain"
	"holdfast/internal/llm"
)

const minThinkingBudget = 1024

var (
	// claudeVersion reads claude-opus-4-6 and claude-3-7-sonnet alike, and takes no date for a minor version.
	claudeVersion = regexp.MustCompile(`claude-(?:[a-z]+-)?(\d+)(?:[-.](\d)\b)?`)
	budgets       = map[domain.Thinking]int{
		domain.ThinkMinimal: minThinkingBudget, domain.ThinkLow: 2048, domain.ThinkMedium: 8192, domain.ThinkHigh: 16384, domain.ThinkXHigh: 24576,
	}
)

// version is 46 for Claude 4.6, and 0 for another maker's model.
func version(model string) int {
	match := claudeVersion.FindStringSubmatch(model)
	if match == nil {
		return 0
	}
	number, _ := strconv.Atoi(match[1] + cmp.Or(match[2], "0")) // Only digits match.
	return number
}

// Hosted is how another vendor's API asks a Claude model to think.
type Hosted struct {
	MaxTokens int
	// Thinking is the field of that name in Anthropic's API, or nil.
	Thinking map[string]any
	Effort   domain.Thinking
}

// AsHosted reports false for a model that is not Claude 3.7 or later.
func AsHosted(model string, request llm.Request) (Hosted, bool) {
	if version(model) < 37 {
		return Hosted{}, false
	}
	body := requestBody{Model: model, MaxTokens: cmp.Or(request.MaxTokens, claudeMaxTokens)}
	body.think(request.Thinking)
	effort, _ := body.OutputConfig["effort"].(domain.Thinking)
	return Hosted{MaxTokens: body.MaxTokens, Thinking: body.Thinking, Effort: effort}, true
}

// think asks for the nearest level that the model has. From 4.6 on that is an effort, and before it a budget of tokens.
func (body *requestBody) think(level domain.Thinking) {
	version, shown := version(body.Model), level != domain.ThinkOff
	switch {
	case level == "":
	// Some later models refuse to have thinking disabled, so they get the least effort.
	case level == domain.ThinkOff && version < 50:
		body.Thinking = map[string]any{"type": "disabled"}
	case version >= 46:
		if level == domain.ThinkOff || level == domain.ThinkMinimal {
			level = domain.ThinkLow
		} else if level == domain.ThinkXHigh && version == 46 {
			level = domain.ThinkHigh
		}
		if body.OutputConfig == nil {
			body.OutputConfig = map[string]any{}
		}
		body.Thinking, body.OutputConfig["effort"] = map[string]any{"type": "adaptive"}, level
		if shown && version >= 47 { // These send empty thinking unless asked for it.
			body.Thinking["display"] = "summarized"
		}
	case version == 0 || version >= 37:
		// Thinking counts against max_tokens, and must leave room for the answer.
		if budget := min(budgets[level], body.MaxTokens/4*3); budget >= minThinkingBudget {
			body.Thinking = map[string]any{"type": "enabled", "budget_tokens": budget}
		}
	}
}

package gemini

import (
	"slices"
	"strings"

	"holdfast/internal/domain"
)

// leastProBudget is as near to off as Gemini 2.5 Pro goes.
const leastProBudget = 128

// takesLevels reports whether the model is Gemini 3 or later.
func takesLevels(model string) bool {
	return !strings.HasPrefix(model, "gemini-1.") && !strings.HasPrefix(model, "gemini-2.") && !strings.HasPrefix(model, "gemma")
}

// think asks for the nearest level that the model has. Gemini 2.5 takes a budget of tokens, and older models nothing.
func think(model string, level domain.Thinking) map[string]any {
	rank := slices.Index(domain.ThinkingLevels, level)
	settings := map[string]any{"includeThoughts": level != domain.ThinkOff}
	switch {
	case rank < 0:
		return nil
	case strings.HasPrefix(model, "gemini-2.5-pro") && level == domain.ThinkOff:
		settings["thinkingBudget"] = leastProBudget
	case strings.HasPrefix(model, "gemini-2.5"):
		settings["thinkingBudget"] = [...]int{0, 1024, 2048, 8192, 16384, 24576}[rank]
	case strings.HasPrefix(model, "gemini-3-pro") && level == domain.ThinkMedium:
		settings["thinkingLevel"] = "HIGH"
	case takesLevels(model):
		// Only some models have MINIMAL.
		settings["thinkingLevel"] = [...]string{"LOW", "LOW", "LOW", "MEDIUM", "HIGH", "HIGH"}[rank]
	default:
		return nil
	}
	return settings
}

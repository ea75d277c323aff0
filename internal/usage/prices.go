package usage

import (
	"cmp"
	"strings"

	"holdfast/internal/config"
	"holdfast/internal/domain"
)

// listPrices are the makers' rates for short prompts. A model with no entry of its own is estimated by its family's.
var listPrices = config.Prices{
	{Model: "anthropic:claude-fable-*", Input: 10, Output: 50, CacheRead: new(1.0), CacheWrite: new(12.5)},
	{Model: "anthropic:claude-opus-*", Input: 5, Output: 25, CacheRead: new(0.5), CacheWrite: new(6.25)},
	{Model: "anthropic:claude-opus-5-5", Input: 4, Output: 20, CacheRead: new(0.2), CacheWrite: new(5.0)},
	{Model: "anthropic:claude-sonnet-*", Input: 3, Output: 15, CacheRead: new(0.3), CacheWrite: new(3.75)},
	{Model: "anthropic:claude-sonnet-5*", Input: 2, Output: 10, CacheRead: new(0.2), CacheWrite: new(2.5)},
	{Model: "anthropic:claude-haiku-*", Input: 1, Output: 5, CacheRead: new(0.1), CacheWrite: new(1.25)},
	{Model: "anthropic:claude-haiku-5-5", Input: 0.1, Output: 0.5, CacheRead: new(0.01), CacheWrite: new(0.125)},
	{Model: "openai:gpt-5.4", Input: 2.5, Output: 15, CacheRead: new(0.25)},
	{Model: "openai:gpt-5.4-mini", Input: 0.75, Output: 4.5, CacheRead: new(0.075)},
	{Model: "ollama:*"}, {Model: "lmstudio:*"}, {Model: "llamacpp:*"}, {Model: "vllm:*"},
}

// PriceWarning says that spending on a model is not capped, or is empty if it has a price.
func PriceWarning(settings *config.Config, model string) string {
	if _, priced := PriceOf(settings, model); priced {
		return ""
	}
	return model + " has no price, so agent.max_cost_per_turn cannot stop it. Add one under `prices` in config.yaml."
}

// PriceOf finds the price of "provider:model": the closest entry in the config, or else in the built-in table.
func PriceOf(settings *config.Config, model string) (config.Price, bool) {
	if price, found := closest(settings.Prices, model); found {
		return price, true
	}
	return closest(listPrices, model)
}

func closest(table config.Prices, model string) (best config.Price, found bool) {
	for _, price := range table {
		if strings.EqualFold(price.Model, model) {
			return price, true
		}
		start, open := strings.CutSuffix(strings.ToLower(price.Model), "*")
		if open && strings.HasPrefix(strings.ToLower(model), start) && len(price.Model) > len(best.Model) {
			best, found = price, true
		}
	}
	return best, found
}

// costOf returns US dollars, or nil for a model with no price.
func costOf(settings *config.Config, model string, used domain.Usage) *float64 {
	price, found := PriceOf(settings, model)
	if !found {
		return nil
	}
	at := func(tokens int, dollars float64) float64 { return float64(max(tokens, 0)) * dollars / 1e6 }
	return new(at(used.InputTokens, price.Input) + at(used.OutputTokens, price.Output) +
		at(used.CacheReadTokens, *cmp.Or(price.CacheRead, &price.Input)) + at(used.CacheWriteTokens, *cmp.Or(price.CacheWrite, &price.Input)))
}

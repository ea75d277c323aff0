package config

import (
	"math"
	"time"

	"holdfast/internal/domain"
)

// These keep the calls of a run that waits for a provider within its activity's attempts.
const (
	maxFallbackModels = 8
	maxProviderWait   = Duration(2 * day)
)

// Agent chooses the models and bounds a turn.
type Agent struct {
	// Model is "provider:model" or a bare name; empty picks by the keys at hand.
	Model string `yaml:"model"`
	// ClassifierModel judges calls; empty means the provider's small model, else Model.
	ClassifierModel string `yaml:"classifier_model"`
	// FallbackModels are asked in order when Model fails.
	FallbackModels []string `yaml:"fallback_models"`
	// ProviderWait is how long a job or webhook waits when every model is down; 0 means not at all.
	ProviderWait Duration `yaml:"provider_wait"`
	// MaxRepeats is the most calls in a row that may repeat earlier ones, results included; 0 means any number.
	MaxRepeats int `yaml:"max_repeats"`
	// MaxCostPerTurn is in US dollars; 0 means no limit.
	MaxCostPerTurn float64 `yaml:"max_cost_per_turn"`
	// RequireApproval lists the tools that always ask.
	RequireApproval []string `yaml:"require_approval"`
	// MaxSteps is the most model calls in one turn.
	MaxSteps int `yaml:"max_steps"`
	// MaxTokens bounds one model reply; 0 means the provider's default.
	MaxTokens int `yaml:"max_tokens"`
	// Sampling holds for a turn's replies, and not for the judge or a summary.
	Sampling domain.Sampling `yaml:",inline"`
}

// SetDefaults implements strictyaml.Defaulter.
func (a *Agent) SetDefaults() {
	*a = Agent{MaxSteps: 50, ProviderWait: Duration(6 * time.Hour), MaxRepeats: 8, MaxCostPerTurn: 10}
}

func (a *Agent) check(c checker) {
	c.word("model", &a.Model)
	c.word("classifier_model", &a.ClassifierModel)
	c.words("fallback_models", a.FallbackModels)
	if len(a.FallbackModels) > maxFallbackModels {
		c.fail("fallback_models", "expected at most %d models", maxFallbackModels)
	}
	if a.ProviderWait < 0 || a.ProviderWait > maxProviderWait {
		c.fail("provider_wait", "expected a time from 0s to %s", maxProviderWait)
	}
	c.between("max_repeats", a.MaxRepeats, 0, 1000)
	if a.MaxCostPerTurn < 0 || math.IsNaN(a.MaxCostPerTurn) {
		c.fail("max_cost_per_turn", "expected US dollars, or 0 for no limit")
	}
	c.words("require_approval", a.RequireApproval)
	c.between("max_steps", a.MaxSteps, 1, 1000)
	c.between("max_tokens", a.MaxTokens, 0, 10_000_000)
	if key, expected := a.Sampling.Mistake(); key != "" {
		c.fail(key, "%s", expected)
	}
}

package acp

import (
	"cmp"
	"context"
	"slices"

	sdk "github.com/coder/acp-go-sdk"

	"holdfast/internal/client"
	"holdfast/internal/domain"
)

const (
	optionModel    = "model"
	optionThinking = "thinking"
	// unset stands for a setting that the conversation leaves to the config.
	unset = "default"
)

// choices returns a conversation's settings as options and, for editors that
// know only modes, its thinking level as the mode.
func (a *agent) choices(ctx context.Context, name string) ([]sdk.SessionConfigOption, *sdk.SessionModeState, error) {
	view, err := a.Gateway.ViewConversation(ctx, name)
	if err != nil {
		return nil, nil, err
	}
	offered, err := a.Gateway.ChatOptions(ctx)
	if err != nil {
		return nil, nil, err
	}
	levels, level := []string{unset}, cmp.Or(string(view.Thinking), unset)
	for _, known := range domain.ThinkingLevels {
		levels = append(levels, string(known))
	}
	modes := &sdk.SessionModeState{CurrentModeId: sdk.SessionModeId(level)}
	for _, known := range levels {
		modes.AvailableModes = append(modes.AvailableModes, sdk.SessionMode{Id: sdk.SessionModeId(known), Name: "Thinking: " + known})
	}
	return []sdk.SessionConfigOption{
		selector(optionModel, "Model", sdk.SessionConfigOptionCategoryModel, cmp.Or(view.Model, unset), append([]string{unset}, offered.Models...)),
		selector(optionThinking, "Thinking", sdk.SessionConfigOptionCategoryThoughtLevel, level, levels),
	}, modes, nil
}

func selector(id sdk.SessionConfigId, name string, category sdk.SessionConfigOptionCategory, current string, values []string) sdk.SessionConfigOption {
	if !slices.Contains(values, current) { // /model takes models that are not listed.
		values = append(values, current)
	}
	var options sdk.SessionConfigSelectOptionsUngrouped
	for _, value := range values {
		options = append(options, sdk.SessionConfigSelectOption{Name: value, Value: sdk.SessionConfigValueId(value)})
	}
	return sdk.SessionConfigOption{Select: &sdk.SessionConfigOptionSelect{
		Type: "select", Id: id, Name: name, Category: &category,
		CurrentValue: sdk.SessionConfigValueId(current), Options: sdk.SessionConfigSelectOptions{Ungrouped: &options},
	}}
}

func (a *agent) SetSessionConfigOption(ctx context.Context, request sdk.SetSessionConfigOptionRequest) (response sdk.SetSessionConfigOptionResponse, _ error) {
	chosen := request.ValueId
	if chosen == nil || chosen.ConfigId != optionModel && chosen.ConfigId != optionThinking {
		return response, refusal(domain.Errorf(domain.Invalid, "The options are %s and %s, and each takes a name.", optionModel, optionThinking))
	}
	value := string(chosen.Value)
	if value == unset {
		value = ""
	}
	change := client.ConversationChange{Model: &value}
	if chosen.ConfigId == optionThinking {
		change = client.ConversationChange{Thinking: &value}
	}
	_, err := a.Gateway.EditConversation(ctx, string(chosen.SessionId), change)
	if err == nil {
		response.ConfigOptions, _, err = a.choices(ctx, string(chosen.SessionId))
	}
	return response, refusal(err)
}

func (a *agent) SetSessionMode(ctx context.Context, request sdk.SetSessionModeRequest) (sdk.SetSessionModeResponse, error) {
	_, err := a.Gateway.EditConversation(ctx, string(request.SessionId), client.ConversationChange{Thinking: new(string(request.ModeId))})
	return sdk.SetSessionModeResponse{}, refusal(err)
}

package model

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"holdfast/internal/domain"
	"holdfast/internal/skills"
)

// skillCommand stands in for the model when a skill's slash command names a
// command-tool: the first step calls it, and the second replies with its result.
func (a *attempt) skillCommand(ctx context.Context) (progress domain.Progress, done bool, err error) {
	if a.run.Options.Skill == "" || a.step > 2 {
		return progress, false, nil
	}
	a.Tools.Await(ctx)
	skill, err := a.Skills.Get(a.run.Options.Skill)
	if err != nil || skill.DispatchTool == "" {
		return progress, false, err
	}
	entries, err := a.Store.Transcript(ctx, a.run)
	if entries = slices.DeleteFunc(entries, func(entry domain.Entry) bool { return entry.Run != a.run.ID }); err != nil || len(entries) == 0 {
		return progress, false, err
	}
	var message domain.Message
	switch last := entries[len(entries)-1].Message; {
	case a.step == 1:
		call := a.dispatch(skill, last.Text())
		message = domain.Message{Role: domain.RoleAssistant, Parts: []domain.Part{{Kind: domain.PartToolCall, Call: &call}}}
	case last.Role == domain.RoleTool:
		message = domain.TextMessage(domain.RoleAssistant, cmp.Or(strings.TrimSpace(last.Text()), "Done."))
	default:
		return progress, false, nil
	}
	progress, err = a.commit(ctx, domain.ModelReply{Step: a.step, Message: message})
	return progress, true, err
}

// dispatch gives the tool those of OpenClaw's arguments that it takes. A shell tool becomes run_skill.
func (a *attempt) dispatch(skill skills.Skill, message string) domain.ToolCall {
	message = strings.TrimSpace(message)
	name := message[:len(message)-len(strings.TrimLeftFunc(message, func(r rune) bool { return r > ' ' }))]
	arguments := map[string]string{
		"command": strings.TrimSpace(message[len(name):]), "commandName": strings.TrimPrefix(name, "/"), "skillName": skill.Name, "skill": skill.Name,
	}
	call := domain.ToolCall{ID: "call_" + string(a.run.ID), Name: skill.DispatchTool}
	if slices.Contains([]string{"exec", "bash", "shell"}, call.Name) {
		call.Name = "run_skill"
	}
	var schema struct{ Properties map[string]any }
	if tool, err := a.Tools.Find(a.run, call.Name); err == nil {
		_ = json.Unmarshal(tool.Spec().Schema, &schema) // The registry has read it before.
	}
	maps.DeleteFunc(arguments, func(key, _ string) bool { return schema.Properties[key] == nil })
	call.Arguments, _ = json.Marshal(arguments)
	return call
}

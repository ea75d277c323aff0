package doctor

import (
	"context"
	"slices"

	"holdfast/internal/client"
	"holdfast/internal/domain"
	"holdfast/internal/llm"
	"holdfast/internal/llm/catalog"
)

const modelFix = "Run `holdfast onboard` to choose a provider or enter its key again."

// Models makes one short call to each model in use.
func (e Exam) Models(ctx context.Context) (findings []Finding) {
	for _, verdict := range e.verdicts(ctx) {
		finding := fine("model", "%s answers", verdict.Model)
		if verdict.Error != "" {
			finding = Finding{"model", Fail, verdict.Error, modelFix}
		}
		if !slices.Contains(findings, finding) {
			findings = append(findings, finding)
		}
	}
	return findings
}

func (e Exam) verdicts(ctx context.Context) (verdicts []client.ModelVerdict) {
	if e.Gateway != nil {
		tested, err := e.Gateway.TestModels(ctx, client.ModelTrial{})
		if err != nil {
			return []client.ModelVerdict{{Error: err.Error()}}
		}
		return tested.Items
	}
	models, unusable := catalog.Chain(e.Settings, "")
	if judge, err := catalog.Judge(e.Settings); err != nil {
		unusable = append(unusable, err)
	} else if !slices.ContainsFunc(models, func(model llm.Model) bool { return model.Name() == judge.Name() }) {
		models = append(models, judge)
	}
	for _, err := range unusable {
		verdicts = append(verdicts, client.ModelVerdict{Error: domain.MessageOf(err)})
	}
	for _, model := range models {
		verdict := client.ModelVerdict{Model: model.Name()}
		if err := catalog.Try(ctx, model); err != nil {
			verdict.Error = model.Name() + ": " + err.Error()
		}
		verdicts = append(verdicts, verdict)
	}
	return verdicts
}

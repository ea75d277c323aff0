package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"holdfast/cmd/holdfast/doctor"
	"holdfast/internal/client"
	"holdfast/internal/config"
	"holdfast/internal/llm/catalog"
	"holdfast/internal/llm/providersetup"
)

func (o *onboarding) chooseModel(ctx context.Context, settings *config.Config) (err error) {
	var current client.NewProvider
	if model, err := catalog.Chat(settings); err == nil {
		current.Provider, current.Model, _ = strings.Cut(model.Name(), ":")
	}
	if o.provider+o.model+o.baseURL+o.keyFile != "" {
		given := client.NewProvider{Provider: cmp.Or(o.provider, current.Provider), Model: o.model, BaseURL: o.baseURL}
		if given.Provider == "" {
			return errors.New("say which provider that is for, with --provider")
		}
		if strings.EqualFold(given.Provider, current.Provider) {
			given.Model = cmp.Or(given.Model, current.Model)
		}
		if o.keyFile != "" {
			given.APIKey, err = o.readSecrets(o.keyFile)
		} else if o.interactive() {
			given.APIKey, err = o.askKey(describeProvider(settings, given.Provider))
		}
		if err != nil {
			return err
		}
		return o.tryProvider(ctx, settings, given)
	}
	if !o.interactive() {
		for _, finding := range (doctor.Exam{Files: o.files, Settings: settings}).Models(ctx) {
			if finding.Level != doctor.OK {
				finding.Fix = "Add --provider and --key-file, or run this at a terminal without --yes."
			}
			o.report(finding)
		}
		return nil
	}
	return o.untilItWorks(func() error {
		given, err := o.askProvider(settings, current)
		switch {
		case err != nil:
			return err
		case given.Provider == "skip":
			o.report(doctor.Finding{Part: "model", Level: doctor.Warn, Message: "Skipped.", Fix: "Run `holdfast onboard` again, or set one up in the console."})
			return nil
		}
		return refuse(o.tryProvider(ctx, settings, given))
	})
}

// describeProvider has only a name for a provider that is neither in the catalogue nor in the config.
func describeProvider(settings *config.Config, name string) catalog.Description {
	for _, known := range catalog.Describe(settings) {
		if known.Name == name || slices.Contains(known.OtherNames, name) {
			return known
		}
	}
	return catalog.Description{Name: name}
}

func (o *onboarding) askProvider(settings *config.Config, current client.NewProvider) (given client.NewProvider, err error) {
	name, err := o.question("Model provider (anthropic, openai, openrouter, gemini, ollama, another name, or skip)", cmp.Or(current.Provider, "anthropic"))
	known := describeProvider(settings, strings.ToLower(name))
	if given.Provider = known.Name; err != nil || given.Provider == "skip" {
		return given, err
	}
	if catalog.NeedsAddress(settings, known.Name) {
		if given.BaseURL, err = o.question("Its address, such as http://127.0.0.1:8080/v1", ""); err != nil {
			return given, err
		}
	}
	if given.APIKey, err = o.askKey(known); err != nil {
		return given, err
	}
	if known.Name == current.Provider {
		known.DefaultModel = current.Model
	}
	for given.Model == "" && err == nil {
		given.Model, err = o.question("Model", known.DefaultModel)
	}
	return given, err
}

func (o *onboarding) askKey(provider catalog.Description) (string, error) {
	if provider.SetUp {
		return o.ask("API key, or empty to keep what is set", true)
	}
	return o.ask("API key, if it needs one", true)
}

func (o *onboarding) tryProvider(ctx context.Context, settings *config.Config, given client.NewProvider) error {
	verdict, err := providersetup.Setup{Settings: settings, Files: o.files, Vault: settings.Vault(o.files.Home)}.Run(ctx, given)
	if err != nil {
		return err
	}
	if verdict.Error != "" {
		return fmt.Errorf("%s did not answer, so it was not saved: %s", verdict.Model, verdict.Error)
	}
	o.passed("model", "%s answers", verdict.Model)
	return nil
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"holdfast/cmd/holdfast/doctor"
	"holdfast/internal/channels"
	"holdfast/internal/channels/all"
	"holdfast/internal/channels/hub"
	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/redact"
	"holdfast/internal/strictyaml"
)

func (o *onboarding) chooseChannel(ctx context.Context, settings *config.Config) error {
	prompt := "A chat app to join (" + strings.Join(channelNames(), ", ") + ")"
	if joined := slices.Sorted(maps.Keys(settings.Channels.Chats())); len(joined) > 0 {
		prompt += ", besides " + strings.Join(joined, ", ")
	}
	return o.settle(o.channel, prompt, "none", func(answer string) error {
		name := strings.ToLower(strings.TrimSpace(answer))
		i := slices.Index(channelNames(), name)
		if i < 0 {
			return fmt.Errorf("there is no such channel: %s", strictyaml.Expected(name, channelNames()))
		}
		added, err := o.describeChannel(all.Kinds[i])
		if err != nil {
			return err
		}
		return o.tryChannel(ctx, settings, all.Kinds[i], added)
	})
}

func channelNames() (names []string) {
	for _, kind := range all.Kinds {
		names = append(names, kind.Name)
	}
	return names
}

func (o *onboarding) describeChannel(kind channels.Kind) (added domain.NewChannel, err error) {
	if added, err = newChannel(kind.Name, o.allow, o.channelSettings); err != nil {
		return added, err
	}
	var lines []string
	if o.channelSecretFile != "" {
		text, err := o.readSecrets(o.channelSecretFile)
		if err != nil {
			return added, err
		}
		lines = strings.Split(text, "\n")
	}
	secrets, _ := config.ChatSecrets(kind.Name)
	for _, key := range secrets {
		var value string
		switch {
		case added.Settings[key] != nil || added.Secrets[key] != "":
		case len(lines) > 0:
			value, lines = lines[0], lines[1:]
		case o.interactive() && o.channelSecretFile == "":
			if value, err = o.ask(key+", or empty to leave it as it is", true); err != nil {
				return added, err
			}
		}
		if value = strings.TrimSpace(value); value != "" {
			added.Secrets[key] = value
		}
	}
	if o.channel != "" {
		return added, nil
	}
	return added, o.askChannelSettings(kind, added)
}

// askChannelSettings asks for each key that the section's own checks find missing, and for the owner's id.
func (o *onboarding) askChannelSettings(kind channels.Kind, added domain.NewChannel) error {
	secrets, _ := config.ChatSecrets(kind.Name)
	for asked := map[string]bool{}; ; {
		draft, err := hub.Draft(o.files, added)
		if err == nil {
			err = hub.Complete(kind, draft, o.files.Home)
		}
		missing := namedKey.FindStringSubmatch(fmt.Sprint(err))
		if missing == nil || asked[missing[1]] || slices.Contains(secrets, missing[1]) {
			break
		}
		answer, err := o.question(missing[1], "")
		if asked[missing[1]] = true; err != nil {
			return err
		}
		added.Settings[missing[1]] = answer
	}
	sender, err := o.question("Your id there, or empty to pair by writing to it", "")
	if sender != "" {
		added.Settings["allowed_users"] = []string{sender}
	}
	return err
}

var namedKey = regexp.MustCompile(`channels\.\w+\.(\w+)`)

func (o *onboarding) tryChannel(ctx context.Context, settings *config.Config, kind channels.Kind, added domain.NewChannel) error {
	draft, err := hub.Draft(o.files, added)
	if err != nil {
		return err
	}
	account, tried := hub.TryAlone(ctx, kind, draft, o.files.Home)
	if tried != nil && !errors.Is(tried, hub.ErrNeedsGateway) {
		return fmt.Errorf("%s was not saved: %w", kind.Title, tried)
	}
	if err := hub.Save(o.files, settings.Vault(o.files.Home), new(redact.Scrubber), kind.Name, added); err != nil {
		return err
	}
	if tried != nil {
		o.report(doctor.Finding{Part: kind.Name, Level: doctor.Warn, Message: "Saved, but " + tried.Error() + ".", Fix: "Start Holdfast, and run `holdfast channels doctor`."})
	} else {
		o.passed(kind.Name, "signs in as %s", account)
	}
	if section := draft.Channels.Chats()[kind.Name]; len(section.AllowedUsers)+len(section.Accounts) == 0 {
		o.out.line("Once Holdfast runs, write to it there, and give the code that it sends to `holdfast channels approve CODE --user owner`.")
	}
	return nil
}

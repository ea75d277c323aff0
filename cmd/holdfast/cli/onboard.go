package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"holdfast/cmd/holdfast/doctor"
	"holdfast/internal/config"
	"holdfast/internal/configedit"
	"holdfast/internal/home"
	"holdfast/internal/textfile"
)

// onboarding asks only at a terminal, and only what no flag answers. Each step saves
// as it ends and offers what is there as the default, so stopping and running again lose nothing.
type onboarding struct {
	answerer
	files config.Options
	out   *printer

	provider, model, baseURL, keyFile string
	timezone, tier                    string
	channel, channelSecretFile        string
	allow, channelSettings            []string
	importOpenClaw, yes               bool

	findings []doctor.Finding
}

func onboardCommand(g *Globals) *cobra.Command {
	o := new(onboarding)
	cmd := &cobra.Command{
		Use: "onboard", Short: "Set up a model, the time zone, the sandbox and a first chat app", Args: cobra.NoArgs,
		Long: "Asks a few questions, tries each answer, and saves what works. It is safe to run again.\n" +
			"With --yes or without a terminal it asks nothing, and changes only what flags name.",
		Example: "  holdfast onboard\n  holdfast onboard --provider anthropic --key-file - --timezone Europe/Berlin < key.txt",
		RunE: func(cmd *cobra.Command, _ []string) error {
			o.answerer, o.out = g.answers(cmd), printTo(cmd.OutOrStdout())
			if g.JSON {
				o.out = printTo(cmd.ErrOrStderr())
			}
			return o.run(cmd.Context())
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.provider, "provider", "", "the model's provider, such as anthropic, openai or ollama")
	flags.StringVar(&o.model, "model", "", "the model (default: the provider's)")
	flags.StringVar(&o.baseURL, "base-url", "", "the provider's address, for a server of your own")
	flags.StringVar(&o.keyFile, "key-file", "", "read the provider's key from this `file`, or - for standard input")
	flags.StringVar(&o.timezone, "timezone", "", "an IANA `name`, such as Europe/Berlin")
	flags.StringVar(&o.tier, "sandbox", "", "auto, docker, bubblewrap, sandbox-exec or rlimits")
	flags.StringVar(&o.channel, "channel", "", "a chat app to join, such as telegram")
	flags.StringVar(&o.channelSecretFile, "channel-secret-file", "", "read its secrets, one a line, from this `file`, or - for standard input")
	flags.StringArrayVar(&o.channelSettings, "set", nil, "a key of the channel's section, as `KEY=VALUE`")
	flags.StringSliceVar(&o.allow, "allow", nil, "the senders who may talk on it; without any, whoever writes gets a pairing code")
	flags.BoolVar(&o.importOpenClaw, "import-openclaw", false, "import the OpenClaw home that is found")
	flags.BoolVarP(&o.yes, "yes", "y", false, "ask nothing")
	return cmd
}

// prepareHome makes the home, or says why nothing can be written there.
func prepareHome(dir home.Dir) error {
	if err := dir.Writable(); err != nil {
		return err
	}
	return dir.Init()
}

func (o *onboarding) run(ctx context.Context) (err error) {
	switch {
	case o.keyFile == "-" && o.channelSecretFile == "-":
		return errors.New("only one of --key-file and --channel-secret-file can be standard input")
	case o.channel == "" && (o.channelSecretFile != "" || len(o.allow)+len(o.channelSettings) > 0):
		return errors.New("--allow, --set and --channel-secret-file need --channel")
	}
	if o.files, err = o.configFiles(""); err == nil {
		err = prepareHome(o.files.Home)
	}
	if err != nil {
		return err
	}
	o.out.line("Setting up Holdfast in %s.", o.files.Home)
	for _, step := range []func(context.Context, *config.Config) error{o.offerImport, o.chooseModel, o.chooseTimezone, o.chooseSandbox, o.chooseChannel} {
		settings, err := config.Load(o.files)
		if err == nil {
			err = step(ctx, settings)
		}
		if err != nil {
			return err
		}
	}
	return o.finish(ctx)
}

func (o *onboarding) finish(ctx context.Context) error {
	exam := doctor.Begin(ctx, o.files)
	if exam.Settings != nil {
		o.report(slices.Concat(exam.Database(ctx), exam.Port(ctx), exam.SharedBots(ctx), exam.Imports(ctx))...)
	}
	if o.JSON {
		printTo(o.cmd.OutOrStdout()).json(map[string]any{"findings": o.findings})
	}
	if err := failedFindings(o.findings); err != nil {
		return fmt.Errorf("%w. The rest is saved; mend that, then run `holdfast doctor`", err)
	}
	if exam.Gateway == nil {
		o.out.line("\nStart it with `holdfast serve`, or with `holdfast service install` to keep it running.")
	}
	o.out.line("Talk to it with `holdfast chat`. `holdfast integrations add` connects other services.")
	return o.out.err
}

func (o *onboarding) report(findings ...doctor.Finding) {
	o.findings = append(o.findings, findings...)
	printFindings(o.out, findings)
}

func (o *onboarding) passed(part, format string, args ...any) {
	o.report(doctor.Finding{Part: part, Level: doctor.OK, Message: fmt.Sprintf(format, args...)})
}

func (o *onboarding) interactive() bool { return o.terminal && !o.yes }

var errLeft = errors.New("stopped; what was saved so far stays, and `holdfast onboard` goes on from there")

// question returns the default for an empty answer.
func (o *onboarding) question(prompt, byDefault string) (string, error) {
	if byDefault != "" {
		prompt += " [" + byDefault + "]"
	}
	printTo(o.cmd.ErrOrStderr()).text(prompt + ": ")
	if !o.lines.Scan() {
		return "", cmp.Or(o.lines.Err(), errLeft)
	}
	return cmp.Or(strings.TrimSpace(o.lines.Text()), byDefault), nil
}

// refusal is an answer that did not work, which a person may give again.
type refusal struct{ error }

// untilItWorks shows each refusal and asks again.
func (o *onboarding) untilItWorks(attempt func() error) error {
	for {
		err := attempt()
		if _, again := errors.AsType[refusal](err); !again {
			return err
		}
		o.out.line("%v", err)
	}
}

func refuse(err error) error {
	if err == nil || errors.Is(err, errLeft) {
		return err
	}
	return refusal{err}
}

// settle saves a flag's value, or else an answer, that differs from the current one.
func (o *onboarding) settle(flag, prompt, current string, save func(string) error) error {
	if flag != "" {
		return save(flag)
	}
	if !o.interactive() {
		return nil
	}
	return o.untilItWorks(func() error {
		answer, err := o.question(prompt, current)
		if err != nil || answer == current {
			return err
		}
		return refuse(save(answer))
	})
}

func (o *onboarding) save(value string, path ...string) error {
	_, err := configedit.Set(o.files, configedit.Change{Path: path, Value: value})
	return err
}

func (o *onboarding) chooseTimezone(_ context.Context, settings *config.Config) error {
	err := o.settle(o.timezone, "Time zone", cmp.Or(settings.Timezone, hostTimezone()), func(answer string) error {
		return o.save(answer, "timezone")
	})
	if now, loadErr := config.Load(o.files); err == nil && loadErr == nil {
		o.passed("time zone", "%s", cmp.Or(now.Timezone, hostTimezone()))
	}
	return err
}

func hostTimezone() string {
	link, _ := filepath.EvalSymlinks("/etc/localtime") // Without it, Go uses UTC too.
	_, zone, _ := strings.Cut(link, "zoneinfo/")
	if zone == "" && link != "" {
		zone = "this machine's"
	}
	return cmp.Or(strings.TrimPrefix(os.Getenv("TZ"), ":"), zone, "UTC")
}

// chooseSandbox asks only if the tier in force does not work.
func (o *onboarding) chooseSandbox(ctx context.Context, settings *config.Config) error {
	try := func() []doctor.Finding {
		exam := doctor.Begin(ctx, o.files)
		exam.Settings = cmp.Or(exam.Settings, settings)
		return exam.Sandbox(ctx)
	}
	if o.tier == "" {
		findings := try()
		if failedFindings(findings) == nil || !o.interactive() {
			o.report(findings...)
			return nil
		}
		printFindings(o.out, findings)
	}
	err := o.settle(o.tier, "Sandbox (docker, bubblewrap, sandbox-exec, or rlimits, which confines nothing)", settings.Sandbox.Tier, func(answer string) error {
		return o.save(strings.ToLower(answer), "sandbox", "tier")
	})
	if err == nil {
		o.report(try()...)
	}
	return err
}

func (o *onboarding) readSecrets(file string) (string, error) {
	raw, err := readWebhookFile(o.cmd, file, maxSecretFile)
	text := strings.TrimSpace(textfile.Decode(raw))
	if err == nil && text == "" {
		err = fmt.Errorf("the secret's file (%s) is empty", file)
	}
	return text, err
}

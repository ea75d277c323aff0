package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"holdfast/activities/sandbox"
	"holdfast/activities/sandbox/survey"
	"holdfast/activities/sandbox/tiers"
	"holdfast/internal/config"
	"holdfast/internal/configedit"
	"holdfast/internal/home"
	"holdfast/internal/skills"
	"holdfast/internal/skills/setup"
	"holdfast/internal/vault"
)

type setupFlags struct {
	yes, dryRun              bool
	hosts, skip, vars, files []string
	fromEnv                  []string
	tier, image              string
}

// skillSetup is a proposal for one skill in one home.
type skillSetup struct {
	Name string `json:"name"`
	setup.Proposal
	// Tier and Image are empty where the config stays as it is.
	Tier  string            `json:"tier,omitempty"`
	Image string            `json:"image,omitempty"`
	Vars  map[string]string `json:"vars,omitempty"`
	Notes []string          `json:"notes,omitempty"`
	Saved string            `json:"saved,omitempty"`

	skill    skills.Skill
	source   config.Options
	settings *config.Config
}

func setupSkillCommand(g *Globals) *cobra.Command {
	var flags setupFlags
	cmd := &cobra.Command{Use: "setup NAME", Short: "Give a skill the hosts, keys and sandbox that it needs, without editing it", Args: oneArgument("a skill's name")}
	cmd.Flags().BoolVarP(&flags.yes, "yes", "y", false, "save the proposal without asking")
	cmd.Flags().BoolVar(&flags.dryRun, "dry-run", false, "only show the proposal")
	cmd.Flags().StringSliceVar(&flags.hosts, "host", nil, "a further `host` that it may reach")
	cmd.Flags().StringSliceVar(&flags.skip, "skip", nil, "a proposed host or variable to leave out, by `name`")
	cmd.Flags().StringArrayVar(&flags.vars, "var", nil, "a variable that is no secret, as `NAME=value`")
	cmd.Flags().StringSliceVar(&flags.fromEnv, "from-env", nil, "take a secret's value from this shell's variable of that `NAME`")
	cmd.Flags().StringArrayVar(&flags.files, "from-file", nil, "take a secret's value from a file, as `NAME=path`")
	cmd.Flags().StringVar(&flags.tier, "tier", "", "the sandbox tier, instead of the first that has its programs")
	cmd.Flags().StringVar(&flags.image, "image", "", "a Docker image that has its programs")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		dir, skill, version, err := g.frozenSkill(args[0])
		if err != nil {
			return err
		}
		plan := &skillSetup{Name: skill.Name, Proposal: setup.Propose(skill, version.Files), skill: skill, source: config.Options{Home: dir, Environ: os.Environ()}}
		if plan.settings, err = config.Load(plan.source); err != nil {
			return err
		}
		values, err := plan.amend(flags)
		if err != nil {
			return err
		}
		if err := plan.pickTier(cmd.Context(), dir, cmd.ErrOrStderr()); err != nil {
			return err
		}
		if flags.dryRun {
			return show(g, cmd, plan, plan.print)
		}
		if !g.JSON {
			plan.print(printTo(cmd.OutOrStdout()))
		}
		if !flags.yes {
			if err := g.agree(cmd, "Save this?"); err != nil {
				return err
			}
		}
		shown := len(plan.Notes)
		if err := plan.save(values, func(name string) (string, error) { return g.askHidden(cmd, name) }); err != nil {
			return err
		}
		return show(g, cmd, plan, func(p *printer) {
			p.line("Saved in %s, under skills.entries.%s.", plan.Saved, skill.Key)
			p.indented("", strings.Join(plan.Notes[shown:], "\n"))
		})
	}
	return cmd
}

// askHidden returns "" when there is nobody to ask.
func (g *Globals) askHidden(cmd *cobra.Command, name string) (string, error) {
	if !g.terminal {
		return "", nil
	}
	p := printTo(cmd.ErrOrStderr())
	p.text(name + " (not shown; Enter to add it later): ")
	value, err := term.ReadPassword(int(os.Stdin.Fd()))
	p.endLine()
	return strings.TrimSpace(string(value)), err
}

// amend lays the flags and what is configured already over the proposal, and returns the values that flags give.
func (s *skillSetup) amend(flags setupFlags) (map[string]string, error) {
	s.Tier, s.Image, s.Vars = flags.tier, flags.image, map[string]string{}
	for _, pair := range flags.vars {
		name, value, ok := strings.Cut(pair, "=")
		if s.Vars[name] = value; !ok {
			return nil, errors.New("--var takes NAME=value")
		}
	}
	values := map[string]string{}
	for _, name := range flags.fromEnv {
		if values[name] = strings.TrimSpace(os.Getenv(name)); values[name] == "" {
			return nil, errors.New("a variable named after --from-env is not set in this shell; give its name there, not its value")
		}
	}
	for _, pair := range flags.files {
		name, path, ok := strings.Cut(pair, "=")
		if !ok {
			return nil, errors.New("--from-file takes NAME=path")
		}
		value, err := config.NewSecret("file:" + path).Resolve()
		if values[name] = value; err != nil {
			return nil, err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if !slices.ContainsFunc(s.Secrets, func(secret setup.Secret) bool { return secret.Name == name }) {
			s.Secrets = append(s.Secrets, setup.Secret{Name: name, Variables: []string{name}})
		}
	}
	entry := s.skill.Entry(s.settings)
	left := func(name string) bool {
		_, plain := s.Vars[name]
		_, wasPlain := entry.Vars[name]
		return values[name] == "" && (plain || wasPlain) || slices.Contains(flags.skip, name)
	}
	s.Secrets = slices.DeleteFunc(s.Secrets, func(secret setup.Secret) bool { return left(secret.Name) })
	s.Settings = slices.DeleteFunc(s.Settings, func(name string) bool { return left(name) || values[name] != "" })
	s.Hosts = append(append(s.Hosts, flags.hosts...), entry.Hosts...)
	slices.Sort(s.Hosts)
	s.Hosts = slices.DeleteFunc(slices.Compact(s.Hosts), left)
	return values, nil
}

// pickTier keeps the skill's sandbox if that has its programs, and otherwise tries
// the other confined one. It never picks rlimits, which confines nothing.
func (s *skillSetup) pickTier(ctx context.Context, dir home.Dir, progress io.Writer) error {
	current, open := s.skill.Place(s.settings)
	chosen := s.Tier != "" || s.Image != ""
	needs := s.skill.Requires
	if needs.Bins, needs.Always = s.Programs, false; !open && !chosen || len(needs.Programs())+len(needs.OS) == 0 {
		return nil
	}
	boxes, err := tiers.New(tiers.Options{Home: dir})
	if err != nil {
		return err
	}
	defer boxes.Close()
	if s.Image != "" {
		current.Tier = cmp.Or(s.skill.Entry(s.settings).Tier, sandbox.TierDocker)
	}
	places := []skills.Place{{Tier: cmp.Or(s.Tier, current.Tier), Image: cmp.Or(s.Image, current.Image)}}
	if !chosen {
		native := map[string]string{"linux": sandbox.TierBubblewrap, "darwin": sandbox.TierSandboxExec}[runtime.GOOS]
		places = append(places, skills.Place{Tier: sandbox.TierDocker, Image: current.Image}, skills.Place{Tier: native})
	}
	tried := map[string]bool{}
	for i, place := range places {
		choice, err := boxes.Status(ctx, sandbox.Box{Tier: place.Tier, Image: place.Image})
		if tried[choice.Tier] {
			continue
		}
		tried[choice.Tier] = true
		var found skills.Survey
		if err == nil {
			found, err = survey.LookOnce(ctx, progress, skills.Place{Tier: choice.Tier, Image: place.Image}, needs.Programs())
		}
		switch missing := needs.Unmet(found); {
		case err != nil:
			s.Notes = append(s.Notes, fmt.Sprintf("The %s sandbox cannot be used: %s", cmp.Or(choice.Tier, place.Tier), strings.TrimSpace(err.Error())))
		case len(missing) > 0:
			s.Notes = append(s.Notes, fmt.Sprintf("The %s sandbox lacks %s.", choice.Tier, strings.Join(missing, ", ")))
		default:
			if i > 0 {
				s.Tier = place.Tier
			}
			return nil
		}
	}
	s.Notes = append(s.Notes, "Install what is missing on this machine, or name an --image that has it, and run this again."+s.skill.InstallHints())
	return nil
}

func (s *skillSetup) print(p *printer) {
	p.line("Proposal for %s, from its own text:", s.Name)
	p.line("  Hosts    %s", cmp.Or(strings.Join(slices.Concat(s.skill.Domains, s.Hosts), ", "), "none"))
	if len(s.Mentioned) > 0 {
		p.line("           Only mentioned, so left out (--host adds one): %s", strings.Join(s.Mentioned, ", "))
	}
	for _, ref := range s.skill.Credentials {
		p.line("  Secret   %s, from %q, as the skill itself declares", ref.Name, ref.VaultPath)
	}
	for _, secret := range s.Secrets {
		p.line("  Secret   %s, given as %s", secret.Name, strings.Join(slices.Concat(secret.Variables, secret.Files), " and "))
	}
	for _, name := range slices.Sorted(maps.Keys(s.Vars)) {
		p.line("  Setting  %s=%s", name, s.Vars[name])
	}
	for _, name := range s.Settings {
		p.line("  Setting  %s has no value yet; add --var %s=VALUE", name, name)
	}
	p.line("  Programs %s", cmp.Or(strings.Join(s.Programs, ", "), "none"))
	p.line("  Sandbox  %s", cmp.Or(strings.TrimSpace(s.Tier+" "+s.Image), "unchanged"))
	p.indented("", strings.Join(s.Notes, "\n"))
}

// save fills the vault first, so that the config never names a value that was lost on the way.
func (s *skillSetup) save(values map[string]string, ask func(name string) (string, error)) (err error) {
	entry := setup.Entry{Hosts: s.Hosts, Tier: s.Tier, Image: s.Image, Vars: s.Vars}
	for _, secret := range s.Secrets {
		ref := vault.SkillRef(s.skill.Name, secret.Name)
		value := values[secret.Name]
		if value == "" && secret.IsSuppliedOtherwise(s.skill, s.settings) {
			continue
		}
		if err := s.store(ref, secret.Name, value, ask); err != nil {
			return err
		}
		entry.Secrets = append(entry.Secrets, secret)
	}
	s.Saved, err = configedit.Set(s.source, entry.Changes(s.skill)...)
	return err
}

func (s *skillSetup) store(ref vault.Ref, name, value string, ask func(name string) (string, error)) (err error) {
	safe := s.settings.Vault(s.source.Home)
	if value == "" {
		if stored, err := safe.Has(ref); stored || err != nil {
			return err
		}
		if value, err = ask(name); err != nil {
			return err
		}
	}
	if value == "" {
		s.Notes = append(s.Notes, fmt.Sprintf("%s has no value yet. Add it with: %s", name, ref.SetCommand()))
		return nil
	}
	_, err = safe.Set(ref, value)
	return err
}

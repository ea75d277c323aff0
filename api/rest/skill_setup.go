package rest

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"holdfast/internal/client"
	"holdfast/internal/config"
	"holdfast/internal/configedit"
	"holdfast/internal/domain"
	"holdfast/internal/skills"
	"holdfast/internal/skills/setup"
	"holdfast/internal/skills/trust"
	"holdfast/internal/vault"
)

func (s *server) skillSetupRoutes() {
	route(s, huma.Operation{
		OperationID: "get-skill-setup", Method: http.MethodGet, Path: "/skills/{name}/setup", Summary: "Read what a skill has been given, and what it seems to need",
	}, s.getSkillSetup)
	route(s, huma.Operation{
		OperationID: "save-skill-setup", Method: http.MethodPut, Path: "/skills/{name}/setup", Summary: "Give a skill its hosts, secrets and settings",
	}, s.saveSkillSetup)
	route(s, huma.Operation{
		OperationID: "trust-skill", Method: http.MethodPost, Path: "/skills/{name}/trust", Summary: "Accept a skill's content as it is now",
		Description: "Answers 409 if the content no longer has the hash.",
	}, s.trustSkill)
}

// frozenSkill is a skill as read from a snapshot, so that all that is said of it holds for one content.
type frozenSkill struct {
	skills.Skill
	version  trust.Version
	proposal setup.Proposal
}

func (s *server) freezeSkill(name string) (frozen frozenSkill, err error) {
	skill, err := skills.NewRegistry(s.Files.Home.Path("skills")).Get(name)
	if err == nil && skill.Loadable {
		skill, frozen.version, err = trust.Store{Home: s.Files.Home}.Freeze(skill)
	}
	if err != nil {
		return frozen, err
	}
	if !skill.Loadable {
		return frozen, domain.Errorf(domain.Invalid, "The skill %s does not load: %s", skill.Name, strings.Join(skill.Problems, "\n"))
	}
	frozen.Skill, frozen.proposal = skill, setup.Propose(skill, frozen.version.Files)
	return frozen, nil
}

func (s *server) setupOf(skill frozenSkill, settings *config.Config) (client.SkillSetup, error) {
	entry, standing := skill.Entry(settings), trust.Store{Home: s.Files.Home}.Standing(skill.Folder(), skill.version)
	shown := client.SkillSetup{
		Name: skill.Name, Enabled: entry.IsEnabled(), Hosts: orEmpty(entry.Hosts), DeclaredHosts: orEmpty(skill.Domains), ProposedHosts: orEmpty(skill.proposal.Hosts),
		Secrets: []client.SkillSecret{}, Credentials: []string{}, Vars: map[string]string{}, Programs: orEmpty(skill.proposal.Programs), Tier: entry.Tier, Image: entry.Image,
		Hash: skill.version.Hash, Publisher: skill.version.Publisher, Trust: string(standing.State), NeedsReview: standing.Asks(), TrustReason: standing.Reason,
	}
	for _, name := range skill.proposal.Settings {
		shown.Vars[name] = ""
	}
	maps.Copy(shown.Vars, entry.Vars)
	for _, declared := range skill.Credentials {
		shown.Credentials = append(shown.Credentials, declared.VaultPath)
	}
	for _, secret := range skill.proposal.Secrets {
		if _, plain := entry.Vars[secret.Name]; plain {
			continue
		}
		ref := vault.SkillRef(skill.Name, secret.Name)
		stored, err := settings.Vault(s.Files.Home).Has(ref)
		if err != nil {
			return shown, err
		}
		given := skill.HasVariable(settings, secret.Name) || slices.ContainsFunc(secret.Files, func(file string) bool { return entry.Files[file].IsSet() })
		shown.Secrets = append(shown.Secrets, client.SkillSecret{Name: secret.Name, Ref: ref.String(), Stored: stored, Given: given})
	}
	return shown, nil
}

type skillInput struct {
	Name string `path:"name"`
}

func (s *server) getSkillSetup(_ context.Context, _ domain.Principal, in *skillInput) (client.SkillSetup, error) {
	skill, err := s.freezeSkill(in.Name)
	if err != nil {
		return client.SkillSetup{}, err
	}
	return s.setupOf(skill, s.Config())
}

type saveSkillSetupInput struct {
	Name string `path:"name"`
	Body client.SkillSettings
}

func (s *server) saveSkillSetup(_ context.Context, _ domain.Principal, in *saveSkillSetupInput) (client.SkillSetup, error) {
	skill, err := s.freezeSkill(in.Name)
	if err != nil {
		return client.SkillSetup{}, err
	}
	entry := setup.Entry{Enabled: in.Body.Enabled, Hosts: in.Body.Hosts, Tier: in.Body.Tier, Image: in.Body.Image, Vars: in.Body.Vars}
	for _, name := range in.Body.Secrets {
		secret := setup.Secret{Name: name, Variables: []string{name}}
		if i := slices.IndexFunc(skill.proposal.Secrets, func(proposed setup.Secret) bool { return proposed.Name == name }); i >= 0 {
			secret = skill.proposal.Secrets[i]
		}
		entry.Secrets = append(entry.Secrets, secret)
	}
	if _, err := configedit.Set(s.Files, entry.Changes(skill.Skill)...); err != nil {
		return client.SkillSetup{}, domain.Errorf(domain.Invalid, "%v", err)
	}
	return s.setupOf(skill, s.Config())
}

type trustSkillInput struct {
	Name string `path:"name"`
	Body client.SkillContent
}

func (s *server) trustSkill(_ context.Context, _ domain.Principal, in *trustSkillInput) (client.SkillSetup, error) {
	skill, err := s.freezeSkill(in.Name)
	if err != nil {
		return client.SkillSetup{}, err
	}
	if skill.version.Hash != in.Body.Hash {
		return client.SkillSetup{}, domain.Errorf(domain.Conflict, "The skill has changed since you looked at it. Review it again.")
	}
	if err := (trust.Store{Home: s.Files.Home}).Pin(skill.Folder(), skill.version); err != nil {
		return client.SkillSetup{}, err
	}
	return s.setupOf(skill, s.Config())
}

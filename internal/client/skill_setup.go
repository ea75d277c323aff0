package client

// SkillSetup is what a skill has been given, and what its text suggests that it needs.
type SkillSetup struct {
	Name          string            `json:"name"`
	Enabled       bool              `json:"enabled"`
	Hosts         []string          `json:"hosts" nullable:"false" doc:"Those that the config gives it"`
	DeclaredHosts []string          `json:"declared_hosts" nullable:"false" doc:"Those that the skill itself declares"`
	ProposedHosts []string          `json:"proposed_hosts" nullable:"false" doc:"Those that its commands name. The author chose that text"`
	Secrets       []SkillSecret     `json:"secrets" nullable:"false"`
	Credentials   []string          `json:"credentials" nullable:"false" doc:"The vault paths that the skill itself declares"`
	Vars          map[string]string `json:"vars" doc:"Variables that are no secret. One that it needs and lacks is empty"`
	Programs      []string          `json:"programs" nullable:"false"`
	Tier          string            `json:"tier"`
	Image         string            `json:"image"`
	Hash          string            `json:"hash" doc:"Of its content now"`
	Publisher     string            `json:"publisher,omitempty"`
	Trust         string            `json:"trust"`
	NeedsReview   bool              `json:"needs_review" doc:"It asks before it gets credentials, until it is trusted"`
	TrustReason   string            `json:"trust_reason,omitempty"`
}

// SkillSecret is a secret that a skill looks for.
type SkillSecret struct {
	Name   string `json:"name"`
	Ref    string `json:"ref" doc:"Where in the vault its value goes"`
	Stored bool   `json:"stored" doc:"The vault has a value there"`
	Given  bool   `json:"given" doc:"The config hands it to the skill, from there or from elsewhere"`
}

// SkillSettings are saved under skills.entries in the config.
type SkillSettings struct {
	Enabled *bool             `json:"enabled,omitempty"`
	Hosts   []string          `json:"hosts" maxItems:"200" doc:"Replaces those that the config gives it"`
	Secrets []string          `json:"secrets,omitempty" maxItems:"50" doc:"Names of secrets to hand it from the vault. Store their values with PUT /vault"`
	Vars    map[string]string `json:"vars,omitempty" maxProperties:"50"`
	Tier    string            `json:"tier,omitempty"`
	Image   string            `json:"image,omitempty"`
}

// SkillContent names the content of a skill that has been reviewed.
type SkillContent struct {
	Hash string `json:"hash"`
}

package agents

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"holdfast/internal/domain"
	"holdfast/internal/strictyaml"
	"holdfast/internal/textfile"
)

const maxTextBytes = 1 << 20

var (
	settingsFiles = []string{"agent.yaml", "agent.yml", "agent.toml", "viber.yaml"}
	personaFiles  = []string{"AGENTS.md", "SOUL.md", "IDENTITY.md", "TOOLS.md", "MEMORY.md"}
	modes         = []string{string(AlwaysAsk), string(AgentDecides), string(AlwaysExecute)}
)

// settings is agent.yaml. It also takes the spellings of OpenViber's viber.yaml.
type settings struct {
	Name            string   `yaml:"name"`
	Description     string   `yaml:"description"`
	Provider        string   `yaml:"provider"`
	Model           string   `yaml:"model"`
	SystemPrompt    string   `yaml:"system_prompt"`
	PromptFile      string   `yaml:"prompt_file"`
	Tools           []string `yaml:"tools"`
	Skills          []string `yaml:"skills"`
	Mode            string   `yaml:"mode"`
	RequireApproval []string `yaml:"require_approval"`
	MaxTokens       int      `yaml:"max_tokens"`
	MaxSteps        int      `yaml:"max_steps"`
	TopP            *float64 `yaml:"top_p"`

	ViberPrompt     string   `yaml:"systemPrompt"`
	ViberPromptFile string   `yaml:"promptFile"`
	ViberApproval   []string `yaml:"requireApproval"`
	ViberSteps      int      `yaml:"maxSteps"`
	Sampling        sampling `yaml:",inline"`
	LLM             struct {
		Provider string   `yaml:"provider"`
		Model    string   `yaml:"model"`
		Settings sampling `yaml:"settings"`
	} `yaml:"llm"`
}

type sampling struct {
	MaxTokens   int      `yaml:"maxTokens"`
	Temperature *float64 `yaml:"temperature"`
	TopP        *float64 `yaml:"topP"`
}

func (s sampling) values() domain.Sampling {
	return domain.Sampling{Temperature: s.Temperature, TopP: s.TopP}
}

func (a *Agent) read(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	var found string
	a.Persona = map[string]string{}
	for _, entry := range entries {
		name := entry.Name()
		if i := slices.IndexFunc(personaFiles, func(file string) bool { return strings.EqualFold(file, name) }); i >= 0 {
			if a.Persona[personaFiles[i]], err = textfile.Read(filepath.Join(dir, name), maxTextBytes); err != nil {
				return err
			}
		}
		if !containsFold(settingsFiles, name) {
			continue
		}
		if found != "" {
			return fmt.Errorf("it has both %s and %s; keep one", found, name)
		}
		found = name
	}
	if found == "" {
		// Without its file the agent would have every tool.
		for _, entry := range entries {
			if name, added := strings.CutSuffix(strings.ToLower(entry.Name()), ".txt"); added && slices.Contains(settingsFiles, name) {
				return fmt.Errorf("%s is not read; rename it to %s", entry.Name(), name)
			}
		}
		return nil
	}
	doc, err := strictyaml.Read(filepath.Join(dir, found))
	if err != nil {
		return err
	}
	return a.adopt(dir, doc)
}

func (a *Agent) adopt(dir string, doc *strictyaml.Document) error {
	var file settings
	if err := doc.Decode(&file); err != nil {
		return err
	}
	a.Name, a.Description = cmp.Or(strings.TrimSpace(file.Name), a.ID), strings.TrimSpace(file.Description)
	a.Skills, a.Tools, a.RequireApproval = file.Skills, toolNames(file.Tools), toolNames(slices.Concat(file.RequireApproval, file.ViberApproval))
	a.MaxTokens, a.MaxSteps = cmp.Or(file.MaxTokens, file.Sampling.MaxTokens, file.LLM.Settings.MaxTokens), cmp.Or(file.MaxSteps, file.ViberSteps)
	a.Sampling = domain.Sampling{TopP: file.TopP}.Or(file.Sampling.values()).Or(file.LLM.Settings.values())
	if key, expected := a.Sampling.Mistake(); key != "" {
		return doc.Errorf(key, "%s", expected)
	}
	provider := strings.TrimSpace(cmp.Or(file.Provider, file.LLM.Provider))
	a.Model = strings.TrimSpace(cmp.Or(file.Model, file.LLM.Model))
	mode := cmp.Or(strings.ReplaceAll(strings.ToLower(strings.TrimSpace(file.Mode)), "-", "_"), string(AgentDecides))
	a.Mode, a.Prompt = Mode(mode), cmp.Or(file.SystemPrompt, file.ViberPrompt)
	promptFile := strings.TrimSpace(cmp.Or(file.PromptFile, file.ViberPromptFile))
	for key, names := range map[string][]string{"tools": a.Tools, "skills": a.Skills, "require_approval": a.RequireApproval} {
		if slices.ContainsFunc(names, func(name string) bool { return strings.ContainsAny(name, ",; \t\n\u00a0") }) {
			return doc.Errorf(key, "expected one name in each item, without spaces or commas")
		}
	}
	switch {
	case !slices.Contains(modes, mode):
		return doc.Errorf("mode", "%s", strictyaml.Expected(mode, modes))
	case a.MaxSteps < 0:
		return doc.Errorf("max_steps", "expected a number above zero")
	case a.MaxTokens < 0:
		return doc.Errorf("max_tokens", "expected a number above zero")
	case provider != "" && a.Model == "":
		return doc.Errorf("model", "is required with provider")
	case promptFile != "" && a.Prompt != "":
		return doc.Errorf("prompt_file", "cannot be set together with system_prompt; keep one")
	case promptFile != "" && !filepath.IsLocal(promptFile):
		return doc.Errorf("prompt_file", "expected the name of a file in the agent's folder")
	}
	if provider != "" {
		a.Model = provider + ":" + strings.TrimPrefix(a.Model, provider+":")
	}
	if promptFile != "" {
		var err error
		if a.Prompt, err = textfile.Read(filepath.Join(dir, promptFile), maxTextBytes); err != nil {
			return doc.Errorf("prompt_file", "%v", err)
		}
	}
	return nil
}

// toolNames keeps a nil list nil, and the capitals that an MCP server's tool may have.
func toolNames(listed []string) []string {
	for i, name := range listed {
		if listed[i] = strings.TrimSpace(name); !strings.Contains(name, "__") {
			listed[i] = strings.ToLower(listed[i])
		}
	}
	return listed
}

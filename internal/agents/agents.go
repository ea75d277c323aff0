// Package agents reads the agents in the home's agents/, and routes runs to them.
// Their files are read at each use, so an edit counts from the next step.
package agents

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"

	"holdfast/internal/domain"
	"holdfast/internal/home"
)

const (
	folder = "agents"
	// maxAgents bounds the folders that a prompt lists.
	maxAgents = 100
)

// Mode says when an agent asks, over and above what the guard demands.
type Mode string

// The modes. None of them lifts anything that the guard asks or blocks.
const (
	AlwaysAsk Mode = "always_ask"
	// AgentDecides asks for the tools in RequireApproval.
	AgentDecides  Mode = "agent_decides"
	AlwaysExecute Mode = "always_execute"
)

// Agent is a model, a persona and the limits within which they work.
type Agent struct {
	ID, Name, Description string
	// Model, MaxTokens, MaxSteps and Sampling are zero for the config's own.
	Model               string
	MaxTokens, MaxSteps int
	Sampling            domain.Sampling
	Prompt              string
	// Persona holds the agent's own SOUL.md and the like, by their names in capitals.
	Persona map[string]string
	// Tools and Skills are nil for all. Skills are named by their folder.
	Tools, Skills   []string
	Mode            Mode
	RequireApproval []string
}

var idPattern = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,63}$`)

// folders maps each agent's id to its folder's name, in whatever letter case that is.
func folders(dir home.Dir) (map[string]string, error) {
	entries, err := os.ReadDir(dir.Path(folder))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, domain.Errorf(domain.Unavailable, "The folder %s/ cannot be read: %v.", folder, errors.Unwrap(err))
	}
	names := map[string]string{}
	for _, entry := range entries {
		if info, err := os.Stat(dir.Path(folder, entry.Name())); err == nil && info.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
			names[strings.ToLower(entry.Name())] = entry.Name()
		}
	}
	return names, nil
}

func idsOf(names map[string]string) []string {
	var ids []string
	for id := range names {
		if id != domain.MainAgent {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return append([]string{domain.MainAgent}, ids[:min(len(ids), maxAgents)]...)
}

// Load reads an agent. An id that is nobody's is NotFound, and files that cannot be used are Invalid.
func Load(dir home.Dir, id string) (Agent, error) {
	names, err := folders(dir)
	if err != nil {
		return Agent{}, err
	}
	return loadFrom(dir, names, strings.ToLower(strings.TrimSpace(id)))
}

func loadFrom(dir home.Dir, names map[string]string, id string) (Agent, error) {
	if id == "" {
		id = domain.MainAgent
	}
	agent := Agent{ID: id, Name: id, Mode: AgentDecides}
	name, found := names[id]
	switch {
	case !found && id == domain.MainAgent:
		return agent, nil
	case !found:
		return agent, domain.Errorf(domain.NotFound, "There is no agent %q. The agents are: %s.", domain.Clip(id, 80), strings.Join(idsOf(names), ", "))
	case !idPattern.MatchString(id):
		return agent, domain.Errorf(domain.Invalid, "The folder %s/%q cannot be an agent. Name it with up to 64 letters, digits, - and _.", folder, name)
	}
	if err := agent.read(dir.Path(folder, name)); err != nil {
		return agent, domain.Errorf(domain.Invalid, "The agent %q cannot work until its files are fixed: %s", id, causeOf(dir, err))
	}
	return agent, nil
}

// causeOf leaves out the home's own path, which no model or other user should learn.
func causeOf(dir home.Dir, err error) string {
	return strings.ReplaceAll(err.Error(), dir.Path()+string(os.PathSeparator), "")
}

// List describes every agent, main first, whether it can work or not. With tools, it also reports names that are none of them.
func List(dir home.Dir, tools []string) []domain.AgentInfo {
	names, err := folders(dir)
	if err != nil {
		return []domain.AgentInfo{{ID: domain.MainAgent, Name: domain.MainAgent, Problems: []string{domain.MessageOf(err)}}}
	}
	var all []domain.AgentInfo
	for _, id := range idsOf(names) {
		agent, err := loadFrom(dir, names, id)
		info := domain.AgentInfo{
			ID: id, Name: agent.Name, Description: agent.Description, Model: agent.Model, Mode: string(agent.Mode),
			Tools: agent.Tools, Skills: agent.Skills, RequireApproval: agent.RequireApproval, Sampling: agent.Sampling,
		}
		if err != nil {
			info.Problems = []string{domain.MessageOf(err)}
		} else if tools != nil {
			info.Problems = agent.doubts(tools)
		}
		all = append(all, info)
	}
	return all
}

func (a Agent) doubts(tools []string) (doubts []string) {
	for _, listed := range slices.Concat(a.Tools, a.RequireApproval) {
		// An MCP server's tools are known only while it runs.
		if !slices.Contains(tools, listed) && !strings.Contains(listed, "__") {
			doubts = append(doubts, fmt.Sprintf("The agent %q lists %q, which is no tool.", a.ID, domain.Clip(listed, 80)))
		}
	}
	return doubts
}

// Narrow returns the tools, of those that a run is allowed, that the agent may use. Nil is all.
func (a Agent) Narrow(allowed []string) []string {
	switch {
	case a.Tools == nil:
		return allowed
	case allowed == nil:
		return slices.Clone(a.Tools)
	}
	return slices.DeleteFunc(slices.Clone(allowed), func(tool string) bool { return !slices.Contains(a.Tools, tool) })
}

// Asks reports whether the agent's own settings want approval for a tool.
func (a Agent) Asks(tool string) bool {
	return a.Mode == AlwaysAsk || a.Mode == AgentDecides && containsFold(a.RequireApproval, tool)
}

// HasSkill reports whether the agent may use the skill in a folder of skills/.
func (a Agent) HasSkill(folder string) bool { return a.Skills == nil || containsFold(a.Skills, folder) }

func containsFold(names []string, name string) bool {
	return slices.ContainsFunc(names, func(listed string) bool { return strings.EqualFold(listed, name) })
}

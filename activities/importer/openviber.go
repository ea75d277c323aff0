package importer

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"holdfast/internal/agents"
	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/llm/catalog"
)

// defaultViber becomes the agent main.
const defaultViber = "default"

// viberTools has our tools for OpenViber's, and for its groups of them.
var viberTools = map[string][]string{
	"file": slices.Concat(readingTools, writingTools), "read_file": {"read_file"}, "list_files": {"list_files"}, "write_file": writingTools,
	"search": {"search_files"}, "terminal": commandTools, "shell": commandTools, "shell_command": commandTools,
	"web": {"web_fetch"}, "web_scrape": {"web_fetch"}, "browser": {"web_fetch"},
}

func readOpenViber(p *plan) (err error) {
	if p.variables, err = readVariables(filepath.Join(p.root, ".env")); err != nil {
		return err
	}
	settings, err := readDocument(filepath.Join(p.root, "config.yaml"))
	if err != nil {
		return err
	}
	p.substitute(settings.value)
	for _, name := range settings.at("providers").keys() {
		provider := settings.at("providers", name)
		p.provider(name, "", provider.at("base_url").text(), provider.at("api_key").text())
	}
	for _, known := range catalog.Describe(new(config.Config)) {
		for _, variable := range known.KeyVariables {
			p.provider(known.Name, "", "", p.variables[variable])
		}
	}
	defaults := settings.at("defaults")
	p.set("agent.model", p.viberModel(defaults))
	p.set("agent.temperature", defaults.at("temperature").take())
	p.set("agent.max_tokens", defaults.at("max_tokens").number())
	for _, server := range settings.at("mcp_servers").items() {
		fields, asks := map[string]any{}, server.at("require_approval")
		// Theirs may be a list of tools, and ours holds for the whole server.
		if len(asks.texts()) > 0 || asks.isTrue() {
			fields["require_approval"] = true
		}
		p.mcpServer(server.at("name").text(), server, fields)
	}
	p.skipIfSet(settings.at("security"), signInStays)
	p.skipUnread(settings)

	// The default agent's files win over the shared ones.
	p.workspace(filepath.Join(p.root, "vibers", defaultViber))
	own := slices.Clone(p.files)
	p.workspace(p.root)
	p.files = append(own, slices.DeleteFunc(p.files[len(own):], func(shared file) bool {
		hidden := slices.ContainsFunc(own, func(f file) bool { return f.to == shared.to })
		if hidden {
			p.skip(shared.kind, shared.from, "the default agent has its own")
		}
		return hidden
	})...)
	p.skipOthers(p.root, append([]string{"config.yaml", "viber.yaml", "vibers", "jobs", "memory", "skills"}, personaFiles...)...)
	for _, id := range vibersIn(p.root) {
		if err := p.viber(id); err != nil {
			return err
		}
	}
	return p.viberJobs(p.root, domain.MainAgent)
}

// vibersIn lists the agents, each of which has a file, a folder or both.
func vibersIn(root string) []string {
	ids := []string{defaultViber}
	for _, name := range namesIn(filepath.Join(root, "vibers")) {
		ids = append(ids, strings.TrimSuffix(strings.TrimSuffix(name, ".yaml"), ".yml"))
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// viberModel reads a model that has its provider beside it, or before a slash.
func (p *plan) viberModel(n node) string {
	provider, id := n.at("provider").or(n.at("llm", "provider")).text(), n.at("model").or(n.at("llm", "model")).text()
	if provider != "" {
		return p.model(provider, id)
	}
	if provider, rest, found := strings.Cut(id, "/"); found {
		return p.model(provider, rest)
	}
	return id
}

func (p *plan) viber(id string) error {
	name, folder := strings.ToLower(id), filepath.Join(p.root, "vibers", id)
	places := []string{filepath.Join(folder, "viber.yaml"), folder + ".yaml", folder + ".yml"}
	switch {
	case id == defaultViber:
		name, places = domain.MainAgent, append(places, filepath.Join(p.root, "viber.yaml"))
	case name == domain.MainAgent || !agentID.MatchString(name):
		p.skip(kindAgent, id, "an id has up to 64 small letters, digits, - and _, and main is the default agent's")
		return nil
	default:
		p.agentFiles(folder, name)
	}
	if i := slices.IndexFunc(places, exists); i >= 0 {
		if err := p.viberSettings(places[i], folder, name); err != nil {
			return err
		}
	} else if name != domain.MainAgent {
		p.files = append(p.files, file{kind: kindAgent, to: "agents/" + name + "/agent.yaml", content: []byte("{}\n")})
	}
	if exists(filepath.Join(folder, "sessions")) {
		p.skip(kindData, name+"'s sessions", "their format is not read")
	}
	return p.viberJobs(folder, name)
}

func (p *plan) viberSettings(path, folder, name string) error {
	theirs, err := readDocument(path)
	if err != nil {
		return err
	}
	either := func(ours, camel string) node {
		return theirs.at(ours).or(theirs.at(camel)).or(theirs.at("llm", "settings", camel))
	}
	prompt := either("system_prompt", "systemPrompt").text()
	if named := either("prompt_file", "promptFile"); prompt == "" && named.isSet() {
		if at := realPath(filepath.Join(folder, named.text())); !within(realPath(folder), at) || !exists(at) {
			p.skip(kindAgent, name+"'s prompt file", "it is not in the agent's folder")
		} else if prompt, err = readIfPresent(at); err != nil {
			return err
		}
	}
	ours := filled(map[string]any{
		"name": theirs.at("name").text(), "description": theirs.at("description").text(), "model": p.viberModel(theirs), "system_prompt": prompt,
		"temperature": either("temperature", "temperature").take(), "top_p": either("top_p", "topP").take(),
		"max_tokens": either("max_tokens", "maxTokens").number(), "max_steps": either("max_steps", "maxSteps").number(),
		"skills": theirs.at("skills").texts(),
	})
	if tools := p.viberToolList(name, theirs.at("tools")); tools != nil {
		ours["tools"] = append(tools, "activate_skill", "memory_recall", "memory_store")
	}
	asked, unknown := translateViberTools(either("require_approval", "requireApproval").texts())
	if len(asked) > 0 {
		ours["require_approval"] = asked
	}
	if len(unknown) > 0 {
		p.skip(kindAgent, name+"'s approval of "+strings.Join(unknown, ", "), "it asks before every call instead; edit agents/%s/agent.yaml", name)
	}
	if mode := strings.ReplaceAll(strings.ToLower(theirs.at("mode").text()), "-", "_"); len(unknown) > 0 || mode == string(agents.AlwaysAsk) {
		ours["mode"] = agents.AlwaysAsk
	}
	p.skipUnreadOf(kindAgent, name, theirs)
	text, err := yaml.Marshal(ours)
	p.files = append(p.files, file{kind: kindAgent, to: "agents/" + name + "/agent.yaml", content: text})
	return err
}

func translateViberTools(names []string) (tools, unknown []string) {
	tools = []string{}
	for _, name := range names {
		ours, known := viberTools[strings.ToLower(name)]
		if tools = append(tools, ours...); !known {
			unknown = append(unknown, name)
		}
	}
	slices.Sort(tools)
	return slices.Compact(tools), unknown
}

// viberToolList is nil, which is all, only where the source has no list.
func (p *plan) viberToolList(of string, listed node) []string {
	if !listed.isSet() {
		return nil
	}
	tools, unknown := translateViberTools(listed.texts())
	for _, name := range unknown {
		p.skip(kindSetting, of+"'s tool "+name, "it has no counterpart")
	}
	return tools
}

func (p *plan) viberJobs(folder, agent string) error {
	for _, name := range namesIn(filepath.Join(folder, "jobs")) {
		extension := filepath.Ext(name)
		if !strings.EqualFold(extension, ".yaml") && !strings.EqualFold(extension, ".yml") {
			continue
		}
		path := filepath.Join(folder, "jobs", name)
		entry, err := readDocument(path)
		if err != nil {
			return err
		}
		spec := domain.JobSpec{
			Name: cmp.Or(entry.at("name").text(), strings.TrimSuffix(name, extension)), Schedule: domain.Schedule{Text: entry.at("schedule").text()},
			Instructions: entry.at("prompt").text(), Model: p.viberModel(entry), Deliver: &domain.Target{}, ApprovalTarget: &domain.Target{},
		}
		spec.Tools = p.viberToolList(spec.Name, entry.at("tools"))
		if skills := entry.at("skills").texts(); len(skills) > 0 {
			spec.Instructions = strings.TrimSpace(spec.Instructions) + "\n\nUse these skills: " + strings.Join(skills, ", ") + "."
			if spec.Tools != nil {
				spec.Tools = append(spec.Tools, "activate_skill")
			}
		}
		if agent != domain.MainAgent {
			spec.Agent = agent
		}
		entry.at("description").take()
		p.jobs = append(p.jobs, job{ID: strings.TrimPrefix(path, p.root), Spec: spec, WasOn: !entry.at("enabled").isFalse(), zoneMatters: true})
		p.skipUnreadOf(kindJob, spec.Name, entry)
	}
	return nil
}

func (p *plan) skipUnreadOf(kind, name string, settings node) {
	if paths, _ := settings.unread(); len(paths) > 0 {
		p.skip(kind, name+"'s "+strings.Join(paths, ", "), "Holdfast has no such setting, or it is not translated")
	}
}

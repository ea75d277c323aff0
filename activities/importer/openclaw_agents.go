package importer

import (
	"cmp"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"holdfast/internal/agents"
	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/duration"
	"holdfast/internal/llm/catalog"
)

type clawAgent struct {
	id     string
	config node
	folder string
	store  database
}

var agentID = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,63}$`)

// findAgents lists the agents, the default one first.
func (o *openClaw) findAgents() error {
	configs, ids := map[string]node{}, []string(nil)
	add := func(id string, entry node) {
		id = strings.ToLower(id)
		if configs[id], ids = entry, append(ids, id); entry.at("default").isTrue() {
			o.main = id
		}
	}
	for _, entry := range o.config.at("agents", "list").items() {
		add(entry.at("id").text(), entry)
	}
	for _, id := range o.config.at("agents", "entries").keys() {
		add(id, o.config.at("agents", "entries", id))
	}
	if _, named := configs[domain.MainAgent]; named || len(ids) == 0 {
		o.main = domain.MainAgent
	} else {
		o.main = cmp.Or(o.main, ids[0])
	}
	for _, id := range slices.Concat([]string{o.main}, ids, namesIn(filepath.Join(o.root, "agents"))) {
		if slices.ContainsFunc(o.agents, func(a clawAgent) bool { return a.id == id }) {
			continue
		}
		if !agentID.MatchString(id) {
			o.skip(kindAgent, id, "an id has up to 64 small letters, digits, - and _")
			continue
		}
		agent := clawAgent{id: id, config: configs[id], folder: filepath.Join(o.root, "agents", id)}
		var err error
		if agent.store, err = o.openCopy(filepath.Join(agent.folder, "agent", "openclaw-agent.sqlite")); err != nil {
			return err
		}
		o.agents = append(o.agents, agent)
	}
	return nil
}

// agentName is Holdfast's id of an agent.
func (o *openClaw) agentName(id string) string {
	if id = strings.ToLower(id); id == o.main {
		return domain.MainAgent
	}
	return id
}

// displaced reports whether an id is that of a folder agents/main that is left over, since another agent becomes main.
func (o *openClaw) displaced(id string) bool { return id == domain.MainAgent && o.main != id }

var dialects = map[string]string{
	"": "", "openai-completions": "openai", "openai-responses": "responses", "anthropic-messages": "anthropic", "ollama": "ollama",
	"google-generative-ai": "gemini", "bedrock-converse-stream": "bedrock",
}

func (o *openClaw) readProviders() error {
	keys, err := o.profileKeys()
	if err != nil {
		return err
	}
	for _, known := range catalog.Describe(new(config.Config)) {
		for _, variable := range known.KeyVariables {
			keys[known.Name] = cmp.Or(keys[known.Name], o.variables[variable])
		}
	}
	providers := o.config.at("models", "providers")
	for _, id := range providers.keys() {
		entry, name := providers.at(id), providerName(id)
		entry.at("models").take()
		key := cmp.Or(o.secretText(entry.at("apiKey")), keys[name])
		// A variable's bare name stands for its value.
		key = cmp.Or(o.variable(key), key)
		dialect, spoken := dialects[entry.at("api").text()]
		if _, known := catalogued(name); !spoken && !known {
			entry.take()
			o.skip(kindProvider, name, "Holdfast does not speak %s", entry.at("api").text())
			continue
		}
		address := entry.at("baseUrl").text()
		if !spoken {
			address = "" // The catalogue has the address of a dialect that is spoken.
		} else if dialect == "ollama" {
			address = strings.TrimSuffix(strings.TrimSuffix(address, "/"), "/v1")
		}
		o.provider(name, dialect, address, key)
	}
	for _, name := range slices.Sorted(maps.Keys(keys)) {
		o.provider(name, "", "", keys[name])
	}
	return nil
}

// profileKeys returns the first stored key of each provider.
func (o *openClaw) profileKeys() (map[string]string, error) {
	rows, err := o.state.rows("config_machine_state", "value_json", "WHERE state_key = 'authProfiles.store'")
	if err != nil {
		return nil, err
	}
	var stores []node
	for _, agent := range o.agents {
		own, err := agent.store.rows("auth_profile_store", "store_json", "")
		if err != nil {
			return nil, err
		}
		store, err := readDocument(filepath.Join(agent.folder, "agent", "auth-profiles.json"))
		if err != nil {
			return nil, err
		}
		rows, stores = append(rows, own...), append(stores, store)
	}
	for _, row := range slices.Backward(rows) {
		stores = slices.Insert(stores, 0, parseJSON(row[0]))
	}
	keys, seen := map[string]string{}, map[string]bool{}
	for _, store := range stores {
		for _, id := range store.at("profiles").keys() {
			profile := store.at("profiles", id)
			name := providerName(profile.at("provider").text())
			key := o.secretText(profile.at("key").or(profile.at("keyRef")).or(profile.at("token")).or(profile.at("tokenRef")))
			switch o.scrubber.Add(key); {
			case seen[id]:
			case key == "":
				o.skip(kindProvider, id, "it is a sign-in, not a key; give the provider an api_key")
			case keys[name] == "":
				keys[name] = key
			case keys[name] != key:
				o.skip(kindProvider, id, "a provider has one key, and the first was taken")
			}
			seen[id] = true
		}
	}
	return keys, nil
}

// modelNamed translates provider/id, or an alias of one.
func (o *openClaw) modelNamed(name string) string {
	aliases := o.config.at("agents", "defaults", "models")
	for _, full := range aliases.keys() {
		if name != "" && strings.EqualFold(aliases.at(full, "alias").text(), name) {
			name = full
		}
	}
	if provider, id, found := strings.Cut(name, "/"); found {
		return o.model(provider, id)
	}
	return name
}

func (o *openClaw) primaryModel(model node) string {
	return o.modelNamed(cmp.Or(model.text(), model.at("primary").text()))
}

func (o *openClaw) readAgents() error {
	defaults := o.config.at("agents", "defaults")
	o.set("timezone", defaults.at("userTimezone").text())
	o.set("agent.model", o.primaryModel(defaults.at("model")))
	var fallbacks []string
	for _, name := range defaults.at("model", "fallbacks").texts() {
		if model := o.modelNamed(name); model != "" {
			fallbacks = append(fallbacks, model)
		}
	}
	o.set("agent.fallback_models", fallbacks)
	o.readHeartbeat(defaults.at("heartbeat"))
	defaults.at("workspace").take()
	for _, agent := range o.agents {
		if o.displaced(agent.id) {
			continue
		}
		if err := o.readAgent(agent, defaults); err != nil {
			return err
		}
	}
	var routes []map[string]any
	for _, binding := range o.config.at("bindings").items() {
		binding.take()
		match, agent := binding.at("match"), o.agentName(binding.at("agentId").text())
		account := match.at("accountId").text()
		if narrower := slices.ContainsFunc(match.keys(), func(key string) bool { return key != "channel" && key != "accountId" }); narrower || !slices.Contains([]string{"", "*", "default"}, account) {
			o.skip(kindSetting, binding.path, "a route picks the agent %s by channel or user, not by account or chat", agent)
		} else if agent != domain.MainAgent {
			routes = append(routes, map[string]any{"agent": agent, "channel": match.at("channel").text()})
		}
	}
	if len(routes) > 0 {
		o.set("agents.routes", routes)
	}
	return nil
}

func (o *openClaw) readHeartbeat(heartbeat node) {
	every := heartbeat.at("every").text()
	if every != "" && strings.Trim(every, "0123456789") == "" {
		every += "m"
	}
	if length, err := duration.Parse(every); strings.HasPrefix(every, "0") && (err != nil || length == 0) {
		o.heartbeatOff = true
	} else {
		o.set("heartbeat.every", every)
	}
	if hours := heartbeat.at("activeHours"); hours.isSet() {
		o.set("heartbeat.active_hours", hours.at("start").text()+"-"+hours.at("end").text())
	}
}

func (o *openClaw) readAgent(agent clawAgent, defaults node) error {
	name, folder := o.agentName(agent.id), "workspace-"+agent.id
	if name == domain.MainAgent {
		folder = cmp.Or(defaults.at("workspace").text(), "workspace")
	}
	folder = realPath(o.pathOf(cmp.Or(agent.config.at("workspace").text(), folder)))
	agent.config.at("agentDir").take()
	settings := filled(map[string]any{
		"name":  cmp.Or(agent.config.at("name").text(), agent.config.at("identity", "name").text()),
		"model": o.primaryModel(agent.config.at("model")),
	})
	if only := agent.config.at("skills").or(defaults.at("skills")); only.take() != nil {
		settings["skills"] = append([]string{}, only.texts()...)
	}
	tools := agent.config.at("tools")
	// An agent has only the tools that both its own list and the gateway's allow.
	if allow := (agents.Agent{Tools: toolsFor(tools.at("allow").texts())}).Narrow(toolsFor(o.config.at("tools", "allow").texts())); allow != nil {
		settings["tools"] = allow
	}
	if restrictsCommands(tools) {
		settings["require_approval"] = commandTools
	}
	if profile := tools.at("profile").text(); len(tools.at("deny").texts()) > 0 || profile != "" && profile != "full" {
		settings["mode"] = "always_ask"
		o.skip(kindAgent, name+"'s denied tools", "it asks before every call instead; list its tools in agents/%s/agent.yaml", name)
	}
	if len(settings) > 0 || name != domain.MainAgent {
		text, err := yaml.Marshal(settings)
		if err != nil {
			return err
		}
		o.files = append(o.files, file{kind: kindAgent, to: "agents/" + name + "/agent.yaml", content: text})
	}
	if name == domain.MainAgent {
		o.workspace(folder)
	} else {
		o.agentFiles(folder, name)
	}
	o.readWorkFiles(name, folder)
	return nil
}

// readWorkFiles copies only a workspace inside the home. One elsewhere may be anything, such as all of ~.
func (o *openClaw) readWorkFiles(agent, folder string) {
	if folder == o.root || !within(o.root, folder) {
		if exists(folder) {
			o.skip(kindWorkspace, folder, "its other files stay there; `holdfast folders add` lets the agent reach them")
		} else {
			o.skip(kindWorkspace, folder, "the workspace of the agent %s is not on this machine", agent)
		}
		return
	}
	into := "workspace/"
	if agent != domain.MainAgent {
		into += agent + "/"
	}
	o.folder(kindWorkspace, folder, func(rel string) string {
		top, _, _ := strings.Cut(rel, "/")
		if top == "BOOT.md" {
			o.skip(kindPersona, top, "nothing runs at the start; make it a job")
		}
		if slices.ContainsFunc(append([]string{"memory", "skills", "BOOTSTRAP.md", "BOOT.md"}, personaFiles...), func(name string) bool { return strings.EqualFold(name, top) }) {
			return ""
		}
		return into + rel
	})
}

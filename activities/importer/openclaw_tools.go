package importer

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"holdfast/internal/config"
	"holdfast/internal/configedit"
)

var (
	readingTools = []string{"read_file", "list_files", "search_files"}
	writingTools = []string{"write_file", "edit_file"}
	commandTools = []string{"execute_command", "bash", "run_skill"}
	// counterparts has the tools that exist in every gateway, by OpenClaw's names and groups.
	counterparts = map[string][]string{
		"read": readingTools, "write": {"write_file"}, "edit": {"edit_file"}, "apply_patch": {"edit_file"}, "group:fs": slices.Concat(readingTools, writingTools),
		"exec": commandTools, "bash": commandTools, "group:runtime": commandTools,
		"web_fetch": {"web_fetch"}, "group:web": {"web_fetch"},
		"memory_search": {"memory_recall"}, "memory_get": {"memory_recall"}, "group:memory": {"memory_recall"}, "sessions_spawn": {"delegate"},
	}
)

// toolsFor translates a list of tools, and leaves out those with no counterpart. Nil is all.
func toolsFor(names []string) []string {
	if len(names) == 0 || slices.Contains(names, "*") {
		return nil
	}
	tools := []string{}
	for _, name := range names {
		tools = append(tools, counterparts[strings.ToLower(name)]...)
	}
	slices.Sort(tools)
	return slices.Compact(tools)
}

func restrictsCommands(tools node) bool {
	security := tools.at("exec", "security").text()
	return security == "deny" || security == "allowlist" || tools.at("exec", "ask").text() == "always"
}

// readTools carries what OpenClaw forbade or asked about, and nothing that it allowed.
func (o *openClaw) readTools() {
	tools := o.config.at("tools")
	denied := tools.at("deny").texts()
	for _, name := range denied {
		if counterparts[strings.ToLower(name)] == nil {
			o.skip(kindSetting, "tools.deny "+name, "it has no exact counterpart; forbid it with a policy")
		}
	}
	if slices.Contains(denied, "*") {
		denied = slices.Collect(maps.Keys(counterparts))
	}
	if profile := tools.at("profile").text(); profile == "minimal" || profile == "messaging" {
		denied = append(denied, "group:fs", "group:runtime", "group:web")
	}
	if restrictsCommands(tools) {
		denied = append(denied, "exec")
	}
	o.set("agent.require_approval", toolsFor(denied))
	o.skipIfSet(tools.at("elevated"), guardStays)
	if search := tools.at("web", "search"); search.at("apiKey").isSet() && !search.at("enabled").isFalse() {
		o.set("web.search", filled(map[string]any{
			"provider": cmp.Or(search.at("provider").text(), "brave"), "api_key": o.secretFor("web.search", o.secretText(search.at("apiKey"))),
		}))
	}
	servers := o.config.at("mcp", "servers")
	for _, name := range servers.keys() {
		o.mcpServer(name, servers.at(name), map[string]any{})
	}
}

// mcpServer plans a server with the given fields and those that all products spell alike.
func (p *plan) mcpServer(name string, server node, fields map[string]any) {
	fields["enabled"], fields["command"], fields["args"], fields["url"] = false, server.at("command").text(), server.at("args").texts(), server.at("url").text()
	for _, section := range []string{"env", "headers"} {
		values := map[string]any{}
		for _, key := range server.at(section).keys() {
			values[key] = p.secretFor("mcp."+name+"."+key, p.secretText(server.at(section, key)))
		}
		fields[section] = filled(values)
	}
	words := append(server.at("args").texts(), server.at("url").text())
	if plain := strings.Join(words, " "); p.scrubber.String(plain) != plain || configedit.ShowsSecret(words...) {
		p.skip(kindSetting, server.path, "a secret is in its arguments or address, which the config holds in plain text; use `holdfast mcp add`")
		return
	}
	p.settings = append(p.settings, setting{
		kind: kindSetting, path: []string{"mcp_servers"}, entry: name, value: filled(fields), held: !server.at("enabled").isFalse(),
	})
}

func (o *openClaw) readHooks() {
	hooks := o.config.at("hooks")
	hooks.at("internal").take()
	for _, name := range slices.Compact(slices.Sorted(slices.Values(append(hooks.at("internal", "entries").keys(), namesIn(filepath.Join(o.root, "hooks"))...)))) {
		o.skip(kindHook, name, "it is code that runs inside OpenClaw; Holdfast's hooks are commands or URLs, under hooks in the config")
	}
	token := o.secretText(hooks.at("token"))
	if !hooks.at("enabled").isTrue() || token == "" {
		if o.scrubber.Add(token); token != "" {
			o.skipIfSet(hooks, "they were switched off")
		}
		return
	}
	o.settings = append(o.settings, setting{
		kind: kindHook, path: []string{"webhooks", "token"}, value: o.secretFor("hooks.token", token), detail: "/hooks/wake and /hooks/agent take the same token",
	})
	for _, mapping := range hooks.at("mappings").items() {
		name := cmp.Or(strings.Trim(mapping.at("match", "path").text(), "/"), mapping.at("id").text(), mapping.path)
		mapping.at("id").take()
		mapping.at("action").take()
		if mapping.at("transform").isSet() || mapping.at("match", "source").isSet() {
			mapping.take()
			o.skip(kindHook, name, "it picks or changes its events in a way of OpenClaw's own; add it with `holdfast webhooks add`")
			continue
		}
		instructions := cmp.Or(mapping.at("messageTemplate").text(), mapping.at("textTemplate").text())
		if strings.Contains(instructions, "{{") {
			instructions += "\n\nNames in double braces stand for fields of the payload."
		}
		o.webhook(strings.ReplaceAll(name, "/", "-"), config.AuthBearer, token, instructions)
	}
}

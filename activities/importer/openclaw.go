package importer

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"holdfast/internal/home"
)

const maxIncludeDepth = 10

// openClaw reads a home of either release. The older keeps JSON files and the
// newer SQLite, and a home that was upgraded may have some of each.
type openClaw struct {
	*plan
	config node
	state  database
	// main is the id of the agent that becomes Holdfast's main.
	main   string
	agents []clawAgent
	// included counts the config's files, against a cycle that fans out.
	included int
}

func readOpenClaw(p *plan) (err error) {
	o := &openClaw{plan: p}
	if o.state, err = p.openCopy(filepath.Join(p.root, "state", "openclaw.sqlite")); err != nil {
		return err
	}
	for _, read := range []func() error{o.readConfig, o.findAgents, o.readProviders, o.readAgents, o.readChannels, o.readJobs, o.readSessions} {
		if err := read(); err != nil {
			return err
		}
	}
	o.readHooks()
	o.readTools()
	o.skillFolders = append(o.skillFolders, filepath.Join(p.root, "skills"))
	for _, folder := range o.config.at("skills", "load", "extraDirs").texts() {
		o.skillFolders = append(o.skillFolders, o.pathOf(folder))
	}
	o.skillEntries = o.config.at("skills", "entries")
	o.skillEntries.take()
	o.readRest()
	return nil
}

func (o *openClaw) readConfig() error {
	name := filepath.Join(o.root, "openclaw.json")
	if legacy := filepath.Join(o.root, "clawdbot.json"); !exists(name) && exists(legacy) {
		name = legacy
	}
	value, err := o.include(name, 0)
	if err != nil {
		return err
	}
	if _, isObject := value.(map[string]any); value != nil && !isObject {
		return fmt.Errorf("%s: expected an object", name)
	}
	if o.variables, err = readVariables(filepath.Join(o.root, ".env")); err != nil {
		return err
	}
	stored, err := o.state.rows("secret_store_entries", "name, value", "WHERE scope_kind = 'team' AND deleted_at_ms IS NULL")
	for _, row := range stored {
		o.variables[row[0]] = cmp.Or(o.variables[row[0]], row[1])
	}
	for _, block := range []node{treeOf(value).at("env", "vars"), treeOf(value).at("env")} {
		for _, key := range block.keys() {
			o.variables[key] = cmp.Or(o.variables[key], o.substitute(block.at(key).text()).(string))
		}
	}
	o.config = treeOf(o.substitute(value))
	return err
}

// include reads a file, with each $include replaced by what it names.
func (o *openClaw) include(name string, depth int) (any, error) {
	if o.included++; depth > maxIncludeDepth || o.included > 1000 {
		return nil, fmt.Errorf("%s: $include goes more than %d files deep, or in a circle", name, maxIncludeDepth)
	}
	if depth > 0 && !exists(name) {
		return nil, fmt.Errorf("$include names %s, which does not exist", name)
	}
	document, err := readDocument(name)
	if err != nil {
		return nil, err
	}
	return o.expand(document.value, name, depth, 0)
}

func (o *openClaw) expand(value any, name string, depth, level int) (_ any, err error) {
	const maxLevels = 32
	if level > maxLevels {
		return nil, fmt.Errorf("%s: nested more than %d levels deep", name, maxLevels)
	}
	if list, ok := value.([]any); ok {
		for i := 0; i < len(list) && err == nil; i++ {
			list[i], err = o.expand(list[i], name, depth, level+1)
		}
		return list, err
	}
	object, ok := value.(map[string]any)
	if !ok {
		return value, nil
	}
	directive := treeOf(object["$include"])
	delete(object, "$include")
	for key := range object {
		if object[key], err = o.expand(object[key], name, depth, level+1); err != nil {
			return nil, err
		}
	}
	var whole any
	for _, other := range append(directive.texts(), directive.text()) {
		if other == "" {
			continue
		}
		if !filepath.IsAbs(other) {
			other = filepath.Join(filepath.Dir(name), other)
		}
		part, err := o.include(other, depth+1)
		if err != nil {
			return nil, err
		}
		whole = merged(whole, part)
	}
	if whole != nil && len(object) == 0 {
		return whole, nil
	}
	return merged(whole, object), nil
}

// merged joins lists and objects. Of anything else, the later wins.
func merged(earlier, later any) any {
	switch later := later.(type) {
	case []any:
		if list, ok := earlier.([]any); ok {
			return slices.Concat(list, later)
		}
	case map[string]any:
		if object, ok := earlier.(map[string]any); ok {
			object = maps.Clone(object)
			for key, value := range later {
				object[key] = merged(object[key], value)
			}
			return object
		}
	}
	return later
}

func (p *plan) variable(name string) string { return cmp.Or(p.getenv(name), p.variables[name]) }

// substitute fills in ${NAME}, and leaves one that has no value as it is.
func (p *plan) substitute(value any) any {
	switch value := value.(type) {
	case string:
		return variableReference.ReplaceAllStringFunc(value, func(reference string) string {
			if strings.HasPrefix(reference, "$$") {
				return reference[1:]
			}
			name := reference[2 : len(reference)-1]
			p.used[p.variable(name)] = true
			p.learnIfSecret(name, p.variable(name))
			return cmp.Or(p.variable(name), reference)
		})
	case []any:
		for i := range value {
			value[i] = p.substitute(value[i])
		}
	case map[string]any:
		for key := range value {
			value[key] = p.substitute(value[key])
		}
	}
	return value
}

// secretText reads a secret that is text, or one of OpenClaw's references.
func (p *plan) secretText(n node) string {
	source, id := n.at("source").text(), n.at("id").text()
	switch n.at("provider").take(); source {
	case "":
		return n.text()
	case "env", "store":
		return cmp.Or(p.variable(id), "${"+id+"}")
	}
	p.skip(kindSetting, n.path, "its secret comes from a provider of the kind %q; set it in the config by hand", source)
	return ""
}

// pathOf finds a path from the config, also in a home that was copied from elsewhere.
func (o *openClaw) pathOf(path string) string {
	if _, below, found := strings.Cut(path, "/.openclaw/"); found && exists(filepath.Join(o.root, below)) {
		return filepath.Join(o.root, below)
	}
	if expanded, err := home.ExpandTilde(path, o.environ); err == nil {
		path = expanded
	}
	if !filepath.IsAbs(path) {
		return filepath.Join(o.root, path)
	}
	return path
}

// readRest accounts for all that no other part has read.
func (o *openClaw) readRest() {
	o.port(o.config.at("gateway", "port"))
	for _, key := range []string{"token", "password"} {
		o.scrubber.Add(o.config.at("gateway", "auth", key).text())
	}
	o.skipIfSet(o.config.at("gateway", "auth"), signInStays)
	if bind := o.config.at("gateway", "bind"); bind.text() != "loopback" {
		o.skipIfSet(bind, signInStays)
	}
	if browser := o.config.at("browser"); browser.at("enabled").isFalse() {
		browser.take()
	}
	for _, name := range o.config.at("plugins", "entries").keys() {
		if !o.config.at("channels", name).isSet() {
			o.skip(kindData, "the plugin "+name, "OpenClaw's plugins do not run here")
		}
	}
	// These describe OpenClaw's own installation, or were read in another way.
	for _, path := range []string{
		"$schema", "meta", "wizard", "update", "telemetry", "discovery", "env", "auth", "plugins", "gateway.mode",
		"models.mode", "models.catalogRefresh", "agents.ownership", "agents.defaults.systemAgent", "talk.agentId",
	} {
		o.config.at(strings.Split(path, ".")...).take()
	}
	o.skipUnread(o.config)
	o.skipOthers(o.root, "openclaw.json*", "clawdbot.json*", "agents", "workspace*", "skills", "hooks", "cron", "credentials", "state", "devices", "exec-approvals.json")
	policies, _ := o.state.rows("exec_approvals_config", "1", "") // These two only add a line to the report.
	devices, _ := o.state.rows("device_pairing_paired", "1", "")
	if len(policies) > 0 || exists(filepath.Join(o.root, "exec-approvals.json")) {
		o.skip(kindData, "allowed commands", guardStays)
	}
	if len(devices) > 0 || exists(filepath.Join(o.root, "devices", "paired.json")) {
		o.skip(kindData, "paired devices", signInStays)
	}
}

func namesIn(folder string) (names []string) {
	entries, _ := os.ReadDir(folder) // Most of a home's folders are made only when needed.
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") {
			names = append(names, entry.Name())
		}
	}
	return names
}

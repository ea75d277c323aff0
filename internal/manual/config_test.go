package manual

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"holdfast/activities/guard/rules"
	"holdfast/internal/agents"
	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/home"
	"holdfast/internal/nodes/daemon"
	"holdfast/internal/rulecases"
	"holdfast/internal/skills"
	"holdfast/internal/strictyaml"
	"holdfast/internal/teams"
)

// An example of any file but the config names that file in a comment on its first line.
var fileComment = regexp.MustCompile(`^# (\S+\.ya?ml)\b`)

func write(t *testing.T, path, text string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
}

// load reads an example with the code that reads such a file in a home.
func load(t *testing.T, example piece) (err error) {
	t.Helper()
	dir, name := home.Dir(t.TempDir()), "config."+example.language
	if match := fileComment.FindStringSubmatch(example.text); match != nil {
		name = match[1]
	}
	path, folder := dir.Path(name), filepath.Base(filepath.Dir(name))
	write(t, path, example.text)
	switch filepath.Base(name) {
	case "config.yaml", "config.toml":
		_, err = config.Load(config.Options{Home: dir, Environ: []string{"HOME=" + t.TempDir()}})
	case "agent.yaml":
		_, err = agents.Load(dir, folder)
	case rules.File:
		_, err = rules.Load(path)
	case "rules.test.yaml":
		_, err = rulecases.Load(path)
	case daemon.SettingsFile:
		err = daemon.CheckSettings(dir)
	case "carapace.yaml":
		write(t, filepath.Join(filepath.Dir(path), "SKILL.md"), "---\nname: "+folder+"\ndescription: An example.\n---\n")
		if problems := skills.NewRegistry(dir.Path("skills")).List()[0].Problems; len(problems) > 0 {
			err = errors.New(strings.Join(problems, "; "))
		}
	case "plan.yaml":
		var plan domain.SpacePlan
		doc, unread := strictyaml.Read(path)
		require.NoError(t, unread)
		if err = doc.Decode(&plan); err == nil {
			_, err = teams.Normalise(plan, len(plan.Tasks))
		}
	default: // Another program's file.
		err = yaml.Unmarshal([]byte(example.text), new(any))
	}
	return err
}

func TestEveryExampleFileLoads(t *testing.T) {
	t.Parallel()
	for _, p := range pages(t) {
		for _, block := range p.blocks {
			if block.language != "yaml" && block.language != "toml" {
				continue
			}
			if err := load(t, block); err != nil {
				t.Errorf("%s: %v", block.place, err)
			}
		}
	}
}

type schema = map[string]any

func hasKey(section schema, path []string) bool {
	if items, isList := section["items"].(schema); isList {
		section = items
	}
	if len(path) == 0 || len(section) == 0 {
		return true
	}
	if named, isMap := section["additionalProperties"].(schema); isMap {
		return hasKey(named, path[1:])
	}
	keys, _ := section["properties"].(schema)
	below, found := keys[strings.TrimSuffix(path[0], "[]")].(schema)
	return found && hasKey(below, path[1:])
}

// keysOf maps the path of every key to its last word.
func keysOf(section schema, path string, into map[string]string) {
	for _, inner := range []string{"items", "additionalProperties"} {
		if each, ok := section[inner].(schema); ok {
			keysOf(each, path, into)
		}
	}
	keys, _ := section["properties"].(schema)
	for key, below := range keys {
		into[strictyaml.Join(path, key)] = key
		keysOf(below.(schema), strictyaml.Join(path, key), into)
	}
}

func TestTheManualNamesEveryConfigKeyAndNoOther(t *testing.T) {
	t.Parallel()
	whole, dotted := config.Schema(), regexp.MustCompile(`^[a-z_]+(\.(<name>|[a-z_]+(\[\])?))+(:|$)`)
	lookAlikes := []string{
		"sandbox.network", "sandbox.mounts", "network.domains", "network.tunnels", // a skill's keys
		"sandbox.preparing", "network.destination", "memory.offered", // steps of a tape
		"temporal.log", "agent.toml", "carapace.yaml", // files
	}
	var code []string
	for _, p := range pages(t) {
		for _, found := range slices.Concat(p.spans, p.blocks) {
			code = append(code, found.text)
		}
		// Other products' methods and settings, and the chart's values, are spelt like keys.
		if slices.Contains([]string{"docs/openclaw.md", "docs/skynet.md", "docs/import.md", "docs/deploy.md"}, p.path) {
			continue
		}
		for _, span := range p.spans {
			key := strings.TrimSuffix(dotted.FindString(span.text), ":")
			if path := strings.Split(key, "."); hasKey(whole, path[:1]) && !hasKey(whole, path) && !slices.Contains(lookAlikes, key) {
				t.Errorf("%s: the config has no key %s", span.place, key)
			}
		}
	}
	words, keys := regexp.MustCompile(`\w+`).FindAllString(strings.Join(code, " "), -1), map[string]string{}
	keysOf(whole, "", keys)
	for path, word := range keys {
		if !slices.Contains(words, word) {
			t.Errorf("the manual does not name the key %s", path)
		}
	}
}

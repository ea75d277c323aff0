package cli

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"holdfast/internal/config"
	"holdfast/internal/configedit"
	"holdfast/internal/domain"
)

func (g *Globals) configFiles(file string) (config.Options, error) {
	dir, err := g.Home()
	return config.Options{Home: dir, File: file, Environ: os.Environ()}, err
}

func configFlag(cmd *cobra.Command, file *string) {
	cmd.PersistentFlags().StringVar(file, "config", "", "read this `file` instead of the home's config.yaml")
}

// configCLI works on the file, so it needs no gateway.
type configCLI struct {
	*Globals
	file string
}

func configCommand(g *Globals) *cobra.Command {
	c := &configCLI{Globals: g}
	cmd := group("config", "Read, change and check the config",
		&cobra.Command{
			Use: "get [KEY]", Short: "Print a setting as it is in force, or all, with secrets redacted",
			Args: asInUse, RunE: c.get, ValidArgsFunction: completeKey,
		},
		&cobra.Command{
			Use: "set KEY [VALUE]", Short: "Change a setting, keeping the file's comments", Args: asInUse, RunE: c.set, ValidArgsFunction: completeKey,
			Long:    "Changes a setting if the result is valid. A secret goes to the vault; leave out VALUE to type it unseen or give it on standard input.",
			Example: "  holdfast config set timezone Europe/Berlin\n  holdfast config set agent.require_approval bash,write_file\n  holdfast config set providers.openai.api_key",
		},
		&cobra.Command{Use: "validate [FILE]", Short: "Check the config, or another file, for mistakes", Args: asInUse, RunE: c.validate},
		&cobra.Command{
			Use: "schema", Short: "Print the config's JSON Schema, for editors", Args: cobra.NoArgs,
			RunE: func(cmd *cobra.Command, _ []string) error {
				return show(g, cmd, config.Schema(), func(p *printer) { p.json(config.Schema()) })
			},
		},
	)
	configFlag(cmd, &c.file)
	return cmd
}

func (c *configCLI) load() (*config.Config, error) {
	files, err := c.configFiles(c.file)
	if err != nil {
		return nil, err
	}
	return config.Load(files)
}

func (c *configCLI) get(cmd *cobra.Command, args []string) error {
	settings, err := c.load()
	if err != nil {
		return err
	}
	value, err := configedit.Get(settings, configedit.SplitKey(strings.Join(args, "")))
	if err != nil {
		return err
	}
	return show(c.Globals, cmd, value, func(p *printer) {
		if text, isText := value.(string); isText {
			p.line("%s", text)
			return
		}
		var text strings.Builder
		encoder := yaml.NewEncoder(&text)
		encoder.SetIndent(2)
		p.err = errors.Join(encoder.Encode(value), encoder.Close())
		p.text(text.String())
	})
}

func (c *configCLI) validate(cmd *cobra.Command, args []string) error {
	if len(args) == 1 {
		c.file = args[0]
	}
	settings, err := c.load()
	if err != nil {
		return err
	}
	problems := append([]domain.Problem{}, settings.Problems()...)
	return show(c.Globals, cmd, map[string]any{"valid": true, "problems": problems}, func(p *printer) {
		p.line("The config is valid.")
		for _, problem := range problems {
			p.line("Note: %s", problem.Message)
		}
	})
}

func (c *configCLI) set(cmd *cobra.Command, args []string) error {
	path, value := configedit.SplitKey(args[0]), strings.Join(args[1:], "")
	if len(path) == 0 || strings.Contains(args[0], "=") {
		return errors.New("give a key and its value as two words, as in `holdfast config set gateway.port 8080`")
	}
	key := strings.Join(path, ".")
	files, err := c.configFiles(c.file)
	if err == nil && c.file == "" {
		err = prepareHome(files.Home)
	}
	if err != nil {
		return err
	}
	if len(args) == 1 {
		if !configedit.IsSecret(path) {
			return fmt.Errorf("give %s a value; only a secret is asked for", key)
		}
		if value, err = c.readUnseen(cmd, key+" (not shown): "); err != nil {
			return err
		}
		if strings.TrimSpace(value) == "" {
			return errors.New("the value is empty, so nothing was changed")
		}
	}
	var notes []string
	if configedit.BelongsInVault(path, value, len(args) == 1) {
		ref, err := configedit.SetSecret(files, path, value)
		if err != nil {
			return err
		}
		notes = append(notes, "Its value is in the vault, as "+ref.String()+".")
	} else if _, err := configedit.Set(files, configedit.Typed(path, value)); err != nil {
		return err
	}
	if overridden(files, path) {
		notes = append(notes, "A variable of this shell overrides it.")
	}
	return show(c.Globals, cmd, map[string]any{"key": key, "notes": append([]string{}, notes...)}, func(p *printer) {
		p.line("%s", strings.Join(append([]string{"Set " + key + "."}, notes...), " "))
	})
}

func overridden(files config.Options, path []string) bool {
	read := func(environ []string) (value any) {
		files.Environ = environ
		if settings, err := config.Load(files); err == nil {
			value, _ = configedit.Get(settings, path) // A key that is absent both times is the same.
		}
		return value
	}
	plain := slices.DeleteFunc(slices.Clone(files.Environ), func(variable string) bool { return strings.HasPrefix(variable, "HOLDFAST_") })
	return !reflect.DeepEqual(read(files.Environ), read(plain))
}

// completeKey offers the keys of the section that has been typed so far.
func completeKey(_ *cobra.Command, args []string, typed string) (keys []string, _ cobra.ShellCompDirective) {
	section := typed[:strings.LastIndex(typed, ".")+1]
	schema := config.Schema()
	for _, key := range configedit.SplitKey(section) {
		properties, _ := schema["properties"].(map[string]any)
		entries, _ := schema["additionalProperties"].(map[string]any)
		if schema, _ = properties[key].(map[string]any); schema == nil {
			schema = entries
		}
	}
	properties, _ := schema["properties"].(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		if len(args) == 0 && strings.HasPrefix(section+key, typed) {
			keys = append(keys, section+key)
		}
	}
	return keys, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}
